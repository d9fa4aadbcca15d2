import { familyOf } from '@fairlead/core';
import type { Estate, Stored } from './estate.ts';
import { addressesInUse, checkPrivateAddress, lowestFree } from './frontends.ts';
import { checkChildNames, demand, lower, nameOf, parentOf, same } from './wire.ts';
import type { Body, LoadBalancer, PrivateLinkService } from './wire.ts';

export const frontendOf = ({ body }: Stored<PrivateLinkService>) =>
  body.properties.loadBalancerFrontendIpConfigurations[0]?.id ?? '';

/** Throws if a Private Link service is on a frontend that the load balancer would lose. */
export function checkLinksKeepFrontends(estate: Estate, id: string, next: LoadBalancer | undefined): void {
  for (const link of estate.privateLinks.values()) {
    const frontend = frontendOf(link);
    demand(
      !same(parentOf(frontend), id) ||
        next?.frontendIPConfigurations.some(({ name }) => same(name, nameOf(frontend))),
      next
        ? 'FrontendIPConfigurationInUseByPrivateLinkService'
        : 'CannotDeleteLoadBalancerWithPrivateLinkService',
      `${frontend} is in use by the Private Link service ${link.id}.`,
    );
  }
}

function checkFrontend(estate: Estate, id: string, frontend: string): void {
  const balancer = estate.loadBalancers.byId(parentOf(frontend))?.inForce;
  demand(
    balancer?.properties.frontendIPConfigurations.some(({ name }) => same(name, nameOf(frontend))),
    'InvalidResourceReference',
    `Resource ${frontend} was not found.`,
  );
  demand(
    same(balancer?.sku?.name, 'Standard') &&
      !balancer?.properties.backendAddressPools.some(
        ({ properties }) => properties.loadBalancerBackendAddresses?.length,
      ),
    'PrivateLinkServiceIsNotSupportedForIPBasedLoadBalancer',
    'A Private Link service needs a Standard load balancer with pools of network interfaces.',
  );
  const others = estate.privateLinks.all().flatMap((link) => (same(link.id, id) ? [] : frontendOf(link)));
  demand(
    !others.some((other) => same(other, frontend)),
    'FrontendIPConfigurationInUseByPrivateLinkService',
    `${frontend} has a Private Link service already.`,
  );
  demand(
    others.filter((other) => same(parentOf(other), parentOf(frontend))).length < 8,
    'PrivateLinkServiceCountLimitReached',
    'A load balancer can have 8 Private Link services.',
  );
}

function acceptNatAddresses(estate: Estate, id: string, given: PrivateLinkService['ipConfigurations']) {
  const before = estate.privateLinks.byId(id)?.body.properties.ipConfigurations ?? [];
  checkChildNames(given);
  demand(
    given.length <= 8 && given.filter(({ properties }) => properties.primary).length === 1,
    'InvalidPrivateLinkServiceIpConfigurations',
    'A Private Link service needs 1 to 8 NAT addresses, of which one is primary.',
  );
  const dropped = before.find((old) => !given.some(({ name }) => same(name, old.name)));
  demand(!dropped, 'PrivateLinkServiceIpConfigurationCannotBeRemoved', `${dropped?.name} cannot be removed.`);
  const taken = addressesInUse(estate, id);
  const kept = new Map(before.map(({ name, properties }) => [lower(name), properties.privateIPAddress]));
  return given.map(({ name, properties }) => {
    const subnet = estate.subnets.byId(properties.subnet?.id);
    const range = subnet?.inForce?.properties.addressPrefixes.find((prefix) => familyOf(prefix) === 'IPv4');
    demand(subnet && range, 'InvalidResourceReference', `Resource ${properties.subnet?.id} was not found.`);
    demand(
      subnet.inForce?.properties.privateLinkServiceNetworkPolicies === 'Disabled',
      'PrivateLinkServiceCannotBeCreatedInSubnetThatHasNetworkPoliciesEnabled',
      `${subnet.id} has its Private Link service network policies enabled.`,
    );
    const privateIPAddress = same(properties.privateIPAllocationMethod, 'Static')
      ? (properties.privateIPAddress ?? '')
      : (kept.get(lower(name)) ?? lowestFree(range, taken.union(new Set(kept.values()))));
    checkPrivateAddress(privateIPAddress, range, taken);
    taken.add(privateIPAddress);
    return { name, properties: { ...properties, subnet: { id: subnet.id }, privateIPAddress } };
  });
}

export function acceptPrivateLink(
  estate: Estate,
  id: string,
  body: Body<Partial<PrivateLinkService>>,
): Body<PrivateLinkService> {
  const { loadBalancerFrontendIpConfigurations = [], ipConfigurations = [], visibility } = body.properties;
  checkFrontend(estate, id, loadBalancerFrontendIpConfigurations[0]?.id ?? '');
  demand(
    (visibility?.subscriptions?.length ?? 0) <= 100,
    'PrivateLinkServiceVisibilityLimitReached',
    'At most 100 subscriptions can see a Private Link service.',
  );
  const properties = {
    fqdns: [],
    enableProxyProtocol: false,
    ...body.properties,
    loadBalancerFrontendIpConfigurations,
    ipConfigurations: acceptNatAddresses(estate, id, ipConfigurations),
    privateEndpointConnections:
      estate.privateLinks.byId(id)?.body.properties.privateEndpointConnections ?? [],
  };
  return { ...body, properties };
}

/** Someone's private endpoint connects to a Private Link service. */
export function connectEndpoint(estate: Estate, id: string): void {
  const link = estate.privateLinks.existing(id);
  const properties = { privateLinkServiceConnectionState: { status: 'Approved' } };
  link.body.properties.privateEndpointConnections.push({
    name: `endpoint.${estate.engine.random.uuid()}`,
    properties,
  });
  estate.touch(link);
}

/** The Private Link service after the DELETE of one of its connections. */
export function withoutConnection(
  { body }: Stored<PrivateLinkService>,
  name: string,
): Body<PrivateLinkService> {
  const privateEndpointConnections = body.properties.privateEndpointConnections.filter(
    (other) => !same(other.name, name),
  );
  return { ...body, properties: { ...body.properties, privateEndpointConnections } };
}
