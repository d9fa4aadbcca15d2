import { canonicalCidr, familyOf, isCidr, isIp } from '@fairlead/core';
import { checkChildNames, demand, repeated, same, type Body, type RouteTable } from './wire.ts';

export function acceptRouteTable(body: Body<Partial<RouteTable>>): Body<RouteTable> {
  const routes = (body.properties.routes ?? []).map(({ name, properties }) => ({ name, properties }));
  demand(routes.length <= 400, 'RouteCountLimitReached', 'A route table can have at most 400 routes.');
  checkChildNames(routes);
  for (const { name, properties } of routes) {
    const { addressPrefix, nextHopType, nextHopIpAddress = '' } = properties;
    const isTag = /^[a-z][\w.]+$/i.test(addressPrefix);
    demand(
      isTag || isCidr(addressPrefix),
      'InvalidAddressPrefixFormat',
      `Route ${name} has an invalid prefix.`,
    );
    demand(
      same(nextHopType, 'VirtualAppliance')
        ? isIp(nextHopIpAddress) && (isTag || familyOf(nextHopIpAddress) === familyOf(addressPrefix))
        : nextHopIpAddress === '',
      'InvalidNextHopIpAddress',
      `Route ${name} needs a next hop of its family if it leads to an appliance, and none otherwise.`,
    );
  }
  const twice = repeated(routes, ({ properties: { addressPrefix } }) =>
    isCidr(addressPrefix) ? canonicalCidr(addressPrefix) : addressPrefix,
  );
  demand(!twice, 'RouteConflict', `Route ${twice?.name} has another route's prefix.`);
  return { ...body, properties: { ...body.properties, routes } };
}
