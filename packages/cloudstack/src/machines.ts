import {
  FairleadError,
  nodeAddresses,
  SharedRead,
  unlessMissing,
  type Call,
  type Node,
} from '@fairlead/core';
import { lists, type Machine } from './api/records.ts';
import type { Session } from './api/session.ts';

const DETAILS = ['nics', 'servoff'];

/** Takes `external-cloudstack://<id>` and `cloudstack://<region>/<id>`, where the region may be empty. */
export function machineIdOf({ spec }: Node): string | undefined {
  return /^(?:(?:external-)?cloudstack:\/\/(?:[^/]*\/)?)?([\da-f-]{36})$/i
    .exec(spec?.providerID ?? '')?.[1]
    ?.toLowerCase();
}

const exists = ({ state }: Machine) => !['Destroyed', 'Expunging', 'Expunged'].includes(state);

export const isOn = ({ nic }: Machine, networkId: string) =>
  nic.some(({ networkid }) => networkid === networkId);

/** The default NIC comes first. */
export const nicsOf = ({ nic }: Machine) => nic.toSorted((a, b) => Number(b.isdefault) - Number(a.isdefault));

/** One reading of the machines that exist. */
export class Fleet {
  readonly machines: Machine[];
  readonly #byId: Map<string, Machine>;
  readonly #byName: Map<string, Machine[]>;

  constructor(machines: Machine[]) {
    this.machines = machines.filter(exists);
    this.#byId = new Map(this.machines.map((machine) => [machine.id, machine]));
    this.#byName = Map.groupBy(this.machines, ({ name }) => name.toLowerCase());
  }

  /** The machine that is surely the node's: by provider id, or else by name and address together. */
  identify(node: Node): Machine | undefined {
    const id = machineIdOf(node);
    if (id) return this.#byId.get(id);
    const addresses = nodeAddresses(node, 'IPv4');
    const found = this.namesakes(node).filter(({ nic }) =>
      nic.some(({ ipaddress = '' }) => addresses.includes(ipaddress)),
    );
    return found.length === 1 ? found[0] : undefined;
  }

  /** The machines that a node without a provider id could be. */
  namesakes(node: Node): Machine[] {
    if (machineIdOf(node)) return [];
    const name = node.metadata.name.toLowerCase();
    return this.#byName.get(name) ?? this.#byName.get(name.replace(/\..*/s, '')) ?? [];
  }

  /** The network that the nodes share. Where they share several, `preferred` wins, and then the default NIC. */
  networkOf(nodes: readonly Node[], preferred: string | undefined): string | undefined {
    const attached = (machines: (Machine | undefined)[]) =>
      machines.filter((one): one is Machine => Boolean(one?.nic.length));
    const sure = attached(nodes.map((node) => this.identify(node)));
    const unique = () =>
      attached(
        nodes.map((node) => this.namesakes(node)).flatMap((found) => (found.length === 1 ? found : [])),
      );
    const known = sure.length > 0 ? sure : unique();
    const [first] = known;
    if (!first) return preferred;
    const shared = nicsOf(first)
      .map(({ networkid }) => networkid)
      .filter((id) => known.every((machine) => isOn(machine, id)));
    if (shared.length > 0) return shared.find((id) => id === preferred) ?? shared[0];
    const groups = Map.groupBy(known, (machine) => nicsOf(machine)[0]?.networkid);
    const examples = [...groups].map(([id, machines]) => `${machines[0]?.name} is on ${id}`).join(', ');
    throw new FairleadError(
      'refused',
      `the nodes are on different networks (${examples}), and a load balancer serves one`,
      {
        fix: 'Label the nodes of the other networks node.kubernetes.io/exclude-from-external-load-balancers.',
      },
    );
  }

  /** The node's machine, if it has a NIC in the network. */
  within(networkId: string, node: Node): Machine | undefined {
    const sure = this.identify(node);
    const found = (sure ? [sure] : this.namesakes(node)).filter((machine) => isOn(machine, networkId));
    return found.length === 1 ? found[0] : undefined;
  }
}

/** One machine list for load balancers and node controllers alike. */
export class Machines {
  readonly #session: Session;
  readonly #fleet: SharedRead<Fleet>;

  constructor(session: Session) {
    this.#session = session;
    const read = async (call: Call) =>
      new Fleet(await session.list(lists.machines, { details: DETAILS }, call));
    this.#fleet = new SharedRead({ clock: session.runtime.clock, read });
  }

  fleet(call: Call, since?: number): Promise<Fleet> {
    return this.#fleet.get(call, since);
  }

  async byId(id: string, call: Call): Promise<Machine | undefined> {
    const found = await unlessMissing(this.#session.list(lists.machines, { id, details: DETAILS }, call));
    return found?.find((machine) => machine.id === id && exists(machine));
  }
}
