import { Batcher, FairleadError, HttpError, isKind, printable, type Call, type Node } from '@fairlead/core';
import type { OpenStack } from '../connection.ts';
import type { Server } from '../resources/compute.ts';
import type { Port } from '../resources/network.ts';
import { namePattern } from './name-pattern.ts';
import { parseProviderId } from './provider-id.ts';

interface SoughtServer {
  /** The Node's. */
  name: string;
  id: string | undefined;
}

export interface MachinePorts {
  attached: Port[];
  /** The subports of its trunks. */
  trunked: Port[];
}

const GATHER_MS = 5;
/** Up to this many servers are fetched one by one. */
const FEW = 2;
/** A list with no filter is read only this far for each server sought, so a large project costs nothing. */
const ITEMS_PER_MISS = 3;
const MOST_NAMES_KEPT = 20_000;

/** The servers and ports behind Nodes. Concurrent look-ups share their requests. */
export class Machines {
  readonly #openstack: OpenStack;
  readonly #servers: Batcher<SoughtServer, Server | undefined>;
  readonly #ports: Batcher<string, MachinePorts>;
  /** Nova filters by name and not by id, so this holds the names that differ from their Node's. */
  readonly #names = new Map<string, string>();

  constructor(openstack: OpenStack) {
    this.#openstack = openstack;
    const gathering = { clock: openstack.runtime.clock, gatherMs: GATHER_MS };
    this.#servers = new Batcher({ ...gathering, run: (wanted, call) => this.#readServers(wanted, call) });
    this.#ports = new Batcher({ ...gathering, run: (ids, call) => this.#readPorts(ids, call) });
  }

  /** Undefined only after Nova's own 404 for the Node's provider id. */
  async find(node: Node, call?: Call): Promise<Server | undefined> {
    return this.#servers.submit({ name: node.metadata.name, id: this.#providedId(node) }, call);
  }

  /** `name` is a guess at the server's name, which lets one short list answer many calls. */
  findById(id: string, call?: Call, name = ''): Promise<Server | undefined> {
    return this.#servers.submit({ name, id }, call);
  }

  async get(node: Node, call?: Call): Promise<Server> {
    const server = await this.find(node, call);
    if (server) return server;
    throw new FairleadError(
      'not-found',
      `the server of node ${printable(node.metadata.name)} does not exist`,
    );
  }

  async portsOf(node: Node, call?: Call): Promise<MachinePorts> {
    return this.portsOfServer(this.#providedId(node) ?? (await this.get(node, call)).id, call);
  }

  portsOfServer(id: string, call?: Call): Promise<MachinePorts> {
    return this.#ports.submit(id, call);
  }

  #providedId({ spec }: Node): string | undefined {
    if (!spec?.providerID) return undefined;
    const { region, serverId } = parseProviderId(spec.providerID);
    if (region === '' || region === this.#openstack.config.region) return serverId;
    throw new FairleadError('invalid', `${printable(spec.providerID, 120)} is not in the configured region`);
  }

  async #readServers(wanted: SoughtServer[], call: Call): Promise<(Server | undefined | Error)[]> {
    const { servers } = this.#openstack.compute;
    const ids = new Set(wanted.flatMap(({ id }) => id ?? []));
    const toList = ids.size > FEW ? wanted : wanted.filter(({ id }) => id === undefined);
    const listed = await this.#listByName(toList, call).catch(keepRefusal);
    const byId = new Map<string, Server | undefined | Error>();
    const missing = () => [...ids].filter((id) => !byId.has(id));
    if (!(listed instanceof Error)) {
      for (const server of listed) byId.set(server.id, server);
      for (const server of await this.#listNewest(missing().length, call)) byId.set(server.id, server);
    }
    // Being absent from a list proves nothing.
    const fetchOne = async (id: string) =>
      byId.set(id, await servers.find(id, call).catch((error: unknown) => error as Error));
    await Promise.all(missing().map(fetchOne));

    if (this.#names.size > MOST_NAMES_KEPT) this.#names.clear();
    const byName = Map.groupBy(listed instanceof Error ? [] : listed, ({ name }) => name.toLowerCase());
    return wanted.map(({ id, name }) => {
      if (id === undefined)
        return listed instanceof Error ? listed : onlyNamesake(name, byName.get(name.toLowerCase()) ?? []);
      const found = byId.get(id);
      if (found && !(found instanceof Error) && found.name !== name) this.#names.set(id, found.name);
      else this.#names.delete(id);
      return found;
    });
  }

  async #listByName(wanted: SoughtServer[], call: Call): Promise<Server[]> {
    const names = wanted.map(({ id = '', name }) => this.#names.get(id) ?? name).filter(Boolean);
    if (names.length === 0) return [];
    return this.#openstack.compute.servers.all({}, { ...call, query: { name: namePattern(names) } });
  }

  /** For servers that are not named after their Nodes. */
  async #listNewest(sought: number, call: Call): Promise<Server[]> {
    const found: Server[] = [];
    if (sought <= FEW) return found;
    const limit = sought * ITEMS_PER_MISS;
    for await (const server of this.#openstack.compute.servers.list({}, { ...call, query: { limit } }))
      if (found.push(server) === limit) break;
    return found;
  }

  async #readPorts(serverIds: string[], call: Call): Promise<MachinePorts[]> {
    const { ports } = this.#openstack.network;
    const subportIds = (port: Port) => port.trunk_details?.sub_ports.map(({ port_id }) => port_id) ?? [];
    const all = await ports.all({ device_id: serverIds }, call);
    const subports = new Map(
      (await ports.all({ id: all.flatMap(subportIds) }, call)).map((port) => [port.id, port]),
    );
    // Neutron's own order where it pages. A Node's first address must not depend on an older one's whim.
    all.sort((a, b) => (a.id < b.id ? -1 : 1));
    const byServer = Map.groupBy(all, ({ device_id }) => device_id);
    return serverIds.map((id) => {
      const attached = byServer.get(id) ?? [];
      return {
        attached,
        trunked: attached.flatMap(subportIds).flatMap((portId) => subports.get(portId) ?? []),
      };
    });
  }
}

/** A list that a policy forbids fails only the Nodes without a provider id. The others are read one by one. */
function keepRefusal(error: unknown): Error {
  if (error instanceof HttpError && isKind(error, 'auth', 'refused') && error.status !== 401) return error;
  throw error;
}

function onlyNamesake(name: string, servers: Server[]): Server | Error {
  const [server, ...others] = servers;
  if (server && others.length === 0) return server;
  const found = server ? `several servers (${servers.map(({ id }) => id).join(', ')}) are` : 'no server is';
  return new FairleadError('failed', `${found} named ${printable(name)}`, {
    fix: "Name the Node after its server, or set the kubelet's --provider-id.",
  });
}
