import { configError, parseAnnotations, uidName, unknownAnnotations } from '@fairlead/core';
import type { AdoptionTable, Capabilities, Intent } from '@fairlead/core';
import type { LbaasApi } from '@fairlead/openstack/internal';
import { annotations, PREFIX } from './annotations.ts';
import type { Affinity, Probe } from './api/model.ts';
import type { Context } from './context.ts';

/** `loadBalancerIP` is the private VIP on both versions. */
const common = {
  protocols: ['TCP'],
  families: ['IPv4', 'IPv6'],
  pinnedAddress: true,
  podTargets: false,
} as const;

export const capabilities = {
  'lbaas-v2': { ...common, sourceRanges: true },
  'lbaas-v1': { ...common, sourceRanges: false },
} satisfies Record<LbaasApi, Capabilities>;

export const adoption = {
  address: { difference: 'the VIP has another address', edit: 'spec.loadBalancerIP' },
  affinity: { difference: 'session persistence differs', edit: 'spec.sessionAffinity' },
  method: { difference: 'the balancing method differs', edit: 'lb-method' },
  monitor: {
    difference: 'the health monitor differs',
    edit: 'create-monitor or the enable-health-monitor annotation',
  },
} satisfies AdoptionTable;

/** How one port spreads its traffic. */
export interface Tuning {
  method: string;
  affinity: Affinity;
  monitor: Probe | null;
}

export interface Spec extends Intent {
  version: LbaasApi;
  /** Of the load balancer, and within those of its parts. */
  balancerName: string;
  /** Undefined takes the cloud's default. */
  provider: string | undefined;
  internal: boolean;
  keepsAddress: boolean;
  /** From the annotations alone. */
  subnetId: string | undefined;
  askedNetworkId: string | undefined;
  /** Without one, no floating IP is allocated. */
  floatingNetworkId: string | undefined;
  /** Defined where security groups are managed. */
  nodeGroupId: string | undefined;
  /** Undefined leaves it to the default, which adoption does not apply. */
  monitorAsked: boolean | undefined;
  tuning: Tuning;
  /** The annotations that an earlier pass wrote back. */
  stored: { allocated: string | undefined; held: string | undefined };
}

/** HAProxy waits this long for a check to connect, and as long again before the next. Three failures take 12 s. */
const CHECK_SECONDS = 2;

const seconds = (ms: number) => Math.floor(ms / 1000);
const sets = ({ openstack }: Context, key: string) =>
  openstack.config.lineOf('LoadBalancer', key) !== undefined;

/** The key's default names a provider of Octavia. */
export const providerOf = (context: Context) =>
  (sets(context, 'lb-provider') && context.config.lbProvider) || undefined;

/** Refuses what would otherwise fail halfway through a build. */
export function checkConfig(context: Context): void {
  const { config, version, managesGroups } = context;
  const file = context.openstack.config;
  function refuse(key: string, cause: string, fix: string): never {
    throw configError(file.file, file.lineOf('LoadBalancer', key), `${key}: ${cause}`, fix);
  }
  if (config.lbMethod === 'SOURCE_IP_PORT')
    refuse(
      'lb-method',
      'Neutron LBaaS has no SOURCE_IP_PORT',
      'Use ROUND_ROBIN, LEAST_CONNECTIONS or SOURCE_IP.',
    );
  if (managesGroups && !config.nodeSecurityGroup)
    refuse(
      'manage-security-groups',
      'LBaaS v2 also needs node-security-group',
      "Set it to the id of the nodes' security group.",
    );
  const { delay, timeout } = probeOf(context);
  if (version === 'lbaas-v1' && config.createMonitor !== false && delay < timeout) {
    const key = sets(context, 'monitor-delay') ? 'monitor-delay' : 'monitor-timeout';
    refuse(key, 'LBaaS v1 needs a monitor-delay of at least monitor-timeout', 'Correct one of the two.');
  }
}

function probeOf(context: Context): Probe {
  const { config } = context;
  // HAProxy's agent takes a member down after `max_retries` failures, so in-tree configs give the count there.
  const isInTree = sets(context, 'monitor-max-retries') && !sets(context, 'monitor-max-retries-down');
  const failures = isInTree ? config.monitorMaxRetries : config.monitorMaxRetriesDown;
  // An operator who sets either time gets the config's own default for the other.
  const isTimed = sets(context, 'monitor-delay') || sets(context, 'monitor-timeout');
  const time = (ms: number) => (isTimed ? seconds(ms) : CHECK_SECONDS);
  const [delay, timeout] = [time(config.monitorDelayMs), time(config.monitorTimeoutMs)];
  return { type: 'TCP', delay, timeout, max_retries: failures, max_retries_down: failures };
}

/**
 * What decides each field of the adoption table. Stored records hold hashes of these values, so their form is
 * fixed, and so are the numbers that stand for an unset key.
 */
export function adoptionInputs(context: Context, spec: Spec, countsFailures: boolean) {
  const { config } = context;
  const given = (key: string, value: number, unset: number) => (sets(context, key) ? value : unset);
  const monitor = {
    type: 'TCP',
    delay: given('monitor-delay', seconds(config.monitorDelayMs), 5),
    timeout: given('monitor-timeout', seconds(config.monitorTimeoutMs), 3),
    max_retries: given('monitor-max-retries', config.monitorMaxRetries, 1),
    max_retries_down: countsFailures
      ? given('monitor-max-retries-down', config.monitorMaxRetriesDown, 3)
      : undefined,
  };
  const asked = (spec.monitorAsked ?? spec.local) ? monitor : undefined;
  return { ...spec.tuning, address: spec.loadBalancerIP, monitor: asked };
}

export function parse(context: Context, intent: Intent): Spec {
  const { config, version, managesGroups } = context;
  const { values, problems } = parseAnnotations(intent.service, annotations);
  const monitorAsked = values.monitor ?? config.createMonitor;
  const askedNetworkId = values.floatingNetworkId?.trim();
  return {
    ...intent,
    version,
    balancerName: uidName(intent),
    provider: providerOf(context),
    internal: values.internal || config.internalLb,
    keepsAddress: values.keep,
    subnetId: values.subnetId?.trim(),
    askedNetworkId,
    floatingNetworkId: askedNetworkId ?? config.floatingNetworkId,
    nodeGroupId: managesGroups ? config.nodeSecurityGroup : undefined,
    monitorAsked,
    tuning: {
      method: config.lbMethod ?? 'ROUND_ROBIN',
      affinity: intent.clientIpAffinity ? { type: 'SOURCE_IP' } : null,
      monitor: monitorAsked === false ? null : probeOf(context),
    },
    stored: { allocated: values.allocated?.trim(), held: values.held },
    problems: [...intent.problems, ...problems],
    notices: [
      ...intent.notices,
      ...unknownAnnotations(intent.service, annotations, [PREFIX, 'lbaas.fairlead/']),
    ],
  };
}
