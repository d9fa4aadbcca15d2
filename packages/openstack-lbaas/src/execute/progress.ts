import { FairleadError, type Round } from '@fairlead/core';
import { hasCode } from '@fairlead/openstack';
import type { FloatingIpEvidence } from '@fairlead/openstack/internal';
import { isHaproxy, type Balancer, type Vip } from '../api/model.ts';
import type { Context } from '../context.ts';
import { wantedMembers } from '../diff/ports.ts';

import type { MemberAddress, MembersOp, Step, VipAddress } from '../diff/steps.ts';
import type { Spec } from '../parse.ts';
import type { Found, Seen } from '../seen.ts';

/** One round, and what its steps have made so far. */
export interface Progress extends Round<Spec, Seen, Found, FloatingIpEvidence> {
  context: Context;
  made: { balancerId?: string; provider?: string; vip?: Vip | undefined; groupId?: string | undefined };
}

/** The reload that will put this step's deletions in force. */
export function reloadAfter(step: Step, steps: readonly Step[]) {
  const later = steps.slice(steps.indexOf(step)).map(({ op }) => op);
  return later.flatMap((op) => (op.do === 'reload' && op.confirms ? op : []))[0];
}

/** Sends the steps of one version of the API. The agent takes them up later. */
export interface Writer<Op> {
  write(op: Op, step: Step): Promise<void>;
  /** Waits until all that was written is in force. A failure is blamed on the step that wrote the part. */
  confirm(): Promise<void>;
}

/** It names no id. A create that fails again has new ones, and each message would be an Event of its own. */
export function agentFailure(what: string): FairleadError {
  return new FairleadError('failed', `${what} went to ERROR`, {
    fix: "The next pass tries again. If this lasts, ask the cloud's operator about the LBaaS agents.",
  });
}

/** Judges the status that a wait ended in. */
export function checkSettled(what: string, status: string | undefined): void {
  if (status === undefined) throw new FairleadError('conflict', `${what} was deleted during a change`);
  if (status === 'ERROR') throw agentFailure(what);
}

/** Creates what an agent has to take on. Neutron's own message holds the id that it has just drawn. */
export async function scheduled<T>(creation: Promise<T>): Promise<T> {
  try {
    return await creation;
  } catch (error) {
    if (!hasCode(error, 'NoEligibleBackend', 'NoEligibleLbaasAgent', 'NoActiveLbaasAgent')) throw error;
    const fix = "Ask the cloud's operator about the LBaaS agents.";
    throw new FairleadError('failed', 'no LBaaS agent takes the load balancer', { fix, cause: error });
  }
}

/** Creates what holds a VIP. */
export async function withAddress<T>(address: VipAddress | undefined, create: (ip?: string) => Promise<T>) {
  try {
    return await create(address?.ip);
  } catch (error) {
    if (!address || !hasCode(error, 'IpAddressInUse', 'IpAddressAlreadyAllocated')) throw error;
    if (!address.pinned) return create();
    throw new FairleadError('refused', `the address ${address.ip} of spec.loadBalancerIP is in use`, {
      fix: 'Free that address, or choose another on the subnet.',
      retryable: true,
    });
  }
}

export function noteBalancer(
  { context, spec, made }: Progress,
  { id, provider, vip }: Pick<Balancer, 'id' | 'provider'> & { vip?: Vip | undefined },
): void {
  Object.assign(made, { balancerId: id, provider, vip });
  context.lastSeen.set(spec.uid, id);
}

export function runsOnHaproxy({ seen, made }: Progress, balancerId: string): boolean {
  return isHaproxy(seen.found.find(({ id }) => id === balancerId)?.balancer.provider ?? made.provider ?? '');
}

/** A new pool is filled after long waits, so it takes the newest nodes. */
export function membersToAdd({ newest, seen, decided }: Progress, op: MembersOp): MemberAddress[] {
  const pool = { listener: op.listener, subnet: seen.placement?.memberSubnet };
  return op.poolId ? op.add : wantedMembers(newest(), pool, decided.keptMembers);
}
