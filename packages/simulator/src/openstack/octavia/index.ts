import { isPending } from '../balancers.ts';
import { htmlError } from '../gateway.ts';
import { noContent, ok, OSLO_BODY_LIMIT, refuse, type ApiService, type Call, type Router } from '../http.ts';
import type { LoadBalancer } from '../records.ts';
import type { World } from '../world.ts';
import { listeners, monitors, pools, serveChild } from './children.ts';
import { createLoadBalancer, LB_FLAVOR, PROVIDERS, ZONES } from './create.ts';
import { members, MEMBERS_PATH, replaceMembers } from './members.ts';
import { checkVipGroups } from './parts.ts';
import { find, kindsOf, list, show, statusTree } from './reading.ts';
import { forbidden, invalid, minorVersion, readBody } from './schema.ts';

const invalidState = ({ provisioning_status, id }: LoadBalancer) =>
  refuse(409, `Invalid state ${provisioning_status} of loadbalancer resource ${id}`);

function serveLoadBalancers(world: World, router: Router): void {
  const { loadBalancer: kind } = kindsOf(world);
  const path = '/v2/lbaas/loadbalancers';
  router.on('GET', path, (call) => list(world, kind, call));
  router.on('POST', path, (call) => createLoadBalancer(world, call));
  router.on('GET', `${path}/{id}`, (call) => {
    if (minorVersion(world) === 0 && call.query.has('fields')) refuse(400, 'Unknown argument: "fields"');
    return show(world, kind, find(kind, call.id, call), call);
  });
  const status = (call: Call) => statusTree(world, find(kind, call.id, call));
  router.on('GET', `${path}/{id}/status`, status);
  router.on('GET', `${path}/{id}/statuses`, (call) =>
    minorVersion(world) === 0 ? htmlError(404) : status(call),
  );
  router.on('PUT', `${path}/{id}/failover`, forbidden);
  router.on('PUT', `${path}/{id}`, (call) => {
    const changes = readBody<Partial<LoadBalancer>>(world, call, kind.key, kind.fields, 'update');
    const balancer = find(kind, call.id, call);
    if (balancer.provisioning_status !== 'ACTIVE') invalidState(balancer);
    checkVipGroups(world, call, changes);
    world.octavia.change(call, balancer, 'update', () => [kind.table.update(balancer, changes)]);
    return show(world, kind, balancer, call);
  });
  router.on('DELETE', `${path}/{id}`, (call) => {
    const balancer = find(kind, call.id, call);
    const cascade = /^(true|1|yes|on)$/i.test(call.query.get('cascade') ?? '');
    if (!cascade && world.octavia.childrenOf(balancer).length > 0)
      invalid(`Cannot delete Load Balancer ${balancer.id} - it has children`);
    if (isPending(balancer)) invalidState(balancer);
    world.octavia.startDelete(call, balancer);
    return noContent;
  });
}

function serveOffers(world: World, router: Router): void {
  router.on('GET', '/v2/lbaas/providers', () =>
    ok({ providers: PROVIDERS.map((name) => ({ name, description: name })) }),
  );
  router.on('GET', '/v2/lbaas/flavors', () => ok({ flavors: [LB_FLAVOR] }));
  router.on('GET', '/v2/lbaas/flavors/{id}', ({ id }) =>
    id === LB_FLAVOR.id ? ok({ flavor: LB_FLAVOR }) : refuse(404, `Flavor ${id} not found.`),
  );
  router.on('GET', '/v2/lbaas/availabilityzones', () =>
    ok({ availability_zones: ZONES.map((name) => ({ name, enabled: true })) }),
  );
  router.on('GET', '/v2/lbaas/quotas/{id}', ({ id, project, admin }) => {
    if (id !== project && !admin) forbidden();
    const names = ['load_balancer', 'listener', 'pool', 'member', 'health_monitor', 'l7policy', 'l7rule'];
    return ok({ quota: Object.fromEntries(names.map((name) => [name, world.behaviour.quotas[name] ?? -1])) });
  });
}

export function octavia(world: World): ApiService {
  const versions = ({ base }: Call) =>
    Array.from({ length: minorVersion(world) + 1 }, (_, minor) => ({
      id: `v2.${minor}`,
      status: minor === minorVersion(world) ? 'CURRENT' : 'SUPPORTED',
      updated: '2022-08-29T00:00:00Z',
      links: [{ href: `${base}/v2`, rel: 'self' }],
    }));
  return {
    type: 'load-balancer',
    name: 'octavia',
    path: '/load-balancer',
    error: ({ status, message }) => ({
      faultcode: status < 500 ? 'Client' : 'Server',
      faultstring: message,
      debuginfo: null,
    }),
    bodyLimit: () =>
      world.behaviour.octaviaBodyLimit ?? (minorVersion(world) >= 28 ? OSLO_BODY_LIMIT : Infinity),
    forbid: forbidden,
    unknownPath: htmlError(404),
    normalise: (path) => path.replace(/^\/v2\.0/, '/v2'),
    routes(router) {
      router.on('GET', '/', (call) => ok({ versions: versions(call) }), { open: true });
      router.on('GET', '/v2', () => ok('v2'));
      serveLoadBalancers(world, router);
      serveChild(world, router, listeners(world));
      serveChild(world, router, pools(world));
      serveChild(world, router, members(world));
      serveChild(world, router, monitors(world));
      router.on('PUT', MEMBERS_PATH, (call) => replaceMembers(world, call));
      serveOffers(world, router);
    },
  };
}
