import { isFrozen, isOwned, listenerKey, warning, type Notice, type Port } from '@fairlead/core';
import { diffPublicAddress, giveUpAddress, withdrawAddresses } from '@fairlead/openstack/internal';
import type { AddressDiff, AddressSetting, AddressStep } from '@fairlead/openstack/internal';
import { annotations } from '../annotations.ts';
import type { Spec } from '../parse.ts';
import type { Decided, Seen } from '../seen.ts';

import type { Build } from './target.ts';

function settingOf(spec: Spec, seen: Seen, { addresses }: Decided, balancerId?: string): AddressSetting {
  return {
    owner: spec,
    descriptions: seen.descriptions,
    taggable: seen.addressesTaggable,
    addresses,
    balancerId,
  };
}

export function giveUpAddresses(spec: Spec, seen: Seen, decided: Decided): AddressStep[] {
  return decided.addresses.flatMap((one) => giveUpAddress(one, settingOf(spec, seen, decided)));
}

export function diffAddress({ spec, seen, decided, subnet, serving, target }: Build): AddressDiff {
  if (spec.internal || subnet.ip_version === 6)
    return { first: withdrawAddresses(settingOf(spec, seen, decided, serving?.id)), last: [], problems: [] };
  const wish = { pinned: undefined, keep: spec.keepsAddress, source: seen.placement?.source ?? [] };
  const steps = diffPublicAddress(settingOf(spec, seen, decided, target?.id), wish);
  const isStuck = (port: Port) => isFrozen(decided.freezes, { effect: 'widen', parts: [listenerKey(port)] });
  // A new Service that has no port to serve holds no address.
  return !spec.isPublished && spec.listeners.every(isStuck) ? { ...steps, last: [] } : steps;
}

export function borrowedAddressNotices({ decided, serving }: Build): Notice[] {
  if (decided.balancer?.ownership !== 'adopted') return [];
  return decided.addresses
    .filter(
      (one) => !isOwned(one) && one.evidence.attachedTo === serving?.id && one.evidence.ip.description === '',
    )
    .map(({ evidence }) =>
      warning(
        'LoadBalancerAddressBorrowed',
        `Nothing shows who allocated ${evidence.label}, so it outlives the Service. To have it released, set the annotation ${annotations.allocated.key} to that address.`,
      ),
    );
}
