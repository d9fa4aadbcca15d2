import { diffFields, type Effect, type PlannedStep } from '@fairlead/core';
import type { BalancerDraft } from '@fairlead/openstack';
import type { AddressOp, GroupOp } from '@fairlead/openstack/internal';
import type { TreePart, TreeWrite } from '../api/tree.ts';
import type { BalancerUse } from '../balancer-use.ts';

export type BalancerOp = { on: 'balancer' } & (
  | { do: 'create'; draft: BalancerDraft }
  | { do: 'tag'; id: string; tags: string[] }
  | { do: 'delete'; id: string; cascade: boolean }
);

/** Without a `balancerId`, it is for the load balancer that serves the Service, or that an earlier step made. */
export type TreeOp = { on: 'tree'; port: string; balancerId?: string } & TreeWrite;
export type Op = BalancerOp | TreeOp | AddressOp | GroupOp;
export type OctaviaStep = PlannedStep<Op>;
export type TreeStep = PlannedStep<TreeOp>;

export function treeStep(
  port: string,
  effect: Effect,
  resource: string,
  summary: string,
  write: TreeWrite,
): TreeStep {
  const action = write.do.startsWith('create') ? 'create' : write.do === 'delete' ? 'delete' : 'update';
  const changes = 'draft' in write ? diffFields({}, { ...write.draft, tags: undefined }) : undefined;
  return { action, resource, summary, changes, effect, parts: [port], op: { on: 'tree', port, ...write } };
}

export const deletePart = (port: string, effect: Effect, part: TreePart, { id }: { id: string }) =>
  treeStep(port, effect, part, `delete ${part} ${port}`, { do: 'delete', part, id });

const resource = 'load balancer';

export function createStep(draft: BalancerDraft, contents: PlannedStep['changes'] = []): OctaviaStep {
  const changes = [...diffFields({}, { ...draft, tags: undefined, listeners: undefined }), ...contents];
  const summary = `create load balancer ${draft.name}`;
  return {
    action: 'create',
    resource,
    summary,
    changes,
    effect: 'widen',
    op: { on: 'balancer', do: 'create', draft },
  };
}

export function tagSteps(
  { id, label, balancer }: BalancerUse,
  effect: Effect,
  tags: string[],
  verb = 'mark',
): OctaviaStep[] {
  const changes = diffFields(balancer, { tags });
  const summary = `${verb} ${label}`;
  const op = { on: 'balancer', do: 'tag', id, tags } as const;
  return changes.length > 0
    ? [{ action: 'update', resource, summary, changes, effect, subject: id, op }]
    : [];
}

export function deleteStep({ id, label }: BalancerUse, cascade = true): OctaviaStep {
  const op = { on: 'balancer', do: 'delete', id, cascade } as const;
  return { action: 'delete', resource, summary: `delete ${label}`, effect: 'remove', subject: id, op };
}
