import type { Call } from '@fairlead/core';
import type { MemberDraft, OpenStack } from '@fairlead/openstack';
import { diffMembers, fitsInBody, inBodySizedRuns } from '@fairlead/openstack/internal';
import type { ActualMember, MemberChanges } from '@fairlead/openstack/internal';
import type { Features } from '../features.ts';

/** A member's name says what it is, since the status tree shows little else. No node's name has an underscore. */
export const POD_PREFIX = 'pod_';
/** What we make of a member that is not to get traffic. Its name ends in `_<role>`, which tells it from an operator's edit. */
export const ROLES = { standby: { backup: true }, draining: { weight: 0 } } as const;
export type Role = keyof typeof ROLES;

type Named = { name?: string | undefined };
export const isPod = ({ name = '' }: Named) => name.startsWith(POD_PREFIX);
export const roleOf = ({ name = '' }: Named) => /_(standby|draining)$/.exec(name)?.[1] as Role | undefined;

/** A batch rewrites every member of the pool, so in a very large one this many are quicker deleted one by one. */
const FEW = 3;
/** OVN works through a batch member by member, the unchanged ones too, and deletes last. */
const MOST_SINGLE_ON_OVN = 50;

export interface MemberWrite {
  /** The pool that this one replaces. */
  formerPoolId?: string | undefined;
  actual: readonly ActualMember[];
  wanted: MemberDraft[];
}

interface PoolTarget {
  openstack: OpenStack;
  poolId: string;
  features: Features;
  call: Call;
  /** Waits until the load balancer takes writes again. */
  settle: () => Promise<void>;
}

const keyOf = ({ address, protocol_port }: MemberDraft) => `${address} ${protocol_port}`;

export function memberChanges({ actual, wanted }: MemberWrite): MemberChanges {
  const changes = diffMembers(actual, wanted);
  const byKey = new Map(actual.map((member) => [keyOf(member), member]));
  for (const { actual } of changes.update) byKey.delete(keyOf(actual));
  const switched = wanted.flatMap((member) => {
    const present = byKey.get(keyOf(member));
    return present && roleOf(present) !== roleOf(member) ? [{ actual: present, wanted: member }] : [];
  });
  return { ...changes, update: [...changes.update, ...switched] };
}

/** One write wherever the provider and the size allow, and of the kind that needs no read first. */
export async function writeMembers(write: MemberWrite, target: PoolTarget): Promise<void> {
  const { openstack, poolId, features, call } = target;
  const { actual, formerPoolId } = write;
  const serial = openstack.config.LoadBalancer.providerRequiresSerialApiCalls;
  const { add, remove, update } = memberChanges(write);
  const onlyAdds = remove.length + update.length === 0 && (features.additiveMembers || actual.length === 0);
  const [count, unchanged] = [
    add.length + update.length + remove.length,
    actual.length - update.length - remove.length,
  ];
  const isSmallOnOvn =
    features.ovn && actual.length > 0 && count <= Math.min(Math.max(FEW, unchanged), MOST_SINGLE_ON_OVN);
  const oneByOne = serial || isSmallOnOvn || (count === 1 && remove.length === 1);
  const movesPort = remove.some(({ address }) => add.some((member) => member.address === address));
  const resets = movesPort || !(oneByOne || onlyAdds);
  const donor = formerPoolId ?? (resets ? poolId : undefined);
  const wanted = donor ? await keepingOperatorsEdits(donor, write.wanted, target) : write.wanted;
  const changes = memberChanges({ actual, wanted });
  // A leaving node has seconds, so it goes first where others carry on meanwhile.
  if (isSmallOnOvn && unchanged > 0) {
    await writeOneByOne({ add: [], update: [], remove }, target);
    return writeOneByOne({ ...changes, remove: [] }, target);
  }
  if (oneByOne) return writeOneByOne(changes, target);

  const limit = openstack.bodyLimit('load-balancer');
  const batch = async (members: MemberDraft[], additive: boolean) => {
    await openstack.octavia.setMembers(poolId, members, { ...call, additive });
    await target.settle();
  };
  // The releases that lack additive batches have no limit on a body either.
  if (!features.additiveMembers || (!onlyAdds && fitsInBody(wanted, limit))) return batch(wanted, false);
  const changed = [...changes.add, ...changes.update.map((one) => one.wanted)];
  for (const run of inBodySizedRuns(changed, limit)) await batch(run, true);
  // A batch keeps the name and the subnet of a member that exists. Only OVN needs the subnet again.
  const brief = wanted.map(({ name, subnet_id, ...member }) =>
    features.ovn ? { ...member, subnet_id } : member,
  );
  if (remove.length > FEW && fitsInBody(brief, limit)) await batch(brief, false);
  else await writeOneByOne({ add: [], update: [], remove }, target);
}

/** Whatever is to serve comes first. */
async function writeOneByOne(
  { add, update, remove }: MemberChanges,
  { openstack, poolId, call, settle }: PoolTarget,
) {
  const members = openstack.octavia.members(poolId);
  const updates = update.toSorted(
    (a, b) => Number(Boolean(roleOf(a.wanted))) - Number(Boolean(roleOf(b.wanted))),
  );
  const writes = [
    ...add.map((member) => () => members.create(member, call)),
    ...updates.map(({ actual, wanted }) => () => {
      const [from, to] = [roleOf(actual), roleOf(wanted)];
      const undone = from && { standby: { backup: false }, draining: { weight: 1 } }[from];
      const role = from !== to && { name: wanted.name, ...undone, ...(to && ROLES[to]) };
      return members.update(actual.id, { monitor_port: wanted.monitor_port, ...role }, call);
    }),
    ...remove.map((member) => () => members.delete(member.id, call)),
  ];
  for (const next of writes) {
    await next();
    await settle();
  }
}

/** A batch resets what it leaves out, which would put a drained or disabled member back to work. */
async function keepingOperatorsEdits(poolId: string, wanted: MemberDraft[], { openstack, call }: PoolTarget) {
  const present = await openstack.octavia
    .members(poolId)
    .select('name', 'address', 'weight', 'admin_state_up', 'backup', 'monitor_address')
    .all({}, call);
  const edits = new Map(
    present.map((member) => [
      member.address,
      {
        ...(member.weight !== 1 && roleOf(member) !== 'draining' && { weight: member.weight }),
        ...(!member.admin_state_up && { admin_state_up: false }),
        ...(member.backup && roleOf(member) !== 'standby' && { backup: true }),
        ...(member.monitor_address && { monitor_address: member.monitor_address }),
      },
    ]),
  );
  return wanted.map((member): MemberDraft => ({ ...edits.get(member.address), ...member }));
}
