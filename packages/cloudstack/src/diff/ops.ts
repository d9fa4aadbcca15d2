import { diffFields, type PlannedStep, type Port, type Tags } from '@fairlead/core';
import type { Parameters } from '../api/client.ts';
import type { Network, Rule } from '../api/records.ts';
import { keyOfRule } from '../shares.ts';
import { fairleadTags, type TagChange } from '../tags.ts';

/** Stands for the id of the address that an earlier step of the same round allocates. Rules have such names too. */
export const NEW_ADDRESS = 'new address';

export interface Allocation {
  network: Network;
  /** `required` is the Service's choice. Otherwise it is the address that it had, and another will do. */
  wanted: { ipaddress: string; required: boolean } | undefined;
  /** The id of the address that takes the claim. Undefined on a network without source NAT. */
  claimOn: string | undefined;
  /** The account holds the address already, on no network. It is borrowed, so it gets no claim and no mark. */
  reserved: boolean;
  tags: Tags;
}

export interface Release {
  id: string;
  router: string;
  /** The ids of the rules and firewall rules that go with it. Anything else on the address stops the release. */
  withRules: string[];
  /** As they were seen. A change of them stops the release too. */
  tags: Tags;
}

export interface Pool {
  networkId: string;
  listener: Pick<Port, 'name' | 'nodePort'>;
  /** The machines that serve the port now. */
  current: readonly string[];
}

export interface NewRule {
  /** Later steps use this in place of the id. */
  name: string;
  addressId: string;
  network: Network;
  fields: Parameters;
  tags: Tags;
}

export type Write =
  | ({ kind: 'allocate' } & Allocation)
  | ({ kind: 'release' } & Release)
  | ({ kind: 'tag' } & TagChange)
  /** `replaced` is put back if the server does not take the new rule. */
  | ({ kind: 'createRule'; replaced?: Pick<NewRule, 'fields' | 'tags'> & Pick<Pool, 'current'> } & NewRule)
  | { kind: 'updateRule'; id: string; router: string; fields: Parameters }
  | { kind: 'deleteRule'; id: string; router: string }
  | { kind: 'members'; id: string; router: string; pool: Pool; isNew: boolean; remove: string[] }
  | { kind: 'open'; name: string; addressId: string; networkId: string; fields: Parameters }
  | { kind: 'close'; id: string; networkId: string };

/**
 * Steps run in the order of the list, with two exceptions. Those of different ports run side by side. Within a port,
 * `firewall` runs beside `traffic`, unless it closes something: a narrowing comes first.
 */
export type Stage = 'first' | 'rule' | 'firewall' | 'traffic' | 'tidy' | 'last';

export type Op = Write & { stage: Stage; port?: string };
export type Step = PlannedStep<Op>;
/** A step before its place in the order is known. */
export type Unplaced = PlannedStep<Write>;

export const placed = (stage: Stage, steps: Unplaced[], port?: string): Step[] =>
  steps.map((step) => ({ ...step, op: { ...step.op, stage, ...(port && { port }) } }));

/** Names the router that takes a network's rules. All tiers of a VPC have the same. */
export const routerOf = ({ id, vpcid }: Pick<Network, 'id' | 'vpcid'>) => vpcid ?? id;

const RESOURCES = {
  PublicIpAddress: 'address',
  LoadBalancer: 'load balancer rule',
  FirewallRule: 'firewall rule',
};

/** Nothing, if Fairlead's tags are already right. */
export function tagSteps(label: string, change: TagChange, subject?: string): Unplaced[] {
  const [from, resource] = [fairleadTags(change.from), RESOURCES[change.type]];
  const changes = diffFields({ tags: from }, { tags: change.to });
  const [summary, op] = [`mark ${resource} ${label}`, { kind: 'tag', ...change, from } as const];
  return changes.length === 0
    ? []
    : [{ action: 'update', resource, summary, changes, effect: 'mark', ...(subject && { subject }), op }];
}

export function deleteRuleStep(rule: Rule, vpcid: string | undefined): Unplaced {
  return {
    action: 'delete',
    resource: 'load balancer rule',
    summary: `delete load balancer rule ${keyOfRule(rule)} on ${rule.publicip}`,
    effect: 'remove',
    op: { kind: 'deleteRule', id: rule.id, router: routerOf({ id: rule.networkid, vpcid }) },
  };
}

export function closeStep(
  { id, cidrlist }: { id: string; cidrlist: string[] },
  label: string,
  networkId: string,
): Unplaced {
  return {
    action: 'delete',
    resource: 'firewall rule',
    summary: `delete firewall rule ${label} from ${cidrlist.join(', ')}`,
    effect: 'narrow',
    op: { kind: 'close', id, networkId },
  };
}
