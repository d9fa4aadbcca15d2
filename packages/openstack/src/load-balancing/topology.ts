import {
  canonicalIp,
  cidrContains,
  FairleadError,
  familyOf,
  nodeAddresses,
  printable,
  SharedRead,
} from '@fairlead/core';
import { cached } from '@fairlead/core/internal';
import type { Call, IpFamily, Node } from '@fairlead/core';
import { parseProviderId } from '../compute/provider-id.ts';
import type { OpenStack } from '../connection.ts';
import type { Network, Port, Router, Subnet } from '../resources/network.ts';
import { Lookup, lookupBy, oldestFirst } from './lookup.ts';
import type { NodeTarget } from './members.ts';

/** Networks and subnets rarely change, and every pass needs them. */
const FRESH_MS = 5 * 60_000;

/** Ids come from Services, and one that breaks a shared list would fail the others in it. */
const isId = (text: string) => /^[\w-]{1,64}$/.test(text);

/** The networks, subnets and node ports that load balancers stand on. */
export class Topology {
  readonly #openstack: OpenStack;
  readonly #reads = new Map<string, SharedRead<unknown>>();
  readonly #subnetsById: Lookup<Subnet>;
  readonly #subnetsByNetwork: Lookup<Subnet>;
  readonly #portsById: Lookup<Port>;
  readonly #portsByDevice: Lookup<Port>;
  readonly #portsBySubnet: Lookup<Port>;

