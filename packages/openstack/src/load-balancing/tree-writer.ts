import type { Call } from '@fairlead/core';
import type { LoadBalancerResources } from '../resources/load-balancers.ts';
import type { MemberChanges } from './members.ts';
import type { MembersStep, TreeStep } from './tree-diff.ts';

/** One load balancer, which takes one write at a time. */
export interface TreeTarget {
  api: LoadBalancerResources;
  balancerId: string;
  call: Call;
  /** Waits until the load balancer takes writes again, and throws if it never will. */
  settle(): Promise<void>;
  /** Makes the writes, and settles after each. */
  writeMembers(poolId: string, step: MembersStep & { port: string }): Promise<void>;
}

interface Made {
  listenerId?: string;
  poolId?: string;
}

/** Resolves with the ids of the listeners that it created or changed. */
export async function applyTree(steps: readonly TreeStep[], target: TreeTarget): Promise<string[]> {
  const madeByPort = new Map<string, Made>();
  for (const step of steps) {
    const made = madeByPort.get(step.port) ?? {};
    madeByPort.set(step.port, made);
    if (step.op === 'members') {
      await target.writeMembers(step.poolId ?? made.poolId ?? '', step);
    } else {
      await write(step, made, target);
      await target.settle();
    }
  }
  const changed = steps.flatMap((step) =>
    step.resource === 'listener' && step.op !== 'delete' && 'id' in step ? [step.id] : [],
  );
  return [...changed, ...[...madeByPort.values()].flatMap(({ listenerId }) => listenerId ?? [])];
}

async function write(
  step: Exclude<TreeStep, MembersStep>,
  made: Made,
  { api, balancerId, call }: TreeTarget,
): Promise<unknown> {
  const parts = { listener: api.listeners, pool: api.pools, monitor: api.monitors };
  switch (step.op) {
    case 'create-listener': {
      const draft = { ...step.draft, loadbalancer_id: balancerId, default_pool_id: made.poolId };
      return (made.listenerId = (await api.listeners.create(draft, call)).id);
    }
    case 'create-pool': {
      const listenerId = step.listenerId ?? made.listenerId;
      const parent = listenerId ? { listener_id: listenerId } : { loadbalancer_id: balancerId };
      return (made.poolId = (await api.pools.create({ ...step.draft, ...parent }, call)).id);
    }
    case 'create-monitor':
      return api.monitors.create({ ...step.draft, pool_id: step.poolId ?? made.poolId }, call);
    case 'move-listener':
      return api.listeners.update(step.id, { default_pool_id: made.poolId }, call);
    case 'update':
      return parts[step.resource].update(step.id, step.fields, call);
    case 'delete':
      return parts[step.resource].delete(step.id, call);
  }
}

/** One write for each member, additions first. */
export async function writeMembersSerially(poolId: string, changes: MemberChanges, target: TreeTarget) {
  const { api, call } = target;
  const members = api.members(poolId);
  const writes = [
    ...changes.add.map((member) => () => members.create(member, call)),
    ...changes.update.map(
      ({ actual, wanted }) =>
        () =>
          members.update(actual.id, { monitor_port: wanted.monitor_port }, call),
    ),
    ...changes.remove.map((member) => () => members.delete(member.id, call)),
  ];
  for (const next of writes) {
    await next();
    await target.settle();
  }
}
