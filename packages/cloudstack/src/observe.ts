import {
  allFinished,
  FairleadError,
  HttpError,
  isKind,
  readKeepTags,
  unlessMissing,
  waitFor,
  type Call,
  type PassCall,
} from '@fairlead/core';
import { isLibraryOwned } from '@fairlead/core/internal';
import type { Forwarding, Network } from './api/records.ts';
import type { Session } from './api/session.ts';
import { Fleet, type Machines } from './machines.ts';
import { followClaims, type Claim } from './claims.ts';
import type { Inventory, AddressWithRules } from './api/inventory.ts';
import type { Spec } from './parse.ts';
import type { Server } from './ranges.ts';
import { isEmpty, namesService, shareOf, type Share } from './shares.ts';
import { sitesNear } from './site-index.ts';
import { marksOf, writesTags } from './tags.ts';

/** How long a job that an earlier pass left running is waited for. A job that died leaves the same states for good. */
const SETTLE_MS = 30_000;

export interface Readers {
  session: Session;
  machines: Machines;
  inventory: Inventory;
  /** By Service UID, the job of an allocation whose pass has not ended. It is the only claim where no tag can be one. */
  allocationJobs: Map<string, string>;
}

export interface Seen {
  server: Server;
  statsPort: number;
  /** Only those that can concern the Service, so that a pass that waits holds no whole list. */
  sites: AddressWithRules[];
  /** Of the sites that bear the Service's name, that it claimed, or that it points to. */
  shares: Share[];
  claims: Claim[];
  fleet: Fleet;
  /** The nodes' network. Undefined for a deletion, and where the nodes settle none. */
  network: Network | undefined;
  /** By id: the networks of the shares' rules. */
  networks: ReadonlyMap<string, Network>;
  /** By rule id: the ids of its machines. */
  members: ReadonlyMap<string, readonly string[]>;
  forwardings: Forwarding[];
  /** The address to allocate is one that the account holds through `reserveIpAddress`. */
  reserved: boolean;
  /** Something that is neither applied nor gone yet. */
  unsettled: string | undefined;
}

type Found = Pick<Seen, 'sites' | 'shares' | 'claims'>;

export const serverOf = (session: Session): Server => ({
  rulesHaveSources: session.client.atLeast('4.18'),
  editsRules: session.client.atLeast('4.22'),
  writesTags: writesTags(session),
});

export const nothingSeen = (session: Session): Omit<Seen, keyof Found> => ({
  server: serverOf(session),
  statsPort: session.client.config.haproxyStatsPort,
  fleet: new Fleet([]),
  network: undefined,
  networks: new Map(),
  members: new Map(),
  forwardings: [],
  reserved: false,
  unsettled: undefined,
});

/** The address that the Service names or had, if the account does not hold it. */
export function missingAddress(spec: Spec, sites: AddressWithRules[]): string | undefined {
  const wanted = spec.pinned === undefined ? spec.published : [spec.pinned];
  return wanted.find((ip) => !sites.some(({ address }) => address.ipaddress === ip));
}

export async function findShares(
  readers: Readers,
  spec: Spec,
  network: Network | undefined,
  call: Call,
): Promise<Found> {
  const { inventory, session, allocationJobs } = readers;
  const listed = sitesNear(spec, await inventory.sites(network, call));
  const claims = await followClaims(
    readers,
    { uid: spec.uid, sites: listed, remembered: allocationJobs.get(spec.uid) },
    call,
  );
  const claimed = claims.flatMap(({ site }) => site ?? []);
  const sites = [...new Map([...listed, ...claimed].map((site) => [site.address.id, site])).values()];
  const matters = (share: Share) => {
    const { address } = share.site;
    const names = [...marksOf(address), readKeepTags(address.tags).keptFor ?? []].flat();
    return (
      !isEmpty(share) ||
      claimed.includes(share.site) ||
      [spec.pinned, ...spec.published].includes(address.ipaddress) ||
      names.some((mark) => namesService(mark, spec))
    );
  };
  return {
    sites,
    claims,
    shares: sites.map((site) => shareOf(spec, site, writesTags(session))).filter(matters),
  };
}

/** Reads the nodes' network alone, unless the Service points to something that is not there. */
async function locate(readers: Readers, spec: Spec, call: Call) {
  const fleet = await readers.machines.fleet(call);
  const read = (ids: string[]) =>
    allFinished([...new Set(ids)].map((id) => readers.inventory.network(id, call)));
  const hasNodes = (id: string) => spec.nodes.some(({ node }) => fleet.within(id, node));
  const shared = await read(
    spec.networkId && hasNodes(spec.networkId) ? [spec.networkId] : fleet.sharedNetworks(spec.nodes),
  );
  const likely = shared.find(({ balances }) => balances) ?? shared[0];
  const near = await findShares(readers, spec, likely, call);
  // A library's load balancer has no status to say that it exists, and neither has one that is to move in.
  const mayBeElsewhere =
    spec.isPublished || isLibraryOwned(spec) || spec.cluster.move !== undefined || shared.length > 1;
  const lacksRules = mayBeElsewhere && near.shares.every(({ rules }) => rules.length === 0);
  const lacksAddress = spec.pinned !== undefined && missingAddress(spec, near.sites) !== undefined;
  const found =
    likely && (lacksRules || lacksAddress) ? await findShares(readers, spec, undefined, call) : near;

  // A load balancer stays on its network while any node is there, so that one stray node holds nothing up.
  const inUse = await read(found.shares.flatMap(({ rules }) => rules.map(({ networkid }) => networkid)));
  const network = inUse.find(({ id }) => hasNodes(id)) ?? likely ?? inUse[0];
  return { ...found, fleet, network, networks: new Map(inUse.map((one) => [one.id, one])) };
}

