import { isKind, problems } from '@fairlead/core';
import type { Node, NodeStanding, PassCall, Problem } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import { lower } from '../api/ids.ts';
import { publicIp } from '../api/resources.ts';
import { FAMILIES, ipsPath, SIDES } from '../layout.ts';
import { memoBy } from '../memo.ts';
import { usualIpName } from '../names.ts';
import type { Spec } from '../parse/index.ts';
import { observeLinks, type ObservedLinks } from '../private-link/observe.ts';
import type { Usage } from '../resources/capacity.ts';
import type { AzureResources } from '../resources/index.ts';
import { readGroup } from '../security/group.ts';
import { findUncovered, hasRestrictions, inRanges, rangesOf } from './coverage.ts';
import { mayJoin, observePool, type ObservedPool, type PoolRef } from './members.ts';
import { findPool, memberAddress, memberAddresses, poolFor } from './pools.ts';
import { mergeLists } from './public-ips.ts';
import { findServiceResources, type ServiceResources } from './service-resources.ts';
import type { NetworkState } from './state.ts';

/** What ownership is decided from. */
export interface Findings {
  state: NetworkState;
  problems: Problem[];
  /** Of this Service and of its namesakes. */
  found: ServiceResources[];
  pools: ObservedPool[];
}

/** All that one round of a pass has read. */
export interface Observed extends Findings {
  links: ObservedLinks;
  /** The nodes that the security group does not cover, of those for which it matters. */
  uncovered: string[];
  /** Of an internal Service whose frontends are gone: the addresses in its status that lie in its subnet. */
  lostAddresses: string[];
  /** For each `Local` Service, by its base name: the leaving nodes that it can do without. */
  dispensable: ReadonlyMap<string, ReadonlySet<string>>;
  /** Azure has refused this pass the release of another Service's spare address. */
  skipsSpares: boolean;
  /** What the passes that had ended before these reads have added, as `CapacityReservations` counts it. */
  settledGrowth: Usage;
}

/** The deletions that have found their Service's address, or have learned by its name that there is none. */
const listedFor = new WeakSet<PassCall>();

/** A list can lag behind a create, and a deletion that believed it would leave the address behind. */
async function readForDeletion(
  azure: AzureResources,
  spec: Spec,
  call: PassCall,
  since: number,
): Promise<NetworkState> {
  const state = await azure.read(call, { everywhere: true, since });
  const { ips = [], frontends = [] } = findServiceResources(state, spec)[0] ?? {};
  if (ips.length >= spec.families.length) listedFor.add(call);
  if (listedFor.has(call) || ips.length > 0 || frontends.some(({ side, ip }) => side === 'internal' || ip))
    return state;
  const ids = ['', '-IPv6'].map((suffix) => `${ipsPath(spec)}/${usualIpName(spec.cluster, spec)}${suffix}`);
  const named = await Promise.all(ids.map((id) => azure.arm.get(id, publicIp, call)));
  const entries = named.flatMap((ip) => (ip ? [[lower(ip.id), ip] as const] : []));
  if (entries.length === 0) listedFor.add(call);
  return entries.length > 0 ? { ...state, ips: new Map([...state.ips, ...entries]) } : state;
}

/** A misspelt or forbidden resource group concerns the address alone, so the members go on following the nodes. */
async function readForService(azure: AzureResources, spec: Spec, call: PassCall, since: number) {
  const group = spec.side === 'public' ? spec.settings.ipGroup : undefined;
  const found: Problem[] = [];
  const listing =
    group &&
    azure.ips.list(ipsPath(spec, group), call, since).catch((error: unknown) => {
      if (!isKind(error, 'refused', 'auth')) throw error;
      found.push(problems.address(error.message, error.fix, { retryable: true }));
    });
  const [state, more] = await Promise.all([azure.read(call, { since }), listing]);
  found.push(...azure.group.tagProblems(state.group, spec.security.access.restriction?.tags));
  return { state: more ? { ...state, ips: mergeLists([state.ips, more]) } : state, problems: found };
}

/** The pools that the Service uses or asks for. Entries on nodes serve all pools, so with those every pool counts. */
function poolsToRead(spec: Spec, state: NetworkState, found: ServiceResources[]): PoolRef[] {
  const readsAll = readGroup(state.group).owners.onNodes(spec.nodeSet).length > 0;
  const used = found.flatMap(({ frontends }) => frontends);
  return SIDES.flatMap((side) =>
    FAMILIES.flatMap((family) => {
      const name = poolFor(spec, side, state[side], spec, family);
      const matters =
        (side === spec.side && spec.families.includes(family)) ||
        used.some((one) => one.side === side && one.family === family) ||
        (readsAll && findPool(state[side], name));
      return matters ? { side, name, family } : [];
    }),
  );
}

