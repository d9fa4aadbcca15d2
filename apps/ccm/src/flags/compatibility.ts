import { values, type ValueType } from '@fairlead/core';
import type { Flags } from './parse.ts';
import { boolean, refused } from './types.ts';

const { text, duration } = values;
const integer = values.integer(0);

/** Upstream's flags that would be wrong to ignore. Start-up fails if one asks for something. */
export const refusedFlags = {
  enableLeaderMigration: {
    key: '--enable-leader-migration',
    type: refused(boolean, 'Finish the migration from kube-controller-manager first, then drop the flag.'),
    doc: 'Refused if true: the migration lock is not taken, so two controllers could run at once.',
  },
  nodeFilterRequirements: {
    key: '--node-filter-requirements',
    type: refused(
      text,
      'Drop the flag, and label nodes with node.kubernetes.io/exclude-from-external-load-balancers.',
    ),
    doc: 'Refused: every Node is managed.',
  },
} satisfies Flags;

function because(doc: string, ...groups: [ValueType<unknown>, names: string][]): Flags {
  const flags = groups.flatMap(([type, names]) =>
    names.split(' ').map((name) => ({ key: `--${name}`, type, doc })),
  );
  return Object.fromEntries(flags.map((flag) => [flag.key, flag]));
}

/** Upstream's flags that are accepted and have no effect. None of them narrows access. */
export const ignoredFlags = {
  ...because('All Services and Nodes advance at once, within a budget of open requests.', [
    integer,
    'concurrent-service-syncs concurrent-node-syncs concurrent-node-status-updates',
  ]),
  ...because('Controllers start together, and `--drift-interval` sets the resync.', [
    duration,
    'min-resync-period controller-start-interval node-sync-period',
  ]),
  ...because('Kubernetes is spoken to in JSON.', [text, 'kube-api-content-type']),
  ...because('There are no feature gates.', [text, 'feature-gates']),
  ...because(
    'Upstream does not use it for these clouds either.',
    [boolean, 'allow-untagged-cloud'],
    [text, 'external-cloud-volume-plugin'],
  ),
  ...because('Leader migration is never on.', [text, 'leader-migration-config']),
  ...because('The cloud config is always watched.', [boolean, 'enable-dynamic-reloading']),
  ...because('No profiles are served.', [boolean, 'profiling contention-profiling']),
  ...because(
    'Only HTTP/1.1 is served.',
    [boolean, 'disable-http2-serving'],
    [integer, 'http2-max-streams-per-connection'],
  ),
  ...because('The port is not shared.', [boolean, 'permit-address-sharing permit-port-sharing']),
  ...because("Without the cluster's client CA, no certificate identifies a caller.", [
    boolean,
    'authentication-tolerate-lookup-failure',
  ]),
  ...because('No header is ever trusted to name a caller.', [
    text,
    'requestheader-allowed-names requestheader-client-ca-file requestheader-extra-headers-prefix requestheader-group-headers requestheader-uid-headers requestheader-username-headers',
  ]),
  ...because(
    'No webhooks are served.',
    [
      text,
      'webhooks webhook-bind-address webhook-cert-dir webhook-tls-cert-file webhook-tls-private-key-file webhook-tls-cipher-suites webhook-tls-curve-preferences webhook-tls-min-version webhook-tls-sni-cert-key',
    ],
    [integer, 'webhook-secure-port'],
    [boolean, 'webhook-disable-http2-serving'],
  ),
  ...because(
    'Every line goes to standard error at once.',
    [
      boolean,
      'add-dir-header alsologtostderr logtostderr one-output skip-headers skip-log-headers log-text-split-stream log-json-split-stream legacy-stderr-threshold-behavior',
    ],
    [
      text,
      'vmodule log-backtrace-at log-dir log-file log-file-max-size stderrthreshold alsologtostderrthreshold log-text-info-buffer-size log-json-info-buffer-size',
    ],
    [duration, 'log-flush-frequency'],
  ),
};