/** They matter where a port is to be opened, and where an address may be released. */
async function readForwardings({ inventory, session }: Readers, spec: Spec, shares: Share[], call: PassCall) {
  const lacksPort = ({ rules }: Share) =>
    spec.listeners.some(({ port }) => !rules.some(({ publicport }) => publicport === port));
  // A release looks for itself just before, so a deletion that still has rules to remove saves the request.
  const mayLeave = (share: Share) =>
    spec.goal === 'absent'
      ? call.dryRun || isEmpty(share) || !writesTags(session)
      : shares.length > 1 || (spec.pinned ?? share.site.address.ipaddress) !== share.site.address.ipaddress;
  const asked = shares.filter(
    (share) => share.site.address.state === 'Allocated' && (lacksPort(share) || mayLeave(share)),
  );
  // A namesake in another cluster may have released its address since the list.
  const read = async ({ site }: Share) =>
    (await unlessMissing(inventory.forwardings(site.address.id, call))) ?? [];
  return (await allFinished(asked.map(read))).flat();
}

/** A rule is also in state Add while it has no members. */
function unsettledPart({ shares, claims }: Found, members: Seen['members'], spec: Spec): string | undefined {
  if (claims.some(({ state }) => state === 'running')) return 'an address is still being allocated';
  const failed = claims.flatMap(({ state, site }) => (state === 'failed' && site) || []);
  const parts = shares
    .filter(({ site }) => !failed.includes(site))
    .flatMap(({ site: { address }, rules, firewall }) => [
      address.state !== 'Allocated' && `address ${address.ipaddress} is ${address.state}`,
      ...rules.map(
        ({ id, name, state }) =>
          state === 'Add' && Boolean(members.get(id)?.length) && `rule ${name} is in state Add`,
      ),
      ...firewall.map(
        ({ id, state }) =>
          state === 'Add' && spec.goal === 'present' && `firewall rule ${id} is in state Add`,
      ),
    ]);
  return parts.find((part) => part !== false);
}

async function look(readers: Readers, spec: Spec, call: PassCall): Promise<Seen> {
  const { session, inventory } = readers;
  const deletes = spec.goal === 'absent';
  const found = {
    ...nothingSeen(session),
    ...(await (deletes ? findShares(readers, spec, undefined, call) : locate(readers, spec, call))),
  };
  const live = deletes
    ? []
    : found.shares.flatMap(({ rules }) => rules.filter(({ state }) => state !== 'Deleting'));
  const membersOf = (rule: (typeof live)[number]) =>
    inventory.members(rule, found.fleet, call).catch((error: unknown) => {
      // A namesake can delete its rule at any time, and the server answers 530 for a rule that is gone.
      const isAnothers = marksOf(rule).some(({ uid }) => uid !== spec.uid);
      if (!isAnothers || !(error instanceof HttpError) || error.status !== 530) throw error;
      throw new FairleadError('conflict', error.message, { cause: error });
    });
  const missing = deletes ? undefined : missingAddress(spec, found.sites);
  const [members, forwardings, reserved] = await Promise.all([
    allFinished(live.map(async (rule) => [rule.id, await membersOf(rule)] as const)).then(
      (pairs) => new Map(pairs),
    ),
    readForwardings(readers, spec, found.shares, call),
    missing !== undefined && inventory.isReserved(missing, call),
  ]);
  return { ...found, members, forwardings, reserved, unsettled: unsettledPart(found, members, spec) };
}

/** Reads a cloud at rest, since a job whose reply was lost may still be running. */
export async function observe(readers: Readers, spec: Spec, call: PassCall): Promise<Seen> {
  let seen = await look(readers, spec, call);
  if (!seen.unsettled || call.dryRun) return seen;
  call.waitingFor(`an earlier job: ${seen.unsettled}`);
  const settled = async () => ((seen = await look(readers, spec, call)).unsettled ? undefined : seen);
  const { clock } = readers.session.runtime;
  return waitFor(settled, { signal: call.signal, clock, what: 'an earlier job', timeoutMs: SETTLE_MS }).catch(
    (error: unknown) => {
      if (!isKind(error, 'timeout')) throw error;
      return seen;
    },
  );
}
