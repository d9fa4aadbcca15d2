import { connectKubernetes, listNodes, listServices, nodeSchema } from '@fairlead/controller';
import { FairleadError } from '@fairlead/core';
import { testNode } from '@fairlead/simulator';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { watchEvents } from '../src/kubernetes/watch-stream.ts';
import { service, startAll, startCluster } from './harness.ts';

describe('a watch', () => {
  /** Nodes, Services and Pending pods. */
  const WATCHES = 3;

  async function watching(options = {}) {
    const k8s = await startCluster();
    let lists = 0;
    // A list of one item only asks for the server's revision.
    k8s.intercept(
      ({ label, query }) => void (label === 'list nodes' && query.get('limit') !== '1' && lists++),
    );
    const all = await startAll(options, k8s);
    await k8s.until(() => k8s.openWatches() === WATCHES);
    return { ...all, lists: () => lists };
  }

  test('resumes after a cut connection, from its bookmark, without a new list', async () => {
    const { k8s, barrier, lists } = await watching();
    k8s.compact();
    k8s.sendBookmarks();
    await barrier();
    k8s.dropWatches();
    k8s.deleteNode('b');
    await barrier();
    await k8s.until(() => k8s.openWatches() === WATCHES);
    expect(lists()).toBe(1);
  });

  test('lists again after 410, and finds what it missed', async () => {
    const { k8s, cloud, lists } = await watching();
    k8s.silenceWatches();
    k8s.applyService(service('web'));
    k8s.deleteNode('b');
    k8s.compact();
    k8s.dropWatches();
    await k8s.until(() => cloud.of('web')?.members.length === 1);
    expect(lists()).toBe(2);
  });

  test('lists everything again when etcd is restored to an earlier revision', async () => {
    const { k8s, cloud, barrier } = await watching();
    k8s.applyService(service('web'));
    await k8s.addressOf('web');
    const restore = k8s.snapshot();
    for (let edit = 0; edit < 200; edit++)
      k8s.patchNode('a', { metadata: { annotations: { edit: `${edit}` } } });
    k8s.deleteNode('b');
    k8s.patchService('web', { spec: { ports: [{ port: 81 }] } });
    await k8s.until(() => cloud.of('web')!.members.length === 1 && cloud.of('web')!.ports[0] === 81);
    await barrier();

    restore();
    k8s.applyNode(testNode('c', '10.0.0.3'));
    await k8s.until(() => cloud.of('web')!.members.length === 3 && cloud.of('web')!.ports[0] === 80);
  });

  test('that goes silent is replaced', async () => {
    const { k8s } = await watching({ kubernetes: { watchTimeoutMs: 200 } });
    k8s.silenceWatches();
    k8s.applyService(service('web'));
    expect(await k8s.addressOf('web')).toBe('198.51.100.1');
  });

  test.each([
    [{ type: 'drop' }],
    [{ type: 'fail', status: 429 }],
    [{ type: 'fail', status: 410 }],
    [{ type: 'reply', status: 502, body: '<html>Bad gateway</html>' }],
    [{ type: 'reply', status: 200, body: '<html>Sign in</html>\n' }],
    [{ type: 'reply', status: 200, body: '{"type":"ADDED","obj' }],
    [{ type: 'reply', status: 200, body: '{"type":"ERROR","object":{"code":500,"message":"etcd"}}\n' }],
  ])('outlasts a spell of %j, and loses nothing', async (fault: any) => {
    const { k8s, cloud, barrier } = await watching();
    k8s.applyService(service('old'));
    await k8s.addressOf('old');
    let left = 6;
    k8s.intercept(({ verb }) => (['list', 'watch'].includes(verb) && left-- > 0 ? fault : undefined));
    k8s.dropWatches();
    await barrier();
    expect(cloud.methods('old')).toEqual(['ensure']);
  });
});

