import {
  allFinished,
  explain,
  warning,
  type Call,
  type IpFamily,
  type Node,
  type Notice,
  type Step,
} from '@fairlead/core';
import { isRejection } from '../api/commit.ts';
import { lower, nameOf, parentOf, same } from '../api/ids.ts';
import { withProperties, type Nic, type NicProfile, type Pool, type Resource } from '../api/resources.ts';
import { inScaleSet, machineIdOf, primaryOf, type Machines } from './machines.ts';

/** One NIC, or one instance of a scale set, joining or leaving a pool. */
interface Move {
  holder: string;
  joins: boolean;
}

interface Membership {
  poolId: string;
  family: IpFamily;
  joins: boolean;
}

export interface MemberPlan {
  poolId: string;
  family: IpFamily;
  moves: Move[];
  /** How many of the wanted members are in the pool already. */
  staying: number;
  notices: Notice[];
}

/** Who should be in a pool. */
export interface Members {
  nodes: () => readonly Node[];
  /** Gives those of the newcomers that must stay out. */
  screen?: ((newcomers: readonly Node[]) => Promise<Node[]>) | undefined;
}

/** What has to be written to move an IP configuration: its NIC, or its instance. */
const holderOf = (configuration: string) =>
  lower(inScaleSet(configuration) ? parentOf(parentOf(configuration)) : parentOf(configuration));

export const holdersIn = (pool: Pool | undefined) =>
  new Set(pool?.properties.backendIPConfigurations?.map(({ id }) => holderOf(id)));

export async function planMembers(
  machines: Machines,
  target: Pick<MemberPlan, 'poolId' | 'family'>,
  pool: Pool | undefined,
  members: Members,
  call: Call,
): Promise<MemberPlan> {
  const nodes = members.nodes();
  const notices: Notice[] = [];
  const present = holdersIn(pool);
  const holders = await Promise.all(
    nodes.map(async (node) => {
      if (present.has(lower(machineIdOf(node)))) return lower(machineIdOf(node));
      const found = await machines.find(node, call);
      const holder =
        found &&
        (inScaleSet(found.id) ? found.id : primaryOf(found.properties.networkProfile?.networkInterfaces)?.id);
      if (!holder)
        notices.push(
          warning(
            'NodeSkipped',
            `The Node ${node.metadata.name} has no machine with a network interface, and is no member.`,
          ),
        );
      return lower(holder);
    }),
  );
  const newcomers = nodes.filter((_, at) => holders[at] && !present.has(holders[at]));
  const barred = new Set(await members.screen?.(newcomers));
  const wanted = new Set(nodes.flatMap((node, at) => (holders[at] && !barred.has(node) ? holders[at] : [])));
  const leaving = wanted.size > 0 ? present.difference(wanted) : [];
  const moves = [
    ...[...wanted.difference(present)].map((holder) => ({ holder, joins: true })),
    ...[...leaving].map((holder) => ({ holder, joins: false })),
  ];
  return { ...target, moves, staying: wanted.intersection(present).size, notices };
}

export function memberSteps({ moves, poolId }: MemberPlan): Step[] {
  return moves.map(({ holder, joins }) => ({
    action: joins ? 'create' : 'delete',
    resource: 'member',
    summary: `${joins ? 'add' : 'remove'} ${inScaleSet(holder) ? `${nameOf(parentOf(holder))}_` : ''}${nameOf(holder)} in pool ${nameOf(poolId)}`,
  }));
}

function moveNic<N extends Pick<Nic, 'properties'>>(nic: N, { poolId, family, joins }: Membership): N {
  const all = nic.properties.ipConfigurations;
  const chosen =
    joins &&
    primaryOf(all.filter(({ properties }) => same(properties.privateIPAddressVersion ?? 'IPv4', family)));
  const ipConfigurations = all.map((configuration) => {
    const pools = configuration.properties.loadBalancerBackendAddressPools ?? [];
    const others = pools.filter(({ id }) => !same(id, poolId));
    const isMember = others.length < pools.length;
    if (joins ? isMember || configuration !== chosen : !isMember) return configuration;
    return withProperties(configuration, {
      loadBalancerBackendAddressPools: joins ? [...others, { id: poolId }] : others,
    });
  });
  return ipConfigurations.every((configuration, at) => configuration === all[at])
    ? nic
    : { ...nic, properties: { ...nic.properties, ipConfigurations } };
}

