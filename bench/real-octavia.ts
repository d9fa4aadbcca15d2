import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { testNode } from '@fairlead/simulator';
import { rigDirectory, useOpenStack } from '../e2e/support/rigs.ts';
import type { Cluster } from './cluster.ts';
import type { Contender } from './contenders.ts';
import type { Report } from './measure.ts';

const SERVICES = 20;

/** Races on real Keystone, Neutron and Octavia. Requests are Octavia's own count, from its access log. Errors are its 5xx replies, or the failed passes if those are more. */
export async function onRealOctavia(cluster: Cluster, contender: Contender, report: Report): Promise<void> {
  const rig = await useOpenStack();
  const accessLog = () => readFileSync(join(rigDirectory('openstack'), 'log/octavia-access.log'), 'utf8');

  async function stage(name: string, work: () => Promise<void>) {
    const [logged, begunAt] = [accessLog().length, performance.now()];
    await work();
    const seconds = (performance.now() - begunAt) / 1000;
    const statuses = [
      ...accessLog()
        .slice(logged)
        .matchAll(/" (\d{3}) /g),
    ].map(([, status]) => Number(status));
    const { items } = await cluster.api(
      'GET',
      '/api/v1/namespaces/default/events?fieldSelector=reason=SyncLoadBalancerFailed',
    );
    report(name, {
      seconds,
      requests: statuses.length,
      errors: Math.max(statuses.filter((status) => status >= 500).length, items.length),
    });
  }

  try {
    const servers = rig.RIG_NODE_SERVER_IDS?.split(',') ?? [];
    for (const [n, address] of (rig.RIG_NODE_ADDRESSES?.split(',') ?? []).entries()) {
      await cluster.createNode(testNode(`node-${n}`, address, `openstack:///${servers[n]}`));
    }
    await cluster.lead(() =>
      cluster.spawn(contender, { provider: 'openstack', cloudConfig: rig.RIG_CLOUD_CONF ?? '' }),
    );
    const names = Array.from({ length: SERVICES }, (_, n) => `service-${n}`);
    await stage(`create ${SERVICES}`, () => cluster.createServices(names, 2));
    await stage(`delete ${SERVICES}`, () => cluster.deleteServices());
  } finally {
    await cluster.clear();
  }
}
