import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { simulateAzure } from '@fairlead/simulator/azure';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { SIMULATOR_NAMES } from '../../apps/ccm/src/simulators.ts';
import { startProgram } from '../support/program.ts';
import { expectDemo, PROGRAM, ROOT, run, scratchFolder, tripwire } from './support.ts';

const scratch = await scratchFolder();
const file = (name: string) => join(scratch, name);
const proxy = await tripwire();
/** No Node to be found, and no way out for whatever is not on loopback. */
const ALONE = { PATH: '', HTTP_PROXY: proxy, HTTPS_PROXY: proxy, NO_PROXY: '127.0.0.1' };

beforeAll(async () => {
  // The build is the checkout's business, and needs its micromamba.
  const build = ['--conditions=fairlead-source', 'scripts/binary.ts', '--out', file('fairlead')];
  await promisify(execFile)(process.execPath, build, { cwd: ROOT });
  const request = 'req -x509 -newkey rsa:2048 -nodes -subj /CN=login -addext subjectAltName=IP:127.0.0.1';
  await run(scratch, 'openssl', ...request.split(' '), '-keyout', 'key.pem', '-out', 'cert.pem');
  const pair = await Promise.all(['cert.pem', 'key.pem'].map((name) => readFile(file(name), 'utf8')));
  await writeFile(file('pair.pem'), pair.join(''));
  await writeFile(file('federated'), 'federated-token');
  const service = { metadata: { name: 'web' }, spec: { type: 'LoadBalancer', ports: [{ port: 80 }] } };
  await writeFile(file('service.json'), JSON.stringify({ apiVersion: 'v1', kind: 'Service', ...service }));
});

test('knows its version, and comes with its licences', async () => {
  expect(await readFile(file('THIRD-PARTY-LICENSES.txt'), 'utf8')).toMatch(/==== undici .*==== Node\.js/s);
  expect(await run(scratch, file('fairlead'), '--version')).toBe(`fairlead ${PROGRAM.version}\n`);
});

test.each(SIMULATOR_NAMES)('runs the demo on %s', (provider) =>
  expectDemo(file('fairlead'), provider, ALONE),
);

/** As much of Entra ID as a client-credentials grant needs. */
async function serveLogin(issueToken: () => string) {
  const grants: Record<string, string>[] = [];
  const pair = await readFile(file('pair.pem'));
  const server = createServer({ cert: pair, key: pair }, async (request, response) => {
    const tenant = `https://${request.headers.host}/${request.url?.split('/')[1]}`;
    const reply = (body: object) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    if (request.method === 'GET') {
      return reply({
        issuer: `${tenant}/v2.0`,
        authorization_endpoint: `${tenant}/oauth2/v2.0/authorize`,
        token_endpoint: `${tenant}/oauth2/v2.0/token`,
        jwks_uri: `${tenant}/discovery/v2.0/keys`,
      });
    }
    grants.push(Object.fromEntries(new URLSearchParams(await text(request))));
    return reply({ token_type: 'Bearer', expires_in: 3600, access_token: issueToken() });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return { grants, url: `https://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test.each([
  ['a client secret', { aadClientSecret: 'the-secret' }, [{ client_secret: 'the-secret' }]],
  [
    'a certificate',
    { aadClientCertPath: file('pair.pem') },
    [{ client_assertion: expect.stringMatching(/^eyJ/) }],
  ],
  [
    'a workload identity',
    { useFederatedWorkloadIdentityExtension: true, aadFederatedTokenFile: file('federated') },
    [{ client_assertion: 'federated-token' }],
  ],
  ['a managed identity', { useManagedIdentityExtension: true }, []],
])("logs in through Azure's own library with %s", async (_, credentials, grants) => {
  const azure = await simulateAzure();
  onTestFinished(() => azure.close());
  const login = await serveLogin(azure.issueToken);
  // A custom cloud, so that the library asks none of Microsoft's hosts about it.
  const cloud = JSON.parse(await readFile(azure.env.AZURE_ENVIRONMENT_FILEPATH!, 'utf8'));
  await writeFile(file('cloud.json'), JSON.stringify({ ...cloud, activeDirectoryEndpoint: login.url }));
  const config = azure.config({ useManagedIdentityExtension: false, aadClientId: 'client', ...credentials });
  await writeFile(file('azure.json'), config);

  const flags = [
    '--cloud-provider=azure',
    `--cloud-config=${file('azure.json')}`,
    '-f',
    file('service.json'),
  ];
  const { code, stdout, stderr } = await startProgram([file('fairlead'), 'plan', ...flags], {
    ...ALONE,
    ...azure.env,
    AZURE_ENVIRONMENT_FILEPATH: file('cloud.json'),
    NODE_EXTRA_CA_CERTS: file('cert.pem'),
  }).exited;
  expect(code, stdout + stderr).toBe(2);
  expect(login.grants).toMatchObject(grants);
});
