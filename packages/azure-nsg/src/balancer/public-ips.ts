import { FairleadError, KEEP_TAG, markTags, withoutMark } from '@fairlead/core';
import type { Cluster, Service, Tags } from '@fairlead/core';
import { lower, nameOf, same } from '../api/ids.ts';
import { withProperties, type PublicIp } from '../api/resources.ts';
import { annotations } from '../annotations.ts';
import { canonical } from '../security/rule-table.ts';
import { marksOf, MAX_TAG_VALUE, mergeTags, pickTags, tagsOf, untag, withTags } from '../tags.ts';
import type { Front, Situation } from './addresses.ts';
import type { World } from './estate.ts';
import {
  addressOf,
  allocatedBy,
  findFrontend,
  hasOtherTenants,
  isAttachedElsewhere,
  listedOn,
  listingOf,
  sparesOf,
  spareTag,
  UPSTREAM_TAGS,
  upstreamTag,
  type Identity,
} from './holding.ts';

const withoutUpstreams = (tags: Tags, ...names: (keyof typeof UPSTREAM_TAGS)[]) =>
  pickTags(tags, (key) => !names.some((name) => UPSTREAM_TAGS[name].some((known) => same(known, key))));

/** An address that a Service allocated and later pinned outlives it. A guest's pin does not count. */
function keeps(ip: PublicIp, identity: Identity, pinned: boolean): boolean {
  return (
    pinned && (allocatedBy(ip, identity) || (marksOf(ip).length === 0 && !hasOtherTenants(ip, identity)))
  );
}

function withLabel(ip: PublicIp, { spec, holding }: Situation, front: Front): PublicIp {
  const label = spec.settings.dnsLabel?.toLowerCase();
  const now = ip.properties.dnsSettings?.domainNameLabel ?? '';
  if (label === undefined || same(label, now)) return ip;
  const key = listingOf(holding.identity);
  const owner = upstreamTag(ip, 'dnsOwner');
  const shared =
    hasOtherTenants(ip, holding.identity) ||
    (front.joins && ip.properties.ipConfiguration) ||
    holding.seats.some((seat) => seat.shared && same(seat.ip?.id, ip.id));
  if (now && shared && !same(owner, key)) {
    throw new FairleadError(
      'refused',
      `the shared public IP ${ip.name} has the DNS label ${now}${owner && ` for ${owner}`}`,
      {
        fix: `Remove the annotation ${annotations.dnsLabel.key}, or give it that value.`,
      },
    );
  }
  const labelled = withProperties(ip, {
    dnsSettings: label
      ? { ...ip.properties.dnsSettings, domainNameLabel: label, fqdn: undefined }
      : undefined,
  });
  const tags = withoutUpstreams(tagsOf(ip), 'dnsOwner');
  return front.borrowed
    ? labelled
    : withTags(labelled, label ? { ...tags, [UPSTREAM_TAGS.dnsOwner[0]]: key } : tags);
}

function newIp({ estate }: Situation, { ipId = '', family }: Front, zones: string[]): PublicIp {
  return {
    id: ipId,
    name: nameOf(ipId),
    location: estate.connection.config.location,
    sku: { name: 'Standard' },
    zones: zones.length > 0 ? zones : undefined,
    properties: { publicIPAllocationMethod: 'Static', publicIPAddressVersion: family },
  };
}

/** The public IP as the Service needs it. A new one is born with its marks. */
export function reviseIp(
  current: PublicIp | undefined,
  situation: Situation,
  front: Front,
  extra: { zones: string[]; records: Tags },
): PublicIp {
  const { estate, spec, holding } = situation;
  const { identity } = holding;
  if (!current && (front.address || front.joins))
    throw new FairleadError('conflict', `the public IP ${front.ipId} has just gone`);
  const ip = current ?? newIp(situation, front, extra.zones);
  if (front.borrowed) return withLabel(ip, situation, front);

  const { config } = estate.connection;
  const key = listingOf(identity);
  const listed = listedOn(ip);
  // A tag has no room for every Service of a crowded address. The marks say who is on it.
  const list = [...listed, key].join();
  const joinsList = list.length <= MAX_TAG_VALUE && !listed.some((known) => same(known, key));
  const decides = allocatedBy(ip, identity) || !hasOtherTenants(ip, identity);
  const tags = mergeTags(untag(tagsOf(ip), identity.uids), {
    ...(decides && { ...config.tags, ...config.tagsMap, ...spec.settings.ipTags }),
    ...(joinsList && { [UPSTREAM_TAGS.services[0]]: list }),
    ...(!upstreamTag(ip, 'cluster') && { [UPSTREAM_TAGS.cluster[0]]: estate.cluster.name }),
    ...(current && keeps(ip, identity, isPinned(ip, situation.service)) && { [KEEP_TAG]: 'true' }),
    ...markTags(estate.cluster, identity),
    ...extra.records,
  });
  return withLabel(withTags(ip, tags), situation, front);
}

/** It reads the raw fields, since deletion must work whatever else the spec says. */
function isPinned(ip: PublicIp, { spec, metadata }: Service): boolean {
  const text = (name: 'IPv4' | 'IPv6' | 'ipName' | 'ipNameV6') =>
    metadata.annotations?.[annotations[name].key];
  const pins = [spec.loadBalancerIP, text('IPv4'), text('IPv6'), text('ipName'), text('ipNameV6')];
  return pins.some((pin) => pin && (canonical(pin.trim()) === addressOf(ip) || same(pin.trim(), ip.name)));
}

export const frontendWith = (ip: PublicIp, world: World) =>
  world.public && findFrontend(world.public, '', ip);

/** The public IP once the Service has left it: gone, unless it is kept or someone else still has it. */
export function leaveIp(
  ip: PublicIp | undefined,
  cluster: Cluster,
  identity: Identity,
  service: Service,
  world: World,
): PublicIp | undefined {
  if (!ip) return undefined;
  const pinned = KEEP_TAG in tagsOf(ip) || keeps(ip, identity, isPinned(ip, service));
  const frontend = frontendWith(ip, world);
  const isSpare = frontend && sparesOf(world.public, identity).includes(lower(frontend.name));
  if (isSpare && !pinned && !hasOtherTenants(ip, identity))
    return withTags(ip, {
      ...tagsOf(ip),
      ...markTags(cluster, identity),
      ...spareTag(identity, frontend),
    });
  const key = listingOf(identity);
  const others = marksOf(ip).filter(({ uid }) => !identity.uids.includes(uid));
  const listed = listedOn(ip).filter(
    (known) => !same(known, key) || others.some((mark) => listingOf(mark) === key),
  );
  const inUse = isAttachedElsewhere(ip, world) || frontend !== undefined;
  const last = others.length === 0 && listed.length === 0;
  const kept = pinned || (last && inUse);
  if (last && !kept) return undefined;

  const unmarked = identity.uids.reduce(
    (tags, uid) => withoutMark(tags, { uid }),
    untag(tagsOf(ip), identity.uids),
  );
  const gone = [
    ...(last ? (['cluster'] as const) : []),
    ...(same(upstreamTag(ip, 'dnsOwner'), key) ? (['dnsOwner'] as const) : []),
  ];
  return withTags(ip, {
    ...withoutUpstreams(unmarked, 'services', ...gone),
    ...(listed.length > 0 && { [UPSTREAM_TAGS.services[0]]: listed.join() }),
    ...(kept && { [KEEP_TAG]: 'true' }),
  });
}
