import { cidrContains, familyOf, serviceRef, uidName, warning, type Step } from '@fairlead/core';
import { errorOf, serviceKey } from '@fairlead/core/internal';
import { step } from '../api/changes.ts';
import { groupOf, lower, nameOf, parentOf, same } from '../api/ids.ts';
import { hasFailed, isBusy, type PrivateLink } from '../api/resources.ts';
import type { StepList } from '../diff/step-list.ts';
import { balancerId, linksPath, subnetId } from '../layout.ts';
import { rangesOf } from '../observe/coverage.ts';
import { actualFrontends, rulesOn, type ActualFrontend } from '../observe/frontends.ts';
import { owns } from '../observe/state.ts';
import { baseIn } from '../names.ts';
import { privateLinkAnnotations as declared } from './annotations.ts';
import { editLink, linkChanges, staticAddressOf, type LinkEdit } from './edit.ts';
import { asksForLink, LINK_PART, linkProblem } from './parse.ts';

/** Upstream's tags. They are the only marks on a Private Link service, so either controller can take it over. */
const CLUSTER_TAG = 'k8s-azure-cluster-name';
const OWNER_TAG = 'k8s-azure-owner-service';
const MAX_LINKS = 8;

const frontendIdOf = ({ spec }: StepList, { side, frontend }: ActualFrontend) =>
  `${balancerId(spec, side)}/frontendIPConfigurations/${frontend.name}`;

const linkOn = (list: StepList, frontend: ActualFrontend) =>
  list.seen.links.all.find(({ properties }) =>
    properties.loadBalancerFrontendIpConfigurations.some(({ id }) => same(id, frontendIdOf(list, frontend))),
  );

const isClusters = ({ spec }: StepList, link: PrivateLink) =>
  same(link.tags?.[CLUSTER_TAG]?.trim(), spec.cluster.name);

/** The other Services on a frontend that want its Private Link service. One that is not known counts, as `?`. */
function otherUsers(list: StepList, { side, frontend }: ActualFrontend): string[] {
  const rules = rulesOn(list.seen.state[side], frontend).filter(({ name }) => !owns(list.identity, name));
  return [...new Set(rules.flatMap(({ name }) => baseIn(name) ?? []))].flatMap((base) => {
    const service = list.spec.services?.find((other) => same(uidName(serviceRef(other)), base));
    if (!service) return '?';
    return asksForLink(service) ? serviceKey(serviceRef(service)) : [];
  });
}

/** Azure keeps a frontend that has a Private Link service, so that goes just before the write that drops it. */
function removeLink(
  list: StepList,
  link: PrivateLink,
  frontend: ActualFrontend,
  frontendGoes: boolean,
): void {
  const { steps } = list;
  const dropping = steps.find(
    ({ action, op, resource, summary }) =>
      action === 'delete' &&
      op.kind === 'balancer' &&
      op.side === frontend.side &&
      (resource === 'load balancer' ||
        (resource === 'frontend' && summary.endsWith(` ${frontend.frontend.name}`))),
  );
  const before = frontendGoes ? dropping : undefined;
  if (!before && !list.allows('remove', LINK_PART)) return;
  const { effect, parts } = before ?? { effect: 'remove' as const, parts: [LINK_PART] };
  const removals = linkChanges(link, undefined).map((change) => ({
    ...change,
    breaksTraffic: list.spec.goal === 'present',
    effect,
    parts,
    op: { kind: 'link' as const, edit: { id: link.id } },
  }));
  steps.splice(before ? steps.findIndex(({ op }) => op === before.op) : steps.length, 0, ...removals);
}

/** Gives the Private Link services that go. */
function removeUnwanted(list: StepList): PrivateLink[] {
  const { spec } = list;
  const staying = actualFrontends(list.state, list.identity).filter(({ rules }) => rules.length > 0);
  return list.frontends.flatMap((frontend) => {
    const link = linkOn(list, frontend);
    if (!link) return [];
    const {
      side,
      frontend: { name },
    } = frontend;
    const frontendGoes = !list.state[side]?.properties.frontendIPConfigurations.some((one) =>
      same(one.name, name),
    );
    if (!isClusters(list, link)) {
      const cause = `the frontend ${name} cannot go, since someone else's Private Link service ${link.name} is on it`;
      const problem = {
        ...linkProblem(cause, 'Delete that Private Link service.', true),
        cause,
        concerns: 'service' as const,
      };
      if (frontendGoes && spec.goal === 'absent') throw errorOf([problem]);
      if (frontendGoes) list.problems.push(problem);
      return [];
    }
    const wanted =
      spec.link.create && staying.some((one) => one.side === side && same(one.frontend.name, name));
    if (!frontendGoes && (wanted || otherUsers(list, frontend).length > 0)) return [];
    removeLink(list, link, frontend, frontendGoes);
    return link;
  });
}

/** The first thing that the spec asks for and that Azure fixes when a Private Link service is made. */
function fixedSetting({ spec }: StepList, existing: PrivateLink): string | undefined {
  const {
    name,
    group,
    subnet,
    addresses = [],
    count = Math.max(1, addresses.length),
    hasSettings,
  } = spec.link;
  const nats = existing.properties.ipConfigurations;
  const statics = nats.flatMap((nat) => staticAddressOf(nat) ?? []);
  if (!same(group, groupOf(existing.id))) return 'resource group';
  // A Service that says nothing, such as a guest whose owner has left, takes what is there.
  if (!hasSettings) return undefined;
  if (name && !same(name, existing.name)) return 'name';
  if (nats.some(({ properties }) => !same(nameOf(properties.subnet?.id), subnet))) return 'subnet';
  const fits = nats.length + addresses.length - statics.length <= count;
  return fits && statics.every((one) => addresses.includes(one)) ? undefined : 'NAT addresses';
}

