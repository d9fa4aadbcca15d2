import {
  cidrContains,
  listenerKey,
  printable,
  problems,
  securityGroupName,
  type Problem,
} from '@fairlead/core';
import { admitsBeyond } from '@fairlead/openstack/internal';
import { isHaproxy } from '../api/model.ts';
import { MAX_DESCRIPTION } from '../api/reload-note.ts';
import { withFormerVip } from '../api/v1-notes.ts';
import { isDefaultGroup, isRestricted } from './access.ts';
import { portKey } from './steps.ts';
import { pinnedVip, type Build } from './target.ts';
import { formerVipOf } from './v1.ts';

const MAY_CLEAR = { retryable: true };

/** Only HAProxy's agent listens on the VIP's port. With Octavia's driver or an appliance, its groups see no traffic. */
export function whyGroupsFail(provider = 'haproxy', port?: { id: string; port_security_enabled: boolean }) {
  if (!isHaproxy(provider)) {
    return problems.sourceRanges(
      `the traffic of provider "${printable(provider, 80)}" does not pass the VIP's port`,
      'Set lb-provider = haproxy or use-octavia, then create the Service again, which interrupts traffic.',
    );
  }
  if (!port || port.port_security_enabled) return undefined;
  const fix = 'Turn it on, or use a network that has it.';
  return problems.sourceRanges(`port security is off on the VIP's port ${port.id}`, fix, MAY_CLEAR);
}

function rangeProblems({ spec, seen, subnet, serving }: Build): Problem[] {
  const { sourceRanges } = spec;
  if (!sourceRanges || !isRestricted(spec, subnet) || spec.version === 'lbaas-v1') return [];
  if (!spec.nodeGroupId) {
    const fix = 'Set manage-security-groups and node-security-group in the config.';
    return [
      problems.sourceRanges('Neutron LBaaS cannot filter sources without managed security groups', fix),
    ];
  }
  const failure = whyGroupsFail(serving?.balancer.provider ?? spec.provider, serving?.port);
  if (failure) return [failure];
  return seen.access.others
    .filter((group) => !isDefaultGroup(group) && serving?.port?.security_groups.includes(group.id))
    .filter(({ security_group_rules: rules }) =>
      rules.some((rule) => spec.listeners.some(({ port }) => admitsBeyond(rule, 'TCP', port, sourceRanges))),
    )
    .map(({ name }) => {
      const cause = `security group "${printable(name, 80)}" on the VIP's port admits more`;
      return problems.sourceRangesDefeated(
        cause,
        `Narrow the group, or take it off the VIP's port (${serving?.port?.id}).`,
        MAY_CLEAR,
      );
    });
}

/** A group that is no longer managed may shut out what the Service now asks for. */
function shutPorts({ spec, seen }: Build): Problem[] {
  const groups = seen.access.others;
  const own = groups.find(({ name }) => name === securityGroupName(spec));
  if (!own || spec.sourceRanges) return [];
  const open = groups
    .flatMap((group) => group.security_group_rules)
    .filter((rule) => rule.remote_ip_prefix?.endsWith('/0') ?? true);
  const cause = `security group ${own.id} does not open it to everyone, and is no longer managed`;
  const fix = 'Turn manage-security-groups on again, or add the rule by hand.';
  return spec.listeners
    .filter(({ port }) => !open.some((rule) => admitsBeyond(rule, 'TCP', port, [])))
    .map((listener) => problems.port(listenerKey(listener), cause, fix, MAY_CLEAR));
}

function placementProblems({ spec, decided, subnet, serving }: Build): Problem[] {
  const pinned = pinnedVip(spec, decided);
  const address = decided.addresses.find(({ evidence }) => serving && evidence.attachedTo === serving.id);
  const network = address?.evidence.ip.floating_network_id;
  const fixed = [
    ...(serving && spec.subnetId && spec.subnetId !== subnet.id ? ['subnet-id'] : []),
    ...(network && spec.askedNetworkId && spec.askedNetworkId !== network ? ['floating-network-id'] : []),
  ];
  const cause = `the field loadBalancerIP is the private VIP on Neutron LBaaS, and ${pinned} is outside its subnet ${subnet.cidr}`;
  const fix = 'Choose an address on that subnet, or remove the field.';
  return [
    ...(pinned && !cidrContains(subnet.cidr, pinned) ? [problems.address(cause, fix)] : []),
    ...(fixed.length > 0 ? [problems.fixedField(fixed)] : []),
  ];
}

function v1Problems({ spec, decided, serving }: Build): Problem[] {
  const { listeners = [], pools = [] } = serving?.parts ?? {};
  const served = spec.listeners.find(({ port }) => port === listeners[0]?.port);
  const chosen = served ?? spec.listeners[0];
  const found = spec.listeners
    .filter((listener) => listener !== chosen)
    .map(({ port }) =>
      problems.port(
        portKey(port),
        'Neutron LBaaS v1 serves one port on an address',
        'Make a Service for each port.',
      ),
    );
  const note =
    serving && !served && withFormerVip(pools[0]?.description ?? '', formerVipOf(serving, decided));
  if (!chosen || !note || note.length <= MAX_DESCRIPTION) return found;
  const cause = `it needs a new VIP, and the description of pool ${serving.id} has no room to record the old one's security groups`;
  const fix = 'Shorten the description, use fewer groups, or restore the port.';
  return [...found, problems.port(portKey(chosen.port), cause, fix, MAY_CLEAR)];
}

export const describeStranger = ({ id, name }: { id: string; name: string }) =>
  `"${printable(name, 80)}" (${id}) is not this Service's`;

/** What the Service asks for and this load balancer cannot give. */
export function problemsOf(build: Build): Problem[] {
  const { spec, serving } = build;
  const occupied = (serving?.parts.others ?? [])
    .filter((other) => spec.listeners.some(({ port }) => port === other.port || spec.version === 'lbaas-v1'))
    .map((other) =>
      problems.port(
        portKey(other.port),
        `${describeStranger(other)}, and holds that port`,
        'Remove it by hand.',
        MAY_CLEAR,
      ),
    );
  return [
    ...(serving?.balancer.vip?.portId === '' ? [noVipPort(serving.balancer.name)] : []),
    ...rangeProblems(build),
    ...shutPorts(build),
    ...placementProblems(build),
    ...occupied,
    ...(spec.version === 'lbaas-v1' ? v1Problems(build) : []),
  ];
}

/** Neutron keeps no port for a load balancer whose VIP its Octavia driver allocates. */
export const noVipPort = (name: string) =>
  problems.unsupported(
    `load balancer ${name} names no port for its VIP`,
    "Set use-octavia, or ask the cloud's operator to turn allocates_vip off.",
  );
