import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:https';
import { connectKubernetes, loadKubeConfig } from '@fairlead/controller';
import { Secrets, systemClock } from '@fairlead/core';
import { MockAgent } from 'undici';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { first, scratch, second } from './files.ts';

const base64 = (text: string) => Buffer.from(text).toString('base64');
const kubeconfig = (cluster: object, user: object = {}) =>
  stringify({
    'current-context': 'main',
    clusters: [{ name: 'c', cluster }],
    users: [{ name: 'u', user }],
    contexts: [{ name: 'main', context: { cluster: 'c', user: 'u' } }],
  });

/** A TLS server that says what it saw, and refuses the token `expired`. */
async function startServer() {
  const server = createServer(
    { ...first, requestCert: true, rejectUnauthorized: false },
    ({ headers, socket, url }: any, response) => {
      response.statusCode = headers.authorization === 'Bearer expired' ? 401 : 200;
      response.end(JSON.stringify({ ...headers, url, serial: socket.getPeerCertificate().serialNumber }));
    },
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const { port } = server.address() as any;
  return {
    port,
    cluster: { server: `https://127.0.0.1:${port}`, 'certificate-authority-data': base64(first.cert) },
  };
}

async function connect(options: Parameters<typeof connectKubernetes>[0]) {
  const time = { skippedMs: 0 };
  const clock = { ...systemClock, now: () => systemClock.now() + time.skippedMs };
  const client = await connectKubernetes({ env: {}, ...options, runtime: { clock, ...options?.runtime } });
  onTestFinished(() => client.close());
  const seen = async () =>
    JSON.parse((await client.request({ method: 'GET', path: '/version', operation: 'test' })).text);
  return { time, seen };
}

describe('credentials', () => {
  test('a token, impersonation and a path prefix reach a verified server', async () => {
    const [write, { cluster }] = [await scratch(), await startServer()];
    const text = kubeconfig(
      { ...cluster, server: `${cluster.server}/k8s/c-1/` },
      { token: 'abcd', as: 'narrow' },
    );
    const { seen } = await connect({ kubeconfig: await write('config', text) });
    expect(await seen()).toMatchObject({
      authorization: 'Bearer abcd',
      'impersonate-user': 'narrow',
      url: '/k8s/c-1/version',
    });
  });

  test('a server that another CA signed is refused, unless the file says so', async () => {
    const [write, { cluster }] = [await scratch(), await startServer()];
    const wrong = await connect({
      kubeconfig: await write(
        'a',
        kubeconfig({ ...cluster, 'certificate-authority-data': base64(second.cert) }),
      ),
    });
    await expect(wrong.seen()).rejects.toMatchObject({ kind: 'auth' });
    const lax = await connect({
      kubeconfig: await write('b', kubeconfig({ server: cluster.server, 'insecure-skip-tls-verify': true })),
    });
    expect(await lax.seen()).toMatchObject({ url: '/version' });
  });

  test.each(['file', 'kubeconfig'])(
    'a CA that is rotated in its %s is trusted without a restart',
    async (place) => {
      const [write, { cluster }] = [await scratch(), await startServer()];
      async function trust(ca: string, server = cluster.server) {
        await write('ca.crt', ca);
        const entry =
          place === 'file'
            ? { 'certificate-authority': 'ca.crt' }
            : { 'certificate-authority-data': base64(ca) };
        return write('config', kubeconfig({ server, ...entry }));
      }
      const { seen, time } = await connect({ kubeconfig: await trust(second.cert) });
      await expect(seen()).rejects.toMatchObject({ kind: 'auth' });
      await trust(first.cert, 'https://127.0.0.1:1');
      await expect(seen()).rejects.toMatchObject({ kind: 'auth' });
      await trust(second.cert + first.cert);
      expect(await seen()).toMatchObject({ url: '/version' });

      await trust(second.cert);
      time.skippedMs = 60_000;
      await expect.poll(() => seen().catch(({ kind }) => kind), { timeout: 30_000 }).toBe('auth');
    },
  );

  test('a token is not sent in the clear beyond loopback', async () => {
    const dispatcher = new MockAgent();
    dispatcher.disableNetConnect();
    dispatcher
      .get('http://api.test')
      .intercept({ path: '/version' })
      .reply(200, ({ headers }) => JSON.stringify(headers));
    const file = await (
      await scratch()
    )('config', kubeconfig({ server: 'http://api.test' }, { token: 'abcd' }));
    expect(
      JSON.stringify(await (await connect({ kubeconfig: file, runtime: { dispatcher } })).seen()),
    ).not.toContain('abcd');
  });

  test('client certificates are found beside the file, and are read again when they are renewed', async () => {
    const [write, { cluster }] = [await scratch(), await startServer()];
    const install = ({ cert, key }: typeof first) =>
      Promise.all([write('me.crt', cert), write('me.key', key)]);
    await Promise.all([install(first), write('ca.crt', first.cert)]);
    const text = kubeconfig(
      { server: cluster.server, 'certificate-authority': 'ca.crt' },
      { 'client-certificate': 'me.crt', 'client-key': './me.key' },
    );
    const { seen, time } = await connect({ kubeconfig: await write('config', text) });
    expect((await seen()).serial).toBe(new X509Certificate(first.cert).serialNumber);
    await install(second);
    time.skippedMs = 60_000;
    await expect
      .poll(async () => (await seen()).serial, { timeout: 30_000 })
      .toBe(new X509Certificate(second.cert).serialNumber);
  });

  test("a pod's token is read again after a 401 and each minute, and kept while its file is unusable", async () => {
    const [write, { port }] = [await scratch(), await startServer()];
    await Promise.all([write('ca.crt', first.cert), write('token', 'expired')]);
    const [secrets, warn] = [new Secrets(), vi.fn()];
    const env = { KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: String(port) };
    const { seen, time } = await connect({
      env,
      serviceAccountDirectory: write.directory,
      runtime: { secrets, logger: { warn } as any },
    });
    await expect(seen()).rejects.toMatchObject({ status: 401 });
    await write('token', 'second\n');
    expect((await seen()).authorization).toBe('Bearer second');

    await write('token', '');
    time.skippedMs += 60_000;
    await seen();
    await vi.waitFor(() => expect(warn).toHaveBeenCalled(), 30_000);
    expect((await seen()).authorization).toBe('Bearer second');
    await write('token', 'third');
    time.skippedMs += 60_000;
    await expect.poll(async () => (await seen()).authorization, { timeout: 30_000 }).toBe('Bearer third');
    expect(secrets.redact('second third')).toBe('[redacted] [redacted]');
  });

  const plugin = (script: string) => ({
    exec: {
      apiVersion: 'client.authentication.k8s.io/v1',
      command: process.execPath,
      args: ['-e', script],
      env: [{ name: 'MY_SECRET', value: 'planted' }],
      provideClusterInfo: true,
    },
  });

  test('an exec plugin is told about the cluster, and runs once for many requests', async () => {
    const [write, { cluster }] = [await scratch(), await startServer()];
    const script = `const { spec } = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
      console.log(JSON.stringify({ status: { token: [process.env.MY_SECRET, spec.cluster.server, process.pid].join('+') } }))`;
    const { seen } = await connect({
      kubeconfig: await write('config', kubeconfig(cluster, plugin(script))),
    });
    const [one, two] = [await seen(), await seen()];
    expect(one.authorization).toContain(`Bearer planted+${cluster.server}+`);
    expect(two.authorization).toBe(one.authorization);
  });

  test.each([
    [
      plugin('console.error("bad " + process.env.MY_SECRET); process.exit(3)'),
      /failed \(3\): bad \[redacted\]$/,
    ],
    [
      plugin('console.log("token: planted")'),
      /did not print an ExecCredential with a token or a certificate$/,
    ],
    [{ exec: { apiVersion: 'v1', command: './missing', args: null, env: null } }, /missing was not found/],
    [{ 'client-key-data': base64(first.key) }, /must be given together/],
    [
      { 'client-certificate-data': base64(second.cert), 'client-key-data': base64(first.key) },
      /not a PEM pair/,
    ],
    [{ tokenFile: 'nowhere' }, /nowhere: cannot be read/],
    [{ token: 'two words' }, /the token holds a space/],
  ])('unusable credentials fail at once (%#)', async (user, message) => {
    const file = await (await scratch())('config', kubeconfig({ server: 'https://127.0.0.1' }, user));
    await expect(connectKubernetes({ kubeconfig: file, env: {} })).rejects.toThrow(message);
  });
});

describe('a kubeconfig', () => {
  const clean = kubeconfig(
    { server: 'https://api.test:6443', 'certificate-authority-data': base64(first.cert) },
    { token: 'abcd' },
  );
  const expected = { server: 'https://api.test:6443', tls: { ca: first.cert }, user: { token: 'abcd' } };

  test.each([
    ['CRLF and a BOM', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['CR alone', clean.replaceAll('\n', '\r')],
    ['a document mark and comments', `# mine\n---\n${clean}preferences: {}\n`],
    ['wrapped base64', clean.replace(/(data: .{60})/, '$1\n        ')],
    [
      'blank and null fields',
      clean.replace(
        'token: abcd',
        'token: abcd\n      tokenFile: ""\n      as-user-extra: null\n      exec: null',
      ),
    ],
  ])('works with %s', async (_, text) => {
    expect(
      await loadKubeConfig({ kubeconfig: await (await scratch())('config', text), env: {} }),
    ).toMatchObject(expected);
  });

  test.each([
    [clean.replace('token: abcd', 'token: "abcd\\q"'), /config:10: is not valid YAML \(bad dq escape\)$/],
    [
      clean.replace('token: abcd', 'token: *abcd'),
      /config: has a YAML alias that is undefined, or expands too far$/,
    ],
    [clean.replace('token: abcd', 'token: [abcd]'), /config:10: users.0.user.token: .*expected string/],
    [clean.replace('token: abcd', 'auth-provider: { name: oidc }'), /config:10: .*use an exec plugin/],
    [clean.replace('token: abcd', 'as-groups: [narrow]'), /config:10: .*groups is not supported/],
    [clean.replace('context: main', 'context: other'), /config:1: context "other" is not defined/],
    [clean.replace('user: u', 'user: v'), /config:15: user "v" is not defined/],
    [clean.replace('https://', 'ftp://'), /config:5: the API server's address/],
    [clean.replace('-data: ', '-data: !!str %'), /config:6: /],
    [clean.replace('users:', 'users:\n  - name: u'), /config:9: "u" is in users twice/],
    ['', /config: current-context is not set/],
  ])('names the file, the line and the cause (%#)', async (text, message) => {
    await expect(
      loadKubeConfig({ kubeconfig: await (await scratch())('config', text), env: {} }),
    ).rejects.toThrow(message);
  });

  test('KUBECONFIG merges its files, the first winning, and --master replaces the address', async () => {
    const write = await scratch();
    const files = [
      await write('a', 'users: [{ name: u, user: { token: mine } }]'),
      `${write.directory}/missing`,
      await write('b', clean),
    ];
    const config = await loadKubeConfig({ env: { KUBECONFIG: files.join(':') }, master: 'other.test:443' });
    expect(config).toMatchObject({
      server: 'https://other.test',
      tls: expected.tls,
      user: { token: 'mine' },
    });
  });

  test('in a pod, an IPv6 address works, and --master keeps the service account', async () => {
    const write = await scratch();
    await write('ca.crt', first.cert);
    const pod = {
      env: { KUBERNETES_SERVICE_HOST: 'fd00::1', KUBERNETES_SERVICE_PORT: '6443' },
      serviceAccountDirectory: write.directory,
    };
    expect((await loadKubeConfig(pod)).server).toBe('https://[fd00::1]:6443');
    expect(await loadKubeConfig({ ...pod, master: 'https://api.test' })).toMatchObject({
      server: 'https://api.test',
      source: 'in-cluster',
    });
    await expect(loadKubeConfig({ env: {} })).rejects.toThrow('no Kubernetes credentials were found');
  });
});
