import { FairleadError, warning, type Node, type Notice } from '@fairlead/core';
import { machineIdOf, type Fleet } from '../machines.ts';

/** A rule's member list leaves these out, so adding one would seem to fail for ever. */
const UNLISTED_STATES = ['Error', 'Unknown'];

export interface MemberChange {
  add: string[];
  remove: string[];
}

/** The machines that a set of nodes stands for, on one network. */
export class Backends {
  readonly notices: Notice[] = [];
  readonly #wanted = new Set<string>();
  /** A node's machine stays a member even while the list fails to show it. */
  readonly #spared = new Set<string | undefined>();

  constructor(fleet: Fleet, networkId: string, nodes: readonly Node[]) {
    const unmatched: string[] = [];
    for (const node of nodes) {
      const machine = fleet.within(networkId, node);
      this.#spared.add(machine?.id ?? machineIdOf(node));
      if (!machine) unmatched.push(node.metadata.name);
      else if (!UNLISTED_STATES.includes(machine.state)) this.#wanted.add(machine.id);
    }
    if (nodes.length === 0)
      this.notices.push(warning('NoNodes', 'No node is eligible, so the members stay as they are.'));
    if (unmatched.length === 0) return;
    const names = `${unmatched.slice(0, 5).join(', ')}${unmatched.length > 5 ? ` and ${unmatched.length - 5} more` : ''}`;
    if (unmatched.length === nodes.length) throw noMachines(names);
    this.notices.push(
      warning(
        'NodeNotMatched',
        `No machine with a NIC in network ${networkId} matches ${names}, which get no traffic.`,
      ),
    );
  }

  /** It never empties a rule. */
  changeFrom(current: ReadonlySet<string>): MemberChange {
    const add = [...this.#wanted].filter((id) => !current.has(id));
    return { add, remove: this.#wanted.size === 0 ? [] : [...current].filter((id) => !this.#spared.has(id)) };
  }
}

export function noMachines(nodes: string): FairleadError {
  return new FairleadError(
    'not-found',
    `no machine with a NIC in the load balancer's network matches ${nodes}`,
    {
      fix: 'Check project-id, and that each Node has a provider id or the name of its machine.',
    },
  );
}
