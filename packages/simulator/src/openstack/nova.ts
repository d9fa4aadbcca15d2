import { familyOf } from '@fairlead/core';
import {
  noContent,
  ok,
  OSLO_BODY_LIMIT,
  refuse,
  type ApiService,
  type Call,
  type Reply,
  type Router,
} from './http.ts';
import { pageLink } from './lists.ts';
import { deletePort } from './neutron/ports.ts';
import type { Flavor, Port, Server } from './records.ts';
import type { World } from './world.ts';

export function deleteServer(world: World, server: Server): void {
  for (const port of world.ports.where('device_id', server.id)) deletePort(world, port);
  world.servers.delete(server);
}

function microversion({ behaviour }: World, { headers }: Call): number {
  const newest = Number(behaviour.novaVersion.split('.')[1]);
  const asked =
    /compute (\S+)/i.exec(headers.get('openstack-api-version') ?? '')?.[1] ??
    headers.get('x-openstack-nova-api-version') ??
    '2.1';
  if (asked === 'latest') return newest;
  const minor = Number(
    /^2\.(\d+)$/.exec(asked)?.[1] ?? refuse(400, `API Version String ${asked} is of invalid format.`),
  );
  if (minor > newest)
    refuse(406, `Version ${asked} is not supported by the API. Minimum is 2.1 and maximum is 2.${newest}.`);
  return minor;
}

function addressesOf(world: World, server: Server) {
  const byNetwork: Record<string, { addr: string }[]> = {};
  for (const { id, network_id, fixed_ips, mac_address } of world.ports.where('device_id', server.id)) {
    const entry = (addr: string, type: string) => ({
      version: familyOf(addr) === 'IPv4' ? 4 : 6,
      addr,
      'OS-EXT-IPS:type': type,
      'OS-EXT-IPS-MAC:mac_addr': mac_address,
    });
    (byNetwork[world.networks.get(network_id)?.name ?? ''] ??= []).push(
      ...fixed_ips.map(({ ip_address }) => entry(ip_address, 'fixed')),
      ...world.floatingIps
        .where('port_id', id)
        .map((floating) => entry(floating.floating_ip_address, 'floating')),
    );
  }
  return byNetwork;
}

const brief = (call: Call, kind: string, { id, name }: Server | Flavor) => ({
  id,
  name,
  links: [{ rel: 'self', href: `${call.base}/v2.1/${kind}/${id}` }],
});

function serverView(world: World, call: Call, server: Server) {
  const { id, name, ...size } = world.flavors.get(server.flavor.id) ?? {
    id: server.flavor.id,
    name: 'deleted',
  };
  return {
    ...server,
    ...brief(call, 'servers', server),
    flavor:
      microversion(world, call) >= 47
        ? { ...size, original_name: name, ephemeral: 0, swap: 0, extra_specs: {} }
        : { id, links: [{ rel: 'bookmark', href: `${call.base}/flavors/${id}` }] },
    image: '',
    addresses: addressesOf(world, server),
    'OS-EXT-STS:vm_state': server.status === 'SHUTOFF' ? 'stopped' : server.status.toLowerCase(),
    'OS-EXT-STS:power_state': server.status === 'ACTIVE' ? 1 : 4,
    'OS-EXT-STS:task_state': null,
  };
}

function pattern(text: string): RegExp {
  try {
    // Nova escapes the bar, so there are no alternatives.
    return new RegExp(text.replaceAll('|', '\\|'), 'i');
  } catch {
    return refuse(400, `Invalid input for query parameters. '${text}' is not a 'regex'`);
  }
}

/** Filters that a tenant may not use, `uuid` among them, are ignored. */
function serverFilter(world: World, { query, project }: Call): (server: Server) => boolean {
  const [name, ip] = [pattern(query.get('name') ?? ''), query.has('ip') && pattern(query.get('ip') ?? '')];
  const statuses = query.getAll('status').map((status) => status.toUpperCase());
  const since = Date.parse(query.get('changes-since') ?? '') || 0;
  const addresses = (server: Server) => Object.values(addressesOf(world, server)).flat();
  return (server) =>
    server.tenant_id === project &&
    (since > 0 || server.status !== 'SOFT_DELETED') &&
    name.test(server.name) &&
    (statuses.length === 0 || statuses.includes(server.status)) &&
    (since === 0 || Date.parse(server.updated) >= since) &&
    (!ip || addresses(server).some(({ addr }) => ip.test(addr)));
}

