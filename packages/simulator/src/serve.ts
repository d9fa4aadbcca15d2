import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { explain, isIp, values } from '@fairlead/core';
import type { Interceptor, SimulatedCloud, SimulatedRequest } from './cloud.ts';
import type { Engine } from './engine.ts';

type OwnParts = 'provider' | 'cloudConfig' | 'env' | 'secrets' | 'nodes' | 'addNode' | 'removeNode';
type TrafficParts = 'reach' | 'keepsOpen' | 'monitorDelayMs';

/** What is particular to one cloud. `serveCloud` adds latency, faults, counts and the `/_sim` routes. */
export interface CloudModel extends Pick<SimulatedCloud, OwnParts | TrafficParts | 'resources' | 'meddle'> {
  /** The cloud's API; a Hono app's `fetch` fits. */
  fetch(request: Request): Response | Promise<Response>;
  classify(method: string, url: URL, body: string): Pick<SimulatedRequest, 'label' | 'kind'>;
  /** A cheaper `resources().length`. */
  countResources?(): number;
  /** An injected failure, in the cloud's own error format. */
  failure(status: number, request: SimulatedRequest): Response;
}

interface Answer {
  status: number;
  headers: Record<string, string>;
  body: string;
}

async function toAnswer(response: Response): Promise<Answer> {
  return {
    status: response.status,
    headers: Object.fromEntries(response.headers),
    body: await response.text(),
  };
}

/** Serves a model on a free loopback port. Whatever else the model has stays on the result. */
export async function serveCloud<Model extends CloudModel>(
  engine: Engine,
  build: (url: string) => Model | Promise<Model>,
): Promise<SimulatedCloud & Model> {
  const server = createServer({ keepAliveTimeout: 120_000, maxHeaderSize: 2 ** 17 });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const model = await build(origin);
  const counts: Record<string, number> = {};
  const totals = { requests: 0, writes: 0 };
  const lastReads = new Map<string, Answer>();
  let interceptor: Interceptor | undefined;
  const stats = () => ({ ...totals, resources: model.countResources?.() ?? model.resources().length });

  function inspect({ pathname, searchParams }: URL): Response {
    if (pathname === '/_sim/stats') return Response.json(stats());
    if (pathname !== '/_sim/reach')
      return Response.json({ error: 'try /_sim/stats or /_sim/reach' }, { status: 404 });
    const [from, to] = [searchParams.get('from') ?? '', searchParams.get('to') ?? ''];
    try {
      if (!isIp(from) || !isIp(to)) throw new Error('from and to must be IP addresses');
      const port = values.integer(1, 65535).parse(searchParams.get('port') ?? '');
      const protocol = values.oneOf('TCP', 'UDP', 'SCTP').parse(searchParams.get('protocol') ?? 'TCP');
      return Response.json({ backends: model.reach({ from, to, port, protocol }) });
    } catch (error) {
      return Response.json({ error: explain(error) }, { status: 400 });
    }
  }

  /** Undefined cuts the connection. */
  async function answer(incoming: IncomingMessage): Promise<Answer | undefined> {
    const { method = 'GET', url: path = '/' } = incoming;
    const url = new URL(origin + path);
    if (url.pathname.startsWith('/_sim/')) return toAnswer(inspect(url));
    const body = (await buffer(incoming)).toString();
    const request = { method, path, ...model.classify(method, url, body) };
    totals.requests++;
    if (request.kind === 'write') totals.writes++;
    counts[request.label] = (counts[request.label] ?? 0) + 1;

    const halfLatency = (engine.options.latencyMs ?? 0) / 2;
    if (halfLatency > 0) await sleep(halfLatency);
    const fault = await interceptor?.(request);
    if (fault?.type === 'drop') return undefined;
    if (fault?.type === 'fail') return toAnswer(model.failure(fault.status, request));
    if (fault?.type === 'reply') return { headers: {}, ...fault };
    const readKey = `${path} ${body}`;
    if (fault?.type === 'stale' && lastReads.has(readKey)) return lastReads.get(readKey);

    const headers = incoming.headers as Record<string, string>;
    const response = await model.fetch(
      new Request(url, { method, headers, body: body === '' ? null : body }),
    );
    const remainingMs = halfLatency + engine.takeListCostMs();
    if (request.kind === 'write') engine.changed();
    const result = await toAnswer(response);
    if (interceptor && request.kind === 'read' && response.ok) {
      if (lastReads.size > 1000) lastReads.clear();
      lastReads.set(readKey, result);
    }
    if (remainingMs > 0) await sleep(remainingMs);
    return fault?.type === 'lose-reply' ? undefined : result;
  }

  server.on('request', (incoming: IncomingMessage, outgoing: ServerResponse) => {
    answer(incoming).then(
      (result) =>
        result ? outgoing.writeHead(result.status, result.headers).end(result.body) : outgoing.destroy(),
      (error: unknown) => outgoing.writeHead(500).end(`simulator fault: ${explain(error)}`),
    );
  });

  return Object.assign(model, {
    url: origin,
    stats,
    requestCounts: () => ({ ...counts }),
    operations: () => engine.operations,
    settled: () => engine.settled(),
    hurry: () => engine.hurry(),
    onChange: (listener) => engine.onChange(listener),
    tune: (options) => void Object.assign(engine.options, options),
    intercept: (next) => void (interceptor = next),
    async close() {
      engine.stop();
      if (!server.listening) return;
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  } satisfies Omit<SimulatedCloud, keyof CloudModel>);
}
