import { allFinished, KEEP_TAG } from '@fairlead/core';
import type { Call, Description, LoadBalancer, OwnedResource, Service, Tags } from '@fairlead/core';
import type { Rule } from '../api/records.ts';
import type { Fleet } from '../machines.ts';
import { isIdle, Owner, transportOf, type Holding } from './ownership.ts';
import { admitsPort } from './plan-firewall.ts';
import { ruleLabel } from './plan-marks.ts';
import { survey, type Parts } from './planner.ts';
import { marksOf } from './tags.ts';

const SUSPECT_NOTE =
  'Allocated, with no tag and no rule. A lost reply leaves such an address, and so does reserving or keeping one.';

export async function listOwned(
  { inventory, cluster }: Parts,
  call: NonNullable<Parameters<LoadBalancer['listOwned']>[0]>,
): Promise<OwnedResource[]> {
  const [sites, forwardings] = await Promise.all([
    inventory.sites(undefined, call),
    inventory.forwardings(undefined, call),
  ]);
  const forwarded = new Set(forwardings.map(({ ipaddressid }) => ipaddressid));
  const live = new Set(call.services?.().map(({ metadata }) => metadata.uid));
  return sites.flatMap((site) => {
    const { id, ipaddress: address } = site.address;
    if (isIdle(site) && !forwarded.has(id))
      return [{ resource: 'address', id, address, standing: 'suspect', marks: [], note: SUSPECT_NOTE }];
    const marked = (resource: string, part: { id: string; tags: Tags; name?: string }): OwnedResource[] => {
      const marks = marksOf(part);
      if (!marks.some(({ clusterId, uid }) => call.allClusters || clusterId === cluster.id || live.has(uid)))
        return [];
      const entry = { resource, id: part.id, name: part.name, address, marks };
      return [
        KEEP_TAG in part.tags
          ? { ...entry, standing: 'kept', note: 'Its Service named it, or asked to keep it.' }
          : { ...entry, standing: 'owned' },
      ];
    };
    return [
      ...marked('address', site.address),
      ...site.rules.flatMap((rule) => marked('load balancer rule', rule)),
      ...site.openings.flatMap((opening) => marked('firewall rule', opening)),
    ];
  });
}

const WORST_FIRST: Description['health'][] = ['failed', 'degraded', 'pending', 'unknown', 'healthy'];

function summarise(children: Description[]): Description['health'] {
  const worst = WORST_FIRST.find((health) => children.some((child) => child.health === health)) ?? 'pending';
  return worst === 'failed' && children.some(({ health }) => health === 'healthy') ? 'degraded' : worst;
}

function describeRule(
  rule: Rule,
  { site, openings }: Holding,
  members: Set<string>,
  fleet: Fleet,
  hasFirewall: boolean,
): Description {
  const machines = fleet.machines
    .filter(({ id }) => members.has(id))
    .map(({ name, state }): Description => ({
      ...{ resource: 'member', label: `${name}:${rule.privateport}`, detail: state },
      health: state === 'Running' ? 'healthy' : 'failed',
    }));
  const port = { transport: transportOf(rule), port: rule.publicport } as const;
  const firewall = site.openings
    .filter((opening) => admitsPort(opening, port))
    .map((opening): Description => ({
      ...{ resource: 'firewall rule', label: `from ${opening.cidrlist.join(', ')}` },
      health: opening.state === 'Active' ? 'healthy' : 'pending',
      detail: openings.includes(opening) ? opening.state : `${opening.state}, not Fairlead's`,
    }));
  const waiting =
    (machines.length === 0 && 'no members') ||
    (hasFirewall && firewall.length === 0 && 'the firewall is closed') ||
    (rule.state !== 'Active' && rule.state);
  return {
    resource: 'load balancer rule',
    label: ruleLabel(rule),
    health: waiting ? 'pending' : summarise(machines),
    detail: waiting || `${rule.protocol}, ${rule.algorithm}, from ${rule.cidrlist.join(', ')}`,
    children: [...firewall, ...machines],
  };
}

/** Where the Service serves; during a move, where it is published. */
export async function findHolding(parts: Parts, service: Service, call: Call): Promise<Holding | undefined> {
  const owner = new Owner(service, parts.cluster);
  const holdings = (await survey(parts, owner, undefined, call)).holdings.filter(
    ({ site }) => !owner.usurperOf(site),
  );
  return (
    holdings.find(({ site }) => owner.published.includes(site.address.ipaddress)) ??
    holdings.find(({ rules }) => rules.length > 0) ??
    holdings[0]
  );
}

export async function describe(parts: Parts, service: Service, call: Call): Promise<Description | undefined> {
  const [holding, fleet] = await Promise.all([findHolding(parts, service, call), parts.machines.fleet(call)]);
  if (!holding) return undefined;
  const describeOne = async (rule: Rule) => {
    const [members, network] = await Promise.all([
      parts.inventory.members(rule, fleet, call),
      parts.inventory.network(rule.networkid, call),
    ]);
    return describeRule(rule, holding, members, fleet, network.hasFirewall);
  };
  const children = await allFinished(
    holding.rules.toSorted((a, b) => a.publicport - b.publicport).map(describeOne),
  );
  const { ipaddress, state } = holding.site.address;
  const detail = [state, !holding.ownsAddress && 'borrowed', children.length === 0 && 'no rules']
    .filter(Boolean)
    .join(', ');
  return { resource: 'address', label: ipaddress, health: summarise(children), detail, children };
}
