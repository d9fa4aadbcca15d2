import { GROUP, provisioningState, type Estate, type Machine, type Stored } from './estate.ts';
import { powerStateOf } from './machines.ts';
import { nicsInPools } from './membership.ts';
import { DEFAULT_RULES } from './security-groups.ts';
import { NODE_GROUP } from './traffic.ts';
import { lower, nameOf, parentOf, same } from './wire.ts';
import type { PrivateLinkService, RouteTable, Subnet } from './wire.ts';
import type { Child, LoadBalancer, Nic, PublicIp, Ref, SecurityGroup } from './wire.ts';

const READ_ONLY = new Set([
  'etag',
  'alias',
  'provisioningState',
  'resourceGuid',
  'ipConfiguration',
  'defaultSecurityRules',
  'subnets',
  'backendIPConfigurations',
]);

/** The API version that brought each field. */
const SINCE = new Map([
  ['loadBalancerBackendAddresses', '2020-04-01'],
  ['adminState', '2021-08-01'],
  ['probeThreshold', '2022-05-01'],
]);

/** A request's body without what replies add, which clients may send back, and what its version does not know. */
export function parseBody(text: string, version: string): unknown {
  return JSON.parse(text, function (this: object, key, value: unknown) {
    const backReference = key === 'loadBalancingRules' && !('frontendIPConfigurations' in this);
    const tooNew = version < (SINCE.get(key) ?? '');
    return value === null || READ_ONLY.has(key) || backReference || tooNew ? undefined : value;
  });
}

function typeOf(id: string): string {
  const [provider, ...path] = id.split('/').slice(6);
  return [provider, ...path.filter((_, at) => at % 2 === 0)].join('/');
}

export function show(stored: Stored, extra: object = {}) {
  const { id, etag, body } = stored;
  return {
    ...body,
    id,
    name: nameOf(id),
    etag,
    type: typeOf(id),
    properties: { ...body.properties, ...extra, provisioningState: provisioningState(stored) },
  };
}

function showChildren<P>(
  estate: Estate,
  parent: Stored,
  kind: string,
  children: Child<P>[],
  extra?: (id: string, child: P) => object,
) {
  return estate.engine.unordered(children).map((child) => {
    const id = `${parent.id}/${kind}/${child.name}`;
    const properties = {
      ...child.properties,
      ...extra?.(lower(id), child.properties),
      provisioningState: provisioningState(parent),
    };
    return { ...child, id, etag: parent.etag, type: typeOf(id), properties };
  });
}

export function showSecurityGroup(estate: Estate, group: Stored<SecurityGroup>) {
  const attached = (table: Estate['subnets' | 'nics']) => {
    const ids = nameOf(group.id) === 'nsg' ? estate.attachedTo.filter((id) => table.byId(id)) : [];
    return ids.length > 0 ? ids.map((id) => ({ id })) : undefined;
  };
  return show(group, {
    securityRules: showChildren(estate, group, 'securityRules', group.body.properties.securityRules),
    defaultSecurityRules: showChildren(estate, group, 'defaultSecurityRules', DEFAULT_RULES),
    subnets: attached(estate.subnets),
    networkInterfaces: attached(estate.nics),
  });
}

export function showPublicIp(ip: Stored<PublicIp>, attached: Map<string, string>) {
  const frontend = attached.get(lower(ip.id));
  return show(ip, { ipTags: ip.body.properties.ipTags ?? [], ipConfiguration: frontend && { id: frontend } });
}

