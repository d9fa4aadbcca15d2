import type { Cluster, Node, Service, ServiceCall } from '@fairlead/core';
import { createOctaviaCloud } from '@fairlead/octavia';
import { connectTo, testService, withOutcome } from '@fairlead/simulator';
import { simulateOpenStack, type OpenStackOptions } from '@fairlead/simulator/openstack';
import { onTestFinished } from 'vitest';

export const PREFIX = 'loadbalancer.openstack.org/';
export const INTERNAL = 'service.beta.kubernetes.io/openstack-internal-load-balancer';
export const LBAAS = '/load-balancer/v2/lbaas';
export const NEUTRON = '/network/v2.0';
export const INSIDE = '192.0.2.1';
export const OUTSIDE = '198.51.100.1';

export const RESTRICTED = { loadBalancerSourceRanges: ['192.0.2.0/24'] };
export const LOCAL = { externalTrafficPolicy: 'Local', healthCheckNodePort: 32000 };

type Short = Record<string, string | undefined>;

/** Annotations without a slash get the OpenStack prefix; undefined removes one. */
export function edit(service: Service, spec: Service['spec'] = {}, short: Short = {}): Service {
  const given = Object.entries(short).map(([key, value]) => [key.includes('/') ? key : PREFIX + key, value]);
  const merged = Object.entries({ ...service.metadata.annotations, ...Object.fromEntries(given) });
  const annotations = Object.fromEntries(merged.filter(([, value]) => value !== undefined)) as Record<
    string,
    string
  >;
  return { ...service, spec: { ...service.spec, ...spec }, metadata: { ...service.metadata, annotations } };
}

export const service = (name: string, spec: Service['spec'] = {}, short: Short = {}, namespace = 'default') =>
  edit(testService(name, spec, { namespace }), {}, short);

export const ports = (...numbers: number[]) =>
  numbers.map((port) => ({ protocol: 'TCP', port, nodePort: 30000 + port }));
export const addressOf = (one: Service) => one.status!.loadBalancer!.ingress![0].ip!;
export const idOf = (one: Service) => one.metadata.annotations![`${PREFIX}load-balancer-id`];

interface Setup extends OpenStackOptions {
  /** Keys of [LoadBalancer]. */
  config?: Record<string, unknown>;
}

/** A simulated cloud, and a backend on it that is called as a controller would. */
export async function setUp({ config = {}, ...options }: Setup = {}) {
  const sim = await simulateOpenStack(options);
  onTestFinished(() => sim.close());

  async function connect(cluster: Partial<Cluster> = {}, sections: any = { LoadBalancer: config }) {
    const cloud = await connectTo(sim, createOctaviaCloud, {
      config: sim.config(sections),
      cluster: { name: 'kubernetes', id: 'ours', ...cluster },
    });
    onTestFinished(() => cloud.close());
    const backend = cloud.loadBalancer!;
    const known = new Map<string, Service>();
    const key = ({ metadata }: Service) => `${metadata.namespace}/${metadata.name}`;
    const call = { services: () => [...known.values()] };
    return {
      backend,
      /** The Service with its outcome written back, and that outcome's notices and steps. */
      async ensure(one: Service, nodes: Node[] = sim.nodes(), more: ServiceCall = {}) {
        known.set(key(one), one);
        const outcome = await backend.ensureLoadBalancer(one, nodes, { ...call, ...more });
        const result = withOutcome(one, outcome);
        known.set(key(one), result);
        return {
          ...result,
          reasons: outcome.notices.map(({ level, reason }) => `${level} ${reason}`),
          steps: outcome.applied.map(({ summary }) => summary),
        };
      },
      async remove(one: Service) {
        await backend.ensureLoadBalancerDeleted(one, call);
        known.delete(key(one));
      },
    };
  }

  /** The labels of the requests that `work` sends. */
  async function sent(work: () => Promise<unknown>, kind?: 'write') {
    const labels: string[] = [];
    sim.intercept(
      (request) =>
        void (
          (!kind || request.kind === kind) &&
          labels.push(request.label.replace(LBAAS, '').replace(NEUTRON, ''))
        ),
    );
    await work().finally(() => sim.intercept(undefined));
    return labels;
  }

  /** A load balancer as the Go controller leaves it, and the Service as it does. */
  function seedUpstream(
    one: Service,
    { name = '', cluster = 'kubernetes', pool = {}, firstIndex = 0, floating = true } = {},
  ) {
    const { namespace, name: short } = one.metadata;
    const tag = `kube_service_${cluster}_${namespace}_${short}`;
    const description = `Kubernetes external service ${namespace}/${short} from cluster ${cluster}`;
    const listeners = one.spec.ports!.map(({ port, nodePort }, index) => ({
      name: `listener_${firstIndex + index}_${tag}`,
      protocol: 'TCP',
      protocol_port: port,
      tags: [tag],
      allowed_cidrs: ['0.0.0.0/0'],
      default_pool: {
        name: `pool_${firstIndex + index}_${tag}`,
        protocol: 'TCP',
        lb_algorithm: 'ROUND_ROBIN',
        members: sim.nodes().map((node) => ({
          name: node.metadata.name,
          address: node.status!.addresses![0].address,
          protocol_port: nodePort,
          subnet_id: sim.ids.subnet,
        })),
        ...pool,
      },
    }));
    const draft = { name: name || tag, description, tags: [tag], vip_subnet_id: sim.ids.subnet, listeners };
    const { loadbalancer } = sim.call('POST', `${LBAAS}/loadbalancers`, { loadbalancer: draft });
    const floatingip = {
      floating_network_id: sim.ids.externalNetwork,
      port_id: loadbalancer.vip_port_id,
      description: `Floating IP for ${description}`,
    };
    const ip = floating
      ? sim.call('POST', `${NEUTRON}/floatingips`, { floatingip }).floatingip.floating_ip_address
      : loadbalancer.vip_address;
    const written = edit(one, {}, { 'load-balancer-id': loadbalancer.id, 'load-balancer-address': ip });
    return { ...written, status: { loadBalancer: { ingress: [{ ip }] } } };
  }

  const reach = (to: Service | string, port = 80, from = INSIDE, protocol: any = 'TCP') =>
    sim.reach({ from, to: typeof to === 'string' ? to : addressOf(to), port, protocol });
  return { sim, state: sim.state, connect, sent, seedUpstream, reach, ...(await connect()) };
}
