import { serviceRef, uidName } from '@fairlead/core';
import { KEEP_TAG, KEPT_FOR_TAG, serviceKey } from '@fairlead/core/internal';
import type { Mark, OwnedResource, ServiceCall } from '@fairlead/core';
import { lower, same } from '../api/ids.ts';
import type { Balancer, Frontend, PublicIp, Resource } from '../api/resources.ts';
import { SIDES } from '../layout.ts';
import { baseIn } from '../names.ts';
import { frontendAddress, rulesOn } from '../observe/frontends.ts';
import { addressOf, listedOn, upstreamTag } from '../observe/public-ips.ts';
import { identityOf, owns, type NetworkState } from '../observe/state.ts';
import type { AzureResources } from '../resources/index.ts';
import { FORMER_TAG, FRONTEND_TAG, marksOf, tagsOf } from '../tags.ts';

interface Scope {
  azure: AzureResources;
  inScope: (mark: Mark) => boolean;
  /** The base names and the `namespace/name` of the Services that exist. */
  live: Set<string>;
}

function listIp(ip: PublicIp, { azure, inScope, live }: Scope): OwnedResource[] {
  const item = {
    resource: 'public IP',
    id: ip.id,
    name: ip.name,
    address: addressOf(ip),
    marks: marksOf(ip),
  };
  const kept = KEEP_TAG in tagsOf(ip);
  const note = 'It was pinned or is in other use, so it outlives its Service.';
  if (item.marks.length > 0)
    return item.marks.some(inScope)
      ? [kept ? { ...item, standing: 'kept', note } : { ...item, standing: 'owned' }]
      : [];
  const { id, name } = azure.cluster;
  const isOurs =
    tagsOf(ip)[KEPT_FOR_TAG]?.startsWith(`${id}/`) ?? lower(ip.name).startsWith(lower(`${name}-`));
  if (kept) return isOurs ? [{ ...item, standing: 'kept', note }] : [];
  const listed = listedOn(ip);
  const abandoned =
    listed.length > 0 && !live.has(baseIn(ip.name) ?? '') && !listed.some((key) => live.has(key));
  if (!abandoned || !same(upstreamTag(ip, 'cluster') || name, name)) return [];
  return [
    {
      ...item,
      standing: 'suspect',
      note: `Its tags name ${listed.join(', ')}, but it has no mark; it may be another cluster's.`,
    },
  ];
}

/** The marks of the Services that use a frontend. */
export function frontendMarks(ips: NetworkState['ips'], balancer: Balancer, frontend: Frontend): Mark[] {
  const ip = ips.get(lower(frontend.properties.publicIPAddress?.id));
  const names = namesOn(balancer, frontend);
  const tag = (key: string) => (tagsOf(balancer)[key] ?? tagsOf(ip)[key])?.split(',');
  const uses = (mark: Mark) => {
    const identity = identityOf(mark, tag(FORMER_TAG + mark.uid));
    return (
      names.some((name) => owns(identity, name)) ||
      tag(FRONTEND_TAG + mark.uid)?.includes(lower(frontend.name))
    );
  };
  const marks = [...marksOf(ip), ...marksOf(balancer)].filter(uses);
  return [...new Map(marks.map((mark) => [mark.uid, mark])).values()];
}

const namesOn = (balancer: Balancer, frontend: Frontend) =>
  [frontend, ...rulesOn(balancer, frontend)].map(({ name }) => name);

function listFrontends(state: NetworkState, balancer: Balancer, { inScope, live }: Scope): OwnedResource[] {
  return balancer.properties.frontendIPConfigurations.flatMap((frontend): OwnedResource[] => {
    const marks = frontendMarks(state.ips, balancer, frontend);
    const item = {
      resource: 'frontend',
      id: `${balancer.id}/frontendIPConfigurations/${frontend.name}`,
      name: frontend.name,
      address: frontendAddress(frontend, state.ips),
      marks,
    };
    if (marks.length > 0) return marks.some(inScope) ? [{ ...item, standing: 'owned' }] : [];
    const bases = namesOn(balancer, frontend).flatMap((name) => baseIn(name) ?? []);
    if (bases.length === 0 || bases.some((base) => live.has(base))) return [];
    return [
      {
        ...item,
        standing: 'suspect',
        note: 'It is named after a Service that this cluster does not have, and has no mark.',
      },
    ];
  });
}

export async function listOwned(
  azure: AzureResources,
  call: ServiceCall & { allClusters?: boolean | undefined },
): Promise<OwnedResource[]> {
  const state = await azure.read(call, { everywhere: true });
  const refs = (call.services?.() ?? []).map(serviceRef);
  const uids = new Set(refs.map(({ uid }) => uid));
  const inScope = (mark: Mark) =>
    call.allClusters === true || mark.clusterId === azure.cluster.id || uids.has(mark.uid);
  const scope = { azure, inScope, live: new Set([...refs.map(uidName), ...refs.map(serviceKey)]) };
  const listed = [
    ...[...state.ips.values()].flatMap((ip) => listIp(ip, scope)),
    ...[state.public, state.internal].flatMap((balancer) =>
      balancer ? listFrontends(state, balancer, scope) : [],
    ),
  ];
  const seen = new Set(listed.flatMap(({ marks }) => marks.map(({ uid }) => uid)));
  const parts = (resource: string, home: Resource | undefined, marks: Mark[]) =>
    marks.filter(inScope).map((mark): OwnedResource => ({
      resource,
      id: `${home?.id}#${mark.uid}`,
      name: home?.name,
      standing: 'owned',
      marks: [mark],
    }));
  return [
    ...listed,
    ...SIDES.flatMap((side) =>
      parts(
        'load balancer mark',
        state[side],
        marksOf(state[side]).filter(({ uid }) => !seen.has(uid)),
      ),
    ),
    ...parts('security entries', state.group, marksOf(state.group)),
  ];
}
