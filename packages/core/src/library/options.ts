import { hash } from 'node:crypto';
import { declaredEntries } from '../config/ini-writer.ts';
import type { SettingInputs, Settings } from '../config/settings.ts';
import { formatValue, values } from '../config/values.ts';
import { FairleadError } from '../errors.ts';
import { canonicalIp, familyOf, type IpFamily } from '../ip.ts';
import type { Node, Service } from '../kubernetes.ts';
import { LIBRARY_NAMESPACE } from '../marks.ts';
import type { Protocol } from '../service.ts';
import { printable } from '../text.ts';
import type { Provider } from './provider.ts';

export interface Listener {
  port: number;
  /** The port on the targets. The default is `port`. */
  targetPort?: number | undefined;
  /** The default is TCP. */
  protocol?: Protocol | undefined;
}

/** All that a load balancer should be. What is left out has its default, whatever it was before. */
export interface LoadBalancerOptions<CloudSettings extends Settings = Settings> {
  listeners: readonly Listener[];
  /** The machines' IP addresses. */
  targets: readonly string[];
  /** The ranges that may connect. Leave it out to admit everyone. */
  sourceRanges?: readonly string[] | undefined;
  /** The address to use. */
  address?: string | undefined;
  /** No public address. */
  internal?: boolean | undefined;
  /** The address outlives the load balancer, and the next one of this name gets it. */
  keepAddress?: boolean | undefined;
  /** Whether the cloud checks the targets. The default is yes, where it can. */
  monitor?: boolean | undefined;
  clientIpAffinity?: boolean | undefined;
  /** The default is the first target's family. */
  families?: readonly IpFamily[] | undefined;
  /** The cloud's own settings: its annotations, by their declared names. */
  settings?: SettingInputs<CloudSettings> | undefined;
}

const SWITCHES = ['internal', 'keepAddress', 'monitor'] as const;
const OPTIONS = [
  'listeners',
  'targets',
  'sourceRanges',
  'address',
  'clientIpAffinity',
  'families',
  'settings',
];
const known = (names: readonly string[]) => Object.fromEntries(names.map((name) => [name, true]));

/** Owner and name decide the UID, so the caller has nothing to store. The form is stored: never change it. */
export function serviceFor(owner: string, name: string): Service {
  if (typeof name !== 'string' || !/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) {
    throw new FairleadError(
      'invalid',
      `"${printable(String(name), 80)}" cannot be the name of a load balancer`,
      {
        fix: 'Use up to 63 lower-case letters, digits and dashes.',
      },
    );
  }
  const uid = hash('sha256', `${owner}/${name}`).replace(
    /^(.{8})(.{4})(.{4})(.{4})(.{12}).*/,
    '$1-$2-$3-$4-$5',
  );
  return { metadata: { uid, namespace: LIBRARY_NAMESPACE, name }, spec: {} };
}

function checked<T>(option: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof FairleadError)) throw error;
    throw new FairleadError(error.kind, `${option}: ${error.message}`, { fix: error.fix });
  }
}

function filled<T>(option: string, items: readonly T[] | undefined, fix: string): readonly T[] {
  if (Array.isArray(items) && items.length > 0) return items as readonly T[];
  throw new FairleadError('invalid', `${option} must list at least one`, { fix });
}

function annotationsOf({ name, settings, switches }: Provider, options: LoadBalancerOptions) {
  const switched = SWITCHES.flatMap((option) => {
    const [setting, value] = [switches[option], options[option]];
    if (setting && value !== undefined) return [[setting, value, option] as const];
    if (!value) return [];
    throw new FairleadError('refused', `${name} has no option ${option}`, { fix: 'Leave it out.' });
  });
  const entries = [...declaredEntries(settings, options.settings ?? {}, 'settings'), ...switched];
  return Object.fromEntries(
    entries.map(([{ key, type }, value, option]) => {
      const text = formatValue<unknown>(type, value);
      if (text !== '') checked(option, () => type.parse(text));
      return [key, text];
    }),
  );
}

/** The options in the engine's terms. A mistake in them throws before anything is read. */
export function readOptions(
  provider: Provider,
  { metadata }: Service,
  options: LoadBalancerOptions,
): { service: Service; nodes: Node[] } {
  declaredEntries(known([...OPTIONS, ...SWITCHES]), options, "a load balancer's options");
  const portOf = (option: string, port: number) =>
    checked(option, () => values.integer(1, 65535).parse(String(port)));
  const ports = filled('listeners', options.listeners, 'Give one, such as { port: 80 }.').map((listener) => {
    declaredEntries(known(['port', 'targetPort', 'protocol']), listener, 'a listener');
    const { port, targetPort = port, protocol = 'TCP' } = listener;
    return { protocol, port: portOf('port', port), nodePort: portOf('targetPort', targetPort) };
  });
  const targets = filled('targets', options.targets, 'To stop serving, delete the load balancer.').map(
    (target) => checked('targets', () => canonicalIp(String(target))),
  );
  // Kubernetes reads an empty list as everyone, which a program that computed its list would not expect.
  const ranges =
    options.sourceRanges && filled('sourceRanges', options.sourceRanges, 'Leave it out to admit everyone.');
  const { address } = options;
  const spec = {
    type: 'LoadBalancer',
    ports,
    ipFamilies: [...(options.families ?? targets.slice(0, 1).map(familyOf))],
    sessionAffinity: options.clientIpAffinity ? 'ClientIP' : 'None',
    loadBalancerIP: address === undefined ? undefined : checked('address', () => canonicalIp(address)),
    loadBalancerSourceRanges: ranges?.map((range) => checked('sourceRanges', () => values.cidr.parse(range))),
  };
  return {
    service: { metadata: { ...metadata, annotations: annotationsOf(provider, options) }, spec },
    nodes: [...new Set(targets)].map((target) => ({
      metadata: { name: target },
      status: { addresses: [{ type: 'InternalIP', address: target }] },
    })),
  };
}
