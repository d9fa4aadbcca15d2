import type { Gateway } from './gateway.ts';
import type { ClusterFixture } from './cluster-fixture.ts';
import type { World } from './world.ts';

type Made = { id: string; vip_port_id: string; port_id: string };
type Post = (path: string, key: string, body: object) => Made;

const MEMBER = { address: '10.0.127.1', protocol_port: 30080 };
const PROBE = { type: 'TCP', delay: 5, timeout: 3, max_retries: 1 };
const LISTENER = { protocol: 'TCP', protocol_port: 80 };
const POOL = { protocol: 'TCP', lb_algorithm: 'ROUND_ROBIN' };

/** Each builds a whole load balancer and gives the id of its VIP port. */
const BUILDERS = {
  octavia(post: Post, subnet: string, name: string, description: string) {
    const default_pool = { ...POOL, name: `pool_0_${name}`, members: [MEMBER], healthmonitor: PROBE };
    const listeners = [{ ...LISTENER, name: `listener_0_${name}`, default_pool }];
    return post('/load-balancer/v2/lbaas/loadbalancers', 'loadbalancer', {
      name,
      description,
      vip_subnet_id: subnet,
      listeners,
    }).vip_port_id;
  },
  'lbaas-v2'(post: Post, subnet: string, name: string, description: string) {
    const root = '/network/v2.0/lbaas';
    const balancer = post(`${root}/loadbalancers`, 'loadbalancer', {
      name,
      description,
      vip_subnet_id: subnet,
    });
    const listener = post(`${root}/listeners`, 'listener', {
      ...LISTENER,
      name: `listener_${name}_0`,
      loadbalancer_id: balancer.id,
    });
    const pool = post(`${root}/pools`, 'pool', { ...POOL, name: `pool_${name}_0`, listener_id: listener.id });
    post(`${root}/pools/${pool.id}/members`, 'member', { ...MEMBER, subnet_id: subnet });
    post(`${root}/healthmonitors`, 'healthmonitor', { ...PROBE, pool_id: pool.id });
    return balancer.vip_port_id;
  },
  'lbaas-v1'(post: Post, subnet_id: string, name: string, description: string) {
    const root = '/network/v2.0/lb';
    const pool = post(`${root}/pools`, 'pool', {
      name,
      subnet_id,
      protocol: 'TCP',
      lb_method: 'ROUND_ROBIN',
    });
    post(`${root}/members`, 'member', { ...MEMBER, pool_id: pool.id });
    const { id } = post(`${root}/health_monitors`, 'health_monitor', PROBE);
    post(`${root}/pools/${pool.id}/health_monitors`, 'health_monitor', { id });
    return post(`${root}/vips`, 'vip', { ...LISTENER, name, description, subnet_id, pool_id: pool.id })
      .port_id;
  },
};

/** Other people's load balancers in the same project, and machines on the twin network at the next VIPs' addresses. */
export function strangers(world: World, gateway: Gateway, fixture: ClusterFixture): (count: number) => void {
  const { ids } = fixture;
  const { api = 'octavia' } = world.options;
  const post: Post = (path, key, body) =>
    (
      gateway.call('POST', path, { [key]: body }, { project: ids.project, admin: false }) as Record<
        string,
        Made
      >
    )[key] as Made;
  let made = 0;

  function addOne(index: number): void {
    if (api === 'none') throw new Error('strangers need a load balancer API');
    const [service, cluster] = [`stranger-${index}`, index % 2 === 0 ? 'kubernetes' : 'elsewhere'];
    const uid = world.engine.random.uuid();
    const upstreamName =
      api === 'octavia'
        ? `kube_service_${cluster}_default_${service}`
        : `a${uid.replaceAll('-', '')}`.slice(0, 32);
    const purpose = `Kubernetes external service default/${service} from cluster ${cluster}`;
    const handMade = index % 3 === 2;
    const port_id = BUILDERS[api](
      post,
      ids.subnet,
      handMade ? service : upstreamName,
      handMade ? '' : purpose,
    );
    const description = handMade ? '' : `Floating IP for ${purpose}`;
    post('/network/v2.0/floatingips', 'floatingip', {
      floating_network_id: ids.externalNetwork,
      port_id,
      description,
    });
    const group = post('/network/v2.0/security-groups', 'security_group', {
      name: `lb-sg-${uid}-default-${service}`,
    });
    const rule = {
      security_group_id: group.id,
      direction: 'ingress',
      protocol: 'tcp',
      port_range_min: 80,
      port_range_max: 80,
    };
    post('/network/v2.0/security-group-rules', 'security_group_rule', rule);
  }

  return (count) => {
    // They were there first, so today's quotas and capacity are not their concern.
    const { quotas, noCapacity, stuckChildren } = world.behaviour;
    Object.assign(world.behaviour, { quotas: {}, noCapacity: false, stuckChildren: false });
    for (let left = count; left > 0; left--) addOne(made++);
    const subnet = world.subnets.get(ids.subnet);
    for (const { address } of subnet ? world.addresses.upcoming(subnet).take(count) : [])
      if (!world.addresses.holder(ids.twinSubnet, address))
        fixture.addServer({
          name: `stranger-${address.replaceAll('.', '-')}`,
          network: ids.twinNetwork,
          address,
        });
    Object.assign(world.behaviour, { quotas, noCapacity, stuckChildren });
  };
}
