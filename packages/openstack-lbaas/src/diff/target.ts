import { ADDRESS_PART, cidrContains, isFrozen, isOwned, listenerKey } from '@fairlead/core';
import { isLibraryOwned } from '@fairlead/core/internal';
import type { Subnet } from '@fairlead/openstack';
import { serviceTag } from '@fairlead/openstack/internal';
import type { Spec } from '../parse.ts';
import type { Decided, Found, Seen } from '../seen.ts';
import type { Step, VipAddress } from './steps.ts';

/** Which load balancer a pass brings in line with the Service. */
export interface Build {
  spec: Spec;
  seen: Seen;
  decided: Decided;
  subnet: Subnet;
  /** The one that has the Service's clients now. */
  serving: Found | undefined;
  /** Undefined for one that is yet to be made. */
  target: Found | undefined;
  /** A VIP's address is fixed, so another `loadBalancerIP` needs a second load balancer beside `serving`. */
  moves: boolean;
  /** They went to ERROR before they had a port. The agent never took them on, so they are made again. */
  stillborn: Found[];
  /** They go once the target serves. */
  surplus: Found[];
  address: VipAddress | undefined;
}

export interface BuildSteps {
  /** Ends with a VIP that serves nothing new yet, so that its port can be restricted first. */
  front: Step[];
  body: Step[];
}

/** Only `connect` has to list load balancers where Neutron has no tags, so only its own carry a mark here. */
export function namesOf(spec: Spec) {
  const mark = isLibraryOwned(spec) ? serviceTag(spec.cluster, spec) : undefined;
  return { name: spec.balancerName, description: mark ?? `Kubernetes external service ${spec.balancerName}` };
}

export const ownedBalancers = (decided: Decided) =>
  decided.balancers.filter(isOwned).map(({ evidence }) => evidence);

export const pinnedVip = (spec: Spec, { deferred }: Decided) =>
  deferred.fields.includes('address') ? undefined : spec.loadBalancerIP;

export function chooseTarget(spec: Spec, seen: Seen, decided: Decided, subnet: Subnet): Build {
  const owned = [decided.balancer ?? [], decided.surplus].flat().map(({ evidence }) => evidence);
  const stillborn = owned.filter(({ balancer }) => balancer.isEmpty && balancer.status === 'ERROR');
  const sound = owned.filter((one) => !stillborn.includes(one));
  const [serving] = sound;
  // A move leaves behind the ports that the Service no longer has, so it waits for those that replace them.
  const dropsPorts = serving?.parts.listeners.some(
    (old) => !spec.listeners.some(({ port }) => port === old.port),
  );
  const parts = [ADDRESS_PART, ...(dropsPorts ? spec.listeners.map(listenerKey) : [])];
  const mayMove = !isFrozen(decided.freezes, { effect: 'widen', parts });
  const pinned = mayMove ? pinnedVip(spec, decided) : undefined;
  const target = pinned
    ? (sound.find(({ balancer }) => balancer.vip?.address === pinned) ??
      sound.find(({ balancer }) => !balancer.vip))
    : serving;
  const ip =
    pinned ?? target?.balancer.vip?.address ?? spec.published.find((one) => cidrContains(subnet.cidr, one));
  return {
    spec,
    seen,
    decided,
    subnet,
    serving,
    target,
    moves: serving !== undefined && target !== serving,
    stillborn,
    surplus: sound.filter((one) => one !== target),
    address: ip === undefined ? undefined : { ip, pinned: pinned !== undefined },
  };
}
