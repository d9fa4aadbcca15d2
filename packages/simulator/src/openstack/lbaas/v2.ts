import { adminState, fixed, is, named, omit, optional, pick, references, required } from '../fields.ts';
import { ok, refuse } from '../http.ts';
import type { NeutronPlugin } from '../neutron/index.ts';
import { serve, type Resource } from '../neutron/resource.ts';
import type { LoadBalancer, Part, Pool } from '../records.ts';
import type { World } from '../world.ts';
import * as common from './common.ts';
import { listeners, members, monitors, pools } from './v2-children.ts';
import { balancerOf, change, inUse, kind, writable } from './v2-writes.ts';

const PROVIDERS = ['haproxy', 'octavia'];

function loadBalancers(world: World): Resource<LoadBalancer, Partial<LoadBalancer>> {
  const { v2, options } = world;
  const children = (id: string) => ({
    listeners: v2.listeners.where('loadbalancer_id', id),
    pools: v2.pools.where('loadbalancer_id', id),
  });
  return {
    ...kind(v2.loadBalancers, 'loadbalancer'),
    path: '/lbaas/loadbalancers',
    key: 'loadbalancer',
    fields: {
      ...named,
      ...adminState,
      vip_subnet_id: fixed(required(is.uuid)),
      vip_address: fixed(optional(is.nullOr(is.ip))),
      provider: fixed(optional(is.text, 'haproxy')),
    },
    columns: [
      'name',
      'description',
      'vip_address',
      'vip_port_id',
      'vip_subnet_id',
      'provisioning_status',
      'operating_status',
    ],
    view: (balancer) => ({
      ...omit(balancer, [
        ...common.ABSENT,
        'vip_network_id',
        'additional_vips',
        'availability_zone',
        'flavor_id',
      ]),
      listeners: references(children(balancer.id).listeners),
      pools: options.liberty ? undefined : references(children(balancer.id).pools),
    }),
    create({ vip_subnet_id = '', vip_address, provider: given = '', ...input }, call) {
      const provider = given.toLowerCase();
      if (!PROVIDERS.includes(provider))
        refuse(
          400,
          `Service provider '${provider}' could not be found for service type LOADBALANCERV2`,
          'ServiceProviderNotFound',
        );
      const part = v2.newPart(call.project);
      const vip = { deviceId: part.id, subnetId: vip_subnet_id, address: vip_address ?? undefined };
      const { port, address } = common.createVipPort(world, call, {
        ...vip,
        name: `loadbalancer-${part.id}`,
        owner: 'neutron:LOADBALANCERV2',
      });
      const placed = {
        vip_subnet_id,
        vip_address: address,
        vip_port_id: port.id,
        vip_network_id: port.network_id,
      };
      const balancer = v2.loadBalancers.add({
        ...part,
        ...input,
        ...placed,
        provider,
        additional_vips: [],
        flavor_id: null,
        availability_zone: null,
      });
      v2.build(call, balancer, () => []);
      return balancer;
    },
    update: ({ id }, input, call) => {
      const balancer = writable(world, id, call);
      const edit = () => void Object.assign(balancer, input);
      change(world, call, balancer, { verb: 'update', noun: 'loadbalancer', part: balancer, edit });
    },
    remove({ id }, call) {
      const {
        listeners: [listener],
        pools: [pool],
      } = children(id);
      if (listener) inUse('listener', listener, 'loadbalancer');
      if (pool) inUse('pool', pool, 'loadbalancer');
      const balancer = writable(world, id, call);
      world.staleConfigs.delete(id);
      if (balancer.provider === 'haproxy') v2.remove(balancer);
      else v2.startDelete(call, balancer);
    },
  };
}

function statusTree({ v2, options }: World, balancer: LoadBalancer) {
  v2.assess(balancer);
  const node = (part: Part, ...more: string[]) => {
    const failing = part.operating_status === 'ERROR' && ('address' in part ? 'OFFLINE' : 'DEGRADED');
    const operating_status = part.admin_state_up ? failing || part.operating_status : 'DISABLED';
    return { ...pick(part, ['id', 'name', 'provisioning_status', ...more]), operating_status };
  };
  const poolNode = (pool: Pool) => ({
    ...node(pool),
    healthmonitor: pick(v2.monitorOf(pool) ?? {}, ['id', 'name', 'type', 'provisioning_status']),
    members: v2.members.where('pool_id', pool.id).map((member) => node(member, 'address', 'protocol_port')),
  });
  const pools = v2.pools.where('loadbalancer_id', balancer.id);
  if (options.liberty && pools.some((pool) => pool.provisioning_status === 'ERROR'))
    refuse(
      500,
      'Request Failed: internal server error while processing your request.',
      'HTTPInternalServerError',
    );
  const listeners = v2.listeners.where('loadbalancer_id', balancer.id).map((listener) => ({
    ...node(listener),
    pools: pools.filter(({ id }) => id === listener.default_pool_id).map(poolNode),
  }));
  return { ...node(balancer), listeners, pools: options.liberty ? undefined : pools.map(poolNode) };
}

/** Neutron LBaaS v2 with the HAProxy driver, and Octavia's as a second provider. */
export const lbaasV2 = (world: World): NeutronPlugin => ({
  extensions: world.options.liberty
    ? ['lbaasv2', 'service-type']
    : ['lbaasv2', 'service-type', 'shared_pools', 'l7', 'lb-graph', 'hm_max_retries_down'],
  quotas: {
    loadbalancer: world.v2.loadBalancers,
    listener: world.v2.listeners,
    pool: world.v2.pools,
    member: world.v2.members,
    healthmonitor: world.v2.monitors,
  },
  routes(router) {
    serve(world, router, loadBalancers(world));
    serve(world, router, listeners(world));
    serve(world, router, pools(world));
    serve(world, router, members(world));
    serve(world, router, monitors(world));
    router.on('GET', '/v2.0/lbaas/loadbalancers/{id}/statuses', (call) =>
      ok({ statuses: { loadbalancer: statusTree(world, balancerOf(world, call.id, call)) } }),
    );
    common.serveProviders(router, 'LOADBALANCERV2', PROVIDERS);
    if (world.options.liberty) return;
    router.on('POST', '/v2.0/lbaas/graphs', () =>
      refuse(
        400,
        'The provider does not have the ability to create a load balancer graph.',
        'ProviderCannotCreateLoadBalancerGraph',
      ),
    );
  },
});
