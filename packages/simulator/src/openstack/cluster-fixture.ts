import type { Node } from '@fairlead/core';
import { testNode } from '../fixtures.ts';
import { addressAt } from './addresses.ts';
import type { Gateway } from './gateway.ts';
import { createPort } from './neutron/ports.ts';
import { addRule, createGroup } from './neutron/security-groups.ts';
import { deleteServer } from './nova.ts';
import { LB_FLAVOR, ZONES } from './octavia/create.ts';
import { closesNodePorts } from './options.ts';
import type { Port, Server } from './records.ts';
import { timestamp } from './timestamp.ts';
import type { World } from './world.ts';

const NODES_V4 = '10.0.0.0/16';
const NODES_V6 = 'fd00:10::/64';

export interface Attachment {
  /** The id of a network. The default is the nodes'. */
  network?: string | undefined;
  address?: string | undefined;
}

export interface NewServer extends Attachment {
  name: string;
  project?: string | undefined;
  zone?: string | undefined;
  status?: string | undefined;
  metadata?: Record<string, string> | undefined;
}

function createNetworks({ projects, options }: World, gateway: Gateway) {
  const create = (key: string, body: object, project = projects.k8s) => {
    const reply = gateway.call('POST', `/network/v2.0/${key}s`, { [key]: body }, { project, admin: true });
    return (reply as Record<string, { id: string }>)[key]?.id ?? '';
  };
  const unroutedExternalNetwork = options.twoExternalNetworks
    ? create('network', { name: 'provider', 'router:external': true }, projects.service)
    : undefined;
  if (unroutedExternalNetwork) {
    const subnet = { network_id: unroutedExternalNetwork, cidr: '198.19.0.0/16', ip_version: 4 };
    create('subnet', { name: 'provider', ...subnet }, projects.service);
  }
  const externalNetwork = create('network', { name: 'public', 'router:external': true }, projects.service);
  const [network, twinNetwork] = [create('network', { name: 'nodes' }), create('network', { name: 'twin' })];
  const ids = {
    externalNetwork,
    unroutedExternalNetwork,
    externalSubnet: create(
      'subnet',
      { name: 'public', network_id: externalNetwork, cidr: '198.18.0.0/16', ip_version: 4 },
      projects.service,
    ),
    network,
    subnet: create('subnet', { name: 'nodes', network_id: network, cidr: NODES_V4, ip_version: 4 }),
    subnetV6: options.dualStack
      ? create('subnet', { name: 'nodes-v6', network_id: network, cidr: NODES_V6, ip_version: 6 })
      : undefined,
    /** The same CIDR as the nodes' network, and no router. */
    twinNetwork,
    twinSubnet: create('subnet', { name: 'twin', network_id: twinNetwork, cidr: NODES_V4, ip_version: 4 }),
    router: create('router', { name: 'nodes', external_gateway_info: { network_id: externalNetwork } }),
  };
  const path = `/network/v2.0/routers/${ids.router}/add_router_interface`;
  for (const subnet_id of [ids.subnet, ids.subnetV6])
    if (subnet_id) gateway.call('PUT', path, { subnet_id }, { project: projects.k8s, admin: false });
  return ids;
}

/** Gives the id of the nodes' group. */
function createGroups(world: World): string {
  const { projects, options } = world;
  const families = ['IPv4', 'IPv6'];
  for (const project of [projects.k8s, projects.other]) {
    const group = createGroup(world, project, { name: 'default', description: 'Default security group' });
    const remote_group_id = (options.openDefaultGroup ?? options.api === 'lbaas-v1') ? null : group.id;
    for (const ethertype of families) addRule(world, group, { ethertype, remote_group_id });
  }
  const nodes = createGroup(world, projects.k8s, { name: 'nodes' });
  for (const ethertype of closesNodePorts(options) ? [] : families)
    for (const protocol of ['tcp', 'udp', 'sctp'])
      addRule(world, nodes, { ethertype, protocol, port_range_min: 30000, port_range_max: 32767 });
  return nodes.id;
}

/** What a cluster stands on: its networks, router, groups and machines. */
export class ClusterFixture {
  readonly ids;
  readonly #world: World;
  readonly #nodes = new Map<string, Server>();
  #nodesMade = 0;

  constructor(world: World, gateway: Gateway) {
    this.#world = world;
    this.ids = {
      project: world.projects.k8s,
      otherProject: world.projects.other,
      ...createNetworks(world, gateway),
      nodeSecurityGroup: createGroups(world),
      flavor: world.flavors.add({ id: '2', name: 'm1.small', vcpus: 1, ram: 2048, disk: 20 }).id,
      lbFlavor: LB_FLAVOR.id,
    };
    for (let count = world.options.nodes ?? 3; count > 0; count--) this.addNode();
  }

  nodes(): Node[] {
    return [...this.#nodes.values()]
      .filter(({ id }) => this.#world.servers.get(id))
      .map((server) => this.#asNode(server));
  }

  addNode(): Node {
    const index = this.#nodesMade++;
    const { network, subnet, subnetV6 } = this.ids;
    const server = this.#newServer({ name: `node-${index}`, zone: ZONES[index % ZONES.length] });
    const v6 = subnetV6 ? [{ subnet_id: subnetV6, ip_address: addressAt(NODES_V6, 10 + index) }] : [];
    this.#plug(server, network, [{ subnet_id: subnet, ip_address: addressAt(NODES_V4, 10 + index) }, ...v6]);
    this.#nodes.set(server.name, server);
    return this.#asNode(server);
  }

  removeNode(name: string): void {
    deleteServer(this.#world, this.server(name));
    this.#nodes.delete(name);
  }

  server(name: string): Server {
    const server = this.#nodes.get(name) ?? this.#world.servers.where('name', name)[0];
    if (!server) throw new Error(`no server is named ${name}`);
    return server;
  }

  addServer(settings: NewServer): Server {
    const server = this.#newServer(settings);
    this.attach(server, settings);
    return server;
  }

  attach(server: Server, { network = this.ids.network, address }: Attachment): Port {
    return this.#plug(server, network, address ? [{ ip_address: address }] : undefined);
  }

  #newServer({
    name,
    project = this.ids.project,
    zone = 'az-1',
    status = 'ACTIVE',
    metadata = {},
  }: NewServer): Server {
    return this.#world.servers.add({
      id: this.#world.engine.random.uuid(),
      name,
      tenant_id: project,
      status,
      flavor: { id: this.ids.flavor },
      metadata,
      accessIPv4: '',
      accessIPv6: '',
      'OS-EXT-AZ:availability_zone': zone,
      created: timestamp(),
      updated: timestamp(),
    });
  }

  #plug(
    server: Server,
    network_id: string,
    fixed_ips: { subnet_id?: string; ip_address: string }[] | undefined,
  ): Port {
    const grouped =
      server.tenant_id === this.ids.project && this.#world.networks.get(network_id)?.port_security_enabled;
    return createPort(this.#world, server.tenant_id, {
      name: server.name,
      network_id,
      fixed_ips,
      device_id: server.id,
      device_owner: `compute:${server['OS-EXT-AZ:availability_zone']}`,
      status: 'ACTIVE',
      security_groups: grouped ? [this.ids.nodeSecurityGroup] : undefined,
    });
  }

  #asNode({ id, name }: Server): Node {
    const addresses = this.#world.ports
      .where('device_id', id)
      .flatMap((port) =>
        port.fixed_ips.map(({ ip_address }) => ({ type: 'InternalIP' as const, address: ip_address })),
      );
    const node = testNode(name, '', `openstack:///${id}`);
    return { ...node, status: { ...node.status, addresses } };
  }
}
