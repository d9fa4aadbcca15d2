import assert from 'node:assert/strict';
import { explain } from '@fairlead/core';
import type { Fault } from '../../cloud.ts';
import { has } from '../backend.ts';
import { onReads, type Check, type Checks } from '../check.ts';
import { HTTP, HTTPS, MOVED_HTTP, OFFICE } from '../spec.ts';

const page = (status: number): Fault => ({
  type: 'reply',
  status,
  headers: { 'content-type': 'text/html' },
  body: '<html><head><title>Gateway</title></head><body>Not found</body></html>',
});
const json = (body: string): Fault => ({
  type: 'reply',
  status: 200,
  headers: { 'content-type': 'application/json' },
  body,
});

/** What proxies and dying servers answer. None of it says anything about a resource. */
export const BROKEN_REPLIES = {
  'an HTML page with status 200': page(200),
  'an HTML page with status 404': page(404),
  'an HTML page with status 502': page(502),
  'a truncated reply': json('{"items":[{"id":"'),
  'an empty reply': json(''),
};

export const serving: Checks = (check, backend) => {
  nodeChanges(check);
  brokenReplies(check);

  check('the address stays through a change of port, node port or traffic policy', async (world) => {
    const web = await world.create();
    for (const change of [{ ports: [MOVED_HTTP] }, { ports: [HTTPS] }, { local: true }, { local: false }]) {
      await world.apply(web.edit(change));
    }
  });

  if (!has(backend, 'severalPorts')) return;
  check('a port serves while others are added, reordered and removed', async (world) => {
    const web = await world.create({ ports: [HTTPS] });
    for (const ports of [[HTTP, HTTPS], [HTTPS, HTTP], [HTTP], [HTTPS, HTTP]])
      await world.apply(web.edit({ ports }));
    await world.expectNoWrite('a second pass', () => world.apply(web));
  });
};

function nodeChanges(check: Check): void {
  check('traffic flows while nodes are added, removed and all replaced', async (world) => {
    const web = await world.create();
    for (const [from, to] of [
      [0, 3],
      [1, 2],
      [2, 4],
    ]) {
      world.nodes = world.machines.slice(from, to);
      await world.apply(web);
    }
    const doomed = world.simulator.addNode();
    world.nodes = [...world.nodes, doomed];
    await world.apply(web);
    world.simulator.removeNode(doomed.metadata.name);
    world.nodes = world.nodes.slice(0, -1);
    await world.apply(web);
  });

  check("members follow a node's new address, and stay when it is cordoned", async (world) => {
    const web = await world.create();
    const moved = world.simulator.addNode();
    world.nodes = world.nodes.map((node, index) =>
      index === 1 ? { ...moved, metadata: node.metadata } : node,
    );
    await world.apply(web);
    world.nodes = world.nodes.map((node) => ({ ...node, spec: { ...node.spec, unschedulable: true } }));
    await world.expectNoWrite('cordoning', () => world.apply(web));
  });

  check('a slow node pass that overlaps an edit never brings older members back', async (world) => {
    const [{ loadBalancer }, web] = [world.main, await world.create()];
    const older = (world.nodes = world.machines.slice(0, 3));
    const update = () => loadBalancer.updateLoadBalancer(web.service, older, world.callFor());
    world.simulator.tune({ delayMs: 5 });
    const slow = update();
    world.nodes = world.machines.slice(1);
    await Promise.all([slow, world.apply(web.edit(world.someEdit))]);
    await world.expectNoWrite('a pass that was queued with older nodes', update);
    world.expectRest([web]);
  });
}

function brokenReplies(check: Check): void {
  check('an HTML page or a truncated reply is a clear error, and never means "not there"', async (world) => {
    const [{ loadBalancer }, web] = [world.main, await world.create()];
    const calls: (() => Promise<unknown>)[] = [
      () => loadBalancer.ensureLoadBalancer(web.service, world.nodes),
      () => loadBalancer.getLoadBalancer(web.service),
      () => loadBalancer.ensureLoadBalancerDeleted(web.service),
      () => loadBalancer.listOwned(),
    ];
    for (const [what, fault] of Object.entries(BROKEN_REPLIES)) {
      for (const call of calls) {
        const { error } = await world.expectNoWrite(what, () =>
          world.sabotaged(onReads(fault), () => world.attempt(call())),
        );
        assert.ok(error, `${what} passed for an answer in ${String(call)}`);
        assert.doesNotMatch(explain(error), /<html|Unexpected (token|end)|undefined/);
      }
    }
  });

  check('no single failed look-up leads to a write', async (world) => {
    const web = await world.create({ ranges: world.has('sourceRanges') ? [OFFICE] : undefined });
    const reads = new Set<string>();
    await world.restart();
    await world.pass([web], ({ kind, label }) => void (kind === 'read' && reads.add(label)));
    for (const read of reads) {
      await world.restart();
      for (const fault of [page(404), json('{"'), { type: 'fail', status: 500 } as const]) {
        await world.expectNoWrite(`a pass in which ${read} failed`, () =>
          world.pass([web], ({ label }) => (label === read ? fault : undefined)),
        );
      }
    }
    await world.apply(web);
  });
}
