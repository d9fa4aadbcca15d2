import { execFileSync } from 'node:child_process';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openSecurityGroup } from '@fairlead/azure-nsg';
import { hurriedClock } from '@fairlead/simulator';
import { MockAgent } from 'undici';
import { expect, onTestFinished, test, vi } from 'vitest';
import { useAzure } from './support.ts';

// The library is replaced and the dispatcher connects nowhere, so nothing here can reach a real host.
const made = vi.hoisted(() => [] as unknown[][]);
vi.mock('@azure/identity', () => {
  const kinds = ['ClientSecret', 'ClientCertificate', 'ManagedIdentity', 'WorkloadIdentity'];
  const fake = (kind: string) =>
    function (...args: unknown[]) {
      made.push([kind, ...args]);
      const getToken = async (scope: string) => {
        if (String(args[2]).startsWith('wrong')) throw new Error(`AADSTS7000215: ${args[2]} is invalid`);
        return {
          token: `${typeof args[2] === 'string' ? args[2] : kind}@${scope}`,
          expiresOnTimestamp: Date.now() + 3_600_000,
        };
      };
      return { getToken };
    };
  return Object.fromEntries(kinds.map((kind) => [`${kind}Credential`, fake(kind)]));
});

const BASE = {
  tenantId: 't',
  subscriptionId: 's',
  resourceGroup: 'rg',
  location: 'eastus',
  securityGroupName: 'nsg',
  aadClientId: 'c',
  aadClientSecret: 'hunter22',
};
const json = (changes: object = {}) => JSON.stringify({ ...BASE, ...changes }, null, 2);
const yaml = (...lines: string[]) =>
  [
    ...Object.entries(BASE)
      .slice(0, -1)
      .map(([key, value]) => `${key}: ${value}`),
    ...lines,
  ].join('\n');

async function saved(name: string, text: string) {
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-'));
  onTestFinished(() => rm(directory, { recursive: true }));
  await writeFile(join(directory, name), text);
  return join(directory, name);
}

async function open(text: string, env: Record<string, string> = {}) {
  const [requests, logs] = [[] as string[], [] as string[]];
  const dispatcher = new MockAgent();
  dispatcher.disableNetConnect();
  for (const origin of [
    'management.azure.com',
    'management.usgovcloudapi.net',
    'management.chinacloudapi.cn',
    'arm.example',
  ].map((host) => `https://${host}`)) {
    const answer = ({ path, headers }: any) => {
      requests.push(`${origin}${path} ${headers.authorization}`);
      const clouds = [
        {
          name: 'Private',
          authentication: {
            loginEndpoint: 'https://login.example',
            audiences: ['https://audience.example/'],
          },
        },
      ];
      return path.startsWith('/metadata')
        ? clouds
        : { id: 'nsg', name: 'nsg', properties: { securityRules: [] } };
    };
    dispatcher
      .get(origin)
      .intercept({ path: () => true })
      .reply(200, answer)
      .persist();
  }
  const log = (fields: object, message: string) => void logs.push(`${message} ${JSON.stringify(fields)}`);
  const logger = { debug: log, info: log, warn: log, error: log };
  const configFile = await saved('azure.json', text);
  const writer = await openSecurityGroup({
    configFile,
    env,
    runtime: { dispatcher, clock: hurriedClock, logger },
  });
  onTestFinished(() => writer.close());
  return { writer, requests, logs, configFile };
}

const PATH = '/subscriptions/s/resourceGroups/rg/providers/Microsoft.Network/networkSecurityGroups/nsg';

test.for([
  ['JSON', json()],
  [
    'JSON with tabs, CRLF and a byte-order mark',
    `\ufeff${JSON.stringify(BASE, null, '\t').replaceAll('\n', '\r\n')}`,
  ],
  [
    'JSON on one line, with blanks and nulls',
    JSON.stringify({
      ...BASE,
      cloud: '',
      vnetName: null,
      loadBalancerSku: 'Standard',
      multipleStandardLoadBalancerConfigurations: [],
    }),
  ],
  [
    'JSON with a trailing comma and quoted booleans',
    json({ useManagedIdentityExtension: 'False' }).replace(/\n}/, ',\n}'),
  ],
  [
    'YAML with comments and keys in any case',
    yaml('# the secret', 'AADCLIENTSECRET: "hunter22" # rotated yearly'),
  ],
])('%s is read', async ([, text]) => {
  const { requests, logs } = await open(text);
  expect([requests, logs]).toEqual([
    [
      `https://management.azure.com${PATH}?api-version=2025-05-01 Bearer hunter22@https://management.azure.com/.default`,
    ],
    [],
  ]);
});

test.for([
  ['0012e3', '0012e3'],
  ['a#b', 'a#b'],
  [`'*it''s'`, "*it's"],
])('the secret %s is taken as it is written', async ([written, secret]) => {
  await open(yaml(`aadClientSecret: ${written}`));
  expect(made.at(-1)?.[3]).toBe(secret);
});

