import { rollUp, allFinished, readKeepTags } from '@fairlead/core';
import { decide, KEEP_TAG, readIntent } from '@fairlead/core/internal';
import type {
  Cluster,
  Description,
  LoadBalancer,
  OwnedResource,
  Service,
  ServiceCall,
  Tags,
} from '@fairlead/core';
import type { Address, Rule } from './api/records.ts';
import { isHeld } from './diff/address.ts';
import { ownShare, type OwnShare } from './diff/marks.ts';
import { statusOf } from './execute/status.ts';
import { facts } from './facts.ts';
import type { AddressWithRules } from './api/inventory.ts';
import { findShares, nothingSeen, type Readers } from './observe.ts';
import { capabilities, parse } from './parse.ts';
import { admitsPort, keyOfRule } from './shares.ts';
import { marksOf } from './tags.ts';

type Inspectors = Readers & { cluster: Cluster };

const SUSPECT_NOTE =
  'Allocated, with no tag and no rule. A lost reply leaves such an address, and so does allocating one by hand.';
const KEPT_NOTE = 'Its Service named it, or asked to keep it.';

function isIdle({ address, rules, firewall }: AddressWithRules): boolean {
  const inUse =
    address.issourcenat || address.isstaticnat || address.issystem || rules.length + firewall.length > 0;
  return !inUse && address.state !== 'Reserved' && Object.keys(address.tags).length === 0;
}

/** Idle addresses that no Service names. An admin sees every account's, so only its own and the machines' count. */
async function findSuspects(
  { inventory, cluster }: Inspectors,
  sites: AddressWithRules[],
  call: ServiceCall,
): Promise<Address[]> {
  const specs = (call.services?.() ?? []).map((service) =>
    parse(readIntent(service, { cluster, capabilities })),
  );
  const named = new Set(specs.flatMap(({ pinned, published }) => [pinned, ...published]));
  const idle = sites
    .filter(isIdle)
    .map(({ address }) => address)
    .filter(({ ipaddress }) => !named.has(ipaddress));
  if (idle.length === 0) return [];
  const [forwardings, own] = await Promise.all([
    inventory.forwardings(undefined, call),
    inventory.ownAddresses(call),
  ]);
  const marked = sites.filter(({ address, rules }) =>
    [address, ...rules].flatMap(marksOf).some(({ clusterId }) => clusterId === cluster.id),
  );
  const accountOf = ({ domainid, account }: Address) => `${domainid}/${account}`;
  const accounts = new Set([...own, ...marked.map(({ address }) => address)].map(accountOf));
  const forwarded = new Set(forwardings.map(({ ipaddressid }) => ipaddressid));
  return idle.filter((address) => accounts.has(accountOf(address)) && !forwarded.has(address.id));
}

export async function listOwned(
  parts: Inspectors,
  call: NonNullable<Parameters<LoadBalancer['listOwned']>[0]>,
): Promise<OwnedResource[]> {
  const sites = await parts.inventory.sites(undefined, call);
  const live = new Set(call.services?.().map(({ metadata }) => metadata.uid));
  const isListed = ({ clusterId, uid }: { clusterId: string; uid?: string }) =>
    Boolean(call.allClusters) || clusterId === parts.cluster.id || (uid !== undefined && live.has(uid));
  const marked = sites.flatMap((site) => {
    const entry = (resource: string, part: { id: string; tags: Tags; name?: string }): OwnedResource[] => {
      const [marks, { keptFor }] = [marksOf(part), readKeepTags(part.tags)];
      if (!marks.some(isListed) && !(keptFor && isListed(keptFor))) return [];
      const found = { resource, id: part.id, name: part.name, address: site.address.ipaddress, marks };
      return [
        KEEP_TAG in part.tags
          ? { ...found, standing: 'kept', note: KEPT_NOTE }
          : { ...found, standing: 'owned' },
      ];
    };
    return [
      ...entry('address', site.address),
      ...site.rules.flatMap((rule) => entry('load balancer rule', rule)),
      ...site.firewall.flatMap((rule) => entry('firewall rule', rule)),
    ];
  });
  const suspects = (await findSuspects(parts, sites, call)).map(
    ({ id, ipaddress: address }): OwnedResource => ({
      resource: 'address',
      id,
      address,
      standing: 'suspect',
      marks: [],
      note: SUSPECT_NOTE,
    }),
  );
  return [...marked, ...suspects];
}