  constructor(openstack: OpenStack) {
    const { clock } = openstack.runtime;
    const { ports, subnets } = openstack.network;
    this.#openstack = openstack;
    this.#subnetsById = lookupBy(clock, subnets, 'id');
    this.#subnetsByNetwork = lookupBy(clock, subnets, 'network_id');
    this.#portsById = lookupBy(clock, ports, 'id');
    this.#portsByDevice = lookupBy(clock, ports, 'device_id');
    this.#portsBySubnet = new Lookup({
      clock,
      list: (ids, call) => ports.all({ fixed_ips: ids }, call),
      keysOf: (port) => port.fixed_ips.map(({ subnet_id }) => subnet_id),
    });
  }

  /** Concurrent callers share one list, so that many Services with a wrong id do not crowd out the others. */
  subnet(id: string, call: Call): Promise<Subnet> {
    return this.#cached(`subnet ${id}`, call, async (shared) => {
      const [subnet] = isId(id) ? await this.#subnetsById.find([id], shared) : [];
      if (subnet) return subnet;
      throw new FairleadError(
        'not-found',
        `subnet ${printable(id, 80)} does not exist, or this project cannot see it`,
        {
          fix: "Correct the subnet's id in the Service's annotations or in the config.",
        },
      );
    });
  }

  /** Those that the project can see. */
  subnetsOf(networkId: string, call: Call): Promise<Subnet[]> {
    return this.#cached(`subnets ${networkId}`, call, async (shared) =>
      oldestFirst(await this.#subnetsByNetwork.find([networkId].filter(isId), shared)),
    );
  }

  /** The subnet itself, or one of that family on the same network. */
  async inFamily(subnet: Subnet, family: IpFamily, call: Call): Promise<Subnet | undefined> {
    if (familyOf(subnet.cidr) === family) return subnet;
    return (await this.subnetsOf(subnet.network_id, call)).find(({ cidr }) => familyOf(cidr) === family);
  }

  externalNetworks(call: Call, { fresh = false } = {}): Promise<Network[]> {
    const read = (shared: Call) => this.#openstack.network.networks.all({ 'router:external': true }, shared);
    return this.#cached('external networks', call, read, fresh);
  }

  /** The routers on a subnet. One that belongs to another project is not visible. */
  async routersOn(subnetId: string, call: Call, { fresh = false } = {}): Promise<Router[]> {
    const read = async (shared: Call) => {
      const { network } = this.#openstack;
      const routers = await network.routers.all({}, shared);
      const ports = await this.#portsByDevice.find(
        routers.map(({ id }) => id),
        shared,
      );
      return { routers, ports };
    };
    const { routers, ports } = await this.#cached('routers', call, read, fresh);
    const onSubnet = ports.filter((port) => port.fixed_ips.some((ip) => ip.subnet_id === subnetId));
    return routers.filter(({ id }) => onSubnet.some((port) => port.device_id === id));
  }

  /** The subnet of the first node whose server has a port with the node's address, or else the one that the addresses settle. */
  async subnetOfNodes(nodes: readonly Node[], family: IpFamily, call: Call): Promise<Subnet | undefined> {
    for (const node of nodes) {
      const [address] = nodeAddresses(node, family);
      const ports = address ? await this.#portsByDevice.find([serverOf(node)], call) : [];
      const fixed = ports
        .flatMap((port) => port.fixed_ips)
        .find((ip) => canonicalIp(ip.ip_address) === address);
      if (fixed) return this.subnet(fixed.subnet_id, call);
    }
    const bare = nodes
      .filter(({ spec }) => !spec?.providerID)
      .flatMap((node) => nodeAddresses(node, family).slice(0, 1));
    return bare.length > 0 ? this.#subnetOfAddresses(bare, call) : undefined;
  }

  /** Addresses repeat between networks, so they settle a subnet only if machines hold them on exactly one. */
  async #subnetOfAddresses(addresses: readonly string[], call: Call): Promise<Subnet | undefined> {
    const visible = await this.#cached('subnets', call, (shared) =>
      this.#openstack.network.subnets.all({}, shared),
    );
    const around = visible.filter(({ cidr }) => addresses.some((address) => cidrContains(cidr, address)));
    const held = await Promise.all(around.map(({ id }) => this.machineAddresses(addresses, id, call)));
    const [subnet, another] = around.filter((_, index) => held[index]?.length);
    return another ? undefined : subnet;
  }

  /**
   * Each target's port, by address. Addresses repeat between networks, so a port must also be the node's
   * server's; or lie on the subnet, where the node names no server or the port is a trunk's.
   */
  async portsOf(
    targets: readonly NodeTarget[],
    subnetId: string | undefined,
    call: Call,
  ): Promise<Map<string, Port>> {
    const found = new Map<string, Port>();
    const match = (ports: Port[], fits: (port: Port, subnet: string, node: Node) => boolean) => {
      const nodes = new Map(targets.map(({ address, node }) => [address, node]));
      for (const port of ports) {
        for (const { ip_address, subnet_id } of port.fixed_ips) {
          const address = ip_address.includes(':') ? canonicalIp(ip_address) : ip_address;
          const node = nodes.get(address);
          if (node && fits(port, subnet_id, node) && (!found.has(address) || subnet_id === subnetId)) {
            found.set(address, port);
          }
        }
      }
    };
    const servers = targets.map(({ node }) => serverOf(node));
    match(
      await this.#portsByDevice.find(servers, call),
      (port, _, node) => port.device_id === serverOf(node),
    );
    if (found.size === targets.length) return found;
    match(
      await this.#portsBySubnet.find([subnetId], call),
      (port, subnet, node) =>
        subnet === subnetId &&
        this.#isMachinePort(port) &&
        (!serverOf(node) || port.device_owner === 'trunk:subport'),
    );
    return found;
  }

  portsWithIds(ids: readonly string[], call: Call): Promise<Port[]> {
    return this.#portsById.find(ids.filter(isId), call);
  }

  portsOn(subnetId: string, call: Call): Promise<Port[]> {
    return this.#portsBySubnet.find([subnetId], call);
  }

  /** Those of the addresses that a machine on the subnet holds. */
  async machineAddresses(addresses: readonly string[], subnetId: string, call: Call): Promise<string[]> {
    const ports = (await this.#portsBySubnet.find([subnetId], call)).filter((port) =>
      this.#isMachinePort(port),
    );
    const held = new Set(ports.flatMap((port) => port.fixed_ips.map((ip) => canonicalIp(ip.ip_address))));
    return addresses.filter((address) => held.has(address));
  }

  /** A Node may claim any address, such as a VIP's. An amphora is a machine too, but of Octavia's project. */
  #isMachinePort({ device_owner: owner, name, project_id: project }: Port): boolean {
    const ofThisProject = project === '' || project === this.#openstack.projectId;
    return (
      /^(compute:|baremetal:|trunk:subport$)/.test(owner) && ofThisProject && !name.startsWith('octavia-lb-')
    );
  }

  #cached<T>(key: string, call: Call, read: (call: Call) => Promise<T>, fresh = false): Promise<T> {
    const { clock } = this.#openstack.runtime;
    const shared = cached(this.#reads, key, () => new SharedRead<unknown>({ clock, read }));
    const value = shared.get(call, clock.now() - (fresh ? 0 : FRESH_MS)) as Promise<T>;
    // Ids come from Services, so those that lead nowhere must not pile up.
    value.catch(() => this.#reads.delete(key));
    return value;
  }
}

/** Undefined for a node of another provider, or one that is not initialised. */
function serverOf({ spec }: Node): string | undefined {
  try {
    return spec?.providerID ? parseProviderId(spec.providerID).serverId : undefined;
  } catch {
    return undefined;
  }
}
