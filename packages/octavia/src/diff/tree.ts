import { diffFields, leavesNodePort } from '@fairlead/core';
import type { Monitor } from '@fairlead/openstack';
import { isUnfinished, listMemberChanges, movesMonitorPort, portKey } from '@fairlead/openstack/internal';
import { isPod, memberChanges, type MemberWrite } from '../api/members.ts';

import { MONITOR_PORT_TAG, type ActualPool } from '../observe/tree.ts';
import { monitorAsked } from '../parse.ts';
import { awaitedPorts, keepsFormerMembers, poolOf, type Design } from './design.ts';
import { narrowListener, newListener, replaceListener, revivesMembers } from './listeners.ts';
import { settingsOf, tryCertificate, updateListener } from './listeners.ts';
import { deletePart, treeStep, type TreeStep } from './steps.ts';
import { regainsMonitor, tagEdit, type WantedPort } from './wanted.ts';

type Drafts = NonNullable<WantedPort['drafts']>;

/** The writes, in a safe order: restrictions first, then what serves, and each new part before the old one goes. */
export function diffTree(design: Design, ports: WantedPort[]): TreeStep[] {
  const steps = diffPorts(design, ports);
  if (!losesAffinity(design, steps)) return steps;
  const plain = ports.map((port) => ({
    ...port,
    drafts: port.drafts && { ...port.drafts, pool: { ...port.drafts.pool, session_persistence: null } },
  }));
  const rank = ({ effect, op }: TreeStep) =>
    effect === 'narrow' ? 0 : op.do === 'update' && op.part === 'pool' ? 1 : 2;
  return diffPorts(design, plain, ports).sort((one, other) => rank(one) - rank(other));
}

/**
 * On OVN, deleting a pool ends affinity for the others, and the API goes on showing it. So the pools first record
 * that they have none, and the next round, or a pass after a crash, finds it missing and sets it again.
 */
export function losesAffinity(
  design: Design,
  steps: readonly Pick<TreeStep, 'resource' | 'action' | 'parts'>[],
): boolean {
  const { features, spec } = design;
  const deletesPool = ({ resource, action, parts = [] }: (typeof steps)[number]) =>
    resource === 'pool' && action === 'delete' && !design.isFrozen('remove', ...parts);
  return (
    features.ovn &&
    features.affinity &&
    spec.clientIpAffinity &&
    !design.defers('affinity') &&
    steps.some(deletesPool)
  );
}

/** `asked` decides which pools are replaced. */
function diffPorts(design: Design, ports: WantedPort[], asked = ports): TreeStep[] {
  const { tree } = design;
  const replaced = new Set(asked.filter((port) => needsNewPool(design, port)).map(({ key }) => key));
  const inUse = new Set(tree.listeners.map((listener) => poolOf(design, listener)));
  const strays = tree.pools
    .filter((pool) => !inUse.has(pool))
    .map((pool) => deletePart(pool.name, 'remove', 'pool', pool));
  const awaited = awaitedPorts(design);
  const closed = tree.listeners
    .filter((listener) => !ports.some((port) => port.listener === listener))
    .flatMap((listener) => {
      const [key, pool] = [portKey(listener), poolOf(design, listener)];
      const steps = [
        ...(pool ? [deletePart(key, 'remove', 'pool', pool)] : []),
        deletePart(key, 'remove', 'listener', listener),
      ];
      return steps.map((step) => breakingAMove(design, { ...step, parts: [key, ...awaited] }));
    });
  const staying = ports.filter((port) => port.pool && !replaced.has(port.key));
  return [
    ...ports.flatMap((port) => narrowListener(design, port)),
    ...staying.flatMap((port) => diffPool(design, port)),
    ...ports.flatMap((port) => updateListener(design, port)),
    ...strays,
    ...ports.flatMap((port) =>
      port.drafts && !staying.includes(port) ? build(design, port, port.drafts, ports) : [],
    ),
    ...closed,
  ];
}