function page<T extends { id: string }>(
  world: World,
  call: Call,
  kind: string,
  all: T[],
  keep: (item: T) => boolean,
  view: (item: T) => object,
): Reply {
  const { query } = call;
  microversion(world, call);
  const marker = query.get('marker');
  const start = marker ? all.findIndex(({ id }) => id === marker) + 1 : 0;
  if (marker && start === 0) refuse(400, `marker [${marker}] not found`);
  if (!/^\d*$/.test(query.get('limit') ?? '')) refuse(400, 'Invalid input for query parameters limit.');
  const limit = Math.min(Number(query.get('limit')) || Infinity, world.behaviour.pageSize);
  const items = world.engine.listed(all.slice(start).filter(keep).slice(0, limit));
  const last = items[limit - 1];
  const links = last && [pageLink(call, 'next', query, { marker: last.id })];
  return ok({ [kind]: items.map(view), [`${kind}_links`]: links });
}

function serverRoutes(world: World, router: Router): void {
  const find = ({ id, project, admin }: Call) => {
    const server = world.servers.get(id);
    return server && (admin || server.tenant_id === project)
      ? server
      : refuse(404, `Instance ${id} could not be found.`);
  };
  const list = (call: Call, view: (server: Server) => object) =>
    page(world, call, 'servers', world.servers.all().reverse(), serverFilter(world, call), view);
  const attachment = (port: Port) => ({
    port_id: port.id,
    net_id: port.network_id,
    mac_addr: port.mac_address,
    port_state: port.status,
    fixed_ips: port.fixed_ips,
  });
  router.on('GET', '/v2.1/servers', (call) => list(call, (server) => brief(call, 'servers', server)));
  router.on('GET', '/v2.1/servers/detail', (call) => list(call, (server) => serverView(world, call, server)));
  router.on('GET', '/v2.1/servers/{id}', (call) => ok({ server: serverView(world, call, find(call)) }));
  router.on('GET', '/v2.1/servers/{id}/os-interface', (call) =>
    ok({ interfaceAttachments: world.ports.where('device_id', find(call).id).map(attachment) }),
  );
  router.on('DELETE', '/v2.1/servers/{id}', (call) => {
    if (world.options.softDelete) find(call).status = 'SOFT_DELETED';
    else deleteServer(world, find(call));
    return noContent;
  });
}

function flavorRoutes(world: World, router: Router): void {
  const view = (call: Call, flavor: Flavor) => ({ ...flavor, ...brief(call, 'flavors', flavor), swap: '' });
  const list = (call: Call, show: (flavor: Flavor) => object) =>
    page(
      world,
      call,
      'flavors',
      world.flavors.all(),
      ({ ram }) => ram >= Number(call.query.get('minRam')),
      show,
    );
  router.on('GET', '/v2.1/flavors', (call) => list(call, (flavor) => brief(call, 'flavors', flavor)));
  router.on('GET', '/v2.1/flavors/detail', (call) => list(call, (flavor) => view(call, flavor)));
  router.on('GET', '/v2.1/flavors/{id}', (call) =>
    ok({
      flavor: view(call, world.flavors.get(call.id) ?? refuse(404, `Flavor ${call.id} could not be found.`)),
    }),
  );
}

export function nova(world: World): ApiService {
  const version = ({ base }: Call) => ({
    id: 'v2.1',
    status: 'CURRENT',
    version: world.behaviour.novaVersion,
    min_version: '2.1',
    links: [{ rel: 'self', href: `${base}/v2.1/` }],
  });
  return {
    type: 'compute',
    name: 'nova',
    path: '/compute',
    catalogPath: '/compute/v2.1',
    bodyLimit: () => OSLO_BODY_LIMIT,
    routes(router) {
      router.on('GET', '/', (call) => ok({ versions: [version(call)] }), { open: true });
      router.on('GET', '/v2.1', (call) => ok({ version: version(call) }), { open: true });
      serverRoutes(world, router);
      flavorRoutes(world, router);
    },
  };
}
