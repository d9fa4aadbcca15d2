import { isFrozen, isOwned, warning, type Notice } from '@fairlead/core';
import { diffPublicAddress, giveUpAddress, withdrawAddresses } from '@fairlead/openstack/internal';
import type { AddressDiff, AddressSetting, AddressStep } from '@fairlead/openstack/internal';
import { annotations } from '../annotations.ts';
import type { Spec } from '../parse.ts';
import type { Decided, Seen } from '../seen.ts';
import { portKey } from './steps.ts';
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

/** `lostPortIds` are the VIP ports that the plan deletes before the address is attached. */
export function diffAddress(build: Build, lostPortIds: (string | undefined)[]): AddressDiff {
  const { spec, seen, decided, subnet, serving, target } = build;
  if (spec.internal || subnet.ip_version === 6)
    return { first: withdrawAddresses(settingOf(spec, seen, decided, serving?.id)), last: [], problems: [] };

  // Once its port is gone, nothing would lead back to an address that is neither marked nor published.
  const isLost = (portId: string | null) => portId !== null && lostPortIds.includes(portId);
  const stranded = decided.addresses.filter(
    ({ evidence }) => isLost(evidence.ip.port_id) && !evidence.pointedTo && !seen.addressesTaggable,
  );
  const addresses = decided.addresses.filter((one) => !stranded.includes(one));
  const keepsPort = target && !isLost(target.balancer.vip?.portId ?? null);
  const setting = settingOf(spec, seen, { ...decided, addresses }, keepsPort ? target.id : undefined);
  const wish = { pinned: undefined, keep: spec.keepsAddress, source: seen.placement?.source ?? [] };
  const { first, last, problems } = diffPublicAddress(setting, wish);
  const mayServe = ({ port }: { port: number }) =>
    !isFrozen(decided.freezes, { effect: 'widen', parts: [portKey(port)] });
  const loosened = (step: AddressStep): AddressStep =>
    step.op.do === 'attach' && isLost(step.op.from) ? { ...step, op: { ...step.op, from: null } } : step;
  return {
    first: [...stranded.flatMap((one) => giveUpAddress(one, setting)), ...first],
    // A new Service that has no port to serve holds no address.
    last: spec.isPublished || spec.listeners.some(mayServe) ? last.map(loosened) : [],
    problems,
  };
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