/** Azure hides who is behind a private endpoint, so source ranges admit all of them or none. */
function noteRestriction(list: StepList): void {
  const { link, security } = list.spec;
  const { restriction } = security.access;
  if (!restriction) return;
  const subnetRanges = rangesOf(list.seen.links.subnet).filter((range) => familyOf(range) === 'IPv4');
  const { addresses = [], count = Math.max(1, addresses.length) } = link;
  const sources = addresses.length === count ? addresses : subnetRanges;
  const admitted = sources.every((source) => restriction.ranges.some((range) => cidrContains(range, source)));
  const outcome = admitted
    ? `The source ranges admit that, so every approved endpoint gets in. Use ${declared.visibility.key} to limit them.`
    : 'The source ranges do not admit all of that, so its traffic can be dropped. Add it to them.';
  list.notices.push(
    warning(
      'PrivateLinkSources',
      `Private Link traffic comes from ${sources.join(' and ')}, whoever sent it. ${outcome}`,
    ),
  );
}

function writeLink(
  list: StepList,
  frontend: ActualFrontend,
  id: string,
  existing: PrivateLink | undefined,
): void {
  const { spec, seen } = list;
  const { config } = spec;
  const { count, addresses, fqdns, proxyProtocol, visibility, autoApproval } = spec.link;
  const wish = {
    ...{ count, addresses, fqdns, proxyProtocol, visibility, autoApproval },
    location: config.location,
    frontendId: frontendIdOf(list, frontend),
    subnetId: subnetId(spec, spec.link.subnet),
    tags: {
      ...config.tags,
      ...config.tagsMap,
      [CLUSTER_TAG]: spec.cluster.name,
      [OWNER_TAG]: serviceKey(spec),
    },
  };
  const edit: LinkEdit = { id, wish };
  const changes: Step[] = linkChanges(existing, editLink(existing, edit));
  if (changes.length === 0 && (hasFailed(existing) || isBusy(existing)))
    changes.push(step('update', 'Private Link service', nameOf(id)));
  const labels = { effect: 'widen', parts: [LINK_PART] } as const;
  const { subnet } = seen.links;
  const policies = subnet?.properties.privateLinkServiceNetworkPolicies;
  if (changes.length > 0 && subnet && !same(policies, 'Disabled')) {
    const change = { field: 'privateLinkServiceNetworkPolicies', from: policies, to: 'Disabled' };
    list.add({ kind: 'subnet', id: subnet.id }, labels, [step('update', 'subnet', subnet.name, [change])]);
  }
  list.add({ kind: 'link', edit }, labels, changes);
}

function countLinks({ spec, seen }: StepList, going: PrivateLink[]): number {
  const isOnBalancer = ({ properties }: PrivateLink) =>
    properties.loadBalancerFrontendIpConfigurations.some(({ id }) =>
      same(parentOf(id), balancerId(spec, spec.side)),
    );
  return seen.links.all.filter((link) => isOnBalancer(link) && !going.includes(link)).length;
}

function ensureLink(list: StepList, going: PrivateLink[]): void {
  const { spec, seen } = list;
  const frontend = actualFrontends(list.state, list.identity).find(
    ({ side, family, rules, frontend: { name, properties } }) =>
      side === spec.side &&
      rules.length > 0 &&
      family !== 'IPv6' &&
      !/-ipv6$/i.test(name) &&
      !same(properties.privateIPAddressVersion, 'IPv6'),
  );
  if (!frontend || !list.allows('widen', LINK_PART)) return;
  const refuse = (...why: Parameters<typeof linkProblem>) => void list.problems.push(linkProblem(...why));
  const existing = linkOn(list, frontend);
  const id =
    existing?.id ??
    `${linksPath(spec, spec.link.group)}/${spec.link.name ?? `pls-${frontend.frontend.name}`.slice(0, 80)}`;
  if (!existing && seen.links.all.some((other) => same(other.id, id) && !going.includes(other)))
    return refuse(
      `${nameOf(id)} exists already, on another frontend`,
      `Set ${declared.name.key} to another name.`,
      true,
    );
  if (existing && !isClusters(list, existing))
    return refuse(
      `the frontend has ${existing.name}, which someone else made`,
      `Remove ${declared.create.key}, or delete it.`,
      true,
    );
  if (!existing && countLinks(list, going) >= MAX_LINKS)
    return refuse(
      `the load balancer has ${MAX_LINKS} already, and Azure allows no more`,
      'Remove one.',
      true,
    );
  noteRestriction(list);
  const owner = existing?.tags?.[OWNER_TAG] ?? '';
  const others = otherUsers(list, frontend).map(lower);
  if (existing && !same(owner, serviceKey(spec)) && (others.includes(lower(owner)) || others.includes('?'))) {
    if (spec.link.hasSettings)
      refuse(`${existing.name} belongs to ${owner}`, `Set only ${declared.create.key} here.`, true);
    return;
  }
  const fixed = existing && fixedSetting(list, existing);
  if (fixed)
    refuse(
      `Azure cannot change the ${fixed} of ${existing.name}`,
      `Undo the edit, or turn ${declared.create.key} off and on again. That drops its connections.`,
    );
  else writeLink(list, frontend, id, existing);
}

/** Adds the steps for Private Link services to those for the frontends, which must be complete. */
export function diffLinks(list: StepList): void {
  const going = removeUnwanted(list);
  if (list.spec.goal === 'present' && list.spec.link.create) ensureLink(list, going);
}
