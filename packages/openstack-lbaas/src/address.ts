import { isPublished, publishedAddresses, readAnnotations, refusal, warning } from '@fairlead/core';
import type { Notice, Pass, Service, Settings } from '@fairlead/core';
import type { FloatingIp } from '@fairlead/openstack';
import {
  findFloatingSource,
  floatingIpDescription,
  marksOn,
  neutronHasTags,
  ownsAddress,
  planAddress,
  planRelease,
  planWithdrawal,
  uniqueById,
} from '@fairlead/openstack/load-balancing';
import type { AddressContext, AddressStep, FloatingSource } from '@fairlead/openstack/load-balancing';
import { annotations } from './annotations.ts';
import type { Context } from './context.ts';
import type { Stage } from './driver.ts';
import type { Found } from './locate.ts';
import type { Survey } from './survey.ts';

export interface Addresses {
  ips: FloatingIp[];
  /** How the Service sees an address from one VIP port. */
  viewOf: (ip: FloatingIp | undefined, vipPortId: string | undefined) => AddressContext;
}

export interface AddressPlan {
  /** Before anything else: an address goes before a Service counts as internal. */
  first: Stage;
  /** Once the restrictions are in force. */
  last: Stage;
  /** The one that serves afterwards, unless a step allocates it. */
  ip: FloatingIp | undefined;
  borrowed: boolean;
  notices: Notice[];
}

export interface AddressWish {
  /** `as-is` adds no address, and takes none away. */
  want: 'public' | 'private' | 'as-is';
  /** Without one, nothing is allocated. */
  networkId: string | undefined;
  /** Undefined for a port that is yet to be made. */
  portId: string | undefined;
  /** The VIP ports that this plan deletes. */
  leaving: string[];
}

const isListed = (service: Service, ip: FloatingIp) =>
  publishedAddresses(service).includes(ip.floating_ip_address);

/** Works whatever the spec says, as deletion must. */
export async function observeAddresses(context: Context, found: Found[], pass: Pass): Promise<Addresses> {
  const { service } = pass;
  const deleting = pass.goal === 'absent';
  const described = (await context.openstack.networkExtensions(pass)).has('standard-attr-description');
  const base = {
    cluster: deleting ? { ...context.cluster, adoptFrom: [] } : context.cluster,
    service,
    vipPortId: undefined,
    descriptions: described ? [floatingIpDescription(context.cluster.name, service)] : [],
    pinned: undefined,
    // A value that is no boolean keeps, since releasing cannot be undone.
    keep: given(service, { keep: annotations.keep })?.keep ?? true,
    taggable: await neutronHasTags(context.openstack, pass),
  };
  // The in-tree provider published a user's address just as it did its own, so the status proves nothing.
  const isOursUndescribed = (ip: FloatingIp) =>
    service.metadata.annotations?.[annotations.allocated.key]?.trim() === ip.floating_ip_address ||
    (!described && wasDue(context, service, ip));
  const attached = found.flatMap(({ ip }) => ip ?? []);
  // What is on the ports is known already, so the look-up by status is needed only if that lacks it.
  const seeker =
    attached.some((ip) => isListed(service, ip)) && !deleting ? { ...service, status: {} } : service;
  const listed = await context.floatingIps.observe({ ...base, service: seeker }, pass, deleting);
  return {
    ips: uniqueById([...listed, ...attached]),
    viewOf: (ip, vipPortId) => ({
      ...base,
      vipPortId,
      descriptions: [...base.descriptions, ...(ip && isOursUndescribed(ip) ? [''] : [])],
    }),
  };
}

/** Undefined if the annotations are invalid. */
function given<S extends Settings>(service: Service, settings: S) {
  try {
    return readAnnotations(service, settings);
  } catch {
    return undefined;
  }
}

/** Whether the Service was about to get such an address, so that a crash may have kept it from the status. */
function wasDue({ config }: Context, service: Service, ip: FloatingIp): boolean {
  const { internal = true, floatingNetworkId = config.floatingNetworkId } = given(service, annotations) ?? {};
  if (internal || config.internalLb || ip.floating_network_id !== floatingNetworkId?.trim()) return false;
  if (!isPublished(service)) return true;
  const publishedByUs = annotations.held.key in (service.metadata.annotations ?? {});
  return publishedByUs && publishedAddresses(service).includes(ip.fixed_ip_address ?? '');
}

