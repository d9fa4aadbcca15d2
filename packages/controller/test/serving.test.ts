import { X509Certificate } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { get, type RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import type { ControllerOptions, ServingOptions } from '@fairlead/controller';
import type { Runtime } from '@fairlead/core';
import { describe, expect, test } from 'vitest';
import { first, scratch, second } from './files.ts';
import { memoryCloud, service, startCluster, startReplica } from './harness.ts';

async function serve(serving: Partial<ServingOptions> = {}, options: Partial<ControllerOptions> = {}) {
  const [k8s, write, cloud] = [await startCluster(), await scratch(), memoryCloud()];
  const pair = { certFile: await write('tls.crt', first.cert), keyFile: await write('tls.key', first.key) };
  const replica = startReplica(k8s, {
    cloud: cloud.open,
    serving: { bindAddress: '127.0.0.1', port: 0, ...pair, ...serving },
    ...options,
  });
  const { port } = await replica.ready();
  const fetch = (path: string, token?: string, tls: RequestOptions = {}) =>
    new Promise<any>((resolve, reject) => {
      const headers = token ? { authorization: `Bearer ${token}` } : {};
      get(
        { host: '127.0.0.1', port, path, headers, agent: false, ca: first.cert, ...tls },
        async (response) => {
          const socket: any = response.socket;
          const seen = {
            status: response.statusCode,
            cipher: socket.getCipher().standardName,
            serial: socket.getPeerCertificate().serialNumber,
          };
          resolve({ ...seen, body: await text(response) });
        },
      ).on('error', reject);
    });
  return { k8s, cloud, replica, fetch };
}

describe('access', () => {
  test('health is open; metrics need a user whom the API server allows, and answers are cached', async () => {
    const { k8s, fetch } = await serve();
    const [scraper, nobody] = [
      k8s.addUser('scraper', ({ verb, path }) => verb === 'get' && path === '/metrics'),
      k8s.addUser('nobody', () => false),
    ];
    expect(await fetch('/healthz')).toMatchObject({ status: 200, body: 'ok' });
    const statuses = [];
    for (const token of [undefined, 'wrong', nobody, scraper, scraper])
      statuses.push((await fetch('/metrics', token)).status);
    expect(statuses).toEqual([403, 401, 403, 200, 200]);
    expect(k8s.requestCounts()['create tokenreviews']).toBe(3);
    for (const path of ['/healthz/../metrics', '//metrics', '/%6detrics'])
      expect((await fetch(path)).status).toBe(404);
  });

  test.each([
    ['tokenreviews', 401],
    ['subjectaccessreviews', 500],
  ])('metrics stay shut when %s fail', async (failing, status) => {
    const { k8s, fetch } = await serve();
    k8s.intercept(({ resource }) => (resource === failing ? { type: 'fail', status: 403 } : undefined));
    expect((await fetch('/metrics', k8s.token)).status).toBe(status);
  });

  test('the open paths can be widened and narrowed', async () => {
    const { fetch } = await serve({ alwaysAllowPaths: ['/met*'] });
    expect([(await fetch('/metrics')).status, (await fetch('/healthz')).status]).toEqual([200, 403]);
  });

  test('a client certificate counts only if the client CA signed it', async () => {
    const trusting = await serve({ clientCaFile: await (await scratch())('ca.crt', second.cert) });
    const without = await serve();
    for (const { k8s } of [trusting, without]) k8s.addUser('localhost');
    const statusOf = async ({ fetch }: typeof without, pair: object) =>
      (await fetch('/metrics', undefined, pair)).status;
    expect([
      await statusOf(trusting, second),
      await statusOf(trusting, first),
      await statusOf(without, second),
    ]).toEqual([200, 403, 403]);
  });
});

describe('TLS', () => {
  test('a self-signed pair is kept in the certificate folder, and verifies', async () => {
    const certDir = `${(await scratch()).directory}/certs`;
    const { fetch } = await serve({ certFile: undefined, keyFile: undefined, certDir });
    const ca = await readFile(`${certDir}/cloud-controller-manager.crt`);
    expect((await fetch('/healthz', undefined, { ca })).status).toBe(200);
    expect((await stat(`${certDir}/cloud-controller-manager.key`)).mode & 0o777).toBe(0o600);
  });

  test('cipher suites, the lowest version and SNI pairs are in force', async () => {
    const write = await scratch();
    const suites = [
      'TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256',
      'TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA',
      'TLS_RSA_WITH_AES_256_GCM_SHA384',
    ];
    const sniCertKeys = [
      {
        certFile: await write('c', second.cert),
        keyFile: await write('k', second.key),
        names: ['*.example.test'],
      },
    ];
    const narrow = await serve({ cipherSuites: suites, sniCertKeys });
    expect((await narrow.fetch('/healthz', undefined, { maxVersion: 'TLSv1.2' })).cipher).toBe(suites[0]);
    await expect(
      narrow.fetch('/healthz', undefined, { maxVersion: 'TLSv1.2', ciphers: 'ECDHE-RSA-AES128-GCM-SHA256' }),
    ).rejects.toThrow();
    const named = await narrow.fetch('/healthz', undefined, {
      servername: 'a.example.test',
      rejectUnauthorized: false,
    });
    expect(named.serial).toBe(new X509Certificate(second.cert).serialNumber);
    const modern = await serve({ minVersion: 'VersionTLS13' });
    await expect(modern.fetch('/healthz', undefined, { maxVersion: 'TLSv1.2' })).rejects.toThrow(
      /protocol version/,
    );
  });

  test.each([
    [{ cipherSuites: ['TLS_MADE_UP'] }, '"TLS_MADE_UP" is not a supported cipher suite'],
    [{ minVersion: '1.2' }, '"1.2" is not a TLS version'],
    [{ curves: ['round'] }, '"round" is not a supported curve'],
    [{ keyFile: undefined }, 'must be given together'],
    [{ clientCaFile: import.meta.filename }, 'holds no PEM certificate'],
  ])('%j is refused', (serving, message) => expect(serve(serving)).rejects.toThrow(message));
});

test("metrics have upstream's names, and ours", async () => {
  const cloud = memoryCloud();
  const open = ({ runtime }: { runtime: Runtime }) => {
    const record = {
      api: 'openstack',
      operation: 'loadbalancer_create',
      method: 'POST',
      host: 'lb',
      durationMs: 30,
    };
    for (const status of [201, 500])
      runtime.onRequest!({ ...record, status, budget: { open: 3, waiting: 5, limit: 16 } });
    return { ...cloud.open({ runtime }), name: 'octavia' };
  };
  const { k8s, fetch } = await serve(
    {},
    { cloud: open, leaderElection: {}, driftIntervalMs: 2000, version: '1.2.3' },
  );
  k8s.applyService(service('web'));
  await k8s.addressOf('web');
  k8s.deleteNode('b');
  await k8s.until(() => cloud.methods('web').includes('update') && cloud.of('web')!.members.length === 1);
  const repairs = () =>
    k8s
      .events('web')
      .reduce((sum, { reason, count }) => sum + (reason === 'RepairedLoadBalancer' ? count : 0), 0);
  cloud.of('web')!.ports = [];
  await k8s.until(repairs);

  const lines = (await fetch('/metrics', k8s.token)).body.split('\n');
  expect(lines).toEqual(
    expect.arrayContaining([
      'openstack_api_requests_total{request="loadbalancer_create"} 2',
      'openstack_api_request_errors_total{request="loadbalancer_create"} 1',
      'openstack_api_request_duration_seconds_sum{request="loadbalancer_create"} 0.06',
      'cloudprovider_openstack_reconcile_total{operation="loadbalancer_update"} 1',
      'service_controller_loadbalancer_sync_total 1',
      'service_controller_nodesync_latency_seconds_count 1',
      'leader_election_master_status{name="cloud-controller-manager"} 1',
      'running_managed_controllers{name="service-lb-controller",manager="cloud-controller-manager"} 1',
      'workqueue_retries_total{name="service"} 0',
      'fairlead_time_to_address_seconds_count 1',
      'fairlead_drift_repairs_total 1',
      'fairlead_services{ready="True"} 1',
      'fairlead_request_budget_limit{api="openstack"} 16',
      expect.stringMatching(
        /^rest_client_requests_total\{code="200",method="PATCH",host="127.0.0.1:\d+"\} \d+$/,
      ),
      expect.stringMatching(/^kubernetes_build_info\{git_version="1.2.3"/),
    ]),
  );
});
