import {
  heldFields,
  holdTags,
  markTags,
  refusal,
  tagsFromStrings,
  warning,
  withoutMark,
} from '@fairlead/core';
import type { Cluster, Node, Notice, Service, Tags } from '@fairlead/core';
import type { FloatingIp } from '@fairlead/openstack';
import { nodeTargets, retagged } from '@fairlead/openstack/load-balancing';
import { annotations } from './annotations.ts';
import type { Features } from './features.ts';
import type { Tenancy } from './ownership.ts';
import { pinnedVip, vipsOf } from './placement.ts';
import type { Spec } from './spec.ts';
import { presentAt, type Design } from './wanted.ts';

/** The Go controller ignores these unless they are spelt exactly so. */
const EXACT_SPELLINGS = {
  [annotations.proxyProtocol.key]: /^(true|v1|v2|false|no|off|0|False)?$/,
  [annotations.xForwardedFor.key]: /^(true|false|no|off|0|False)?$/,
  [annotations.enableHealthMonitor.key]: /^(true|false)?$/,
};

const REPORTS = {
  spelling: 'an annotation that the previous controller ignored for its spelling is still not applied',
  monitor: 'externalTrafficPolicy is Local, and the pools have no health monitor',
  affinity: "the pools' session persistence differs from spec.sessionAffinity",
  members: "some members use a node's first address, not the one on the member subnet",
  address: 'the address differs from spec.loadBalancerIP',
  placement: 'a setting that is fixed at creation differs from the Service',
};

export type Hold = keyof typeof REPORTS;

function misspelt({ metadata }: Service) {
  return Object.entries(metadata.annotations ?? {})
    .filter(([key, value]) => EXACT_SPELLINGS[key]?.test(value) === false)
    .sort();
}

/** This one hold is also kept on the Service, since it must outlive the load balancer. */
export const holdsIp = ({ given, loadBalancerIP }: Spec) =>
  given.heldIp !== undefined && given.heldIp === loadBalancerIP;

/** What adoption leaves as it found it, until the Service's input for it is edited. */
export class Holds {
  readonly #service: Service;
  readonly #spec: Spec;
  readonly #tenancy: Tenancy | undefined;
  readonly #inputs: Record<Hold | 'subnet', unknown>;
  readonly #recorded: Partial<Record<Hold | 'subnet', unknown>>;
  readonly #held = new Set<Hold>();

  /** `adopting`: another controller made it, and this is our first sight of it. */
  readonly adopting: boolean;
  /** The Service's member subnet is what it was at the first mark, which spares the slow member lists. */
  readonly sameMemberSubnet: boolean;

