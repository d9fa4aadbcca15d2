import { isDeepStrictEqual } from 'node:util';
import {
  isIp,
  nodeAddresses,
  SharedRead,
  unlessMissing,
  type Call,
  type Node,
  type NodeStanding,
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
  readonly #byAddress: Map<string | undefined, { machine: Machine }[]>;

  constructor(machines: Machine[]) {
    this.machines = machines.filter(exists);
    this.#byId = new Map(this.machines.map((machine) => [machine.id, machine]));
    this.#byName = Map.groupBy(this.machines, ({ name }) => name.toLowerCase());
    const nics = this.machines.flatMap((machine) =>
      machine.nic.map(({ ipaddress }) => ({ machine, ipaddress })),
    );
    this.#byAddress = Map.groupBy(nics, ({ ipaddress }) => ipaddress);
  }

  /** The fleet's own copy of an id, so that the member lists of many rules share their strings. */
  sharedId(id: string): string {
    return this.#byId.get(id)?.id ?? id;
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

  /** The machines that a node without a provider id could be. A target of the library is named by its address. */
  namesakes(node: Node): Machine[] {
    if (machineIdOf(node)) return [];
    const name = node.metadata.name.toLowerCase();
    if (isIp(name)) return this.#byAddress.get(name)?.map(({ machine }) => machine) ?? [];
    return this.#byName.get(name) ?? this.#byName.get(name.replace(/\..*/s, '')) ?? [];
  }

  /** The machines of the nodes that are to get traffic. A match by name alone counts only where none is sure. */
  machinesOf(standings: readonly NodeStanding[]): Machine[] {
    const staying = standings.filter(({ state }) => state !== 'leaving');
    const nodes = (staying.length > 0 ? staying : standings).map(({ node }) => node);
    const attached = (found: (Machine | undefined)[]) =>
      found.filter((one): one is Machine => Boolean(one?.nic.length));
    const sure = attached(nodes.map((node) => this.identify(node)));
    if (sure.length > 0) return sure;
    return attached(
      nodes.map((node) => this.namesakes(node)).flatMap((found) => (found.length === 1 ? found : [])),
    );
  }

  /** The networks that all those machines are on. That of the nodes' own addresses comes first, then the default NIC's. */
  sharedNetworks(standings: readonly NodeStanding[]): string[] {
    const machines = this.machinesOf(standings);
    const shared = (machines[0] ? nicsOf(machines[0]) : []).filter(({ networkid }) =>
      machines.every((machine) => isOn(machine, networkid)),
    );
    const primary = new Set(
      shared.length > 1 ? standings.map(({ node }) => nodeAddresses(node, 'IPv4')[0]) : [],
    );
    const rank = ({ ipaddress = '' }: Machine['nic'][number]) => Number(primary.has(ipaddress));
    return shared.sort((a, b) => rank(b) - rank(a)).map(({ networkid }) => networkid);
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
    let last: Fleet | undefined;
    const read = async (call: Call) => {
      const machines = (await session.list(lists.machines, { details: DETAILS }, call)).filter(exists);
      // Each waiting pass holds its reading, so equal ones are made the same object.
      return (last = last && isDeepStrictEqual(last.machines, machines) ? last : new Fleet(machines));
    };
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
