import type { PlannedStep, Port } from '@fairlead/core';
import type { AddressOp, GroupOp, Rule } from '@fairlead/openstack/internal';
import type { Member, Probe } from '../api/model.ts';
import type { FormerVip } from '../api/v1-notes.ts';

export type MemberAddress = Pick<Member, 'address' | 'protocol_port'>;

/** The address for a new VIP. Neutron chooses another if one that is not `pinned` has been taken. */
export interface VipAddress {
  ip: string;
  pinned: boolean;
}

/** New members serve before old ones go. `rewrite` are those that the agent failed to load. */
export interface MembersOp {
  do: 'members';
  poolId: string | undefined;
  listener: Pick<Port, 'name' | 'nodePort'>;
  add: MemberAddress[];
  rewrite: Member[];
  remove: Member[];
}

/** Neutron reports a deletion done before the agent has heard of it. A PUT of a pool waits for HAProxy to reload. */
export interface ReloadOp {
  do: 'reload';
  id: string | undefined;
  fields: object;
  /** It puts earlier deletions in force, so it is noted on the pool before the first of them. */
  confirms: boolean;
}

type V2Part = 'load balancer' | 'listener' | 'pool' | 'monitor';

/** An id that is undefined is that of the part which an earlier step made. */
export type V2Op = { on: 'v2' } & (
  | MembersOp
  | ReloadOp
  | {
      do: 'create';
      part: V2Part;
      parentId?: string | undefined;
      draft: object;
      address?: VipAddress | undefined;
    }
  | { do: 'update'; part: V2Part; id: string; fields: object }
  | { do: 'delete'; part: V2Part; id: string; balancerId: string }
);

export interface VipRestoration {
  former: FormerVip;
  fields: object;
  floatingIpId: string | undefined;
  poolDescription: string;
}

export type V1Op = { on: 'v1' } & (
  | MembersOp
  | ReloadOp
  | { do: 'create-pool'; draft: object }
  | { do: 'create-vip'; draft: object; address: VipAddress | undefined; replaces?: ReplacedVip | undefined }
  | { do: 'update'; part: 'pool' | 'VIP' | 'monitor'; id: string; fields: object }
  | ({ do: 'restore-vip'; id: string | undefined } & VipRestoration)
  | { do: 'attach-monitor'; id: string | undefined; name: string; probe: Probe }
  | { do: 'enable-monitor'; id: string; probe: Probe }
  | { do: 'delete-monitor'; id: string; name: string; poolIds: string[] }
  | { do: 'delete-vip'; id: string }
  | { do: 'delete-pool'; id: string; name: string }
);

/** What it takes to put a VIP back if Neutron refuses its successor. */
export interface ReplacedVip extends VipRestoration {
  id: string;
  port: number;
}

/** Writes to the VIP's port, and to the nodes' group. */
export type AccessOp = { on: 'access' } & (
  | { do: 'mark'; tags: string[] }
  /** The port gets `base`, or else keeps its groups. With `addsOwn` it also gets the Service's group. */
  | { do: 'set-groups'; base: string[] | undefined; addsOwn: boolean; restricted: boolean }
  | { do: 'open-node-ports'; nodeGroupId: string; rules: Rule[] }
);

export type Op = V1Op | V2Op | AccessOp | AddressOp | GroupOp;
export type Step = PlannedStep<Op>;
export type Purpose = Pick<Step, 'effect' | 'parts'>;

/** `what` is the action and the resource, such as "create pool". */
export function step(
  what: `${Step['action']} ${string}`,
  label: string,
  more: Purpose & Partial<Pick<Step, 'changes' | 'subject' | 'breaksTraffic'>>,
  op: Op,
): Step {
  const [action, ...resource] = what.split(' ') as [Step['action'], ...string[]];
  return { action, resource: resource.join(' '), summary: `${what} ${label}`, ...more, op };
}

export const portKey = (port: number | undefined) => `TCP:${port}`;