function needsNewPool(
  { features, sameMemberSubnet }: Design,
  { listener, pool, drafts, members }: WantedPort,
): boolean {
  if (!pool || !drafts) return false;
  // No single write changes a member's subnet, and a pool cannot hold the old member beside the new.
  const subnets = new Map(
    sameMemberSubnet ? [] : pool.members.map(({ address, subnet_id }) => [address, subnet_id]),
  );
  const movesSubnet = members.some(
    ({ address, subnet_id }) => subnet_id && subnets.has(address) && subnets.get(address) !== subnet_id,
  );
  // OVN records a new algorithm or the end of affinity, and applies them only when a pool is made or deleted.
  const endsAffinity = features.affinity && drafts.pool.session_persistence === null;
  const isIgnored = features.ovn && (endsAffinity || pool.lb_algorithm !== drafts.pool.lb_algorithm);
  return (
    listener?.protocol !== drafts.listener.protocol ||
    pool.protocol !== drafts.pool.protocol ||
    movesSubnet ||
    isIgnored
  );
}

/** A part that the cloud left unfinished is written even if nothing differs; that puts it in force. */
function update(
  design: Design,
  port: WantedPort,
  part: 'pool' | 'monitor',
  actual: ActualPool | Monitor,
  draft: object,
) {
  const tags = 'type' in actual ? monitorTagEdit(design, actual, port) : tagEdit(design, part, actual);
  const fields = { ...settingsOf(draft), ...tags };
  const changes = diffFields(actual, fields);
  if (changes.length === 0 && !isUnfinished(actual)) return [];
  const summary = `${isUnfinished(actual) ? 'finish' : 'update'} ${part} ${port.key}`;
  const step = treeStep(port.key, 'widen', part, summary, { do: 'update', part, id: actual.id, fields });
  return [{ ...step, changes, breaksTraffic: changes.length > 0 && revivesMembers(design, port) }];
}

/** A move changes the monitor port by replacing the members, so the monitor stays and only its record changes. */
function monitorTagEdit({ spec }: Design, monitor: Monitor, { drafts }: WantedPort) {
  const isRecord = (tag: string) => tag.startsWith(MONITOR_PORT_TAG);
  const [recorded, wanted] = [monitor.tags.find(isRecord), drafts?.monitor?.tags?.find(isRecord)];
  if (!spec.cluster.recordedMove || !recorded || !wanted || recorded === wanted) return undefined;
  return { tags: monitor.tags.map((tag) => (tag === recorded ? wanted : tag)) };
}

/** Writing to an OVN monitor that failed makes it say ACTIVE, and it still probes nothing. */
export const isInert = ({ features }: Design, monitor: Monitor | undefined) =>
  features.ovn && monitor?.provisioning_status === 'ERROR';

function movesNodePort({ spec, decided }: Design, { pool, members }: WantedPort): boolean {
  const present = pool?.members ?? [];
  const portOf = ({ protocol_port }: { protocol_port: number }) => protocol_port;
  const change = { from: present.map(portOf), to: members.map(portOf) };
  const addresses = new Set(present.map(({ address }) => address));
  const sharesNodes = members.some(({ address }) => addresses.has(address));
  // A pod that is replaced keeps its own port open.
  if (!sharesNodes && (present.some(isPod) || members.some(isPod))) return false;
  return leavesNodePort(spec, decided, { ...change, sharesNodes });
}

function diffPool(design: Design, port: WantedPort): TreeStep[] {
  const { key, pool, drafts } = port;
  if (!pool) return [];
  const write = { actual: pool.members, wanted: port.members };
  const members = setMembers(design, port, 'members', { ...write, poolId: pool.id });
  if (!drafts) return members;
  const { monitor } = pool;
  const settings = update(design, port, 'pool', pool, drafts.pool);
  const retargets =
    members.length > 0 && memberChanges(write).update.some((one) => movesMonitorPort(one.actual, one.wanted));
  // Under a monitor, OVN looks up every member again for each one that changes, while the old node port refuses clients.
  const hurries =
    design.features.ovn && members.some((step) => step.breaksTraffic) && regainsMonitor(design, port);
  if (monitor && drafts.monitor?.type === monitor.type && !retargets && !hurries)
    return [
      ...settings,
      ...members,
      ...(isInert(design, monitor) ? [] : update(design, port, 'monitor', monitor, drafts.monitor)),
    ];
  // A monitor that probes the wrong port takes every member down, so none runs while the members move.
  const old = monitor ? [deletePart(key, 'widen', 'monitor', monitor)] : [];
  const steps = [...settings, ...old, ...members, ...createMonitor(design, key, drafts, pool.id)];
  // The other cluster's members cannot follow a change of externalTrafficPolicy.
  const switches = (monitor?.type === 'HTTP') !== (drafts.monitor?.type === 'HTTP');
  return steps.map((step) => (switches && step.resource === 'monitor' ? breakingAMove(design, step) : step));
}

