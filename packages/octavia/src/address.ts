import {
  canonicalIp,
  FairleadError,
  familyOf,
  isIp,
  readAnnotations,
  refusal,
  warning,
} from '@fairlead/core';
import type { Applied, Call, LoadBalancerStatus, Notice, Pass, Service } from '@fairlead/core';
import type { Balancer, FloatingIp, LoadBalancerSettings } from '@fairlead/openstack';
import {
  attachedIp,
  findFloatingSource,
  floatingIpDescription,
  neutronHasTags,
  ownsAddress,
  planAddress,
  planRescue,
  planWithdrawal,
} from '@fairlead/openstack/load-balancing';
import type { AddressContext, AddressStep, FloatingSource } from '@fairlead/openstack/load-balancing';
import type { Holds } from './adoption.ts';
import { annotations } from './annotations.ts';
import type { Context } from './context.ts';
import { hasOtherUsers, isControllerMade, type Tenancy } from './ownership.ts';
import { pinnedVip, vipsOf, type Placement } from './placement.ts';
import { subnetChoiceOf, type Spec } from './spec.ts';

interface Addresses {
  ips: FloatingIp[];
  view: AddressContext;
}

/** Works whatever the spec says, as deletion must. A `keep` that is no boolean keeps. */
export async function addressView(
  { cluster, openstack }: Context,
  service: Service,
  balancer: Balancer | undefined,
  call: Call,
): Promise<AddressContext> {
  const wanted = service.spec.loadBalancerIP?.trim() ?? '';
  let keep = true;
  try {
    keep = readAnnotations(service, { keep: annotations.keepFloatingIp }).keep;
  } catch {
    // Releasing cannot be undone.
  }
  // A shared load balancer's address is described after its owner, who may have left.
  const inherited =
    balancer && isControllerMade(balancer) && balancer.description
      ? [`Floating IP for ${balancer.description}`]
      : [];
  return {
    cluster,
    service,
    vipPortId: balancer?.vip_port_id,
    descriptions: [...new Set([floatingIpDescription(cluster.name, service), ...inherited])],
    pinned: isIp(wanted) && familyOf(wanted) === 'IPv4' ? canonicalIp(wanted) : undefined,
    keep,
    taggable: await neutronHasTags(openstack, call),
  };
}

export async function observeAddresses(
  context: Context,
  spec: Spec,
  balancer: Balancer | undefined,
  pass: Pass,
): Promise<Addresses> {
  const found = await addressView(context, pass.service, balancer, pass);
  const view = {
    ...found,
    vipPortId: found.vipPortId ?? spec.given.portId,
    subnetChoice: subnetChoiceOf(spec),
  };
  return { view, ips: await context.floatingIps.observe(view, pass) };
}

/** Marks what a crash left unmarked on load balancers that are about to be deleted. */
export async function rescueAddresses(
  context: Context,
  spec: Spec,
  doomed: Balancer[],
  pass: Pass,
): Promise<AddressStep[]> {
  const found = await Promise.all(doomed.map((balancer) => observeAddresses(context, spec, balancer, pass)));
  return found.flatMap(({ ips, view }) => planRescue(ips, view));
}

export interface AddressWork {
  /** Before anything else: an address goes before a Service counts as internal. */
  first: AddressStep[];
  /** Once the restrictions are in force. */
  last: AddressStep[];
  source?: FloatingSource | undefined;
  ip: FloatingIp | undefined;
  notices: Notice[];
  /** Why the Service cannot be internal, with the fix. */
  exposed?: { cause: string; fix: string };
}

interface Situation extends Addresses {
  spec: Spec;
  placement: Placement;
  tenancy: Tenancy | undefined;
  holds: Holds;
}

