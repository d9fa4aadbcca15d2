import type { IpFamily } from '@fairlead/core';
import type { Move } from '../compute/holders.ts';
import type { Side } from '../layout.ts';
import type { LinkEdit } from '../private-link/edit.ts';
import type { Usage } from '../resources/capacity.ts';
import type { GroupEdit } from '../security/writer.ts';
import type { ServiceEdit } from './balancer.ts';
import type { MembersEdit } from './members.ts';
import type { IpEdit } from './public-ip.ts';

/**
 * What a step does, as JSON. An edit names a Service's share of a resource, not the resource's next version, so
 * one PUT can carry the edits of many Services, over whatever version it meets.
 */
export type Operation = (
  | { kind: 'ip'; edit: IpEdit }
  | { kind: 'balancer'; side: Side; edit: ServiceEdit | MembersEdit }
  | { kind: 'group'; edit: GroupEdit }
  | { kind: 'link'; edit: LinkEdit }
  /** Lets the subnet hold a Private Link service's NAT addresses. */
  | { kind: 'subnet'; id: string }
  /** Takes a moving Service off the load balancer of the cluster that it comes from. */
  | { kind: 'vacate'; frontendId: string; clusterId: string }
  | { kind: 'interfaces'; moves: Move[]; poolIsEmpty: boolean }
) & {
  /** The steps after it need not wait for it. */
  beside?: boolean;
  /** It cleans up after another Service, so a refusal is only reported. */
  optional?: boolean;
  /** It leaves work that only a new diff can plan. */
  thenAgain?: boolean;
  /** How much of Azure's limits is in use once this step and the later ones are done. */
  needs?: Usage;
};

/** Stands in a plan for an address that Azure has yet to allocate. */
export const UNALLOCATED: Record<IpFamily, string> = { IPv4: '<new>', IPv6: '<new::>' };
