import { FairleadError, isKind, isOwned, notices } from '@fairlead/core';
import { errorOf, tagsToStrings } from '@fairlead/core/internal';
import type { Done, LoadBalancerStatus } from '@fairlead/core';
import { editWithRevision } from '@fairlead/openstack';
import { isPending, type AddressProgress } from '@fairlead/openstack/internal';
import { annotations } from '../annotations.ts';
import { V1Api } from '../api/v1.ts';
import type { V2Api } from '../api/v2.ts';
import type { Context } from '../context.ts';
import { whyGroupsFail } from '../diff/problems.ts';
import type { AccessOp, Step, V1Op, V2Op } from '../diff/steps.ts';
import { chooseTarget, ownedBalancers } from '../diff/target.ts';
import { noteBalancer, type Progress, type Writer } from './progress.ts';
import { V1Writer } from './v1.ts';
import { V2Writer } from './v2.ts';

export const statusOf = (ip: string): LoadBalancerStatus => ({ ingress: [{ ip, ipMode: 'VIP' }] });

export async function execute(
  context: Context,
  steps: Step[],
  round: Omit<Progress, 'context' | 'made'>,
): Promise<Done | 'again'> {
  const { spec, seen, decided, call } = round;
  const target = seen.placement && chooseTarget(spec, seen, decided, seen.placement.subnet).target;
  const made = { groupId: seen.access.own.groups[0]?.id };
  const progress = { ...round, context, made };
  const serving = decided.addresses.find(({ evidence }) => target && evidence.attachedTo === target.id)
    ?.evidence.ip;
  const address: AddressProgress = { vipPortId: undefined, serving };
  if (target) noteBalancer(progress, target.balancer);

  const busy = ownedBalancers(decided).filter(({ balancer }) => isPending(balancer.status));
  if (busy.length > 0) {
    // The restrictions are in security groups, so they need not wait for the load balancer.
    const isDue = ({ op, effect }: Step) =>
      op.on !== 'v1' && op.on !== 'v2' && effect !== 'widen' && effect !== 'remove';
    await runSteps(progress, steps.filter(isDue), address);
    call.waitingFor(busy.map(({ label, balancer }) => `${label} to leave ${balancer.status}`).join(' and '));
    await Promise.all(busy.map(({ balancer }) => context.api.settle(balancer, call)));
    return 'again';
  }
  await runSteps(progress, steps, address);
  if (spec.goal === 'absent') {
    context.lastSeen.delete(spec.uid);
    return {};
  }
  // A port that was narrowed on its way out still has its new rules.
  const leavesRules =
    steps.some(({ effect }) => effect === 'narrow') &&
    steps.some(({ effect, resource }) => effect === 'remove' && resource === 'listener');
  return leavesRules ? 'again' : outcomeOf(progress, address);
}

async function runSteps(progress: Progress, steps: Step[], address: AddressProgress): Promise<void> {
  const { context, made, call, perform } = progress;
  const { api } = context;
  const writer: Writer<V1Op | V2Op> =
    api instanceof V1Api ? new V1Writer(api, progress, steps) : new V2Writer(api as V2Api, progress, steps);
  const left = [...steps];

  async function send(step: Step): Promise<void> {
    const { op } = step;
    if (op.on === 'access') return writeAccess(progress, op);
    if (op.on === 'address')
      return context.floatingIps.execute(op, Object.assign(address, { vipPortId: made.vip?.portId }), call);
    if (op.on !== 'group') return writer.write(op, step);
    await context.groups.execute(op, made, call).catch(async (error: unknown) => {
      // With the rule quota spent, the wide rules must go before there is room for the narrow ones.
      const wide = left.find((one) => one.effect === 'narrow' && one.op.do === 'remove-rules');
      if (!isKind(error, 'quota') || step.effect !== 'narrow' || op.do !== 'add-rules' || !wide) throw error;
      left.splice(left.indexOf(wide), 1);
      await perform(wide, () => send(wide));
      await context.groups.execute(op, made, call);
    });
  }

  for (let step = left.shift(); step; step = left.shift()) {
    const next = step;
    // Nothing is taken down or published for a part that the agent failed to load.
    if (next.effect === 'remove' || next.op.on === 'address') await writer.confirm();
    await perform(next, () => send(next));
  }
  await writer.confirm();
}

async function writeAccess({ context, made, call }: Progress, op: AccessOp): Promise<void> {
  const { ports, securityGroupRules } = context.openstack.network;
  if (op.do === 'mark') return void (await ports.trySetTags(made.vip?.portId ?? '', op.tags, call));
  if (op.do === 'open-node-ports') {
    const peer = { security_group_id: op.nodeGroupId, remote_group_id: made.groupId };
    return void (await securityGroupRules.createMany(
      op.rules.map((rule) => ({ ...rule, ...peer })),
      call,
    ));
  }
  const [port] = await context.readPorts([made.vip?.portId], call);
  if (!port) throw new FairleadError('conflict', "the VIP's port is not there");
  const problem = op.restricted && whyGroupsFail(made.provider, port);
  if (problem) throw errorOf([problem]);
  const own = op.addsOwn && made.groupId ? [made.groupId] : [];
  const edit = (now: typeof port) => ({
    security_groups: [...new Set([...(op.base ?? now.security_groups), ...own])],
  });
  if (port.port_security_enabled) await editWithRevision(ports, port, edit, call);
}

async function outcomeOf(
  { context, spec, seen, decided, made, call }: Progress,
  address: AddressProgress,
): Promise<Done> {
  const { serving, allocated } = address;
  const ip = serving?.floating_ip_address ?? made.vip?.address;
  if (!ip) return {};
  const isOurs =
    allocated ?? decided.addresses.some((one) => isOwned(one) && one.evidence.id === serving?.id);
  const isMarked = await context.openstack.network.ports.mayTag(call);
  const written = {
    [annotations.allocated.key]: isOurs && serving?.description === '' ? ip : null,
    [annotations.held.key]: isMarked ? null : (tagsToStrings(decided.deferred.tags)[0] ?? 'nothing'),
  };
  const present = spec.service.metadata.annotations ?? {};
  return {
    status: statusOf(ip),
    annotations: Object.fromEntries(
      Object.entries(written).filter(([key, value]) => value !== null || key in present),
    ),
    notices:
      isMarked || seen.tags === 'absent' ? [] : [notices.marksUnavailable("Neutron's policy forbids tags")],
  };
}
