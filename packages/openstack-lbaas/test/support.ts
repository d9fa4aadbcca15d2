import {
  uidName,
  type CloudFactory,
  type Cluster,
  type Node,
  type Notice,
  type Service,
} from '@fairlead/core';
import { createLbaasCloud } from '@fairlead/openstack-lbaas';
import { connectTo, withOutcome } from '@fairlead/simulator';
import { simulateOpenStack, type OpenStackOptions } from '@fairlead/simulator/openstack';
import { onTestFinished } from 'vitest';

export const NEUTRON = '/network/v2.0';
export const [OFFICE, ELSEWHERE] = ['192.0.2.1', '198.51.100.1'];
export const LIBERTY: OpenStackOptions = { api: 'lbaas-v2', liberty: true };
export const CLOUDS: [string, OpenStackOptions][] = [
  ['v2', { api: 'lbaas-v2' }],
  ['v2 on Liberty', LIBERTY],
  ['v1', { api: 'lbaas-v1' }],
];

export const ports = (...numbers: number[]) =>
  numbers.map((port) => ({ protocol: 'TCP', port, nodePort: 30000 + port }));
export const addressOf = (service: Service) => service.status!.loadBalancer!.ingress![0].ip!;
export const reasonsOf = ({ notices }: { notices: Notice[] }) => notices.map(({ reason }) => reason);
export const nameOf = (service: Service) => uidName(service.metadata as any);
export const edit = (service: Service, spec: Service['spec'], annotations = {}): Service => ({
  ...service,
  metadata: { ...service.metadata, annotations: { ...service.metadata.annotations, ...annotations } },
  spec: { ...service.spec, ...spec },
});

/** A simulated cloud, and a backend on it. `config` holds keys of [LoadBalancer]. */
export async function setUp(
  options: OpenStackOptions,
  config: any = {},
  factory: CloudFactory = createLbaasCloud,
) {
  const sim = await simulateOpenStack({ nodes: 3, ...options });
  onTestFinished(() => sim.close());
  const v1 = options.api === 'lbaas-v1';
  const post = (path: string, key: string, body: object) =>
    sim.call('POST', `${NEUTRON}/${path}`, { [key]: body })[key];

  async function connect(keys: any = config, cluster: Partial<Cluster> = {}, runtime = {}) {
    const cloud = await connectTo(sim, factory, {
      config: sim.config({ LoadBalancer: keys }),
      cluster: { name: 'kubernetes', id: 'ours', ...cluster },
      runtime,
    });
    onTestFinished(() => cloud.close());
    const backend = cloud.loadBalancer!;
    async function ensure(service: Service, nodes: Node[] = sim.nodes()) {
      const outcome = await backend.ensureLoadBalancer(service, nodes);
      return { ...withOutcome(service, outcome), ...outcome, status: { loadBalancer: outcome.status } };
    }
    return {
      cloud,
      backend,
      ensure,
      remove: (service: Service) => backend.ensureLoadBalancerDeleted(service),
    };
  }

  /** The labels of the requests that `work` sends. */
  async function sent(work: () => Promise<unknown>, kind?: string) {
    const labels: string[] = [];
    sim.intercept(
      (request) => void ((!kind || request.kind === kind) && labels.push(request.label.replace(NEUTRON, ''))),
    );
    await work().finally(() => sim.intercept(undefined));
    return labels;
  }

  /** What the in-tree provider builds: generation A names every part alike, and B numbers them. */
  function seed(
    service: Service,
    { generation = 'B', monitor = false, floating = true, group = '', handedOver = true } = {},
  ) {
    const name = nameOf(service);
    const identity = { name, description: `Kubernetes external service ${name}` };
    const subnet_id = sim.ids.subnet;
    const targets = (protocol_port?: number) =>
      sim.nodes().map((node) => ({ address: node.status!.addresses![0].address, protocol_port }));
    const probe = { type: 'TCP', delay: 9, timeout: 2, max_retries: 3 };
    let vip: { port_id: string; address: string };
    if (v1) {
      const [{ port, nodePort }] = service.spec.ports!;
      const pool_id = post('lb/pools', 'pool', {
        name,
        subnet_id,
        protocol: 'TCP',
        lb_method: 'ROUND_ROBIN',
      }).id;
      for (const target of targets(nodePort)) post('lb/members', 'member', { ...target, pool_id });
      if (monitor)
        post(`lb/pools/${pool_id}/health_monitors`, 'health_monitor', {
          id: post('lb/health_monitors', 'health_monitor', probe).id,
        });
      vip = post('lb/vips', 'vip', { ...identity, subnet_id, pool_id, protocol: 'TCP', protocol_port: port });
    } else {
      const balancer = post('lbaas/loadbalancers', 'loadbalancer', { ...identity, vip_subnet_id: subnet_id });
      service.spec.ports!.forEach(({ port, nodePort }, index) => {
        const part = (kind: string) => ({
          name: generation === 'A' ? name : `${kind}_${name}_${index}`,
          protocol: 'TCP',
        });
        const listener = post('lbaas/listeners', 'listener', {
          ...part('listener'),
          protocol_port: port,
          loadbalancer_id: balancer.id,
        });
        const pool = post('lbaas/pools', 'pool', {
          ...part('pool'),
          lb_algorithm: 'ROUND_ROBIN',
          listener_id: listener.id,
        });
        for (const target of targets(nodePort))
          post(`lbaas/pools/${pool.id}/members`, 'member', { ...target, subnet_id });
        if (monitor) post('lbaas/healthmonitors', 'healthmonitor', { ...probe, pool_id: pool.id });
      });
      vip = { port_id: balancer.vip_port_id, address: balancer.vip_address };
    }
    if (group) sim.call('PUT', `${NEUTRON}/ports/${vip.port_id}`, { port: { security_groups: [group] } });
    const ip =
      floating &&
      post('floatingips', 'floatingip', {
        floating_network_id: sim.ids.externalNetwork,
        port_id: vip.port_id,
      });
    const ingress = [...(ip ? [{ ip: ip.floating_ip_address }] : []), { ip: vip.address }];
    const annotations =
      ip && handedOver ? { 'lbaas.fairlead/allocated-address': ip.floating_ip_address } : {};
    return { ...edit(service, {}, annotations), status: { loadBalancer: { ingress } } };
  }

  /** A security group that admits anyone to the port. */
  function openGroup(name: string, port = 80): string {
    const { id } = post('security-groups', 'security_group', { name });
    const rule = {
      direction: 'ingress',
      protocol: 'tcp',
      port_range_min: port,
      port_range_max: port,
      remote_ip_prefix: '0.0.0.0/0',
    };
    post('security-group-rules', 'security_group_rule', { ...rule, security_group_id: id });
    return id;
  }

  const reach = (to: Service, port = 80, from = OFFICE) =>
    sim.reach({ from, to: addressOf(to), port, protocol: 'TCP' });
  const parts: any = v1 ? sim.state.v1 : sim.state.v2;
  const vipPort = () =>
    sim.state.ports.all().find(({ device_owner }) => device_owner.startsWith('neutron:LOADBALANCER'))!;
  return { sim, v1, parts, post, connect, sent, seed, openGroup, reach, vipPort, ...(await connect()) };
}
