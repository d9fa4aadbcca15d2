import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { PREFIX, useTrafficCluster, type Provider, type TrafficCluster } from './cluster.ts';
import { lossesDuring, ON_A_BUSY_RIG } from './measure.ts';
import { podNetworkAddress } from './namespaces.ts';
import { podName } from './pods.ts';
import { ask, CLIENT, failures, OTHER_CLIENT } from './probe.ts';
import { roll, TOOLS } from './rolls.ts';

/** An amphora is slow to build, so the tests of a file share one Service, `web`, and undo their edits. */
export const web = {} as { cluster: TrafficCluster; address: string };

async function inventory() {
  const { octavia, network } = web.cluster.cloud;
  const kinds = [octavia.loadBalancers, network.floatingIps, network.ports, network.securityGroups];
  const items = (await Promise.all(kinds.map((kind) => kind.all()))).flat();
  return items.map(({ id }) => id).sort();
}

export async function readiness(name: string) {
  const { conditions = [] } = (await web.cluster.kubernetes.getService(name)).status;
  return conditions.find(({ type }) => type === 'LoadBalancerReady');
}

/** Edits the Service until the end of the test. */
async function edit(patch: unknown, undo: unknown) {
  const { cluster, address } = web;
  onTestFinished(async () => {
    await cluster.kubernetes.patchService('web', undo);
    await cluster.atRest('web');
    await cluster.serving(address);
  }, 300_000);
  await cluster.kubernetes.patchService('web', patch);
}

export function annotate(key: string, value: string) {
  const patch = (to: string | null) => ({ metadata: { annotations: { [PREFIX + key]: to } } });
  return edit(patch(value), patch(null));
}

async function reachesThePodThroughEveryNode() {
  const { cluster, address } = web;
  const expected = cluster.nodes.running.map(podNetworkAddress).sort();
  const passed = new Set();
  await eventually('a request through each node', async () => {
    for (const { peer } of await cluster.serving(address)) passed.add(peer);
    return passed.size >= expected.length;
  });
  expect([...passed].sort()).toEqual(expected);
}

async function blocksOtherClients() {
  const { cluster, address } = web;
  const ranges = (loadBalancerSourceRanges: string[] | null) => ({ spec: { loadBalancerSourceRanges } });
  const isBlocked = async () => (await ask(address, { source: OTHER_CLIENT })).every(({ error }) => error);
  await cluster.serving(address, { source: OTHER_CLIENT });
  await edit(ranges([`${CLIENT}/32`]), ranges(null));
  await eventually('the other client to be blocked', isBlocked);
  await cluster.serving(address);
  expect(await isBlocked()).toBe(true);
}

async function servesLocallyFromOneNode() {
  const { cluster, address } = web;
  const [node] = cluster.nodes.running;
  const policy = (externalTrafficPolicy: string) => ({ spec: { externalTrafficPolicy } });
  await cluster.pods.moveTo(node);
  await edit(policy('Local'), policy('Cluster'));
  onTestFinished(() => cluster.pods.moveTo('elsewhere'));
  await cluster.atRest('web');
  const { provider } = await cluster.balancerOf('web');
  for (const { pod, peer } of await cluster.serving(address, { count: 30 })) {
    expect(pod).toBe(podName(node));
    // Under Local no node rewrites the source. An amphora is a proxy, so there the pod sees the amphora.
    expect(peer).toMatch(provider === 'ovn' ? CLIENT : /^10\.0\./);
  }
}

async function losesNothingInARoll() {
  const { cluster, address } = web;
  const old = cluster.nodes.running.slice(0, 1);
  // The node stays on until new requests avoid it, so the result does not depend on this machine's speed.
  const notice = (node: number) =>
    eventually(`new requests to avoid node-${node}`, async () =>
      (await cluster.serving(address, { count: 40 })).every(({ peer }) => peer !== podNetworkAddress(node)),
    );
  const replace = () => roll(cluster, TOOLS['cluster-api'], { old, notice, grace: 0 });
  const { requests, failed, held, cut } = await lossesDuring(cluster, address, replace, { timeout: 10 });
  expect({ failed, cut }).toEqual({ failed: [], cut: [] });
  expect(Math.min(requests, held)).toBeGreaterThan(0);
  await reachesThePodThroughEveryNode();
}

/** Declares the tests that both providers pass, with the provider's own before the Service is deleted. */
export function mainCases(provider: Provider, annotations: Record<string, string>, ownCases: () => void) {
  let before: string[];
  beforeAll(async () => {
    web.cluster = await useTrafficCluster();
    before = await inventory();
    await web.cluster.startController(provider);
    await web.cluster.createService('web', {}, annotations);
    web.address = await web.cluster.kubernetes.addressOf('web');
    expect((await web.cluster.balancerOf('web'))?.provider).toBe(provider);
  });
  afterEach(({ task }) => {
    if (task.result?.state === 'fail') console.log(web.cluster.output());
  });
  afterAll(() => web.cluster?.close());

  test('requests reach the pod through every node', reachesThePodThroughEveryNode);
  test('source ranges block the clients outside them', blocksOtherClients);
  test('no request fails while Cluster API replaces a node', ON_A_BUSY_RIG, losesNothingInARoll);
  test('a Local Service is served by the one node that has a pod', servesLocallyFromOneNode);
  ownCases();
  test('deleting the Service leaves nothing, and its address stops answering', async () => {
    await web.cluster.deleteService('web');
    expect(await inventory()).toEqual(before);
    expect(failures(await ask(web.address, { count: 2 }))).toHaveLength(2);
  });
}
