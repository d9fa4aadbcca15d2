import type { Capabilities, CloudFactory, Provider } from '@fairlead/core';
import type { SimulatedCloud, SimulatorOptions } from '../cloud.ts';

/** What a cloud may be unable to do. The suite then checks that asking for it is refused, and fails closed. */
export type Capability =
  | 'severalPorts'
  | 'udp'
  | 'sourceRanges'
  | 'internal'
  /** `spec.loadBalancerIP` names a public address that the user allocated. */
  | 'pinnedAddress'
  /** Tags that say which cluster and Service a resource serves. */
  | 'marks'
  /** Taking over from another cluster with `adoptFrom`. It needs marks. */
  | 'adoption'
  /** A quota on listeners, pools or rules, which `meddle.limitListeners` sets. */
  | 'listenerQuota'
  /** The cloud's own monitor finds a dead node. */
  | 'monitors'
  /** That monitor also finds a node that has no pod of a `Local` Service. */
  | 'healthChecks'
  | 'podTargets'
  | 'clientIpAffinity'
  /** A public address outlives its load balancer. */
  | 'lastingAddresses'
  | 'instances';

/** All that the suite knows of the backend under test. */
export interface Backend<Simulator extends SimulatedCloud = SimulatedCloud> {
  /** Starts a cloud with no throttling and no quotas. Each check gets its own. */
  simulate(options: SimulatorOptions): Promise<Simulator>;
  factory: CloudFactory;
  annotations: {
    /** An unknown annotation that starts with this must get a warning. */
    prefix: string;
    /** The key of the boolean that means "no public address", if there is one. */
    internal?: string | undefined;
    /** The key of the boolean that makes an address outlive its Service, if there is one. */
    keepAddress?: string | undefined;
  };
  /** What the backend gives to `createEngine`. */
  capabilities?: Capabilities | undefined;
  /** What else this configuration of the cloud cannot do. */
  lacks?: readonly Capability[] | undefined;
  /** Others put machines into the pools that Services use, which `meddle.addMember` imitates. */
  sharesPools?: boolean | undefined;
  /** Kinds of resource that the cloud cannot mark as it creates them. One left over must show as a suspect. */
  mayLeak?: readonly string[] | undefined;
  /** Makes the cloud accept only new credentials, and returns the config text that holds them. */
  rotateCredentials?(simulator: Simulator): string | Promise<string>;
}

/** The suite's options that a provider's declaration already gives. */
export function describeProvider(
  provider: Provider,
): Pick<Backend, 'factory' | 'capabilities' | 'annotations'> {
  const { createCloud, capabilities, annotationPrefix: prefix, switches } = provider;
  const annotations = { prefix, internal: switches.internal?.key, keepAddress: switches.keepAddress?.key };
  return { factory: createCloud, capabilities, annotations };
}

export function has(backend: Backend, ...capabilities: Capability[]): boolean {
  const lacks = new Set(backend.lacks);
  const { protocols, podTargets = false, ...others } = backend.capabilities ?? {};
  const declared = { ...others, udp: protocols?.includes('UDP'), podTargets };
  for (const [name, can] of Object.entries(declared)) if (can === false) lacks.add(name as Capability);
  if (lacks.has('monitors')) lacks.add('healthChecks');
  if (lacks.has('marks')) lacks.add('adoption');
  if (!backend.annotations.internal) lacks.add('internal');
  return capabilities.every((capability) => !lacks.has(capability));
}