test.for<[string, RegExp]>([
  [json().replace('"rg",', '"rg"'), /azure.json:[45]: is not valid JSON or YAML/],
  [json().replace('  "location"', '  // where\n  "location"'), /azure.json:[56]: /],
  [json().slice(0, -4), /azure.json:8: is not valid JSON or YAML/],
  ['', /azure.json:1: must hold the keys/],
  [yaml('aadClientSecret: hunter22 #22'), /azure.json:7: aadClientSecret: the # after an unquoted secret/],
  [yaml('aadClientSecret: *hunter22'), /azure.json:7: aadClientSecret: a bare value cannot begin/],
  [yaml('aadClientSecret: !hunter22'), /azure.json:7: aadClientSecret: a bare value cannot begin/],
  [yaml('aadClientSecret: "hunter22\\q"'), /azure.json:7: is not valid/],
  [yaml('Location: westus'), /azure.json:7: Location is already set on line 4/],
  [yaml('disableOutboundSNAT: maybe'), /azure.json:7: disableOutboundSNAT: "maybe" is not true or false/],
  [yaml('vnetName: [a]'), /azure.json:7: vnetName: expected a single value/],
  [yaml('loadBalancerSku: Basic'), /azure.json:7: the Basic load balancer SKU is not supported/],
  [
    yaml('multipleStandardLoadBalancerConfigurations: [{name: a}]'),
    /azure.json:7: multipleStandard\w+ is not supported/,
  ],
  [
    yaml('cloud: AzurePubicCloud'),
    /azure.json:7: the endpoints of the cloud "AzurePubicCloud" are not known/,
  ],
  [yaml('cloud: AzureStackCloud'), /azure.json:7: the endpoints of the cloud/],
  [json({ cloud: 'Other', resourceManagerEndpoint: 'https://arm.example' }), /knows no cloud of this name/],
  [json({ securityGroupName: undefined }), /azure.json: securityGroupName is required/],
  [json({ networkResourceTenantID: 'other' }), /azure.json:9: a network in another tenant is not supported/],
  [yaml('tagsMap: {team: [a, b]}'), /azure.json:7: tagsMap: expected a single value/],
  [yaml(`tagsMap: {team: ${'x'.repeat(257)}}`), /azure.json:7: tagsMap: .* is not a tag/],
  [yaml(), /azure.json: gives no credentials/],
  [yaml('aadClientCertPath: /nonexistent'), /azure.json:7: the certificate cannot be read/],
])('a bad file is refused with its line and cause, and without its secret: %#', async ([text, cause]) => {
  const error = await open(text).catch((thrown) => thrown);
  expect(error).toMatchObject({ kind: 'config', message: expect.stringMatching(cause) });
  expect(`${error.message} ${error.fix}`).not.toContain('hunter22');
});

test("networkResourceTenantID may repeat the cluster's tenant", async () => {
  expect((await open(json({ networkResourceTenantID: 'T' }))).logs).toEqual([]);
});

test('a key of tagsMap may hold the comma and the equals sign that tags cannot', async () => {
  const { create, read } = await useAzure({ config: { tagsMap: { 'a,b=c': 'd', blank: null } } });
  await create('web');
  expect(read('loadBalancers', 'kubernetes').tags).toMatchObject({ 'a,b=c': 'd', blank: '' });
});

test("upstream's tuning keys get one warning, and a mistyped key a guess", async () => {
  const { logs } = await open(json({ cloudProviderBackoff: true, loadBalancerRateLimit: {}, vnetNme: 'x' }));
  expect(logs).toEqual([
    expect.stringMatching(/:11: vnetNme is not known.*Did you mean vnetName/),
    expect.stringContaining('no effect: cloudProviderBackoff, loadBalancerRateLimit'),
  ]);
});

test.for([
  [
    { cloud: 'azureusgovernment' },
    'https://management.usgovcloudapi.net',
    'https://login.microsoftonline.us',
    false,
  ],
  [
    { cloud: 'AzureChinaCloud' },
    'https://management.chinacloudapi.cn',
    'https://login.chinacloudapi.cn',
    false,
  ],
  [
    { cloud: 'private', resourceManagerEndpoint: 'https://arm.example/' },
    'https://arm.example',
    'https://login.example',
    true,
  ],
] as const)(
  'the cloud %j has its own hosts',
  async ([changes, arm, authorityHost, disableInstanceDiscovery]) => {
    const { requests } = await open(json(changes));
    expect(requests.at(-1)).toContain(arm + PATH);
    expect(made.at(-1)?.[4]).toEqual({ authorityHost, disableInstanceDiscovery });
  },
);

test('Azure Stack takes its hosts from the environment file, and an older API version', async () => {
  const hosts = {
    resourceManagerEndpoint: 'https://arm.example/',
    activeDirectoryEndpoint: 'https://login.example',
    tokenAudience: 'https://audience.example/',
  };
  const config = json({ cloud: 'AzureStackCloud' });
  const { requests } = await open(config, {
    AZURE_ENVIRONMENT_FILEPATH: await saved('env.json', JSON.stringify(hosts)),
  });
  expect(requests).toEqual([
    `https://arm.example${PATH}?api-version=2018-11-01 Bearer hunter22@https://audience.example/.default`,
  ]);
  await expect(
    open(config, {
      AZURE_ENVIRONMENT_FILEPATH: await saved('env.json', JSON.stringify({ ...hosts, tokenAudience: '' })),
    }),
  ).rejects.toThrow(/env.json: must give/);
});

test("only the configured kind of credential is made, in upstream's order", async () => {
  const kindFor = async (changes: object, env = {}) => {
    const before = made.length;
    await open(json(changes), env);
    expect(made).toHaveLength(before + 1);
    return made.at(-1);
  };
  const managed = { useManagedIdentityExtension: true };
  const identity =
    '/subscriptions/s/resourceGroups/rg/providers/Microsoft.ManagedIdentity/userAssignedIdentities/i';
  expect(await kindFor(managed, { AZURE_FEDERATED_TOKEN_FILE: '/token' })).toMatchObject([
    'WorkloadIdentity',
    { tokenFilePath: '/token', clientId: 'c' },
  ]);
  expect(await kindFor({ ...managed, userAssignedIdentityID: identity })).toEqual([
    'ManagedIdentity',
    { resourceId: identity },
  ]);
  expect(await kindFor({ ...managed, userAssignedIdentityID: 'abc' })).toEqual([
    'ManagedIdentity',
    { clientId: 'abc' },
  ]);
  expect(
    await kindFor({}, { AZURE_TENANT_ID: 't2', AZURE_CLIENT_ID: 'c2', AZURE_CLIENT_SECRET: 's2' }),
  ).toMatchObject(['ClientSecret', 't2', 'c2', 's2', {}]);
  const certificate = '-----BEGIN CERTIFICATE-----';
  const byFile = async (text: string) =>
    kindFor({
      aadClientSecret: '',
      aadClientCertPath: await saved('cert', text),
      aadClientCertPassword: 'pw',
    });
  expect(await byFile(certificate)).toMatchObject([
    'ClientCertificate',
    't',
    'c',
    { certificate, certificatePassword: 'pw' },
    {},
  ]);
  await expect(byFile('binary')).rejects.toMatchObject({ fix: expect.stringContaining('openssl pkcs12') });
});

test.for([
  ['hunter22', []],
  ['', []],
  ['hunter22', ['-keypbe', 'PBE-SHA1-3DES', '-certpbe', 'PBE-SHA1-3DES', '-macalg', 'sha1']],
] as const)('a PFX certificate is opened with the password "%s": %j', async ([password, cipher]) => {
  const [pem, pfx] = [await saved('client.pem', ''), await saved('client.pfx', '')];
  const openssl = (...args: string[]) => execFileSync('openssl', args, { stdio: 'pipe' });
  openssl(...'req -x509 -newkey rsa:2048 -nodes -subj /CN=client'.split(' '), '-keyout', pem, '-out', pem);
  openssl('pkcs12', '-export', '-in', pem, '-out', pfx, '-passout', `pass:${password}`, ...cipher);
  const openWith = (aadClientCertPassword: string) =>
    open(json({ aadClientSecret: '', aadClientCertPath: pfx, aadClientCertPassword }));
  await openWith(password);
  const { certificate } = (made.at(-1) as any)[3];
  expect(new X509Certificate(certificate).checkPrivateKey(createPrivateKey(certificate))).toBe(true);
  await expect(openWith('wrong')).rejects.toMatchObject({
    kind: 'config',
    fix: expect.stringContaining('aadClientCertPassword'),
  });
});

test('changed credentials load without a restart, once they work', async () => {
  const { writer, requests, logs, configFile } = await open(json());
  const tokenInUse = async () => (await writer.read(), /Bearer (\w+)/.exec(requests.at(-1)!)?.[1]);
  await writeFile(configFile, json({ aadClientSecret: 'wrong-secret' }));
  await expect.poll(() => logs.join(), { timeout: 20_000 }).toContain('AADSTS7000215: [redacted] is invalid');
  expect(await tokenInUse()).toBe('hunter22');
  await writeFile(configFile, json({ aadClientSecret: 'rotated', location: 'westus' }));
  await expect.poll(tokenInUse, { timeout: 20_000 }).toBe('rotated');
  expect(logs.join()).toContain('take effect at the next start {"keys":["location"]}');
});

test('a missing security group fails the check of the estate, and stops no Node from being initialised', async () => {
  const { sim, start } = await useAzure();
  const { cloud, balancer } = await start({ config: sim.config({ securityGroupName: 'absent' }) });
  await expect(balancer.checkEstate!([])).rejects.toThrow(/cloud-config:\d+: .*absent does not exist/);
  expect(await cloud.instances!.instanceMetadata(sim.nodes()[0])).toMatchObject({ region: 'eastus' });
});

test('a paging link to another host is not followed', async () => {
  const { sim, create } = await useAzure();
  const body = JSON.stringify({ value: [], nextLink: 'http://127.0.0.1:1/more' });
  sim.intercept(({ label }) =>
    label === 'LIST publicIPAddresses' ? { type: 'reply', status: 200, body } : undefined,
  );
  await expect(create('web')).rejects.toThrow(/credentials are not sent there/);
});