describe('a list', () => {
  async function connect(
    nodes = Array.from({ length: 130 }, (_, index) => testNode(`n${index}`, '10.0.0.1')),
  ) {
    const k8s = await startCluster(nodes);
    const client = await connectKubernetes({ kubeconfig: k8s.kubeconfigFile, env: {} });
    onTestFinished(() => client.close());
    return { k8s, client };
  }

  test('is read in pages, and starts over when a page token expires', async () => {
    const { k8s, client } = await connect();
    k8s.intercept(() => void (k8s.requestCounts()['list nodes'] === 2 && k8s.compact()));
    const names = (await listNodes(client)).map(({ metadata }) => metadata.name);
    expect([names.length, new Set(names).size, k8s.requestCounts()['list nodes']]).toEqual([130, 130, 5]);
  });

  test('takes smaller pages when the largest annotations fill a reply past its limit', async () => {
    const { k8s, client } = await connect([]);
    const annotations = { bulk: '"'.repeat(255 * 1024) };
    for (let index = 0; index < 130; index++) k8s.applyService(service(`s${index}`, {}, annotations));
    expect(await listServices(client)).toHaveLength(130);
  });

  test('waits out the Retry-After of a throttled page, and goes on from there', async () => {
    const { k8s } = await connect();
    const pauses: number[] = [];
    const clock = { now: Date.now, sleep: async (ms: number) => void pauses.push(ms) };
    const client = await connectKubernetes({ kubeconfig: k8s.kubeconfigFile, env: {}, runtime: { clock } });
    onTestFinished(() => client.close());
    const body = 'Too many requests, please try again later.';
    k8s.intercept(() =>
      k8s.requestCounts()['list nodes'] === 2
        ? { type: 'reply', status: 429, headers: { 'retry-after': '8' }, body }
        : undefined,
    );
    expect(await listNodes(client)).toHaveLength(130);
    expect([pauses, k8s.requestCounts()['list nodes']]).toEqual([[8000], 4]);
  });

  test('of Services holds those that have or had a load balancer', async () => {
    const { k8s, client } = await connect([]);
    k8s.applyService(service('web'));
    k8s.applyService({
      ...service('', { type: 'NodePort' }),
      metadata: { name: 'was', finalizers: ['service.kubernetes.io/load-balancer-cleanup'] },
    });
    expect((await listServices(client)).map(({ metadata }) => metadata.name)).toEqual(['was', 'web']);
  });

  test('keeps only the fields that are used', () => {
    const node = {
      metadata: { name: 'a', creationTimestamp: null, managedFields: [{}], annotations: { big: 'x' } },
      status: {
        images: [{ names: ['x'] }],
        conditions: [
          { type: 'DiskPressure', status: 'False' },
          { type: 'Ready', status: 'True', lastHeartbeatTime: 'now' },
        ],
      },
    };
    expect(nodeSchema.parse(node)).toEqual({
      metadata: { name: 'a', annotations: {} },
      status: { conditions: [{ type: 'Ready', status: 'True' }] },
    });
  });
});

describe('the stream parser', () => {
  const read = (chunks: Iterable<Uint8Array>, limit?: number) =>
    Array.fromAsync(watchEvents(chunks, z.object({ text: z.string() }), limit));
  const cut = (bytes: Uint8Array, places: number[]) =>
    [0, ...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b)].map((from, index, all) =>
      bytes.subarray(from, all[index + 1]),
    );
  const event = fc.record({
    type: fc.constantFrom('ADDED', 'MODIFIED', 'DELETED'),
    object: fc.record({ text: fc.string({ unit: 'binary' }) }),
  });
  const places = fc.array(fc.nat());

  test('gives the same events wherever the bytes are split', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(event),
        places,
        fc.constantFrom('\n', '\r\n', '\n\n'),
        async (events, at, ending) => {
          const bytes = Buffer.from(events.map((each) => JSON.stringify(each) + ending).join(''));
          expect(await read(cut(bytes, at))).toEqual(events);
        },
      ),
    ));

  test('gives only whole events of a stream that is cut short', () =>
    fc.assert(
      fc.asyncProperty(fc.array(event), fc.nat(), async (events, at) => {
        const [bytes] = cut(Buffer.from(events.map((each) => `${JSON.stringify(each)}\n`).join('')), [at]);
        expect(await read([bytes!])).toEqual(events.slice(0, bytes!.filter((byte) => byte === 10).length));
      }),
    ));

  test('answers anything else with a clear error', () => {
    const line = fc.oneof(
      fc.json(),
      fc.uint8Array().map((bytes) => `x${Buffer.from(bytes)}`),
      fc.jsonValue().map((object) => JSON.stringify({ type: 'ADDED', object: [object] })),
    );
    return fc.assert(
      fc.asyncProperty(line, (text) =>
        expect(read([Buffer.from(`${text}\n`)]))
          .rejects.toBeInstanceOf(FairleadError)
          .then(() => {}),
      ),
    );
  });

  test('refuses an endless line at its limit, and deep nesting without a crash', async () => {
    let sent = 0;
    function* endless() {
      for (const mebibyte = Buffer.alloc(2 ** 20, 'x'); ;) yield (sent++, mebibyte);
    }
    await expect(read(endless())).rejects.toThrow('larger than 16777216 bytes');
    expect(sent).toBe(17);
    await expect(read([Buffer.from(`${'['.repeat(100_000)}\n`)])).rejects.toThrow('not JSON');
  });
});
