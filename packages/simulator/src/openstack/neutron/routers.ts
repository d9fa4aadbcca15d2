import { within } from '../addresses.ts';
import { adminState, is, isObject, named, optional, type Json } from '../fields.ts';
import { ok, refuse, type Call, type Router } from '../http.ts';
import type { NeutronRouter, Route } from '../records.ts';
import type { Infrastructure } from '../infrastructure.ts';
import * as kinds from './kinds.ts';
import { createPort, deletePort } from './ports.ts';
import { acceptBody, badRequest, find, findOwn, revise, serve, unwrap, type Resource } from './resource.ts';

const routes = optional(
  is.nullOr(is.listOf((route) => isObject(route) && is.range(route.destination) && is.ip(route.nexthop))),
);
const keyOf = ({ destination, nexthop }: Route) => `${destination} ${nexthop}`;

function setRoutes(world: Infrastructure, router: NeutronRouter, wanted: Route[]): void {
  const limit = world.behaviour.quotas.routes ?? Infinity;
  if (wanted.length > limit)
    refuse(
      400,
      `Unable to complete operation for ${router.id}. The number of routes exceeds the maximum ${limit}.`,
      'RoutesExhausted',
    );
  if (new Set(wanted.map(keyOf)).size < wanted.length)
    badRequest('Invalid input for routes. Reason: Duplicate hostroute.');
  const subnets = world.subnetsOfRouter(router.id);
  const stray = wanted.find(({ nexthop }) => !subnets.some(({ cidr }) => within(cidr, nexthop)));
  if (stray)
    refuse(
      400,
      `Invalid format for routes: ${JSON.stringify(stray)}, the nexthop is not connected with router`,
      'InvalidRoutes',
    );
  router.routes = wanted;
}

function checkGateway(
  world: Infrastructure,
  call: Call,
  { external_gateway_info: gateway }: Partial<NeutronRouter>,
): void {
  if (gateway?.network_id && !find(kinds.networks(world), gateway.network_id, call)['router:external'])
    refuse(
      400,
      `Bad router request: Network ${gateway.network_id} is not an external network.`,
      'BadRequest',
    );
}

const routerResource = (world: Infrastructure): Resource<NeutronRouter> => ({
  ...kinds.routers(world),
  path: '/routers',
  key: 'router',
  fields: {
    ...named,
    ...adminState,
    external_gateway_info: optional(is.nullOr(is.object)),
    availability_zone_hints: optional(is.listOf(is.text), []),
    routes: { ...routes, only: 'update' },
  },
  columns: ['status'],
  view: (router) => ({ ...router, routes: world.engine.unordered(router.routes) }),
  create(input, call) {
    checkGateway(world, call, input);
    return world.routers.add({
      ...world.owned(call.project),
      external_gateway_info: null,
      routes: [],
      status: 'ACTIVE',
      ...input,
    });
  },
  update(router, { routes, ...input }, call) {
    checkGateway(world, call, input);
    if (routes !== undefined) setRoutes(world, router, routes ?? []);
    world.routers.update(router, input);
  },
  remove(router) {
    if (world.subnetsOfRouter(router.id).length > 0)
      refuse(409, `Router ${router.id} still has ports`, 'RouterInUse');
    world.routers.delete(router);
  },
});

function addInterface(
  world: Infrastructure,
  call: Call,
  router: NeutronRouter,
  { subnet_id, port_id }: Json,
) {
  const owner = {
    device_id: router.id,
    device_owner: 'network:router_interface',
    status: 'ACTIVE',
    security_groups: [],
  };
  if (typeof port_id === 'string')
    return world.ports.update(findOwn(kinds.ports(world), port_id, call), owner);
  const subnet = find(kinds.subnets(world), String(subnet_id), call);
  if (
    world
      .subnetsOfRouter(router.id)
      .some(({ cidr }) => within(cidr, subnet.cidr) || within(subnet.cidr, cidr))
  )
    refuse(
      400,
      `Bad router request: Cidr ${subnet.cidr} of subnet ${subnet.id} overlaps with a subnet of the router.`,
      'BadRequest',
    );
  const fixed_ips = [{ subnet_id: subnet.id, ip_address: subnet.gateway_ip ?? undefined }];
  return createPort(world, call.project, { network_id: subnet.network_id, fixed_ips, ...owner });
}

function removeInterface(
  world: Infrastructure,
  _call: Call,
  router: NeutronRouter,
  { subnet_id, port_id }: Json,
) {
  const port =
    world.ports
      .where('device_id', router.id)
      .find(({ id, fixed_ips }) => id === port_id || fixed_ips[0]?.subnet_id === subnet_id) ??
    refuse(
      404,
      `Router ${router.id} has no interface on subnet ${String(subnet_id)}`,
      'RouterInterfaceNotFoundForSubnet',
    );
  const needsIt = ({ port_id }: { port_id: string | null }) =>
    world.ports.get(port_id)?.network_id === port.network_id;
  if (world.floatingIps.where('router_id', router.id).some(needsIt)) {
    const message = `Router interface on router ${router.id} cannot be deleted, as it is required by one or more floating IPs.`;
    refuse(409, message, 'RouterInterfaceInUseByFloatingIP');
  }
  deletePort(world, port);
  return port;
}

export function serveRouters(world: Infrastructure, api: Router): void {
  serve(world, api, routerResource(world));
  for (const [verb, act] of Object.entries({ add: addInterface, remove: removeInterface })) {
    api.on('PUT', `/v2.0/routers/{id}/${verb}_router_interface`, (call) => {
      const router = findOwn(kinds.routers(world), call.id, call);
      const { id, network_id, fixed_ips } = act(world, call, router, isObject(call.body) ? call.body : {});
      return ok({ id: router.id, port_id: id, network_id, subnet_id: fixed_ips[0]?.subnet_id });
    });
    api.on('PUT', `/v2.0/routers/{id}/${verb}_extraroutes`, (call) => {
      if (!world.hasExtension('extraroute-atomic'))
        refuse(404, 'The resource could not be found.', 'HTTPNotFound');
      const router = findOwn(kinds.routers(world), call.id, call);
      const given =
        acceptBody<{ routes?: Route[] }>(unwrap(call.body, 'router'), { routes }, 'update').routes ?? [];
      const keys = new Set(given.map(keyOf));
      const others = router.routes.filter((route) => !keys.has(keyOf(route)));
      setRoutes(world, router, verb === 'add' ? [...others, ...given] : others);
      revise(router);
      return ok({ router });
    });
  }
}
