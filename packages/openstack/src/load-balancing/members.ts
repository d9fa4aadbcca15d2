import { canonicalIp, cidrContains, nodeAddresses, type IpFamily, type Node } from '@fairlead/core';
import type { Member, MemberDraft } from '../resources/load-balancers.ts';

/** Where the nodes are reached in one family. */
export interface MemberSubnet {
  family: IpFamily;
  id?: string | undefined;
  cidr?: string | undefined;
}

/** A status tree gives no `monitor_port` or `subnet_id`; undefined means "not read". */
export type ActualMember = Pick<Member, 'id' | 'address' | 'protocol_port'> &
  Partial<Pick<Member, 'name' | 'monitor_port' | 'subnet_id' | 'provisioning_status' | 'operating_status'>>;

export interface MemberChanges {
  add: MemberDraft[];
  remove: ActualMember[];
  /** On another monitor port, or left unfinished by the cloud. */
  update: { actual: ActualMember; wanted: MemberDraft }[];
}

export interface NodeTarget {
  node: Node;
  address: string;
}

/** The node's address on the subnet, else its first. */
export function addressOn(node: Node, { family, cidr }: MemberSubnet): string | undefined {
  const addresses = nodeAddresses(node, family);
  const choice = addresses.length > 1 && cidr ? addresses.find((one) => cidrContains(cidr, one)) : undefined;
  return choice ?? addresses[0];
}

/** An address that nodes share counts once. */
export function nodeTargets(nodes: readonly Node[], subnet: MemberSubnet): NodeTarget[] {
  const targets = new Map<string, NodeTarget>();
  for (const node of nodes) {
    const address = addressOn(node, subnet);
    if (address && !targets.has(address)) targets.set(address, { node, address });
  }
  return [...targets.values()];
}

/** The cloud made the record, and never put it in force. */
export function isUnfinished({ provisioning_status: status }: { provisioning_status?: string }): boolean {
  return Boolean(status) && status !== 'ACTIVE';
}

const memberKey = ({ address, protocol_port }: MemberDraft) =>
  `${address.includes(':') ? `[${canonicalIp(address)}]` : address}:${protocol_port}`;

/** Members match by address and port. Their names, weights and states are not ours to judge. */
export function diffMembers(actual: readonly ActualMember[], wanted: readonly MemberDraft[]): MemberChanges {
  const unmatched = new Map(actual.map((member) => [memberKey(member), member]));
  const changes: MemberChanges = { add: [], remove: [], update: [] };
  for (const member of wanted) {
    const found = unmatched.get(memberKey(member));
    unmatched.delete(memberKey(member));
    if (!found) changes.add.push(member);
    else if (isUnfinished(found) || movesMonitorPort(found, member)) {
      changes.update.push({ actual: found, wanted: member });
    }
  }
  return { ...changes, remove: [...unmatched.values()] };
}

export function movesMonitorPort({ monitor_port: from }: ActualMember, { monitor_port: to }: MemberDraft) {
  return from !== undefined && to !== undefined && from !== to;
}

/** For people: the members that come, go and change. */
export function listMemberChanges({ add, remove, update }: MemberChanges) {
  return [
    ...(add.length > 0 ? [{ field: 'new members', to: add.map(memberKey) }] : []),
    ...(remove.length > 0 ? [{ field: 'old members', from: remove.map(memberKey) }] : []),
    ...update.map(({ actual, wanted }) => ({
      field: `${memberKey(actual)} monitor_port`,
      from: actual.monitor_port,
      to: wanted.monitor_port,
    })),
  ];
}

/** The transport and port, which only one listener of a load balancer can hold. It equals core's `listenerKey`. */
export function portKey({ protocol, protocol_port }: { protocol: string; protocol_port: number }): string {
  return `${protocol === 'UDP' || protocol === 'SCTP' ? protocol : 'TCP'}:${protocol_port}`;
}
