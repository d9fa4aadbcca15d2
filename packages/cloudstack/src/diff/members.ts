import { planMembers, type Node, type TargetSource } from '@fairlead/core';
import { machineIdOf, type Fleet } from '../machines.ts';
import type { Pool } from './ops.ts';

/** A rule's member list leaves these out, so adding one would seem to fail for ever. */
const UNLISTED_STATES = ['Error', 'Unknown'];

interface MemberInputs {
  targets: TargetSource;
  fleet: Fleet;
  onRouter: boolean | undefined;
  keptMembers: ReadonlySet<string>;
}

/** The machines that a rule is to have. CloudStack cannot drain one, but open connections outlive its removal. */
export function wantedMembers({ networkId, listener, current }: Pool, inputs: MemberInputs) {
  const { targets, fleet, onRouter, keptMembers } = inputs;
  const members = new Set<string | undefined>(current);
  function keyOf(node: Node): string | undefined {
    const machine = fleet.within(networkId, node);
    if (machine) return UNLISTED_STATES.includes(machine.state) ? undefined : machine.id;
    // A node's machine stays a member even while the machine list fails to show it.
    return members.has(machineIdOf(node)) ? machineIdOf(node) : undefined;
  }
  // HAProxy connects to the node port. That cannot show that a pod is ending, and each reload forgets the results.
  const monitor = onRouter ? 'port' : 'none';
  const plan = planMembers(targets, { listener, family: 'IPv4', keyOf, current, monitor }, keptMembers);
  return {
    keep: [...plan.wanted.map(({ key }) => key), ...plan.kept],
    leaving: plan.leaving.map(({ key }) => key),
  };
}