/** A restricted Service must know about every node. Any other must not add one that would defeat a restriction. */
function nodesToCheck(spec: Spec, state: NetworkState, pools: ObservedPool[]) {
  const keysIn = (some: ObservedPool[]) => some.flatMap(({ members }) => members.map(({ key }) => key));
  const members = new Set(keysIn(pools));
  const isMember = (node: Node) => memberAddresses(node).some((address) => members.has(address));
  const nodes = spec.nodes.map(({ node }) => node);
  if (spec.security.narrows) return nodes.filter((node) => mayJoin(spec, node) || isMember(node));
  const guarded = pools
    .filter((pool) => pool.filled && hasRestrictions(state, pool.side, keysIn([pool])))
    .map((pool) => ({ family: pool.family, keys: new Set<string | undefined>(keysIn([pool])) }));
  const isNew = (node: Node) => guarded.some(({ family, keys }) => !keys.has(memberAddress(node, family)));
  return nodes.filter((node) => mayJoin(spec, node) && isNew(node));
}

async function findLostAddresses(
  azure: AzureResources,
  spec: Spec,
  found: ServiceResources[],
  call: PassCall,
) {
  const hasAny = found.some(
    ({ identity, frontends, ips }) => identity.uid === spec.uid && frontends.length + ips.length > 0,
  );
  if (spec.side === 'public' || hasAny || !spec.isPublished || spec.problems.length > 0) return [];
  const ranges = rangesOf(await azure.readSubnet(spec.settings.subnet, call));
  return spec.published.filter((address) => inRanges(address, ranges));
}

/** A `Local` Service needs a leaving node for as long as all of its ready pods are on such nodes. */
function dispensableNodes({ nodes, endpoints }: Spec): Set<string> {
  const active = new Set(nodes.flatMap(({ node, state }) => (state === 'active' ? node.metadata.name : [])));
  const isServedElsewhere = endpoints?.some(
    ({ state, nodeName = '' }) => state === 'ready' && active.has(nodeName),
  );
  const isDispensable = ({ node, state, sign }: NodeStanding) =>
    state !== 'active' &&
    (sign === 'off' ||
      isServedElsewhere === true ||
      endpoints?.every(({ nodeName }) => nodeName !== node.metadata.name));
  return new Set(nodes.filter(isDispensable).flatMap(({ node }) => memberAddresses(node)));
}

/** Every Service on a pool asks the same about its nodes. */
const coverage = memoBy<Promise<string[]>>();

export async function observe(
  azure: AzureResources,
  spec: Spec,
  call: PassCall,
  begunAt = azure.arm.runtime.clock.now(),
): Promise<Observed> {
  const settledGrowth = azure.capacity.settled;
  const since = Math.max(begunAt, azure.capacity.settledAt);
  const present = spec.goal === 'present';
  const read = present
    ? await readForService(azure, spec, call, since)
    : { state: await readForDeletion(azure, spec, call, since), problems: [] };
  const { state } = read;
  const found = findServiceResources(state, spec);
  if (!call.dryRun) azure.noteDispensable(spec, present && spec.local ? dispensableNodes(spec) : undefined);
  const refs = present ? poolsToRead(spec, state, found) : [];
  const [links, pools, lostAddresses] = await Promise.all([
    observeLinks(azure, spec, found, call),
    Promise.all(refs.map((pool) => observePool(azure, spec, state, pool, call))),
    present ? findLostAddresses(azure, spec, found, call) : [],
  ]);
  const check = () =>
    findUncovered(azure, state.group, nodesToCheck(spec, state, pools), { priority: call.priority }, since);
  const keys = [state.group, state.ips, spec.nodes, ...pools];
  const uncovered = await abortable(coverage(keys, String(spec.security.narrows), check), call.signal);
  const { dispensable } = azure;
  return {
    ...read,
    problems: [...read.problems, ...links.problems],
    links,
    found,
    pools,
    uncovered,
    lostAddresses,
    dispensable,
    settledGrowth,
    skipsSpares: azure.refusedSpares.has(call),
  };
}
