import assert from 'node:assert/strict';
import type { Endpoint, Node } from '@fairlead/core';
import { has, type Backend } from '../backend.ts';
import type { Check, Checks } from '../check.ts';
import { addressesOf, cordoned, scaledAway, withCondition, withLabel, withTaint } from '../node-watch.ts';
import { HTTP, OFFICE } from '../spec.ts';
import type { Subject } from '../subject.ts';
import { complaintIn, type World } from '../world.ts';

const LONGEST_MONITOR_DELAY_MS = 15_000;

type Sign = (node: Node) => Node;

const outdated = (key: string) => (node: Node) => withTaint(node, key, 'PreferNoSchedule');
const outdatedByClusterApi = outdated('node.cluster.x-k8s.io/outdated-revision');

const NOT_YET: Record<string, Sign> = {
  'not Ready': (node) => withCondition(node, 'Ready', 'False'),
  'not initialised': (node) => withTaint(node, 'node.cloudprovider.kubernetes.io/uninitialized'),
  'without its network': (node) => withCondition(node, 'NetworkUnavailable', 'True'),
};

const ENDS: Record<string, Sign> = {
  "the autoscaler's taint": scaledAway,
  "Karpenter's taint": (node) => withTaint(node, 'karpenter.sh/disrupted'),
  "Cluster API's taint and a cordon": (node) => cordoned(outdatedByClusterApi(node)),
  "kops' taint and a cordon": (node) => cordoned(outdated('kops.k8s.io/scheduled-for-update')(node)),
  "Gardener's condition": (node) => withCondition(node, 'Terminating', 'True'),
  deletion: (node) => ({
    ...node,
    metadata: { ...node.metadata, deletionTimestamp: '2030-01-01T00:00:00Z' },
  }),
  'the exclusion label': (node) => withLabel(node, 'node.kubernetes.io/exclude-from-external-load-balancers'),
  'a shutdown': (node) => withCondition(node, 'Ready', 'False', 'node is shutting down'),
  'the out-of-service taint': (node) => withTaint(node, 'node.kubernetes.io/out-of-service', 'NoExecute'),
};

/** Runs a pass on these Nodes, which must succeed. */
async function see(world: World, subject: Subject, nodes: Node[]): Promise<void> {
  world.nodes = nodes;
  const [result] = await world.pass([subject]);
  assert.equal(complaintIn(result), undefined);
  world.simulator.hurry();
}

async function start(world: World, local = false) {
  const [a, b, c] = world.machines as [Node, Node, Node];
  const web = await world.create({ local, ranges: world.has('sourceRanges') ? [OFFICE] : undefined });
  return { a, b, c, web, referee: world.referee };
}

export const targets: Checks = (check, backend) => {
  joining(check);
  leaving(check);
  dying(check, backend);
  localPolicy(check, backend);
};

function joining(check: Check): void {
  check('a node joins only once it can serve, and a short NotReady does not remove it', async (world) => {
    const { a, b, c, web, referee } = await start(world);
    for (const [state, sign] of Object.entries(NOT_YET)) {
      await see(world, web, [a, b, sign(c)]);
      referee.expectTargets(web, [a, b], `with a new node that is ${state}`);
    }
    await see(world, web, [a, b, c]);
    await world.restart();
    for (const sign of [...Object.values(NOT_YET), cordoned, outdatedByClusterApi])
      await world.expectNoWrite('no sign of an end', () => see(world, web, [a, b, sign(c)]));
    referee.expectTargets(web, [a, b, c], 'once the node has been Ready');
  });
}

function leaving(check: Check): void {
  check(
    'each sign of its end stops new connections to a node, keeps the open ones, and can be withdrawn',
    async (world) => {
      const { a, b, web, referee } = await start(world);
      referee.connect(web);
      for (const [name, sign] of Object.entries(ENDS)) {
        await see(world, web, [a, sign(b)]);
        referee.expectTargets(web, [a], `after ${name}`);
        await world.restart();
        await world.expectNoWrite(`a second pass after ${name}`, () => see(world, web, [a, sign(b)]));
        await see(world, web, [a, b]);
        referee.expectTargets(web, [a, b], `once ${name} is withdrawn`);
      }
      referee.connections.length = 0;
    },
  );

  check('if every node is leaving they all keep serving, until another can', async (world) => {
    const { a, b, c, web, referee } = await start(world);
    const old = [a, b].map(scaledAway);
    referee.connect(web);
    await see(world, web, [...old, withCondition(c, 'Ready', 'False')]);
    referee.expectTargets(web, old, 'while every node is leaving');
    await see(world, web, [...old, c]);
    referee.expectTargets(web, [c], 'once a new node is Ready');
    referee.connections.length = 0;
    world.nodes = [c];
    await world.apply(web);
  });

  check('a node that is excluded from the start gets no traffic', async (world) => {
    const { a, b, c, web, referee } = await start(world);
    await see(world, web, [a, b, withLabel(c, 'node.kubernetes.io/exclude-from-external-load-balancers')]);
    referee.expectTargets(web, [a, b], 'with an excluded node');
  });
}

function dying(check: Check, backend: Backend): void {
  check('a node that dies without notice leaves, by a monitor or by its silence', async (world) => {
    const { a, b, c, web, referee } = await start(world);
    const health = { dead: addressesOf([c]) };
    await see(world, web, [a, b, c]);
    if (has(backend, 'monitors')) {
      referee.expectTargets(web, [a, b], 'with the controller stopped', health);
      const delayMs = world.simulator.monitorDelayMs?.(referee.packetFor(web)) ?? Infinity;
      assert.ok(delayMs <= LONGEST_MONITOR_DELAY_MS, `promise 3: a dead node gets traffic for ${delayMs} ms`);
    }
    await see(world, web, [a, b, withCondition(c, 'Ready', 'Unknown')]);
    referee.expectTargets(web, [a, b], 'once its kubelet is silent', health);
  });
}

function localPolicy(check: Check, backend: Backend): void {
  const pod = ({ metadata }: Node, state: Endpoint['state'], last: number): Endpoint => ({
    address: `10.244.0.${last}`,
    nodeName: metadata.name,
    ports: { [`p${HTTP.port}`]: 8080 },
    state,
  });

  check('a Local Service sends traffic only to its pods, as they move', async (world) => {
    const { a, b, web, referee } = await start(world, true);
    const expectOn = (on: Node, off: Node, when: string) =>
      referee.expectTargets(web, [on], when, { withoutPods: addressesOf([off]) });
    web.endpoints = [pod(a, 'ready', 1)];
    await see(world, web, [a, b]);
    expectOn(a, b, 'with a pod on one node');
    referee.connect(web);
    if (has(backend, 'healthChecks')) expectOn(b, a, 'when the pod moves while the controller is stopped');

    web.endpoints = [pod(a, 'terminating', 1), pod(b, 'ready', 2)];
    await see(world, web, [a, b]);
    expectOn(b, a, 'when the pod has moved');
    referee.connections.length = 0;
  });

  check('a Local Service keeps a leaving node until another can take its traffic', async (world) => {
    const { a, b, web, referee } = await start(world, true);
    web.endpoints = [pod(a, 'ready', 1)];
    await see(world, web, [a, b]);
    await see(world, web, [scaledAway(a), b]);
    referee.expectTargets(web, [a], 'with the only pod on a leaving node', { withoutPods: addressesOf([b]) });
    web.endpoints = [pod(a, 'ready', 1), pod(b, 'ready', 2)];
    await see(world, web, [scaledAway(a), b]);
    referee.expectTargets(web, [b], 'with a pod on another node too');
  });
}