export function showLoadBalancer(estate: Estate, balancer: Stored<LoadBalancer>) {
  const {
    frontendIPConfigurations,
    backendAddressPools,
    loadBalancingRules,
    probes,
    outboundRules,
    inboundNatRules,
  } = balancer.body.properties;
  const uses = loadBalancingRules.flatMap(({ name, properties: rule }) =>
    [rule.frontendIPConfiguration, rule.backendAddressPool, rule.probe].map((used) => ({ used, name })),
  );
  const users = Map.groupBy(uses, ({ used }) => lower(used?.id));
  const usedBy = (id: string): { loadBalancingRules: Ref[] | undefined } => ({
    loadBalancingRules: users
      .get(id)
      ?.map(({ name }) => ({ id: `${balancer.id}/loadBalancingRules/${name}` })),
  });
  const nics = nicsInPools(estate);
  const pools = showChildren(estate, balancer, 'backendAddressPools', backendAddressPools, (id, pool) => {
    const onNics = nics.get(id)?.map((member) => ({ id: member.id }));
    const states = new Map(pool.nicAdminStates?.map((member) => [member.id, member.adminState]));
    const members = onNics?.map((member) => ({
      name: `${GROUP}_${member.id
        .split('/')
        .filter((_, at) => at >= 8 && at % 2 === 0)
        .join('')}`,
      properties: { networkInterfaceIPConfiguration: member, adminState: states.get(lower(member.id)) },
    }));
    const byAddress = estate.engine.unordered(pool.loadBalancerBackendAddresses ?? []);
    return {
      ...usedBy(id),
      nicAdminStates: undefined,
      backendIPConfigurations: onNics,
      loadBalancerBackendAddresses: members ?? byAddress,
    };
  });
  const view = show(balancer, {
    frontendIPConfigurations: showChildren(
      estate,
      balancer,
      'frontendIPConfigurations',
      frontendIPConfigurations,
      usedBy,
    ),
    loadBalancingRules: showChildren(estate, balancer, 'loadBalancingRules', loadBalancingRules),
    probes: showChildren(estate, balancer, 'probes', probes, usedBy),
    inboundNatRules: showChildren(estate, balancer, 'inboundNatRules', inboundNatRules),
    outboundRules: showChildren(estate, balancer, 'outboundRules', outboundRules),
  });
  return {
    ...view,
    properties: { inboundNatPools: [], ...view.properties, backendAddressPools: pools },
  };
}

export function showSubnet(estate: Estate, subnet: Stored<Subnet>) {
  const [first, ...others] = subnet.body.properties.addressPrefixes;
  const hasGroup = estate.attachedTo.some((id) => same(id, subnet.id));
  return show(subnet, {
    ...(others.length === 0 && { addressPrefix: first, addressPrefixes: undefined }),
    networkSecurityGroup: hasGroup ? { id: NODE_GROUP } : undefined,
  });
}

export function showRouteTable(estate: Estate, table: Stored<RouteTable>) {
  return show(table, { routes: showChildren(estate, table, 'routes', table.body.properties.routes) });
}

/** A NAT address shows only if it is static. */
export function showPrivateLink(estate: Estate, link: Stored<PrivateLinkService>) {
  const { ipConfigurations, privateEndpointConnections } = link.body.properties;
  return show(link, {
    alias: `${lower(nameOf(link.id))}.${link.body.location}.azure.privatelinkservice`,
    ipConfigurations: showChildren(estate, link, 'ipConfigurations', ipConfigurations, (_, configuration) =>
      same(configuration.privateIPAllocationMethod, 'Static') ? {} : { privateIPAddress: undefined },
    ),
    privateEndpointConnections: showChildren(
      estate,
      link,
      'privateEndpointConnections',
      privateEndpointConnections,
    ),
  });
}

export function showNic(estate: Estate, nic: Stored<Nic>) {
  return show(nic, {
    ipConfigurations: showChildren(estate, nic, 'ipConfigurations', nic.body.properties.ipConfigurations),
  });
}

export function instanceView(estate: Estate, machine: Stored<Machine>) {
  const codes = [
    `ProvisioningState/${lower(provisioningState(machine))}`,
    `PowerState/${powerStateOf(estate, machine)}`,
  ];
  return { platformFaultDomain: 0, statuses: codes.map((code) => ({ code })) };
}

export function showMachine(estate: Estate, machine: Stored<Machine>, withStatus: boolean) {
  const view = show(machine, { instanceView: withStatus ? instanceView(estate, machine) : undefined });
  if (!machine.body.properties.networkProfileConfiguration) return view;
  return { ...view, instanceId: view.name, name: `${nameOf(parentOf(machine.id))}_${view.name}` };
}
