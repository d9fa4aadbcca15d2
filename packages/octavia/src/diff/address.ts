import { isOwned, notices, problems, warning, type Notice } from '@fairlead/core';
import { attachedAddress, diffPublicAddress, withdrawAddresses } from '@fairlead/openstack/internal';
import type { AddressDiff, AddressSetting } from '@fairlead/openstack/internal';
import { hasOtherUsers } from '../balancer-use.ts';
import { UNBUILT } from '../observe/locate.ts';
import type { Seen } from '../observe/index.ts';
import { subnetChoiceOf, type Spec } from '../parse.ts';
import type { Decided, Design } from './design.ts';

export function addressSetting(
  spec: Spec,
  { descriptions, taggable }: Seen,
  decided: Decided,
): AddressSetting {
  const balancerId = decided.balancer?.evidence.id ?? UNBUILT;
  return {
    owner: spec,
    descriptions,
    taggable,
    addresses: decided.addresses,
    balancerId,
    subnetChoice: subnetChoiceOf(spec),
  };
}

export const wantsFloatingIp = ({ spec, placement }: Design) =>
  !spec.internal &&
  placement.families.some(
    (family, index) => family === 'IPv4' && (index === 0 || spec.families.includes(family)),
  );

export function diffAddress(design: Design): AddressDiff & { notices?: Notice[] } {
  const { spec, decided, source } = design;
  const setting = addressSetting(spec, design.seen, decided);
  const current = attachedAddress(setting);
  const { balancer } = decided;
  const pinned = spec.pinnedFloatingIp;
  const moves = pinned !== undefined && pinned !== current?.evidence.address;
  const refuse = (make: typeof problems.address, cause: string, fix: string) => ({
    first: [],
    last: [],
    problems: [make(cause, fix, { retryable: true })],
  });

  // A guest takes the address as it is: giving the load balancer one could expose an internal Service.
  if (balancer && !balancer.evidence.isHost) {
    if (spec.internal)
      return refuse(
        problems.internal,
        "it shares a load balancer, whose address is another's to decide",
        'Give it a load balancer of its own.',
      );
    if (wantsFloatingIp(design) && !current)
      return refuse(
        problems.address,
        'the shared load balancer has no floating IP, and only its owner can give it one',
        'Make its owner external, or attach a floating IP to its VIP port.',
      );
    if (moves)
      return refuse(
        problems.address,
        "a Service that shares a load balancer has that one's address",
        'Remove spec.loadBalancerIP.',
      );
    return { first: [], last: [], problems: [] };
  }
  if (!balancer && current && (spec.internal || moves) && !isOwned(current)) {
    const cause = `port ${spec.given.portId} has the ${current.evidence.label}, which is not this Service's to take off`;
    return refuse(problems.unsupported, cause, 'Use another port, or detach it.');
  }
  const isShared = current !== undefined && balancer !== undefined && hasOtherUsers(balancer);
  const moveGuests = 'Move them to another load balancer first.';
  if (!wantsFloatingIp(design)) {
    if (isShared) return refuse(problems.internal, 'other Services share its floating IP', moveGuests);
    return { first: withdrawAddresses(setting), last: [], problems: [] };
  }
  if (isShared && moves)
    return refuse(problems.address, 'the address cannot change while other Services share it', moveGuests);

  const steps = diffPublicAddress(setting, { pinned, keep: spec.given.keepFloatingIp, source: source ?? [] });
  const found: Notice[] = [];
  if (source?.length === 0 && steps.last.length === 0) {
    const cause = 'the cloud has no external network';
    if (moves) steps.problems.push(problems.address(cause, 'Set floating-network-id.', { retryable: true }));
    else
      found.push(
        warning(
          'LoadBalancerForcedInternal',
          `The Service gets a private address, because ${cause}. Set floating-network-id.`,
        ),
      );
  }
  if (!setting.taggable && current?.ownership === 'ours' && current.ownMarks.length === 0)
    found.push(unmarkedNotice());
  return { ...steps, notices: found };
}

export const unmarkedNotice = () =>
  notices.marksUnavailable('Neutron has no tags, or its policy forbids them');
