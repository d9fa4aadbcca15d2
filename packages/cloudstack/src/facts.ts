import { objectionToJoining, problems, readKeepTags, uidName } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import type {
  AddressEvidence,
  AdoptionFacts,
  Decisions,
  Evidence,
  Facts,
  Node,
  Problem,
} from '@fairlead/core';
import { annotations } from './annotations.ts';
import type { Rule } from './api/records.ts';
import { machineIdOf } from './machines.ts';
import type { Seen } from './observe.ts';
import type { Spec } from './parse.ts';
import { isEmpty, nameParts, othersUse, type Share } from './shares.ts';
import { CHOSEN_TAG, marksOf, takenTag } from './tags.ts';

/** The rules and firewall rules of one share. */
export interface BalancerFacts extends Evidence {
  share: Share;
}

export interface AddressFacts extends AddressEvidence {
  share: Share;
  /** Why the Service may not newly join those who use it. */
  objection: Problem | undefined;
}

export type Decided = Decisions<BalancerFacts, AddressFacts>;

export const balancerId = ({ site }: Share) => `rules on ${site.address.id}`;

/** The tags by which a cluster that took over from this Service says so. */
export const takenFromTags = ({ uid, cluster }: Spec) => [takenTag(uid), takenTag(`${cluster.id}/${uid}`)];

/** The machines that a Node can be, whatever their network. */
export function memberKeys(node: Node, { fleet }: Seen): string[] {
  const id = machineIdOf(node);
  return id ? [id] : fleet.namesakes(node).map((machine) => machine.id);
}

const isUnmarked = ({ rules }: Share) =>
  rules.length > 0 && rules.every((rule) => marksOf(rule).length === 0);

/** Our own rules are marked before they get members, so unmarked ones that serve are another controller's. */
const isUpstreams = (share: Share, { server }: Seen) =>
  isUnmarked(share) && (!server.writesTags || share.rules.some(({ state }) => state === 'Active'));

/** A status can outlive its address, which may go to another cluster of this name. So Leaseweb's name needs a node port too. */
function proofOf(spec: Spec, seen: Seen, share: Share): Evidence['proof'] {
  const { rules, site } = share;
  const hasUid = (rule: Rule) => nameParts(rule).base === uidName(spec);
  const hasNodePort = ({ privateport }: Rule) =>
    spec.service.spec.ports?.some(({ nodePort }) => nodePort === privateport);
  if (rules.some(hasUid)) return isUpstreams(share, seen) ? 'uid' : 'record';
  return rules.some(hasNodePort) || marksOf(site.address).some(({ uid }) => uid === spec.uid)
    ? 'name'
    : undefined;
}

function balancerFacts(spec: Spec, seen: Seen, share: Share): BalancerFacts {
  const { rules, firewall, site } = share;
  const takenFromUs = rules.some(({ tags }) => takenFromTags(spec).some((key) => key in tags));
  const marks = [...rules, ...firewall].flatMap(marksOf);
  const members = new Set(rules.flatMap(({ id }) => seen.members.get(id) ?? []));
  const isOurNode = ({ node }: Spec['nodes'][number]) =>
    memberKeys(node, seen).some((key) => members.has(key));
  // A namesake's mark on the address covers the rules that it made and never marked.
  const unclaimed = marks.length === 0 && !proofOf(spec, seen, share);
  const inherited = unclaimed
    ? marksOf(site.address).filter((mark) => rules.some((rule) => nameParts(rule).base === uidName(mark)))
    : [];
  return {
    id: balancerId(share),
    label: `the load balancer on ${site.address.ipaddress}`,
    share,
    // A takeover goes rule by rule, and the marks that it has not reached yet count no longer.
    marks: [...marks, ...inherited].filter(({ clusterId }) => !takenFromUs || clusterId !== spec.cluster.id),
    proof: proofOf(spec, seen, share),
    pointedTo: spec.published.includes(site.address.ipaddress),
    takenFromUs,
    servesOtherNodes: members.size > 0 && spec.nodes.length > 0 && !spec.nodes.some(isOurNode),
  };
}

function objectionTo(spec: Spec, { site: { address, rules } }: Share): Problem | undefined {
  const bases = new Set(rules.map((rule) => nameParts(rule).base));
  return objectionToJoining(spec, {
    label: address.ipaddress,
    marks: [address, ...rules].flatMap(marksOf),
    host: address.tags[CHOSEN_TAG],
    unmarkedUsers: spec.services?.filter(({ metadata: { uid = '' } }) => bases.has(uidName({ uid }))),
  });
}

