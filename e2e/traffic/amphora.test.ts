import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { logIn } from '../../packages/simulator/test/openstack/wire/client.ts';
import { eventually } from '../support/kubernetes.ts';
import { run } from '../support/rigs.ts';
import { annotate, mainCases, readiness, web } from './main-cases.ts';
import { podName } from './pods.ts';
import { ask, CLIENT, failures } from './probe.ts';

/** Stores a new certificate and its key in Barbican, and gives the secret's URL. */
async function storeCertificate(format: 'pkcs12' | 'pem'): Promise<string> {
  const cwd = await mkdtemp(join(tmpdir(), 'fairlead-tls-'));
  onTestFinished(() => rm(cwd, { recursive: true }));
  const openssl = (line: string) => run('openssl', line.split(' '), { cwd });
  await openssl('req -x509 -newkey rsa:2048 -nodes -subj /CN=web.example -keyout pem -out pem');
  await openssl('pkcs12 -export -in pem -passout pass: -out pkcs12');
  const { OS_AUTH_URL, OS_PASSWORD, RIG_BARBICAN_URL } = web.cluster.env;
  const { token } = await logIn(OS_AUTH_URL, 'k8s', OS_PASSWORD);
  const reply = await fetch(`${RIG_BARBICAN_URL}/v1/secrets`, {
    method: 'POST',
    headers: { 'x-auth-token': token, 'content-type': 'application/json' },
    body: JSON.stringify({
      payload: await readFile(join(cwd, format), 'base64'),
      payload_content_type: 'application/octet-stream',
      payload_content_encoding: 'base64',
    }),
  });
  expect(reply.status).toBe(201);
  return (await reply.json()).secret_ref;
}

mainCases('amphora', {}, () => {
  test("the PROXY header carries the client's address", async () => {
    await annotate('proxy-protocol', 'v2');
    const { proxy } = await eventually('a PROXY header', async () =>
      (await ask(web.address)).find((outcome) => outcome.proxy),
    );
    expect(proxy).toBe(`v2 ${CLIENT}`);
  });

  test('TLS ends at the load balancer', async () => {
    await annotate('default-tls-container-ref', await storeCertificate('pkcs12'));
    const [{ pod }] = await web.cluster.serving(web.address, { tls: true });
    expect(pod).toBe(podName('elsewhere'));
    expect(failures(await ask(web.address, { count: 3 }))).toHaveLength(3);
  });

  test('the old listener serves when Octavia rejects the TLS secret', async () => {
    await annotate('default-tls-container-ref', await storeCertificate('pem'));
    await eventually('the refusal', async () => {
      const condition = await readiness('web');
      return condition.status === 'False' && /pkcs12|certificate|secret/i.test(condition.message);
    });
    await web.cluster.atRest('web');
    expect(failures(await ask(web.address))).toEqual([]);
  });
});
