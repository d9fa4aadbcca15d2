import type { CloudFactory } from '@fairlead/core';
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
  lacks?: readonly Capability[] | undefined;
  /** Kinds of resource that the cloud cannot mark as it creates them. One left over must show as a suspect. */
  mayLeak?: readonly string[] | undefined;
  /** Makes the cloud accept only new credentials, and returns the config text that holds them. */
  rotateCredentials?(simulator: Simulator): string | Promise<string>;
}

export function has(backend: Backend, ...capabilities: Capability[]): boolean {
  const lacks = new Set(backend.lacks);
  if (lacks.has('marks')) lacks.add('adoption');
  if (!backend.annotations.internal) lacks.add('internal');
  return capabilities.every((capability) => !lacks.has(capability));
}