  constructor(service: Service, spec: Spec, tenancy: Tenancy | undefined, adopting: boolean) {
    const { given, own } = spec;
    this.#service = service;
    this.#spec = spec;
    this.#tenancy = tenancy;
    this.adopting = adopting;
    this.#inputs = {
      spelling: misspelt(service),
      monitor: [spec.local, spec.monitorAsked],
      affinity: spec.clientIpAffinity,
      members: spec.memberSubnetId,
      subnet: own.memberSubnetId,
      address: spec.loadBalancerIP,
      placement: [
        own.subnetId,
        own.networkId,
        given.portId,
        given.flavorId,
        given.availabilityZone,
        own.floatingNetworkId,
      ],
    };
    const tags = tagsFromStrings(tenancy?.balancer.tags ?? []);
    const address = holdsIp(spec) ? { address: spec.loadBalancerIP } : undefined;
    this.#recorded = { ...heldFields(tags, tenancy?.marks[0] ?? spec, this.#inputs), ...address };
    // An owner stays unmarked only where Octavia has no tags; there, naming a subnet must count as an edit.
    const unrecorded = !tenancy?.marks.length && !(tenancy?.owner && own.memberSubnetId);
    this.sameMemberSubnet = adopting || unrecorded || 'subnet' in this.#recorded;
  }

  /** Whether to leave a difference as it is. */
  holds(name: Hold, differs: boolean): boolean {
    if (differs && (this.adopting || name in this.#recorded)) this.#held.add(name);
    return this.#held.has(name);
  }

  /** The Service as the previous controller read it, if that differs and is held. */
  asAdopted(): Service | undefined {
    const ignored = new Map(misspelt(this.#service));
    if (!this.holds('spelling', ignored.size > 0)) return undefined;
    const kept = Object.entries(this.#service.metadata.annotations ?? {}).filter(
      ([key]) => !ignored.has(key),
    );
    return {
      ...this.#service,
      metadata: { ...this.#service.metadata, annotations: Object.fromEntries(kept) },
    };
  }

  leaveInTree(design: Omit<Design, 'leave'>, nodes: readonly Node[]): Design['leave'] {
    const { spec, memberSubnets } = design;
    const pools = spec.ports.flatMap((port) => presentAt(design, port).pool ?? []);
    const unmonitored = pools.length > 0 && pools.every((pool) => !pool.monitor);
    const onOtherAddress = memberSubnets.some((subnet) => {
      const chosen = new Set(nodeTargets(nodes, subnet).map(({ address }) => address));
      return nodeTargets(nodes, { family: subnet.family }).some(({ address }) => !chosen.has(address));
    });
    return {
      subnet: this.sameMemberSubnet,
      monitor: this.holds('monitor', spec.local && spec.monitorAsked === undefined && unmonitored),
      affinity: this.holds(
        'affinity',
        pools.some(
          (pool) => (pool.session_persistence?.type ?? null) !== (spec.clientIpAffinity ? 'SOURCE_IP' : null),
        ),
      ),
      members: this.holds('members', onOtherAddress),
    };
  }

  /** Our mark and these holds. */
  ownTags(cluster: Cluster): Tags {
    const names = [...this.#held, ...(this.sameMemberSubnet ? ['subnet' as const] : [])];
    const held = Object.fromEntries(names.map((name) => [name, this.#inputs[name]]));
    return { ...markTags(cluster, this.#spec), ...holdTags(this.#spec, held) };
  }

  /** The load balancer's tags with our mark and these holds. */
  tags(cluster: Cluster, { balancer, marks, tag }: Tenancy): string[] {
    const others = marks.reduce(withoutMark, tagsFromStrings(balancer.tags));
    return [...new Set([...retagged(balancer, { ...others, ...this.ownTags(cluster) }), tag])];
  }

  annotations(): Record<string, string | null> {
    const { given, loadBalancerIP } = this.#spec;
    const value = (this.#held.has('address') && loadBalancerIP) || null;
    return this.#tenancy && (value ?? given.heldIp) ? { [annotations.heldIp.key]: value } : {};
  }

  notices(): Notice[] {
    return [...this.#held].map((name) =>
      warning(
        'AdoptedDifference',
        `Left as it was adopted: ${REPORTS[name]}. Edit that part of the Service to apply it.`,
      ),
    );
  }

  /** Edits that Octavia cannot make to a load balancer that exists. */
  refuseFixedEdits(
    { flavors, zones }: Features,
    ip: FloatingIp | undefined,
    moved: { subnet: boolean; floatingSubnet: boolean },
  ): Notice[] {
    if (!this.#tenancy?.owner) return [];
    const { balancer } = this.#tenancy;
    const { given, own, loadBalancerIP } = this.#spec;
    const edited = Object.entries({
      'subnet-id': moved.subnet,
      'network-id':
        own.networkId && !own.subnetId && !given.portId && own.networkId !== balancer.vip_network_id,
      'port-id': given.portId && given.portId !== balancer.vip_port_id,
      'flavor-id': given.flavorId && flavors && given.flavorId !== balancer.flavor_id,
      'availability-zone':
        given.availabilityZone && zones && given.availabilityZone !== balancer.availability_zone,
      'floating-network-id':
        own.floatingNetworkId && ip && !loadBalancerIP && own.floatingNetworkId !== ip.floating_network_id,
    }).flatMap(([name, differs]) => (differs ? [name] : []));
    const pinned = pinnedVip(this.#spec);
    const misplaced = pinned !== undefined && !vipsOf(balancer).some(({ address }) => address === pinned);
    const names = [
      ...(this.holds('placement', edited.length > 0) ? [] : edited),
      ...(moved.floatingSubnet && !loadBalancerIP ? ['floating subnet'] : []),
      ...(misplaced && !this.holds('address', true) ? ['spec.loadBalancerIP'] : []),
    ];
    const message = `This load balancer cannot be moved to the new ${names.join(', ')}. Undo the edit, or create the Service again.`;
    return names.length > 0 ? [refusal('LoadBalancerFieldFixed', message)] : [];
  }
}