function moveProfile(profile: NicProfile | null | undefined, membership: Membership): NicProfile | undefined {
  const all = profile?.networkInterfaceConfigurations ?? [];
  const moved = all.map((nic) =>
    membership.joins && nic !== primaryOf(all) ? nic : moveNic(nic, membership),
  );
  return moved.every((nic, at) => nic === all[at])
    ? undefined
    : { ...profile, networkInterfaceConfigurations: moved };
}

/** Whether two versions differ in being in the pool. */
const differsIn = (poolId: string) => (current: Resource | undefined, next: Resource | undefined) => {
  const [was, is] = [current, next].map((version) =>
    lower(JSON.stringify(version ?? '')).includes(lower(`"${poolId}"`)),
  );
  return was !== is;
};

async function moveHolder(machines: Machines, id: string, membership: Membership, call: Call): Promise<void> {
  const edit = { id, differs: differsIn(membership.poolId) };
  if (!inScaleSet(id)) {
    await machines.nics.edit(
      {
        ...edit,
        known: await machines.nics.find(id, call),
        revise: (nic) => nic && moveNic(nic, membership),
      },
      call,
    );
    return;
  }
  const known = await machines.instances.find(id, call);
  // An instance that is still starting inherited the pool from its scale set, and is about to become a Node.
  if (!membership.joins && /^(creating|deleting)$/i.test(known?.properties.provisioningState ?? '')) return;
  const revise = (instance: typeof known) => {
    const networkProfileConfiguration = moveProfile(
      instance?.properties.networkProfileConfiguration,
      membership,
    );
    return instance && networkProfileConfiguration
      ? withProperties(instance, { networkProfileConfiguration })
      : instance;
  };
  await machines.instances.edit({ ...edit, known, revise }, call);
}

/** The model decides the pools of instances that are made or upgraded later. */
async function moveModel(machines: Machines, id: string, membership: Membership, call: Call): Promise<void> {
  const known = await machines.scaleSets.find(id, call);
  const revise = (set: typeof known) => {
    const profile = set?.properties.virtualMachineProfile;
    const networkProfile = moveProfile(profile?.networkProfile, membership);
    return set && networkProfile
      ? withProperties(set, { virtualMachineProfile: { ...profile, networkProfile } })
      : set;
  };
  const differs = differsIn(membership.poolId);
  if (differs(known, revise(known))) await machines.scaleSets.edit({ id, known, revise, differs }, call);
}

const setsOf = (holders: Iterable<string>) => new Set([...holders].filter(inScaleSet).map(parentOf));

/** Adds, then removes. A machine that Azure refuses is reported, unless the pool would be left without members. */
export async function applyMembers(machines: Machines, plan: MemberPlan, call: Call): Promise<Notice[]> {
  const holders = (joins: boolean) => plan.moves.flatMap((move) => (move.joins === joins ? move.holder : []));
  const rejections: Error[] = [];
  const move = (joins: boolean) =>
    allFinished(
      holders(joins).map((id) =>
        moveHolder(machines, id, { ...plan, joins }, call).catch((error: unknown) => {
          if (!isRejection(error)) throw error;
          rejections.push(error);
        }),
      ),
    );
  await allFinished(
    [...setsOf(holders(true))].map((id) => moveModel(machines, id, { ...plan, joins: true }, call)),
  );
  const tried = (await move(true)).length;
  if (rejections[0] && plan.staying + tried === rejections.length) throw rejections[0];
  await move(false);
  return rejections.map((error) => warning('MemberNotMoved', explain(error)));
}

/** Azure refuses to delete a pool that a scale set names, even one of size 0. */
export async function detachScaleSets(
  machines: Machines,
  poolId: string,
  pool: Pool,
  call: Call,
): Promise<void> {
  const membership = { poolId, family: 'IPv4', joins: false } as const;
  const instances = [...holdersIn(pool)].filter(inScaleSet);
  const listed = await machines.scaleSets.list(`${machines.computePath()}/virtualMachineScaleSets`, call);
  await allFinished(
    [...setsOf(instances).union(new Set(listed.keys()))].map((id) =>
      moveModel(machines, id, membership, call),
    ),
  );
  await allFinished(instances.map((id) => moveHolder(machines, id, membership, call)));
}
