import { createCloudStackCloud } from '@fairlead/cloudstack';
import { uidName, type Node, type Service, type ServiceCall } from '@fairlead/core';
import { connectTo, withOutcome, type ConnectOptions } from '@fairlead/simulator';
import { simulateCloudStack, type CloudStackOptions } from '@fairlead/simulator/cloudstack';
import { expect, onTestFinished } from 'vitest';

export const PREFIX = 'service.beta.kubernetes.io/cloudstack-load-balancer-';
export const OFFICE = '198.51.100.7';
export const PARTNER = '203.0.113.9';
export const STRANGER = '192.0.2.1';

export const tcp = (port: number, nodePort = 30000 + (port % 1000)) => ({ protocol: 'TCP', port, nodePort });
export const udp = (port: number) => ({ ...tcp(port), protocol: 'UDP' });

export const annotated = (values: Record<string, string>) => ({
  annotations: Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key.includes('/') ? key : PREFIX + key, value]),
  ),
});

export function edited(
  service: Service,
  spec: Service['spec'],
  annotations: Record<string, string> = {},
): Service {
  const merged = { ...service.metadata.annotations, ...annotated(annotations).annotations };
  return {
    ...service,
    spec: { ...service.spec, ...spec },
    metadata: { ...service.metadata, annotations: merged },
  };
}

export const addressOf = (service: Service) => service.status!.loadBalancer!.ingress![0]!.ip!;

/** The config names another statistics port than the server has, so only the server refuses port 8081. */
export const startMisinformed = () => start({}, { extraConfig: 'haproxy-stats-port = 9000' });

export async function start(
  options: CloudStackOptions = {},
  { extraConfig, ...connection }: ConnectOptions & { extraConfig?: string } = {},
) {
  const sim = await simulateCloudStack(options);
  onTestFinished(() => sim.close());
  const connect = async (given: ConnectOptions = {}) => {
    const cloud = await connectTo(sim, createCloudStackCloud, given);
    onTestFinished(() => cloud.close());
    return { cloud, lb: cloud.loadBalancer!, instances: cloud.instances! };
  };
  const backend = await connect({ config: sim.cloudConfig + (extraConfig ?? ''), ...connection });
  const record = (ip: string) => [...sim.state.addresses.values()].find(({ ipaddress }) => ipaddress === ip)!;
  const call = (command: string, values: Record<string, string | number | boolean | undefined>): any =>
    sim.call(command, values);
  const open = (ip: string, cidrlist: string, startport = 80, endport = startport): string =>
    call('createFirewallRule', { ipaddressid: record(ip).id, protocol: 'tcp', startport, endport, cidrlist })
      .firewallrule.id;

  return {
    ...backend,
    ...{ sim, connect, record, call, open },
    /** The Service with its outcome written, and the reasons of its notices. */
    async ensure(service: Service, nodes: Node[] = sim.nodes(), context?: ServiceCall) {
      const outcome = await backend.lb.ensureLoadBalancer(service, nodes, context);
      return {
        ...withOutcome(service, outcome),
        outcome,
        reasons: outcome.notices.map(({ reason }) => reason),
      };
    },
    reach: (to: string, port = 80, from = STRANGER, protocol: 'TCP' | 'UDP' = 'TCP') =>
      sim.reach({ from, to, port, protocol }),
    held: () =>
      sim
        .resources()
        .filter(({ kind }) => kind === 'address')
        .map(({ name }) => name),
    async writesOf(work: () => Promise<unknown>) {
      const before = sim.requestCounts();
      await work();
      return Object.keys(sim.requestCounts()).filter(
        (command) => !/^(list|query)/.test(command) && sim.requestCounts()[command] !== before[command],
      );
    },
    /** Runs `check` after every change, and fails the test if it was ever false. */
    always(check: () => boolean) {
      const seen: boolean[] = [];
      const stop = sim.onChange(() => seen.push(check()));
      return () => {
        stop();
        expect(seen).toContain(true);
        expect(seen).not.toContain(false);
      };
    },
    /** What upstream's controller builds for a Service. */
    buildAsUpstream(
      service: Service,
      { ip = sim.meddle.reserveAddress(), base = uidName({ uid: service.metadata.uid! }) } = {},
    ): Service {
      for (const { port, nodePort } of service.spec.ports!) {
        const { id } = call('createLoadBalancerRule', {
          ...{
            name: `${base}-tcp-${port}`,
            algorithm: 'roundrobin',
            protocol: 'tcp',
            publicport: port,
            privateport: nodePort,
          },
          ...{ publicipid: record(ip).id, networkid: sim.network.id, openfirewall: false },
          cidrlist:
            options.version === '4.17'
              ? undefined
              : (service.metadata.annotations?.[`${PREFIX}source-cidrs`] ?? '0.0.0.0/0'),
        }).loadbalancer;
        call('assignToLoadBalancerRule', { id, virtualmachineids: [...sim.state.machines.keys()].join() });
        if (options.network !== 'vpc')
          open(ip, service.spec.loadBalancerSourceRanges?.join() ?? '0.0.0.0/0', port);
      }
      return { ...service, status: { loadBalancer: { ingress: [{ ip }] } } };
    },
  };
}
