import { serviceRef, uidName, type Intent, type Mark, type Tags } from '@fairlead/core';
import { same } from '../api/ids.ts';
import type { PublicIp, Resource } from '../api/resources.ts';
import { baseIn } from '../names.ts';
import { FORMER_TAG, listIn, marksOf, tagsOf } from '../tags.ts';
import { actualFrontends, type ActualFrontend } from './frontends.ts';
import { hasOtherServices, indexIps, isListed, listedOn, listingOf, upstreamTag } from './public-ips.ts';
import { identityOf, owns, type Identity, type NetworkState } from './state.ts';

type Asker = Pick<Intent, 'uid' | 'namespace' | 'name' | 'cluster' | 'published' | 'services'>;

/** What one Service, the one that asks or a namesake of it, has in the cloud. Core decides whose it is now. */
export interface ServiceResources {
  identity: Identity;
  mark: Mark | undefined;
  /** The tags of the resource that carries the mark. */
  record: Tags;
  /** A load balancer carries its mark, as it does for a private or a borrowed address. */
  marksBalancer: boolean;
  frontends: ActualFrontend[];
  /** The public IPs that carry its mark, or that upstream made for it. */
  ips: PublicIp[];
}

interface MarkRecord {
  mark: Mark;
  tags: Tags;
  identity: Identity;
}

/**
 * One record for each Service of this name. A hand-over takes several writes, so for a while the old mark stands
 * beside the new one. The new one lists the old, which then no longer counts.
 */
function findRecords(state: NetworkState, asker: Asker): MarkRecord[] {
  const index = indexIps(state.ips);
  const isNamesake = (mark: Mark) =>
    mark.uid === asker.uid || (mark.name === asker.name && mark.namespace === asker.namespace);
  const recordsOn = (homes: (Resource | undefined)[]) =>
    homes
      .flatMap((home) =>
        marksOf(home)
          .filter(isNamesake)
          .map((mark) => {
            const tags = tagsOf(home);
            return { mark, tags, identity: identityOf(mark, listIn(tags, FORMER_TAG + mark.uid)) };
          }),
      )
      .sort((a, b) => b.identity.formers.length - a.identity.formers.length);
  const ips = new Set([...index.markedFor(asker.uid), ...index.markedFor(listingOf(asker))]);
  const records: MarkRecord[] = [];
  for (const record of [...recordsOn([...ips, state.public, state.internal]), ...recordsOn([state.group])])
    if (!records.some(({ identity }) => identity.uids.includes(record.mark.uid))) records.push(record);
  return records;
}

/** An unmarked address that is named after the Service is its own, unless it was kept or left to others. */
export function isNamedForService(ip: PublicIp, identity: Identity): boolean {
  if (!owns(identity, baseIn(ip.name) ?? '')) return false;
  if (listedOn(ip).length > 0) return isListed(ip, identity);
  return Object.keys(tagsOf(ip)).every((key) => !key.startsWith('fairlead-'));
}

function gather(state: NetworkState, identity: Identity, record: MarkRecord | undefined): ServiceResources {
  const index = indexIps(state.ips);
  const named = identity.bases.flatMap(index.namedAfter).filter((ip) => isNamedForService(ip, identity));
  return {
    identity,
    mark: record?.mark,
    record: record?.tags ?? {},
    marksBalancer: [state.public, state.internal]
      .flatMap(marksOf)
      .some(({ uid }) => identity.uids.includes(uid)),
    frontends: actualFrontends(state, identity),
    ips: [...new Set([...identity.uids.flatMap(index.markedFor), ...named])],
  };
}

/** Upstream's tag is a name alone, so the Service's status or rules must lead to the address as well. */
function withUpstreamIps(state: NetworkState, asker: Asker, own: ServiceResources): ServiceResources {
  if (own.marksBalancer) return own;
  const { name } = asker.cluster;
  const tagged = [...asker.published, ...own.frontends.map(({ address }) => address)]
    .flatMap((address) => (address && indexIps(state.ips).byAddress.get(address)) || [])
    .filter((ip) => isListed(ip, asker) && same(upstreamTag(ip, 'cluster') || name, name));
  // After a restore from a backup, upstream's rules on the address are named after the Service's earlier UID.
  const earlier = tagged
    .filter((ip) => marksOf(ip).length === 0 && !hasOtherServices(ip, own.identity))
    .flatMap((ip) => baseIn(ip.name) ?? [])
    .filter((base) => !owns(own.identity, base))
    .filter((base) => !asker.services?.some((other) => uidName(serviceRef(other)) === base));
  const identity = identityOf(asker, [
    ...own.identity.formers,
    ...earlier.map((base) => `${base.slice(1)}@`),
  ]);
  const frontends = earlier.length > 0 ? actualFrontends(state, identity) : own.frontends;
  return { ...own, identity, frontends, ips: [...new Set([...own.ips, ...tagged])] };
}

/** The asker's own come first, unless a namesake has taken them over. */
export function findServiceResources(state: NetworkState, asker: Asker): ServiceResources[] {
  const records = findRecords(state, asker);
  const own = records.find(({ mark }) => mark.uid === asker.uid);
  const others = records
    .filter((record) => record !== own)
    .map((record) => gather(state, record.identity, record));
  if (!own && others.some(({ identity }) => identity.uids.includes(asker.uid))) return others;
  return [
    withUpstreamIps(state, asker, gather(state, identityOf(asker, own?.identity.formers), own)),
    ...others,
  ];
}
