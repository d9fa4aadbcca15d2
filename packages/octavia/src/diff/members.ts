import { familyOf, nodeAddresses, planMembers } from '@fairlead/core';
import { cutName } from '@fairlead/core/internal';
import type { Node, PoolFacts, Port, Target } from '@fairlead/core';
import type { MemberDraft } from '@fairlead/openstack';
import { addressOn, type MemberSubnet } from '@fairlead/openstack/internal';
import { isPod, POD_PREFIX, roleOf, ROLES, type Role } from '../api/members.ts';
import { keepsFormerMembers, type Design, type ServedPort } from './design.ts';

/** Leaves room for a role within Octavia's 255 bytes. */
const LONGEST_NAME = 245;

/** Only an amphora's TCP proxy carries one family's clients to the other's members. */
export function subnetsFor({ memberSubnets, features }: Design, { protocol }: Port): MemberSubnet[] {
  return features.ovn || protocol !== 'TCP' ? memberSubnets : memberSubnets.slice(0, 1);
}

/** The address that a node is a member with. Undefined for a node that the selector leaves out. */
export function memberAddress(design: Design, subnet: MemberSubnet, node: Node): string | undefined {
  if (!design.spec.isSelected(node)) return undefined;
  return addressOn(node, design.defers('members') ? { family: subnet.family } : subnet);
}

interface Circumstances {
  /** The port that the pool's monitor probes, where that is not the member's own. */
  probedPort: number | null;
  tells: PoolFacts['monitor'];
  /** Nodes that must not become members. */
  barred: ReadonlySet<Node>;
}

export function wantedMembers(design: Design, served: ServedPort, circumstances: Circumstances) {
  const present = served.pool?.members ?? [];
  const monitor_port =
    circumstances.probedPort ?? (present.some((one) => one.monitor_port) ? null : undefined);
  const plans = subnetsFor(design, served.port).map((subnet) => ({
    subnet,
    ...planOn(design, served, subnet, circumstances),
  }));
  const byAddress = new Map(present.toReversed().map((member) => [member.address, member]));
  const members = plans.flatMap(({ subnet, wanted, leaving, kept, nodePort }) => {
    const ours = { subnet_id: subnet.id, monitor_port };
    const staying = kept.flatMap((key): MemberDraft[] => {
      const member = byAddress.get(key);
      if (!member) return [];
      const { name, address, protocol_port, subnet_id } = member;
      const role = roleOf(member);
      const draft = { name, address, protocol_port, ...(role && ROLES[role]) };
      // Another cluster's member has that cluster's node ports, and may be on another subnet.
      if (keepsFormerMembers(design) && design.decided.keptMembers.has(key))
        return [
          { ...draft, subnet_id: subnet_id ?? undefined, monitor_port: member.monitor_port ?? undefined },
        ];
      return [
        { ...draft, ...ours, protocol_port: isPod(member) ? protocol_port : (nodePort ?? protocol_port) },
      ];
    });
    const targets = [...wanted, ...leaving].flatMap(
      (target) => draftFor(design, served.port, target, ours) ?? [],
    );
    return [...targets, ...staying];
  });
  return { members, keptMembers: plans.flatMap(({ kept }) => kept) };
}

function planOn(
  design: Design,
  { frozen, port, pool }: ServedPort,
  subnet: MemberSubnet,
  { tells, barred }: Circumstances,
) {
  const { spec, decided } = design;
  const { family } = subnet;
  const [first] = pool?.members ?? [];
  const current = new Set(
    pool?.members.flatMap(({ address }) => (familyOf(address) === family ? address : [])),
  );
  // On a frozen port the very setting that is wrong may be the kind of target or the subnet, so both stay.
  const targetKind = frozen && first ? (isPod(first) ? 'pods' : 'nodes') : spec.targetKind;
  const keyOf = (node: Node) => {
    const address = barred.has(node) ? undefined : memberAddress(design, subnet, node);
    return (address && frozen && nodeAddresses(node, family).find((one) => current.has(one))) || address;
  };
  // The pods of a port that has left the Service are no longer listed, which is no sign of their end.
  const endpoints = spec.listeners.includes(port) || targetKind === 'nodes' ? spec.endpoints : undefined;
  const nodePort = port.nodePort ?? first?.protocol_port;
  const facts = {
    listener: { name: port.name, nodePort },
    family,
    keyOf,
    current: [...current],
    monitor: tells,
  };
  return { nodePort, ...planMembers({ ...spec, targetKind, endpoints }, facts, decided.keptMembers) };
}

/**
 * A leaving target is deleted. HAProxy and OVN both keep its open connections, while OVN ignores weights, and
 * session persistence would keep a weightless member busy for good. Only keepalived, which serves an amphora's UDP
 * and SCTP, drops a deleted member's flows. It also ignores backups.
 */
function draftFor(
  { spec, features }: Design,
  { protocol }: Port,
  { node, key, port, state }: Target,
  { subnet_id, monitor_port }: Pick<MemberDraft, 'subnet_id' | 'monitor_port'>,
): MemberDraft | undefined {
  const onKeepalived = features.amphora && protocol !== 'TCP';
  if (state === 'leaving') {
    const sign = spec.nodes.find((one) => one.node === node)?.sign;
    if (!onKeepalived || spec.clientIpAffinity || (node && sign !== 'ending' && sign !== 'excluded'))
      return undefined;
  }
  const standsBy = state === 'standby' && features.backupMembers && features.amphora && !onKeepalived;
  const role: Role | undefined = state === 'leaving' ? 'draining' : standsBy ? 'standby' : undefined;
  const nodeName = spec.config.providerRequiresSerialApiCalls
    ? `member_${node?.metadata.name}_${key}_${port}`
    : node?.metadata.name;
  const name =
    cutName(node && nodeName ? nodeName : POD_PREFIX + key, LONGEST_NAME) + (role ? `_${role}` : '');
  return port === undefined
    ? undefined
    : { name, address: key, protocol_port: port, subnet_id, monitor_port, ...(role && ROLES[role]) };
}
