import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inspect } from 'node:util';
import {
  createRuntime,
  FairleadError,
  HttpClient,
  parseReply,
  path,
  trustedLink,
  withQuery,
} from '@fairlead/core';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';

async function listen(server, scheme = 'http') {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

function client({ runtime: overrides = {}, ...options }: any = {}) {
  const pauses: number[] = [];
  const clock = { now: () => performance.now(), sleep: async (ms) => void pauses.push(ms) };
  const runtime = createRuntime({ clock, ...overrides });
  const readFailure = (body: any) => body?.error && { message: body.error };
  const http = new HttpClient({ api: 'test', runtime, readFailure, env: {}, ...options });
  onTestFinished(() => http.close());
  return { http, pauses, runtime };
}

/** A server that answers each request with the next handler, and the last one from then on. */
async function scripted(handlers: any[], options?) {
  const seen: any[] = [];
  const url = await listen(
    createServer((request, response) => {
      seen.push(request);
      handlers[Math.min(seen.length, handlers.length) - 1](response, request);
    }),
  );
  const made = client(options);
  const send = (request = {}) => made.http.request({ method: 'GET', url, operation: 'op', ...request });
  return { ...made, url, seen, send };
}

const reply =
  (status, body: any = {}, headers = {}) =>
  (response) =>
    response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
const cut = (response) => response.destroy();

describe('retries', () => {
  test.each(['GET', 'PUT', 'DELETE'])('%s is repeated after a 503 and a cut connection', async (method) => {
    const { send, seen } = await scripted([reply(503), cut, reply(200)]);
    expect((await send({ method })).status).toBe(200);
    expect(seen).toHaveLength(3);
  });

  test.each([
    ['a 502', reply(502)],
    ['a lost reply', cut],
  ])('a create is not repeated after %s', async (_, handler) => {
    const { send, seen } = await scripted([handler, reply(201)]);
    await expect(send({ method: 'POST', json: {} })).rejects.toMatchObject({
      outcomeUnknown: true,
      retryable: true,
    });
    expect(seen).toHaveLength(1);
  });

  test('a throttled create is repeated after Retry-After', async () => {
    const { send, pauses } = await scripted([reply(429, {}, { 'retry-after': '7' }), reply(201)]);
    expect((await send({ method: 'POST' })).status).toBe(201);
    expect(pauses).toEqual([7000]);
  });

  test('a very long Retry-After goes to the caller', async () => {
    const { send } = await scripted([reply(429, {}, { 'retry-after': '600' })]);
    await expect(send()).rejects.toMatchObject({ kind: 'throttled', retryAfterMs: 600_000 });
  });

  test('a refusal is final', async () => {
    const { send, seen } = await scripted([reply(400, { error: 'bad port' })]);
    await expect(send()).rejects.toMatchObject({
      kind: 'refused',
      retryable: false,
      message: expect.stringContaining('400 bad port'),
    });
    expect(seen).toHaveLength(1);
  });

  test('a reply that never ends times out', async () => {
    const { send } = await scripted([(response) => response.writeHead(200).write('{')]);
    await expect(send({ method: 'POST', timeoutMs: 50 })).rejects.toMatchObject({
      kind: 'timeout',
      outcomeUnknown: true,
    });
  });

  test("an abort rejects with the caller's reason", async () => {
    const controller = new AbortController();
    const { send } = await scripted([() => controller.abort(new Error('stop'))]);
    await expect(send({ signal: controller.signal })).rejects.toThrow('stop');
  });
});

describe('bad replies', () => {
  test("only the API's own 404 means that something is missing", async () => {
    const own = await scripted([reply(404, { error: 'no such port' })]);
    await expect(own.send()).rejects.toMatchObject({ kind: 'not-found' });
    const proxy = await scripted([reply(404, '<html><title>Not Found</title></html>')]);
    const error = await proxy.send().catch((failure) => failure);
    expect(error.kind).toBe('unavailable');
    expect(error.message).toContain('an HTML page ("Not Found")');
  });

  test.each([
    ['<html>Welcome</html>', /an HTML or XML page/],
    ['{"ports": [', /cut short/],
    ['', /empty/],
    ['{"ports": 3}', /unexpected reply at "ports"/],
  ])('a 200 of %j names the cause', async (body, cause) => {
    const answer = await (await scripted([reply(200, body)])).send();
    expect(() => parseReply(answer, z.object({ ports: z.array(z.string()) }))).toThrow(cause);
  });

  test('nesting is read up to its limit, and brackets in a string are text', async () => {
    const read = async (body: string) =>
      parseReply(await (await scripted([reply(200, body)])).send(), z.array(z.any()));
    const nested = (depth: number) => `${'[{"a":'.repeat(depth / 2)}1${'}]'.repeat(depth / 2)}`;
    expect(await read(nested(20_000))).toHaveLength(1);
    await expect(read(nested(20_002))).rejects.toThrow('nested over 20000 levels deep');
    const texts = ['\\', `"${'['.repeat(30_000)}`, ...Array(30_000).fill([])];
    expect(await read(JSON.stringify(texts))).toEqual(texts);
  });

  test('a request that is cut by closing the client is not tried again', async () => {
    const { http, send, pauses } = await scripted([() => void http.close()]);
    await expect(send()).rejects.toThrow();
    expect(pauses).toEqual([]);
  });

  test('an endless reply is refused', async () => {
    const chunk = Buffer.alloc(2 ** 20, ' ');
    const flood = (response) => response.on('drain', () => response.write(chunk)).write(chunk);
    await expect((await scripted([flood])).send()).rejects.toThrow(/larger than 64 MiB/);
  });

  test('a redirect is not followed', async () => {
    const elsewhere = await scripted([reply(200)]);
    const { send } = await scripted([reply(302, '', { location: elsewhere.url })]);
    await expect(send()).rejects.toThrow(/redirect/);
    expect(elsewhere.seen).toEqual([]);
  });

  test('errors hold neither the query nor an echoed secret', async () => {
    const secret = 'p@ss "word"/1';
    const echo = (response, request) =>
      reply(400, `got ${request.url} and ${JSON.stringify(secret)}`)(response);
    const { send, url, runtime } = await scripted([echo, cut]);
    runtime.secrets.protect('password', secret);
    for (let round = 0; round < 2; round++) {
      const error = await send({ url: withQuery(url, { key: secret }) }).catch((failure) => failure);
      expect(error).toBeInstanceOf(FairleadError);
      expect(inspect(error, { depth: 9 })).not.toMatch(/p@ss|p%40ss/);
    }
  });
});

describe('the budget', () => {
  test('urgent requests pass waiting background ones', async () => {
    const { send, seen, url } = await scripted([reply(200)], { maxOpenRequests: 1 });
    await Promise.all([
      ...['a', 'b'].map((name) => send({ url: `${url}/${name}`, priority: 'background' })),
      send({ url: `${url}/edit` }),
    ]);
    expect(seen.map((request) => request.url)).toEqual(['/a', '/edit', '/b']);
  });

  test('it shrinks on 5xx and grows back', async () => {
    const limits: number[] = [];
    const runtime = { onRequest: ({ budget }) => limits.push(budget.limit) };
    const { send } = await scripted([reply(503), reply(503), reply(200)], { runtime });
    for (let n = 0; n < 8; n++) await send();
    expect(limits.slice(0, 2)).toEqual([4, 4]);
    expect(limits.at(-1)).toBe(6);
  });

  test('a refusal that comes as a 5xx does not shrink it', async () => {
    const onRequest = vi.fn();
    const { send } = await scripted([reply(537)], {
      runtime: { onRequest },
      readFailure: () => ({ kind: 'refused' }),
    });
    await expect(send()).rejects.toMatchObject({ kind: 'refused' });
    expect(onRequest.mock.calls[0][0].budget.limit).toBe(8);
  });

  test('it shrinks when replies slow down', async () => {
    let now = 0;
    const onRequest = vi.fn();
    const after = (ms) => (response) => ((now += ms), reply(200)(response));
    const { send } = await scripted([after(50), after(3000)], {
      runtime: { clock: { now: () => now }, onRequest },
    });
    await send();
    await send();
    expect(onRequest.mock.calls.map(([record]) => record.budget.limit)).toEqual([8, 4]);
  });

  test('a read that hangs is sent once more, and a write is not', async () => {
    const read = await scripted([() => {}, reply(200)]);
    expect((await read.send()).status).toBe(200);
    expect(read.seen).toHaveLength(2);
    const write = await scripted([() => {}, reply(200)]);
    await expect(write.send({ method: 'POST', timeoutMs: 1500 })).rejects.toMatchObject({ kind: 'timeout' });
    expect(write.seen).toHaveLength(1);
  });

  test('under 429s with no Retry-After it learns the rate', async () => {
    let [now, second, taken, refused] = [0, 0, 0, 0];
    // Time passes only while the client pauses, and concurrent pauses overlap.
    const sleep = async (ms) => {
      const until = now + ms;
      for (let turn = 0; now < until; turn++) {
        await new Promise((resolve) => setTimeout(resolve, 1));
        if (turn > 0 || ms < 100) now = Math.min(until, now + 50);
      }
    };
    const limited = (response) => {
      [second, taken] = [Math.floor(now / 1000), Math.floor(now / 1000) === second ? taken + 1 : 1];
      if (taken > 25) refused++;
      reply(taken > 25 ? 429 : 200)(response);
    };
    const { send } = await scripted([limited], {
      runtime: { clock: { now: () => now, sleep } },
      maxOpenRequests: 8,
    });
    await Promise.all(Array.from({ length: 500 }, () => send()));
    expect(refused).toBeLessThan(50);
  });

  test("a burst of 429s holds back the server's other clients until its allowance is renewed", async () => {
    const { send, url, runtime, pauses } = await scripted(
      [reply(200), reply(429), reply(429), reply(429), reply(200)],
      {
        retry: { attempts: 1, firstMs: 0, maxMs: 0 },
        runtime: { clock: { now: () => 0, sleep: async (ms) => void pauses.push(ms) } },
      },
    );
    for (let count = 0; count < 4; count++) await send().catch(() => {});
    const other = new HttpClient({ api: 'other', runtime, readFailure: () => undefined, env: {} });
    onTestFinished(() => other.close());
    await other.request({ method: 'GET', url: `${url}/other`, operation: 'op' });
    expect(pauses).toEqual([1000]);
  });

  test('it starts small, and grows', async () => {
    const onRequest = vi.fn();
    const { send } = await scripted([reply(200)], {
      runtime: { onRequest, clock: { now: () => 0 } },
    });
    for (let count = 0; count < 4; count++) await send();
    expect(onRequest.mock.calls.map(([record]) => record.budget.limit)).toEqual([8, 8, 8, 9]);
  });

  test('a fence stops writes and lets reads and logins through', async () => {
    const beforeWrite = () => {
      throw new FairleadError('fenced', 'not the leader');
    };
    const { send, seen } = await scripted([reply(200)], { runtime: { beforeWrite } });
    await expect(send({ method: 'DELETE' })).rejects.toThrow('not the leader');
    await send({ method: 'POST', effect: 'read' });
    expect(seen.map((request) => request.method)).toEqual(['POST']);
  });
});

describe('connections', () => {
  function certificate({ name = 'test', issuer = undefined } = {}) {
    const directory = mkdtempSync(join(tmpdir(), 'fairlead-'));
    onTestFinished(() => rmSync(directory, { recursive: true }));
    const options = '-x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert';
    const args = ['req', ...options.split(' '), '-addext', 'subjectAltName=IP:127.0.0.1,DNS:cloud.test'];
    args.push('-subj', `/CN=${name}`);
    if (issuer) args.push('-CA', join(issuer.directory, 'cert'), '-CAkey', join(issuer.directory, 'key'));
    execFileSync('openssl', args, { cwd: directory, stdio: 'ignore' });
    return {
      directory,
      key: readFileSync(join(directory, 'key'), 'utf8'),
      cert: readFileSync(join(directory, 'cert'), 'utf8'),
    };
  }
  const get = (url, options) => client(options).http.request({ method: 'GET', url, operation: 'op' });

  test('TLS is verified unless the config says otherwise', async () => {
    const pem = certificate();
    const url = await listen(
      createTlsServer(pem, (_, response) => response.end()),
      'https',
    );
    await expect(get(url, {})).rejects.toMatchObject({ kind: 'auth', fix: expect.stringContaining('CA') });
    expect((await get(url, { tls: { ca: pem.cert } })).status).toBe(200);
    expect((await get(url, { tls: { insecure: true } })).status).toBe(200);
  });

  test('an intermediate CA is trusted without its root, and only for what it signed', async () => {
    const root = certificate({ name: 'root' });
    const [issuer, sibling] = ['issuer', 'sibling'].map((name) => certificate({ name, issuer: root }));
    const { key, cert } = certificate({ issuer });
    const server = createTlsServer({ key, cert: cert + issuer.cert }, (_, response) => response.end());
    const url = await listen(server, 'https');
    expect((await get(url, { tls: { ca: issuer.cert } })).status).toBe(200);
    await expect(get(url, { tls: { ca: sibling.cert } })).rejects.toMatchObject({ kind: 'auth' });
  });

  test('a reply may carry a header of 20 KiB', async () => {
    const token = 'x'.repeat(20 * 1024);
    const url = await listen(createServer((_, response) => response.writeHead(200, { token }).end()));
    expect((await get(url, {})).headers.token).toBe(token);
  });

  test('a client certificate and the CA are used through a proxy too', async () => {
    const pem = certificate();
    const server = createTlsServer({ ...pem, ca: pem.cert, requestCert: true }, (_, response) =>
      response.end(),
    );
    const port = Number(new URL(await listen(server, 'https')).port);
    const tunnels: string[] = [];
    // Only the proxy sees the made-up name; it always connects to the loopback server.
    const proxy = createServer().on('connect', (request, socket) => {
      tunnels.push(request.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket
        .on('error', () => {})
        .pipe(connect(port, '127.0.0.1').on('error', () => {}))
        .pipe(socket);
    });
    const env = { HTTPS_PROXY: (await listen(proxy)).replace('http://', '') };
    const tls = { ...pem, ca: pem.cert };
    expect((await get('https://cloud.test/', { env, tls })).status).toBe(200);
    expect((await get(`https://127.0.0.1:${port}/`, { env, tls })).status).toBe(200);
    expect(tunnels).toEqual(['cloud.test:443']);
  });

  test('a stream yields chunks, and ends in an error when it goes silent', async () => {
    const { http, url } = await scripted([(response) => response.writeHead(200).write('one')]);
    const stream = http.stream({ method: 'GET', url, operation: 'watch', timeoutMs: 500 });
    expect(String((await stream.next()).value)).toBe('one');
    await expect(stream.next()).rejects.toMatchObject({ kind: 'timeout' });
  });
});

describe('URLs', () => {
  test('a value stays inside its path segment', () => {
    expect(path`/ports/${'a/b?c#d'}/tags`).toBe('/ports/a%2Fb%3Fc%23d/tags');
    for (const id of ['', '.', '..']) expect(() => path`/ports/${id}`).toThrow(/is not an id/);
  });

  test('lists repeat their parameter', () => {
    expect(withQuery('http://h.test/', { id: ['a', 'b&c'], name: undefined, limit: 0 }).search).toBe(
      '?id=a&id=b%26c&limit=0',
    );
  });

  test('a link must stay on its origin', () => {
    expect(trustedLink('/next?page=2', 'https://h.test/v2').href).toBe('https://h.test/next?page=2');
    for (const link of [
      '//other.test/',
      'http://h.test/',
      'https://h.test:8443/',
      'https://h.test@other.test/',
    ]) {
      expect(() => trustedLink(link, 'https://h.test/v2')).toThrow(/credentials are not sent there/);
    }
  });
});

describe('while a person waits', () => {
  const runtime = { firstReplyMs: 20 };

  test('a silent server fails every request at once, the queued ones too', async () => {
    const url = await listen(createServer(() => {}));
    const { http, pauses } = client({ runtime, maxOpenRequests: 1 });
    const send = () => http.request({ method: 'GET', url, operation: 'get' }).catch((error) => error.message);
    const messages = await Promise.all([send(), send(), send()]);
    expect([messages, pauses]).toEqual([Array(3).fill(`GET ${url}/: no answer within 0.02 s`), []]);
  });

  test('a server that has answered before may be slow', async () => {
    const url = await listen(createServer((_, response) => setTimeout(() => response.end('late'), 60)));
    const { http, runtime: live } = client();
    await http.request({ method: 'GET', url, operation: 'get' });
    Object.assign(live, runtime);
    expect((await http.request({ method: 'GET', url, operation: 'get' })).text).toBe('late');
  });
});
