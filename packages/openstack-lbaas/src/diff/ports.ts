import { familyOf, isFrozen, leavesNodePort, planMembers, type Intent, type Port } from '@fairlead/core';
import type { Subnet } from '@fairlead/openstack';
import { addressOn } from '@fairlead/openstack/internal';
import type { Listener, Parts, Pool } from '../api/model.ts';
import type { Spec, Tuning } from '../parse.ts';
import type { Decided, Seen } from '../seen.ts';
import { portKey, step, type MemberAddress, type MembersOp, type Purpose, type Step } from './steps.ts';

/** One port that the load balancer has or is to get. */
export interface PortPlan {
  port: number;
  /** Undefined for a port that the Service no longer has. */
  asked: Port | undefined;
  listener: Listener | undefined;
  pool: Pool | undefined;
  /** It is removed by this plan. One whose removal is frozen stays, and is looked after like any other. */
  goes: boolean;
  tuning: Tuning;
  members: MembersOp;
  /** Its members are on a node port that has closed. */
  breaksTraffic: boolean;
  /** Those that its members use afterwards. */
  nodePorts: number[];
  widen: Purpose;
  remove: Purpose;
}

export const tuningOf = ({ method, affinity, monitors }: Pool): Tuning => ({
  method,
  affinity,
  monitor: monitors[0]?.probe ?? null,
});

export const endpointText = ({ address, protocol_port }: MemberAddress) =>
  `${address.includes(':') ? `[${address}]` : address}:${protocol_port}`;

const portsOf = (members: MemberAddress[]) => members.map(({ protocol_port }) => protocol_port);

/** HAProxy lets open connections finish when it reloads, so a leaving member is simply removed. */
export function wantedMembers(
  intent: Intent,
  {
    listener,
    pool,
    subnet,
  }: { listener: MembersOp['listener']; pool?: Pool | undefined; subnet: Subnet | undefined },
  keptMembers: ReadonlySet<string>,
): MemberAddress[] {
  const { nodePort } = listener;
  const current = pool?.members ?? [];
  if (!subnet || !nodePort) return current;
  const family = familyOf(subnet.cidr);
  const facts = {
    listener,
    family,
    keyOf: (node: Intent['nodes'][number]['node']) => addressOn(node, { family, cidr: subnet.cidr }),
    current: current.map(({ address }) => address),
    monitor: pool?.monitors.some(({ enabled, failed }) => enabled && !failed) ? 'port' : 'none',
  } as const;
  const { wanted, kept } = planMembers(intent, facts, keptMembers);
  return [
    ...wanted.map(({ key }) => ({ address: key, protocol_port: nodePort })),
    ...current.filter(({ address }) => kept.includes(address)),
  ];
}

/** Members match by address and port. Their weights and states are an operator's. */
function diffMembers(
  listener: MembersOp['listener'],
  pool: Pool | undefined,
  wanted: MemberAddress[],
): MembersOp {
  const actual = pool?.members ?? [];
  const [has, needs] = [new Set(actual.map(endpointText)), new Set(wanted.map(endpointText))];
  return {
    do: 'members',
    poolId: pool?.id,
    listener,
    add: wanted.filter((member) => !has.has(endpointText(member))),
    rewrite: actual.filter((member) => member.failed && needs.has(endpointText(member))),
    remove: actual.filter((member) => !needs.has(endpointText(member))),
  };
}

/** Leaves out a port that is not there and may not be built. */
export function planPorts(spec: Spec, seen: Seen, decided: Decided, parts: Parts): PortPlan[] {
  // On v1 the one pool stays when the VIP is replaced.
  const poolAt = (port: number) =>
    parts.pools.find((pool) => spec.version === 'lbaas-v1' || pool.port === port);
  const serves = ({ port }: Port) =>
    parts.pools.some((pool) => pool.port === port && pool.members.some(({ failed }) => !failed));
  const awaited = spec.listeners.filter((one) => !serves(one)).map(({ port }) => portKey(port));
  const numbers = new Set([...spec.listeners, ...parts.listeners].map(({ port }) => port));

  return [...numbers].flatMap((port): PortPlan[] => {
    const asked = spec.listeners.find((one) => one.port === port);
    const [listener, pool] = [parts.listeners.find((one) => one.port === port), poolAt(port)];
    const widen: Purpose = { effect: 'widen', parts: [portKey(port)] };
    const remove: Purpose = { effect: 'remove', parts: [portKey(port), ...(asked ? [] : awaited)] };
    if (!listener && isFrozen(decided.freezes, widen)) return [];

    const target = { name: asked?.name, nodePort: asked?.nodePort ?? pool?.members[0]?.protocol_port };
    const subnet = seen.placement?.memberSubnet;
    const wanted = wantedMembers(spec, { listener: target, pool, subnet }, decided.keptMembers);
    const [from, to] = [portsOf(pool?.members ?? []), portsOf(wanted)];
    const actual = pool && tuningOf(pool);
    const isLeft = ([field]: [string, unknown]) => !asked || decided.deferred.fields.includes(field);
    return [
      {
        port,
        asked,
        listener,
        pool,
        goes: !asked && !isFrozen(decided.freezes, remove),
        tuning: { ...spec.tuning, ...Object.fromEntries(Object.entries(actual ?? {}).filter(isLeft)) },
        members: diffMembers(target, pool, wanted),
        breaksTraffic: leavesNodePort(spec, decided, { from, to }),
        nodePorts: [...new Set([target.nodePort ?? [], to].flat())],
        widen,
        remove,
      },
    ];
  });
}

export function membersStep(
  on: 'v1' | 'v2',
  { port, members, breaksTraffic }: PortPlan,
  purpose: Purpose,
): Step[] {
  const changes = [
    ...members.add.map((member) => ({ field: 'member', to: endpointText(member) })),
    ...members.rewrite.map((member) => ({ field: endpointText(member), from: 'ERROR', to: 'ACTIVE' })),
    ...members.remove.map((member) => ({ field: 'member', from: endpointText(member) })),
  ];
  const op = { on, ...members };
  return changes.length > 0
    ? [step('update members', `of ${portKey(port)}`, { ...purpose, changes, breaksTraffic }, op)]
    : [];
}
