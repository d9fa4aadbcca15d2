import { allFinished } from '@fairlead/core';
import { findOrCreate, type ClusterClient } from '@fairlead/openstack/cluster';

export interface Settings {
  name: string;
  image: string;
  /** Unset, the smallest that is enough for each role. */
  flavor: string | undefined;
  /** Who may reach the Kubernetes API. */
  apiSource: string;
}

const API_PORT = 6443;
const CIDR = '10.42.0.0/24';
export const GROUPS = [
  { name: 'control-plane', role: 'master', minSize: 1 },
  { name: 'nodes', role: 'node', minSize: 2 },
] as const;

type Base = Awaited<ReturnType<typeof buildNetwork>>;

/** Each step looks before it creates, so a lost reply makes nothing twice. */
export async function build(cloud: ClusterClient, settings: Settings, say: (line: string) => void) {
  const imageId = (await cloud.imageNamed(settings.image)).id;
  const base = await buildNetwork(cloud, settings.name);
  say(`network ${base.networkId}`);
  const controlPlane: string[] = [];
  for (const group of GROUPS) {
    const addresses = await buildGroup(cloud, settings, { ...base, imageId }, group);
    say(`${group.name}: ${addresses.join(', ')}`);
    if (group.role === 'master') controlPlane.push(...addresses);
  }
  await buildApiBalancer(cloud, settings, base, controlPlane);
  say(`API at ${(await cloud.apiAddresses()).join(', ')}`);
}

async function buildNetwork(cloud: ClusterClient, name: string) {
  const { networks, subnets, routers, securityGroups, securityGroupRules } = cloud.network;
  const externalId = (await cloud.externalNetwork())?.id ?? '';
  const { id: network_id } = await findOrCreate(networks, { name }, { name });
  const subnet = await findOrCreate(subnets, { network_id }, { name, network_id, cidr: CIDR, ip_version: 4 });
  const router = await findOrCreate(
    routers,
    { name },
    { name, external_gateway_info: { network_id: externalId } },
  );
  await cloud.addRouterInterface(router.id, subnet.id);
  const group = await findOrCreate(securityGroups, { name }, { name });
  const rule = { security_group_id: group.id, direction: 'ingress', remote_ip_prefix: CIDR };
  await findOrCreate(securityGroupRules, rule, rule);
  return { externalId, networkId: network_id, subnetId: subnet.id, securityGroupId: group.id };
}

async function buildGroup(
  cloud: ClusterClient,
  settings: Settings,
  base: Base & { imageId: string },
  group: (typeof GROUPS)[number],
) {
  const { servers, serverGroups, flavors } = cloud.compute;
  const groupName = `${settings.name}-${group.name}`;
  const flavorName = settings.flavor ?? (await cloud.defaultInstanceType(group.role));
  const [flavor] = await flavors.all({ name: flavorName });
  if (!flavor) throw new Error(`there is no flavor named "${flavorName}"`);
  const { id } = await findOrCreate(
    serverGroups,
    { name: groupName },
    { name: groupName, policies: ['soft-anti-affinity'] },
  );

  const boot = async (name: string) => {
    const place = { name, network_id: base.networkId };
    const port = await findOrCreate(cloud.network.ports, place, {
      ...place,
      security_groups: [base.securityGroupId],
    });
    await cloud.network.ports.setTags(port.id, cloud.groupPortTags(group.name));
    const server = await findOrCreate(
      servers,
      { name },
      {
        name,
        flavorRef: flavor.id,
        imageRef: base.imageId,
        networks: [{ port: port.id }],
        metadata: {
          k8s: settings.name,
          KopsRole: group.role === 'master' ? 'Master' : 'Node',
          cluster_generation: '0',
          ig_generation: '0',
        },
        'os:scheduler_hints': { group: id },
      },
    );
    await cloud.waitForServer(server.id);
    return port.fixed_ips.map(({ ip_address }) => ip_address);
  };
  return (
    await allFinished(Array.from({ length: group.minSize }, (_, index) => boot(`${groupName}-${index + 1}`)))
  ).flat();
}

async function buildApiBalancer(cloud: ClusterClient, settings: Settings, base: Base, addresses: string[]) {
  const { loadBalancers, listeners, pools, monitors, whenActive, addMember } = cloud.loadBalancing();
  const name = `api.${settings.name}`;
  const { id, vip_port_id } = await findOrCreate(
    loadBalancers,
    { name },
    { name, vip_subnet_id: base.subnetId },
  );
  const parent = { name, loadbalancer_id: id };
  const listener = await whenActive(id, () =>
    findOrCreate(listeners, parent, {
      ...parent,
      protocol: 'TCP',
      protocol_port: API_PORT,
      allowed_cidrs: [settings.apiSource],
    }),
  );
  const { id: pool_id } = await whenActive(id, () =>
    findOrCreate(pools, parent, {
      name,
      listener_id: listener.id,
      protocol: 'TCP',
      lb_algorithm: 'ROUND_ROBIN',
    }),
  );
  for (const address of addresses)
    await addMember(id, pool_id, { address, protocol_port: API_PORT, subnet_id: base.subnetId });
  await whenActive(id, () =>
    findOrCreate(monitors, { pool_id }, { pool_id, type: 'TCP', delay: 5, timeout: 3, max_retries: 3 }),
  );
  const onVip = { port_id: vip_port_id };
  await findOrCreate(cloud.network.floatingIps, onVip, {
    ...onVip,
    floating_network_id: base.externalId,
    description: name,
  });
}