/** Where the Service serves; during a move, where it is published. It is what a deletion would remove. */
async function findOwnShare(parts: Inspectors, service: Service, call: ServiceCall) {
  const spec = parse(
    readIntent(service, {
      cluster: parts.cluster,
      capabilities,
      goal: 'absent',
      services: call.services?.(),
    }),
  );
  const seen = { ...nothingSeen(parts.session), ...(await findShares(parts, spec, undefined, call)) };
  const decided = decide(spec, facts(spec, seen));
  const shares = decided.addresses.map((one) => ownShare(one, decided)).filter(isHeld);
  const share =
    shares.find(({ address }) => address.evidence.pointedTo) ??
    shares.find(({ rules }) => rules.length > 0) ??
    shares[0];
  return { spec, share };
}

export async function getStatus(parts: Inspectors, service: Service, call: ServiceCall) {
  const { spec, share } = await findOwnShare(parts, service, call);
  return share && statusOf(share.site.address.ipaddress, spec.hostname, share.rules);
}

async function describeRule(
  { inventory, machines }: Inspectors,
  share: OwnShare,
  rule: Rule,
  call: ServiceCall,
): Promise<Description> {
  const [fleet, network] = await Promise.all([machines.fleet(call), inventory.network(rule.networkid, call)]);
  const ids = new Set(await inventory.members(rule, fleet, call));
  const members = fleet.machines
    .filter(({ id }) => ids.has(id))
    .map(({ name, state }): Description => ({
      resource: 'member',
      label: `${name}:${rule.privateport}`,
      health: state === 'Running' ? 'healthy' : 'failed',
      detail: state,
    }))
    .sort((a, b) => a.label.localeCompare(b.label));
  const firewall = share.site.firewall
    .filter((one) => admitsPort(one, rule))
    .map((one): Description => ({
      resource: 'firewall rule',
      label: `from ${one.cidrlist.join(', ')}`,
      health: one.state === 'Active' ? 'healthy' : 'pending',
      detail: share.firewall.includes(one) ? one.state : `${one.state}, not Fairlead's`,
    }));
  const waiting =
    (members.length === 0 && 'no members') ||
    (network.hasFirewall && firewall.length === 0 && 'the firewall is closed') ||
    (rule.state !== 'Active' && rule.state);
  return {
    resource: 'load balancer rule',
    label: keyOfRule(rule),
    provisioning: rule.state === 'Active' ? undefined : 'busy',
    health: waiting ? 'pending' : members.every(({ health }) => health === 'failed') ? 'failed' : 'healthy',
    detail: waiting || `${rule.protocol}, ${rule.algorithm}, from ${rule.cidrlist.join(', ')}`,
    children: [...firewall, ...members],
  };
}

export async function describe(
  parts: Inspectors,
  service: Service,
  call: ServiceCall,
): Promise<Description | undefined> {
  const { share } = await findOwnShare(parts, service, call);
  if (!share) return undefined;
  const rules = share.rules.toSorted((a, b) => a.publicport - b.publicport);
  const children = await allFinished(rules.map((rule) => describeRule(parts, share, rule, call)));
  const { ipaddress: label, state } = share.site.address;
  const detail = [
    state,
    share.address.ownership === 'borrowed' && 'borrowed',
    rules.length === 0 && 'no rules',
  ]
    .filter(Boolean)
    .join(', ');
  return rollUp({
    resource: 'address',
    label,
    health: rules.length > 0 ? 'healthy' : 'pending',
    detail,
    children,
  });
}