const breakingAMove = (design: Design, step: TreeStep): TreeStep =>
  keepsFormerMembers(design) ? { ...step, breaksTraffic: true } : step;

function setMembers(
  design: Design,
  port: WantedPort,
  effect: 'members' | 'widen',
  write: MemberWrite & { poolId?: string },
): TreeStep[] {
  const difference = memberChanges(write);
  const counts = Object.entries<unknown[]>({ ...difference }).flatMap(([verb, { length }]) =>
    length > 0 ? `${verb} ${length}` : [],
  );
  if (counts.length === 0) return [];
  const step = treeStep(
    port.key,
    effect,
    'members',
    `set the members of ${port.key} (${counts.join(', ')})`,
    {
      do: 'members',
      ...write,
    },
  );
  return [{ ...step, changes: listMemberChanges(difference), breaksTraffic: movesNodePort(design, port) }];
}

function createMonitor(
  { spec }: Design,
  key: string,
  { monitor: draft }: Drafts,
  poolId?: string,
): TreeStep[] {
  const optional = monitorAsked(spec) === undefined && !spec.local;
  return draft
    ? [
        treeStep(key, 'widen', 'monitor', `create monitor ${key}`, {
          do: 'create-monitor',
          draft,
          poolId,
          optional,
        }),
      ]
    : [];
}

/** A new port, or a new pool that is made ready beside the old one. */
function build(design: Design, port: WantedPort, drafts: Drafts, all: WantedPort[]): TreeStep[] {
  const { key, listener, pool: former } = port;
  const draft = newListener(design, port, drafts.listener, all);
  const stays = listener?.protocol === draft.protocol;
  const beside = listener && (former || !stays) && { loadbalancer_id: design.decided.balancer?.evidence.id };
  const poolDraft = {
    ...drafts.pool,
    ...beside,
    session_persistence: drafts.pool.session_persistence ?? undefined,
    admin_state_up: former?.admin_state_up && undefined,
  };
  const pool = [
    treeStep(key, 'widen', 'pool', `create pool ${key}`, {
      do: 'create-pool',
      draft: poolDraft,
      listenerId: listener?.id,
    }),
    ...setMembers(design, port, 'widen', { formerPoolId: former?.id, actual: [], wanted: port.members }),
  ];
  const monitor = createMonitor(design, key, drafts);
  if (!listener)
    return [
      treeStep(key, 'widen', 'listener', `create listener ${key}`, { do: 'create-listener', draft }),
      ...pool,
      ...monitor,
    ];
  if (!beside) return [...pool, ...monitor];

  const old = former ? [deletePart(key, 'remove', 'pool', former)] : [];
  const change = stays
    ? treeStep(key, 'widen', 'listener', `move listener ${key} to the new ${poolDraft.protocol} pool`, {
        do: 'move-listener',
        id: listener.id,
      })
    : replaceListener(key, listener, draft);
  // An OVN monitor works only if its pool had a listener when it was made.
  const [early, late] = design.features.ovn ? [[], monitor] : [monitor, []];
  return [
    ...(stays ? [] : tryCertificate(design, key, draft)),
    ...pool,
    ...early,
    former && former.protocol !== poolDraft.protocol ? breakingAMove(design, change) : change,
    ...old,
    ...late,
  ];
}
