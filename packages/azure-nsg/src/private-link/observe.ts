import { isKind, type Call, type Problem, type Tags } from '@fairlead/core';
import { groupOf, lower, nameOf, same } from '../api/ids.ts';
import type { PrivateLink, Subnet } from '../api/resources.ts';
import { joinsByInterface, linksPath, subnetId } from '../layout.ts';
import type { ActualFrontend } from '../observe/frontends.ts';
import type { ServiceResources } from '../observe/service-resources.ts';
import type { Spec } from '../parse/index.ts';
import type { AzureResources } from '../resources/index.ts';
import { LINK_TAG, listIn } from '../tags.ts';
import { linkProblem } from './parse.ts';

export interface ObservedLinks {
  /** Everyone's, in the groups where the Service may have one. */
  all: PrivateLink[];
  /** The groups that are on record and could not be read. */
  unread: string[];
  /** The one for the NAT addresses, if a Private Link service is wanted. */
  subnet: Subnet | undefined;
  problems: Problem[];
}

/** A frontend does not show its Private Link service, so one is sought only where there can be one. */
function groupsToSearch(spec: Spec, found: ServiceResources[], recorded: string[]): string[] {
  const canHaveOne = found
    .flatMap(({ frontends }) => frontends)
    .some(
      ({ side, rules }) =>
        side === 'internal' || rules.some(({ properties }) => !properties.enableFloatingIP),
    );
  // Upstream leaves its Private Link service behind when the annotation goes, and that would block the deletion.
  const mayBlock = spec.goal === 'absent' && canHaveOne && joinsByInterface(spec);
  return [...new Set([...recorded, ...(spec.link.create || mayBlock ? [spec.link.group] : [])].map(lower))];
}

export async function observeLinks(
  azure: AzureResources,
  spec: Spec,
  found: ServiceResources[],
  call: Call,
): Promise<ObservedLinks> {
  const { link } = spec;
  const wanted = link.create && spec.goal === 'present';
  const recorded = found.flatMap(({ record, identity }) =>
    identity.uids.flatMap((uid) => listIn(record, LINK_TAG + uid)),
  );
  const seen: ObservedLinks = { all: [], unread: [], subnet: undefined, problems: [] };
  const note = (error: unknown) => {
    if (!isKind(error, 'refused', 'auth')) throw error;
    if (wanted) seen.problems.push(linkProblem(error.message, error.fix, true));
  };
  async function search(group: string) {
    const list = await azure.privateLinks.list(linksPath(spec, group), call).catch(note);
    seen.all.push(...(list?.values() ?? []));
    if (!list && recorded.includes(group)) seen.unread.push(group);
  }
  async function readSubnet() {
    seen.subnet = await azure.readSubnet(link.subnet, call);
    const fix = 'Name a subnet of the virtual network.';
    if (!seen.subnet)
      seen.problems.push(linkProblem(`${subnetId(spec, link.subnet)} does not exist`, fix, true));
  }
  await Promise.all([
    ...groupsToSearch(spec, found, recorded).map(search),
    wanted && link.subnet && spec.config.vnetName ? readSubnet().catch(note) : undefined,
  ]);
  return seen;
}

/** Goes beside the Service's mark, before any Private Link service is made, so that a later pass finds it whatever the spec says. */
export function linkRecord(
  { uid, link }: Spec,
  { all, unread }: ObservedLinks,
  frontends: ActualFrontend[],
): Tags {
  const isOnOurs = ({ properties }: PrivateLink) =>
    properties.loadBalancerFrontendIpConfigurations.some(({ id }) =>
      frontends.some(({ frontend }) => same(frontend.name, nameOf(id))),
    );
  const groups = [
    ...(link.create ? [link.group] : []),
    ...all.filter(isOnOurs).map(({ id }) => groupOf(id)),
    ...unread,
  ];
  return groups.length > 0 ? { [LINK_TAG + uid]: [...new Set(groups.map(lower))].sort().join() } : {};
}