function addressFacts(spec: Spec, seen: Seen, share: Share): AddressFacts {
  const { address, rules } = share.site;
  const marks = marksOf(address);
  const [isPinned, isPublished] = [
    address.ipaddress === spec.pinned,
    spec.published.includes(address.ipaddress),
  ];
  const isUsed = !isEmpty(share) && (!isUnmarked(share) || proofOf(spec, seen, share) !== undefined);
  const isNamesakes = marks.some((mark) => serviceKey(mark) === serviceKey(spec) || mark.uid === spec.uid);
  const objection =
    isPinned && !isUsed && !isPublished && !isNamesakes ? objectionTo(spec, share) : undefined;
  // An address that was lost may since have gone to somebody else, so the status alone leads only to a vacant one.
  const requested =
    isUsed || isPinned || (isPublished && rules.length + marks.length === 0 && !address.isstaticnat);
  // Each Service on an address that this cluster allocated marks it, so that the last one to leave releases it.
  const joins = marks.length > 0 && requested && !objection && (isUsed || spec.goal === 'present');
  const isClaimed = seen.claims.some(({ site }) => site === share.site);
  const upstreamWouldRelease = (!isPinned || spec.allocatedByController) && !address.issourcenat;
  const isAdopted = isUsed && isUpstreams(share, seen) && upstreamWouldRelease;
  return {
    id: address.id,
    label: `address ${address.ipaddress}`,
    address: address.ipaddress,
    share,
    objection,
    marks,
    proof: isClaimed || joins ? 'record' : isAdopted ? 'uid' : undefined,
    pointedTo: isPublished,
    requested,
    attachedTo: isEmpty(share) ? undefined : balancerId(share),
    allocatedForPin: spec.host !== undefined || address.tags[CHOSEN_TAG] !== serviceKey(spec),
    usedByOthers: othersUse(share) || seen.forwardings.some(({ ipaddressid }) => ipaddressid === address.id),
    ...readKeepTags(address.tags),
  };
}

function adoptionFacts({ pinned, proxy, service }: Spec, rules: Rule[]): AdoptionFacts {
  const inputs = { address: pinned, proxy: service.metadata.annotations?.[annotations.proxyProtocol.key] };
  const differing = [
    pinned !== undefined && !rules.some(({ publicip }) => publicip === pinned) && 'address',
    proxy && inputs.proxy !== 'true' && rules.some(({ protocol }) => protocol === 'tcp') && 'proxy',
  ].filter((field) => field !== false);
  return { inputs, differing, record: Object.fromEntries(rules.flatMap(({ tags }) => Object.entries(tags))) };
}

/** To adopt such a rule could take another cluster's, and to pass it over could cost the Service its address. */
function doubtfulRules(balancers: BalancerFacts[]): Problem[] {
  if (balancers.some(({ marks, proof }) => proof ?? marks.length > 0)) return [];
  return balancers
    .flatMap(({ share }) => share.rules.slice(0, 1))
    .map(({ name, publicip, privateport }) =>
      problems.unsupported(
        `load balancer rule ${name} on ${publicip} has this Service's name, but none of its node ports`,
        `If the rule is this Service's, give the Service node port ${privateport} until it is adopted. If not, create the Service again.`,
      ),
    );
}

export function facts(spec: Spec, seen: Seen): Facts<BalancerFacts, AddressFacts> {
  const failed = seen.claims.flatMap(({ state, site }) => (state === 'failed' && site) || []);
  const shares = seen.shares.filter(({ site }) => !failed.includes(site));
  const balancers = shares
    .filter((share) => !isEmpty(share))
    .map((share) => balancerFacts(spec, seen, share));
  // The machines of another cluster's namesake are not this cluster's vanished Nodes. In a move, core retires them.
  const served = balancers.filter(
    ({ marks, servesOtherNodes }) =>
      !servesOtherNodes ||
      spec.cluster.move?.direction === 'from' ||
      marks.every(({ uid }) => uid === spec.uid),
  );
  const members = served.flatMap(({ share }) =>
    share.rules.flatMap(({ id }) => seen.members.get(id)?.map((key) => ({ key, pool: id })) ?? []),
  );
  return {
    balancers,
    addresses: shares.map((share) => addressFacts(spec, seen, share)),
    wish: { pinned: spec.pinned ? [spec.pinned] : [], keep: spec.keep, pinKeys: [annotations.address.key] },
    adoption: adoptionFacts(
      spec,
      shares.flatMap(({ rules }) => rules),
    ),
    members,
    problems: doubtfulRules(balancers),
  };
}