export async function planAddresses(
  { topology }: Context,
  situation: Situation,
  call: Call,
): Promise<AddressWork> {
  const { ips, view, spec, placement, tenancy, holds } = situation;
  const current = attachedIp(ips, view);
  const hasIpv4 = placement.families.some(
    (family, index) => family === 'IPv4' && (index === 0 || spec.families.includes(family)),
  );
  const unchanged = { first: [], last: [], ip: current, notices: [] };
  if (tenancy && !tenancy.owner) return { ...unchanged, ...checkGuest(situation, hasIpv4, current) };

  const differs = view.pinned !== undefined && view.pinned !== current?.floating_ip_address;
  if (!tenancy && current && (spec.internal || differs) && !ownsAddress(current, view)) {
    const cause = `port ${current.port_id} has the floating IP ${current.floating_ip_address}, which is not this Service's to take off`;
    throw new FairleadError('refused', cause, { fix: 'Detach it, or use another port.', retryable: true });
  }

  if (spec.internal || !hasIpv4) {
    if (!current || !tenancy || !hasOtherUsers(tenancy))
      return { ...unchanged, first: planWithdrawal(ips, view), ip: undefined };
    return {
      ...unchanged,
      exposed: {
        cause: 'other Services share its floating IP',
        fix: 'Move them to another load balancer first.',
      },
    };
  }

  const leavePin = holds.holds('address', differs && (current !== undefined || !holds.adopting));
  const shared = differs && !leavePin && current && tenancy && hasOtherUsers(tenancy);
  const { steps, notices, ip } = planAddress(ips, view, leavePin || Boolean(shared));
  if (shared)
    notices.push(
      refusal(
        'LoadBalancerIPUnavailable',
        'The address cannot change while other Services share it. Move them to another load balancer first.',
      ),
    );
  if (!steps.some(({ op }) => op === 'allocate')) return { first: [], last: steps, ip, notices };

  const source = await findFloatingSource(topology, spec.floating, placement.subnets[0]?.id, call);
  if (source.length === 0 && !view.pinned) {
    const message =
      'The cloud has no external network, so the Service gets a private address. Set floating-network-id.';
    return { ...unchanged, notices: [warning('LoadBalancerForcedInternal', message)] };
  }
  // Neutron may well refuse a particular address, so a new Service asks for it before anything is built.
  const early = !tenancy && view.pinned ? 1 : 0;
  return { first: steps.slice(0, early), last: steps.slice(early), source, ip, notices };
}

/** A guest takes the address as it is: giving the load balancer one could expose an internal Service. */
function checkGuest(
  { spec, view }: Situation,
  hasIpv4: boolean,
  current: FloatingIp | undefined,
): Partial<AddressWork> {
  if (spec.internal) {
    return {
      exposed: {
        cause: "it shares a load balancer, whose address is another's to decide",
        fix: 'Give it a load balancer of its own.',
      },
    };
  }
  if (hasIpv4 && !current) {
    throw new FairleadError(
      'refused',
      'the shared load balancer has no floating IP, and only its owner can give it one',
      {
        fix: 'Make its owner external, or attach a floating IP to its VIP port.',
        retryable: true,
      },
    );
  }
  if (!view.pinned || pinnedVip(spec) || view.pinned === current?.floating_ip_address) return {};
  return {
    notices: [
      refusal(
        'LoadBalancerIPUnavailable',
        "A Service that shares a load balancer has that one's address. Remove spec.loadBalancerIP.",
      ),
    ],
  };
}

/** The floating IP in place of the IPv4 VIP, in the order of the Service's families. */
export function addressesOf(
  balancer: Balancer,
  ip: FloatingIp | undefined,
  families: readonly string[],
): string[] {
  const all = vipsOf(balancer).map(({ address }) =>
    ip && familyOf(address) === 'IPv4' ? ip.floating_ip_address : address,
  );
  const wanted = families.flatMap((family) => all.find((address) => familyOf(address) === family) ?? []);
  return wanted.length > 0 ? wanted : all.slice(0, 1);
}

export function statusOf(
  addresses: string[],
  given: Pick<Spec['given'], 'hostname' | 'proxyProtocol'>,
  config: LoadBalancerSettings,
): LoadBalancerStatus {
  if (given.hostname) return { ingress: [{ hostname: given.hostname }] };
  if (given.proxyProtocol && config.enableIngressHostname) {
    // The colons of an IPv6 address cannot stand in a host name.
    const label = addresses[0]?.replace(/::$/, '::0').replaceAll(':', '-');
    return { ingress: [{ hostname: `${label}.${config.ingressHostnameSuffix}` }] };
  }
  return { ingress: addresses.map((ip) => ({ ip, ipMode: given.proxyProtocol ? 'Proxy' : 'VIP' })) };
}

export function writtenBack(
  balancerId: string | undefined,
  address: string | undefined,
  guest: boolean,
  service: Service,
): Applied['annotations'] {
  const wasGuest = service.metadata.annotations?.[annotations.guest.key] !== undefined;
  return {
    ...(balancerId && { [annotations.loadBalancerId.key]: balancerId }),
    ...(address && { [annotations.loadBalancerAddress.key]: address }),
    ...((guest || wasGuest) && { [annotations.guest.key]: guest ? 'true' : null }),
  };
}