function stageOf(
  { floatingIps }: Context,
  planned: AddressStep[],
  pass: Pass,
  source?: FloatingSource,
): Stage {
  // An address without a description has nothing to lose, and an old Neutron would refuse the field.
  const steps = planned.filter((step) => step.op !== 'disown' || step.ip.description !== '');
  return {
    steps,
    async run(made) {
      made.ip = await floatingIps.apply(
        steps,
        { vipPortId: made.vip?.portId, source, allocated: made.ip },
        pass,
      );
    },
  };
}

function releases({ viewOf }: Addresses, ips: FloatingIp[], portIds: string[]): AddressStep[] {
  return ips.flatMap((ip) =>
    planRelease(
      [ip],
      viewOf(
        ip,
        portIds.find((id) => id === ip.port_id),
      ),
    ),
  );
}

export const planAddressRelease = (
  context: Context,
  addresses: Addresses,
  portIds: string[],
  pass: Pass,
): Stage => stageOf(context, releases(addresses, addresses.ips, portIds), pass);

export async function planAddresses(
  context: Context,
  addresses: Addresses,
  wish: AddressWish,
  pass: Pass,
): Promise<AddressPlan> {
  const { viewOf } = addresses;
  const { want, portId, leaving } = wish;
  const isGiven = (ip: FloatingIp) => isListed(pass.service, ip);
  const current = addresses.ips.find((ip) => ip.port_id === portId);
  const isDisplaced = (ip: FloatingIp) =>
    current !== undefined && ip.port_id === null && ip.description === '';
  const stranded = addresses.ips.filter((ip) => leaving.includes(ip.port_id ?? '') || isDisplaced(ip));
  const moving =
    want === 'public' && !current
      ? (stranded.find(isGiven) ??
        stranded.find((ip) => marksOn(ip).length > 0 && ownsAddress(ip, viewOf(ip, undefined))))
      : undefined;
  const dropped = releases(
    addresses,
    stranded.filter((ip) => ip !== moving),
    leaving,
  );
  const ips = [
    ...addresses.ips.filter((ip) => !stranded.includes(ip)),
    ...(moving ? [{ ...moving, port_id: null }] : []),
  ];
  const view = viewOf(current ?? ips.find(isGiven), portId);
  const isBorrowed = (ip: FloatingIp | undefined) => ip !== undefined && !ownsAddress(ip, view);

  if (want === 'private' || (want === 'as-is' && !current)) {
    const withdrawal = want === 'private' ? planWithdrawal(ips, view) : [];
    const first = stageOf(context, [...dropped, ...withdrawal], pass);
    return { first, last: stageOf(context, [], pass), ip: undefined, borrowed: false, notices: [] };
  }
  const { steps, notices, ip } = planAddress(ips, view);
  const { networkId } = wish;
  const { config, topology } = context;
  const choice = networkId === config.floatingNetworkId ? config : { floatingNetworkId: networkId };
  const source = !ip && networkId ? await findFloatingSource(topology, choice, undefined, pass) : undefined;
  const last = steps.filter(({ op }) => op !== 'allocate' || source);
  if (moving) {
    const summary = `detach floating IP ${moving.floating_ip_address} from the old VIP`;
    last.unshift({
      op: 'detach',
      ip: moving,
      action: 'update',
      resource: 'floating IP',
      summary,
      breaksTraffic: true,
    });
  }
  return {
    first: stageOf(context, dropped, pass),
    last: stageOf(context, last, pass, source),
    ip,
    borrowed: isBorrowed(ip),
    notices,
  };
}

export function addressNotices({ spec, holds }: Survey, { ip, borrowed }: AddressPlan): Notice[] {
  if (!ip) return [];
  const address = ip.floating_ip_address;
  const notices = [
    borrowed &&
      holds.adopting &&
      ip.description === '' &&
      warning(
        'LoadBalancerAddressBorrowed',
        `Nothing shows who allocated floating IP ${address}, so it outlives the Service. To have it released, set the annotation ${annotations.allocated.key} to that address.`,
      ),
    spec.floatingNetworkId &&
      spec.floatingNetworkId !== ip.floating_network_id &&
      refusal(
        'LoadBalancerSpecRefused',
        `Floating IP ${address} stays on network ${ip.floating_network_id}. Restore ${annotations.floatingNetworkId.key}, or make the Service again.`,
      ),
  ];
  return notices.flatMap((notice) => notice || []);
}
