import { once } from 'node:events';
import { truncate } from 'node:fs/promises';
import { createServer } from 'node:http';
import { pipeline, Readable } from 'node:stream';
import { createCloudStackCloud } from '@fairlead/cloudstack';
import { listNodes } from '@fairlead/controller';
import { connectTo, testService } from '@fairlead/simulator';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { FAIRLEAD, startProgram } from '../../../e2e/support/program.ts';
import { fairlead, scratch, world } from './support.ts';

async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

const cloudConf = (url: string) => `[Global]\nauth-url=${url}\nuser-id=me\npassword=hunter2`;
const MANY_TOKENS = `[${'1,'.repeat(2 ** 20)}]`;

describe('under a heap of 96 MiB, the program refuses', { timeout: 120_000 }, () => {
  async function capped(...args: string[]) {
    const env = { NODE_OPTIONS: '--max-old-space-size=96' };
    const program = startProgram([...FAIRLEAD, ...args, '--cloud-provider=openstack'], env);
    onTestFinished(async () => void (await program.stop('SIGKILL')));
    return program.exited;
  }

  test('a config of 4 GiB, and a kubeconfig of two million tokens', async () => {
    const { write } = await scratch();
    const [config, kubeconfig] = [await write('cloud.conf', ''), await write('kubeconfig', MANY_TOKENS)];
    await truncate(config, 2 ** 32);
    expect(await capped('doctor', `--cloud-config=${config}`, `--kubeconfig=${kubeconfig}`)).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/larger than 4 MiB.*over 300000 YAML tokens/s),
    });
  });

  test('a reply and a manifest of four million levels', async () => {
    const deep = '['.repeat(2 ** 22) + ']'.repeat(2 ** 22);
    const { write } = await scratch();
    const url = await listen((_, response) => response.end(deep));
    const config = `--cloud-config=${await write('cloud.conf', cloudConf(url))}`;
    expect(await capped('gc', '--list-clusters', config)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the reply is nested over 20000 levels deep'),
    });
    expect(await capped('plan', config, '-f', await write('deep.json', deep))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('deep.json: is nested over 100 levels deep'),
    });
  });

  test('a Kubernetes list without end', async () => {
    const items = Array.from({ length: 5000 }, (_, index) => testService(`service-${index}`));
    const page = JSON.stringify({ metadata: { resourceVersion: '1', continue: 'more' }, items });
    const url = await listen((_, response) => response.end(page));
    expect(await capped('gc', `--master=${url}`, '--cloud-config=unread')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('has more than 100000 items'),
    });
  });

  test('a reply without end', async () => {
    const chunk = Buffer.alloc(2 ** 20, '[');
    const endless = () =>
      new Readable({
        read() {
          this.push(chunk);
        },
      });
    const url = await listen((_, response) => pipeline(endless(), response, () => {}));
    const config = await (await scratch()).write('cloud.conf', cloudConf(url));
    expect(await capped('gc', '--list-clusters', `--cloud-config=${config}`)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('the reply is larger than 64 MiB'),
    });
  });
});

test.each([
  ['openstack', '\n'.repeat(10_001), 'has more than 10000 lines'],
  ['azure', '['.repeat(2 ** 20), 'is nested over 100 levels deep'],
])('a config for %s is refused past its limit', async (provider, text, cause) => {
  const file = await (await scratch()).write('config', text);
  const flags = [`--cloud-provider=${provider}`, `--cloud-config=${file}`];
  expect((await fairlead(['gc', '--list-clusters', ...flags])).stderr).toContain(`${file}: ${cause}`);
});

test('standard input is refused past 32 MiB', async () => {
  const flags = ['--cloud-provider=openstack', '--cloud-config=unread', '-f', '-'];
  const { stderr } = await fairlead(['plan', ...flags], { stdin: ' '.repeat(32 * 2 ** 20 + 1) });
  expect(stderr).toContain('standard input: is larger than 32 MiB');
});

test('a duration is refused past what a timer can hold', async () => {
  expect((await fairlead(['--drift-interval=597h'])).stderr).toContain('is not a duration of 596h or less');
});

test('a silent cluster and a silent cloud are given up after 15 s', async () => {
  const url = await listen(() => {});
  const config = await (await scratch()).write('cloud.conf', cloudConf(url));
  const { setTimeout } = globalThis;
  const hurried = (run, ms, ...rest) => setTimeout(run, ms === 15_000 ? 20 : ms, ...rest);
  const timers = vi.spyOn(globalThis, 'setTimeout').mockImplementation(hurried as any);
  onTestFinished(() => timers.mockRestore());
  const flags = ['--cloud-provider=openstack', `--cloud-config=${config}`, `--master=${url}`];
  const message = expect.stringContaining('no answer within 15 s');
  expect((await fairlead(['doctor', ...flags, '-o=json'])).json().findings).toMatchObject([
    { check: 'endpoints', message },
    { check: 'kubernetes', message },
  ]);
});

describe('a list without end is refused', { timeout: 120_000 }, () => {
  const reply = (body: object) => ({ type: 'reply' as const, status: 200, body: JSON.stringify(body) });

  test('from Kubernetes', async () => {
    const text = JSON.stringify({ metadata: { resourceVersion: '1', continue: 'more' }, items: [] });
    const client: any = { request: async () => ({ text }) };
    await expect(listNodes(client)).rejects.toThrow('has more than 10000 pages');
  });

  test('from Azure, in full pages', async () => {
    const { cloud, run } = await world('azure');
    const value = Array(10_000).fill({ id: 'a', name: 'a', properties: {} });
    let pages = 0;
    cloud.intercept(({ path }) =>
      /publicIPAddresses\?/i.test(path) && ++pages < 50 ? reply({ value, nextLink: path }) : undefined,
    );
    expect((await run('gc')).stderr).toContain('has more than 100000 items');
  });

  test('from Azure', async () => {
    const { cloud, run } = await world('azure');
    cloud.intercept(({ path }) =>
      /publicIPAddresses\?/i.test(path) ? reply({ value: [], nextLink: path }) : undefined,
    );
    expect((await run('gc')).stderr).toContain('has more than 1000 pages');
  });

  test('from CloudStack', async () => {
    const { cloud } = await world('cloudstack');
    const { instances } = await connectTo(cloud, createCloudStackCloud).then((opened) => {
      onTestFinished(() => opened.close());
      return opened;
    });
    let made = 0;
    const page = () =>
      Array.from({ length: 50_001 }, () => ({ id: `${made++}`, name: 'a', state: 'Running' }));
    cloud.intercept(() => reply({ listvirtualmachinesresponse: { count: 300_000, virtualmachine: page() } }));
    await expect(instances!.instanceExists(cloud.nodes()[0]!)).rejects.toThrow('more than 200000 items');
  });
});
