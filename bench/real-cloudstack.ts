import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { testNode } from '@fairlead/simulator';
import { command, hasRealServer, realServer } from '../e2e/cloudstack/server.ts';
import { numbered, type Cluster } from './cluster.ts';
import type { Contender } from './contenders.ts';
import type { Report } from './measure.ts';

const SERVICES = 20;

/** Passes requests on to a plain HTTP server, and counts them. */
async function countingProxy(apiUrl: string) {
  const { hostname, port, pathname } = new URL(apiUrl);
  let count = 0;
  const proxy = createServer((incoming, outgoing) => {
    count++;
    const { method, url: path, headers } = incoming;
    const passed = request({ hostname, port, path, method, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    incoming.pipe(passed.on('error', () => outgoing.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}${pathname}`;
  return { url, count: () => count, close: () => proxy.close() };
}

/** Races on the management server that `FAIRLEAD_CLOUDSTACK_URL` names. Upstream needs a root admin's keys. */
export async function onRealCloudStack(
  cluster: Cluster,
  contender: Contender,
  report: Report,
): Promise<void> {
  if (!hasRealServer) throw new Error('Set FAIRLEAD_CLOUDSTACK_URL and the rest, as docs/cloudstack.md says');
  const server = await realServer();
  const proxy = await countingProxy(server.apiUrl);
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-bench-'));
  const cloudConfig = join(directory, 'cloud-config');
  async function stage(name: string, work: () => Promise<void>, activeRules: number) {
    const [before, begunAt] = [proxy.count(), performance.now()];
    await work();
    const figures = { seconds: (performance.now() - begunAt) / 1000, requests: proxy.count() - before };
    const { loadbalancerrule = [] } = await command(server, 'listLoadBalancerRules', {
      networkid: server.networkId,
    });
    const active = loadbalancerrule.filter(({ state }: { state: string }) => state === 'Active').length;
    if (active !== activeRules)
      throw new Error(`The run does not count: ${active} rules are active after ${name}`);
    report(name, figures);
  }

  try {
    const keys = `api-key = ${server.apiKey}\nsecret-key = ${server.secretKey}\n`;
    await writeFile(cloudConfig, `[Global]\napi-url = ${proxy.url}\n${keys}`);
    const { virtualmachine } = await command(server, 'listVirtualMachines', { networkid: server.networkId });
    for (const { id, name, nic } of virtualmachine)
      await cluster.createNode(testNode(name, nic[0].ipaddress, `external-cloudstack://${id}`));
    await cluster.lead(() => cluster.spawn(contender, { provider: 'cloudstack', cloudConfig }));
    await sleep(3000);
    await stage(
      `create ${SERVICES}`,
      () => cluster.createServices(numbered('service', SERVICES), 2),
      SERVICES * 2,
    );
    await stage(`delete ${SERVICES}`, () => cluster.deleteServices(), 0);
  } finally {
    await cluster.clear();
    proxy.close();
    await rm(directory, { recursive: true });
  }
}
