import { leavesNodePort, type Step } from '@fairlead/core';
import type { StepList } from './step-list.ts';

/** For the steps of a Service that leaves an address on which it serves. */
export function flagAddressBreak(step: Step): void {
  const takesDown = step.action === 'delete' && step.resource === 'load balancer';
  step.breaksTraffic ||=
    takesDown || (step.action !== 'create' && ['frontend', 'rule'].includes(step.resource));
}

const PORT_FIELDS: Record<string, string | undefined> = { rule: 'backendPort', probe: 'port' };

/** With floating IP only the probe asks the node port, but a pool that fails its probe gets no new connections. */
export function movesNodePort({ spec, decided }: StepList, { resource, changes = [] }: Step): boolean {
  const { from, to } = changes.find(({ field }) => field === PORT_FIELDS[resource]) ?? {};
  if (typeof from !== 'number' || typeof to !== 'number') return false;
  // A rule that gives up floating IP comes from the Service's own port, which stays open.
  const isNewNodePort = spec.listeners.some(({ port, nodePort }) => nodePort === to && port !== from);
  return isNewNodePort && leavesNodePort(spec, decided, { from: [from], to: [to] });
}
