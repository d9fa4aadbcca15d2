import { systemClock, type LoadBalancer } from '@fairlead/core';
import { connectTo, testService, withOutcome } from '@fairlead/simulator';
import { NETWORK, type BenchCloud } from './clouds.ts';
import { measure, serves, type Report } from './measure.ts';

/** The same estate through `ensureLoadBalancer` alone, with no Kubernetes and no hints from a controller. */
export async function throughLibrary(cloud: BenchCloud, count: number, report: Report): Promise<void> {
  const simulator = await cloud.simulate({ ...NETWORK, nodes: 50, delayMs: cloud.buildMs });
  let services = Array.from({ length: count }, (_, n) => {
    const ports = Array.from({ length: cloud.ports }, (_, p) => ({
      port: 9000 + p,
      nodePort: 30_000 + n * cloud.ports + p,
    }));
    return testService(`service-${n}`, { ports });
  });

  /** Each stage starts a new backend, as after a restart. */
  async function stage(name: string, work: (backend: LoadBalancer) => Promise<unknown>) {
    const connection = await connectTo(simulator, cloud.factory, { runtime: { clock: systemClock } });
    const { loadBalancer } = connection;
    if (!loadBalancer) throw new Error('The config turns load balancers off');
    const figures = await measure(cloud, simulator, () => work(loadBalancer)).finally(() =>
      connection.close(),
    );
    const nodes = simulator.nodes();
    if (!services.every((service) => serves(simulator, service, nodes)))
      throw new Error(`${name} left a wrong state`);
    report(name, figures);
  }

  async function ensureAll(backend: LoadBalancer) {
    const nodes = simulator.nodes();
    services = await Promise.all(
      services.map(async (service) => withOutcome(service, await backend.ensureLoadBalancer(service, nodes))),
    );
  }

  try {
    await stage(`create ${count}`, ensureAll);
    await stage(`restart with ${count}`, ensureAll);
    simulator.tune({ delayMs: cloud.updateMs });
    simulator.addNode();
    await stage('add a node', ensureAll);
    await stage(`delete ${count}`, (backend) =>
      Promise.all(services.splice(0).map((service) => backend.ensureLoadBalancerDeleted(service))),
    );
  } finally {
    await simulator.close();
  }
}
