import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer as createProxy } from 'node:http';
import { createServer } from 'node:https';
import { connect as dial } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { explain } from '@fairlead/core';
import { connectOpenStack } from '@fairlead/openstack';
import { simulateOpenStack } from '@fairlead/simulator/openstack';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { connect, failure, folderWith } from './support.ts';

const sim = await simulateOpenStack({ nodes: 1 });
afterAll(() => sim.close());
const { authUrl: url, credentials: c, ids } = sim;
const login = `[Global]\nauth-url=${url}\nuser-id=${c.userId}\npassword="${c.password}"\ntenant-id=${ids.project}\n`;
const useClouds = '[Global]\nuse-clouds = true\nclouds-file = @DIR@/clouds.yaml\n';
const entry = (auth: string, rest = '') =>
  `clouds:\n  openstack:\n    auth: { auth_url: "${url}", ${auth} }\n${rest}`;
const byPassword = `username: k8s, password: "${c.password}", project_name: k8s, user_domain_name: Default`;

async function expectLogin(config: string, options = {}) {
  const openstack = await connect(config, options);
  expect(openstack.projectId).toBe(ids.project);
  expect(await openstack.compute.servers.all()).toHaveLength(1);
  return openstack;
}

const refusal = async (config: string, options = {}) => explain(await failure(connect(config, options)));

describe('files as installers write them', () => {
  const forms = {
    kubespray: [
      `[Global]\nauth-url="${url}"\napplication-credential-id=${c.applicationCredentialId}\napplication-credential-secret=${c.applicationCredentialSecret}\nregion=""\ndomain-id ="default"\n[LoadBalancer]\nenabled=true\ncreate-monitor=False\n[Networking]\ninternal-network-name="net a"\ninternal-network-name="net-b"\n[Metadata]\n`,
      {
        region: undefined,
        LoadBalancer: { createMonitor: false },
        Networking: { internalNetworkNames: ['net a', 'net-b'] },
      },
    ],
    'Magnum with Heat': [
      `[Global]\nauth-url=${url}\nuser-id=${c.trusteeId}\npassword=${c.trusteePassword}\ntrust-id=${c.trustId}\n[LoadBalancer]\nuse-octavia=True\nmonitor-delay=1m\n[BlockStorage]\nbs-version=v2`,
      { LoadBalancer: { useOctavia: true, monitorDelayMs: 60_000 } },
      /retired settings are ignored: BlockStorage$/,
    ],
    'Magnum with Cluster API': [
      `[Global]\nauth-url=${url}\napplication-credential-id=${c.applicationCredentialId}\napplication-credential-secret=${c.applicationCredentialSecret}\ntls-insecure=false\n[LoadBalancer]\nlb-provider=amphorav2\ncreate-monitor=True\n`,
      { LoadBalancer: { lbProvider: 'amphorav2', createMonitor: true } },
    ],
    kOps: [
      `[global]\nauth-url="${url}"\nusername=""\npassword=""\ntenant-id="${ids.project}"\ntenant-name="k8s"\ndomain-id=""\napplication-credential-id="${c.applicationCredentialId}"\napplication-credential-secret="${c.applicationCredentialSecret}"\n[LoadBalancer]\nfloating-network-id=\nlb-provider=\nuse-octavia=true\n\ncreate-monitor=yes\n`,
      { LoadBalancer: { lbProvider: '', floatingNetworkId: undefined, createMonitor: true } },
    ],
    'Cluster API': [
      `[Global]\nauth-url=${url}\nusername="k8s"\npassword="${c.password}"\ntenant-id="${ids.project}"\ntenant-name="k8s"\ndomain-name="Default"\ndomain-id="default"\n`,
      { LoadBalancer: { enabled: true, lbProvider: 'amphora', maxSharedLb: 2, createMonitor: undefined } },
    ],
    Gardener: [
      `[Global]\nauth-url="${url}"\ndomain-name="Default"\ntenant-name="k8s"\nusername=""\napplication-credential-id="${c.applicationCredentialId}"\napplication-credential-name=""\napplication-credential-secret="${c.applicationCredentialSecret}"\n[LoadBalancer]\nmonitor-delay="20s"\nlb-version="v2"\nfloating-subnet="*ext*"\nfloating-subnet-tags="red,blue"\n[LoadBalancerClass "Internet"]\nfloating-network-id="4444eeee"\n[Metadata]\nrequest-timeout="2m"\n[Networking]\n[Route]\n`,
      {
        LoadBalancer: {
          monitorDelayMs: 20_000,
          lbVersion: 'v2',
          floatingSubnet: '*ext*',
          floatingSubnetTags: 'red,blue',
        },
        LoadBalancerClass: new Map([
          ['Internet', expect.objectContaining({ floatingNetworkId: '4444eeee' })],
        ]),
        Metadata: { requestTimeoutMs: 120_000 },
      },
    ],
    Rancher: [
      `[Global]\nauth-url    = ${url}\nusername    = k8s\npassword    = ${c.password}\ntenant-name = k8s\ndomain-name = Default\n\n[LoadBalancer]\nlb-version  = v1\nuse-octavia = false\nnode-security-group = abc\n\n[BlockStorage]\nbs-version        = auto\ntrust-device-path = false\n`,
      { LoadBalancer: { lbVersion: 'v1', useOctavia: false, nodeSecurityGroup: 'abc' } },
      /retired/,
    ],
    'the Helm chart': [
      `${login}[Networking]\n[LoadBalancer]\ncreate-monitor = "true"\nmonitor-max-retries = "4"\n[BlockStorage]\n[Metadata]\n[Route]\n`,
      { LoadBalancer: { createMonitor: true, monitorMaxRetries: 4 } },
      /retired/,
    ],
    yawol: [
      `[Global]\nauth-url="${url}"\ndomain-name="Default"\n# deprecated\nproject-name="k8s"\nusername="k8s"\npassword="${c.password}"\nregion="RegionOne"\n`,
      { region: 'RegionOne' },
    ],
    Notepad: [
      `\uFEFF${login}Region = RegionOne\n[loadbalancer]\nInternal-LB\n`.replaceAll('\n', '\r\n'),
      { LoadBalancer: { internalLb: true } },
    ],
  };

  test.each(Object.entries(forms))('%s', async (_, [config, expected, warning]) => {
    const openstack = await expectLogin(config);
    expect(openstack.config).toMatchObject(expected);
    expect(openstack.warnings).toEqual(warning ? [expect.stringMatching(warning)] : []);
  });

  test('OpenShift, which keeps its credentials in clouds.yaml', async () => {
    const config = `${useClouds}cloud = openstack\n[LoadBalancer]\nmax-shared-lb          = 1\n`;
    const files = {
      'clouds.yaml': entry(byPassword, '    region_name: RegionOne\n    endpoint_type: internalURL\n'),
    };
    const openstack = await expectLogin(config, { files });
    expect(openstack.config).toMatchObject({ region: 'RegionOne', LoadBalancer: { maxSharedLb: 1 } });
    expect(openstack.endpoint('network')).toBe(`${sim.url}/internal/network/v2.0`);
  });

  test.each(['/identity', '/identity/', '/identity/v3', '/identity/v3/', '/identity/v2.0'])(
    'auth-url ending in %s',
    (end) => expectLogin(`${login}auth_url = ${sim.url}${end}`),
  );

  test.each([
    ['password  = `made#Up`', /cloud.conf:6: password holds an unquoted # or ;.*double quotes/],
    ['password=made;Up', /cloud.conf:6: password holds an unquoted/],
    ['password="made"Up"', /cloud.conf:6: a double quote is never closed/],
    ['password=made\\Up', /cloud.conf:6: a backslash/],
    ["password='madeUp'", /Keystone refused.*single quotes or backticks/],
    ['password="made#Up;$x"', /Keystone refused the credentials.*cloud.conf/],
    ['auth-url=https://user:madeUp@127.0.0.1/', /cloud.conf:6: auth-url: it must hold no user name/],
    ['[Global,omitempty]', /cloud.conf:6: this is not a section header/],
    ['[LoadBalancer]\nmonitor-delay = 60', /cloud.conf:7: monitor-delay: "60" is not a duration with a unit/],
    ['[LoadBalancer]\nmonitor-timeout = 500ms', /cloud.conf:7: monitor-timeout: it must be at least 1s/],
    ['[LoadBalancer]\nlb-version = v3', /cloud.conf:7: lb-version: "v3" is not one of v1, v2/],
    ['[Metadata]\nsearch-order = floppy', /cloud.conf:7: search-order/],
    ['cert-file = x.pem', /only one of cert-file and key-file/],
    ['ca-file = @DIR@/cloud.conf', /holds no PEM certificate/],
    ['ca-file = @DIR@/none.pem', /none.pem: cannot be read/],
  ])('%j is a clear error that keeps the secret', async (line, message) => {
    const said = await refusal(login + line);
    expect(said).toMatch(message);
    expect(said).not.toMatch(/made\S*Up/);
  });

  test.each([
    ['[Router]\nrouter-id=1', /:6: unknown section \[Router\].*did you mean Route\?/],
    ['[LoadBalancer]\nenable-health-monitor=true', /:7: unknown key enable-health-monitor/],
    [
      'secret-name=a\nsecret-namespace=b\nkubeconfig-path=c',
      /retired settings are ignored: Global.secret-name, /,
    ],
    ['tls-insecure=True', /:6: tls-insecure: certificates are still checked/],
    ['[Networking]\naddress-sort-order=10.0.0.0/8, ten', /:7: address-sort-order: "ten" is no CIDR/],
  ])('%j starts, with one warning', async (lines, warning) => {
    expect((await expectLogin(login + lines)).warnings).toEqual([expect.stringMatching(warning)]);
  });
});

describe('login methods', () => {
  const global = (lines: string) => `[Global]\nauth-url=${url}\n${lines}`;

  test.each(
    Object.entries({
      'separate domains': `username=k8s\npassword=${c.password}\nuser-domain-name=Default\ntenant-name=k8s\ntenant-domain-id=default\ndomain-name=Elsewhere`,
      'an application credential by name': `username=k8s\nuser-domain-id=default\napplication-credential-name=${c.applicationCredentialName}\napplication-credential-secret=${c.applicationCredentialSecret}`,
      'a password, before an application credential': `user-id=${c.userId}\npassword=${c.password}\ntenant-id=${ids.project}\napplication-credential-id=x\napplication-credential-secret=wrong`,
      'a trustee, before the user': `user-id=x\npassword=wrong\ntenant-id=y\ntrust-id=${c.trustId}\ntrustee-id=${c.trusteeId}\ntrustee-password=${c.trusteePassword}`,
      'a token, before a password': `token=${sim.issueToken()}\ntenant-id=${ids.project}\nuser-id=x\npassword=wrong`,
      'a token with no scope': `token=${sim.issueToken()}`,
      'a password, after a dead token': `token=dead-token\nuser-id=${c.userId}\npassword=${c.password}\ntenant-id=${ids.project}`,
    }),
  )('%s', (_, lines) => expectLogin(global(lines)));

  test.each([
    ['username=k8s\npassword=word\ntenant-id=1', /username has no domain.*user-domain-name/],
    ['user-id=1\npassword=word\ntenant-name=k8s', /tenant-name has no domain/],
    ['password=word', /no user is named/],
    ['application-credential-id=1', /has no secret/],
    ['application-credential-id=1\napplication-credential-secret=word', /Keystone refused the credentials/],
    ['username=k8s', /no password, application credential or token/],
    [`user-id=${c.userId}\npassword=${c.password}`, /token for no project.*tenant-id/],
  ])('%j names what is missing', async (lines, message) => {
    expect(await refusal(global(lines))).toMatch(message);
  });

  const env = {
    OS_AUTH_URL: url,
    OS_USERNAME: 'k8s',
    OS_PASSWORD: c.password,
    OS_PROJECT_NAME: 'k8s',
    OS_USER_DOMAIN_NAME: 'Default',
    OS_REGION_NAME: 'RegionOne',
  };

  test('OS_* variables serve when the file has no credentials, or there is no file', async () => {
    expect((await expectLogin('[LoadBalancer]\n', { env })).config.region).toBe('RegionOne');
    const openstack = await connectOpenStack({ env });
    await openstack.close();
    expect(openstack.projectId).toBe(ids.project);
  });

  test("no variable redirects a file's own credentials", async () => {
    const stray = { ...env, OS_PROJECT_ID: ids.otherProject, OS_REGION_NAME: 'RegionTwo', OS_CLOUD: 'none' };
    expect((await expectLogin(login, { env: stray })).config.region).toBeUndefined();
    expect(await refusal(login.replace(/auth-url.*/, ''), { env })).toMatch(/auth-url is not set/);
  });

  test("a variable's project id does not override the file's project name", () =>
    expectLogin('[Global]\ntenant-name=k8s', { env: { ...env, OS_PROJECT_ID: ids.otherProject } }));
});

describe('clouds.yaml', () => {
  const horizon = (rest: string) =>
    `# This is a clouds.yaml file\nclouds:\n  openstack:\n    auth:\n      auth_url: ${sim.url}/identity\n      username: "k8s"\n      project_id: ${ids.project}\n      project_name: "k8s"\n      user_domain_name: "Default"\n${rest}    interface: "public"\n    identity_api_version: 3\n`;
  const secure = `clouds:\n  openstack:\n    auth:\n      password: "${c.password}"\n`;
  const twoRegions = horizon('    regions:\n    - RegionOne\n    - RegionTwo\n');

  test("Horizon's takes its password from secure.yaml, cloud.conf or OS_PASSWORD", async () => {
    const files = { 'clouds.yaml': horizon('    regions: [RegionOne]\n') };
    expect((await expectLogin(useClouds, { files: { ...files, 'secure.yaml': secure } })).config.region).toBe(
      'RegionOne',
    );
    await expectLogin(`${useClouds}cloud=openstack\npassword=${c.password}`, { files });
    await expectLogin(useClouds, { files, env: { OS_PASSWORD: c.password } });
    expect(await refusal(useClouds, { files })).toMatch(/no password.*secure.yaml/);
  });

  test('several regions need a choice', async () => {
    const files = { 'clouds.yaml': twoRegions, 'secure.yaml': secure };
    expect(await refusal(useClouds, { files })).toMatch(
      /several regions and chooses none: RegionOne, RegionTwo/,
    );
    await expectLogin(`${useClouds}region=RegionOne`, { files });
  });

  test("Horizon's application credential, with CRLF and a byte-order mark", () => {
    const auth = `application_credential_id: "${c.applicationCredentialId}", application_credential_secret: "${c.applicationCredentialSecret}"`;
    const yaml = `\uFEFF${entry(auth, '    auth_type: "v3applicationcredential"\n')}`.replaceAll(
      '\n',
      '\r\n',
    );
    return expectLogin(useClouds, { files: { 'clouds.yaml': yaml } });
  });

  test('a profile gives what the entry leaves out', async () => {
    const files = { 'clouds.yaml': `clouds:\n  a:\n    profile: vendor\n    auth: { ${byPassword} }\n` };
    expect(await refusal(useClouds, { files })).toMatch(
      /no clouds-public.yaml gives an auth_url for the profile "vendor"/,
    );
    const profile = `public-clouds:\n  vendor:\n    region_name: RegionOne\n    auth: { auth_url: "${url}", username: x }\n`;
    expect(
      (await expectLogin(useClouds, { files: { ...files, 'clouds-public.yaml': profile } })).config.region,
    ).toBe('RegionOne');
  });

  test('it is found in the home folder, and OS_CLOUD picks among entries that share an anchor', async () => {
    const yaml = `clouds:\n  a: &base\n    region_name: RegionTwo\n    auth: { auth_url: "${url}", ${byPassword} }\n  b:\n    <<: *base\n    region_name: RegionOne\n`;
    const files = { '.config/openstack/clouds.yml': yaml };
    await expectLogin('', { files, env: { OS_CLOUD: 'b' } });
    expect(await refusal('[Global]\nuse-clouds', { files })).toMatch(/has several clouds.*one of: a, b/);
    expect(await refusal('[Global]\ncloud=c', { files })).toMatch(/has no cloud named "c"/);
  });

  test("cloud.conf's values win, unless it names an entry that has its own secret", async () => {
    const wrong = {
      'clouds.yaml': entry('username: x, password: wrong, project_id: y', '    region_name: RegionTwo\n'),
    };
    await expectLogin(`${login}region=RegionOne\n${useClouds}`, { files: wrong });
    const named = await expectLogin(`${useClouds}cloud=openstack\nuser-id=x\npassword=wrong\ntenant-id=y`, {
      files: { 'clouds.yaml': entry(byPassword) },
    });
    expect(named.warnings).toEqual([expect.stringMatching(/replace those in \[Global\]/)]);
  });

  test('what looks like a number stays text, and verify only warns', async () => {
    const yaml = entry(
      `${byPassword}, token: null`,
      '    verify: false\n    region_name: 0012345678901234567890e3\n',
    );
    const openstack = await connect(useClouds, { files: { 'clouds.yaml': yaml } });
    expect(openstack.config.region).toBe('0012345678901234567890e3');
    expect(openstack.warnings).toEqual([
      expect.stringMatching(/verify is ignored, and certificates are checked/),
    ]);
  });
});

describe('TLS', () => {
  /** Keystone behind TLS, which demands a client certificate. */
  async function secureKeystone() {
    const folder = folderWith({});
    const [certFile, keyFile] = [join(folder, 'cert.pem'), join(folder, 'key.pem')];
    const request =
      'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1,DNS:keystone.localhost';
    execFileSync('openssl', [...request.split(' '), '-out', certFile, '-keyout', keyFile], {
      stdio: 'ignore',
    });
    const [cert, key] = [readFileSync(certFile), readFileSync(keyFile)];
    const server = createServer({ cert, key, ca: cert, requestCert: true }, async (incoming, outgoing) => {
      const headers = { 'content-type': 'application/json' };
      const answer = await fetch(sim.url + incoming.url, {
        method: 'POST',
        headers,
        body: await text(incoming),
      });
      outgoing.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const { port } = server.address();
    return {
      port,
      certFile,
      config: `${login}auth-url=https://127.0.0.1:${port}/identity\ncert-file=${certFile}\nkey-file=${keyFile}\n`,
    };
  }

  test('a server is trusted by ca-file or by exactly tls-insecure=true, and gets the client certificate', async () => {
    const { config, certFile } = await secureKeystone();
    await expectLogin(`${config}ca-file=${certFile}`);
    await expectLogin(`${config}tls-insecure=true`);
    expect(await refusal(config)).toMatch(/self-signed certificate/);
    expect(await refusal(`${config}tls-insecure=yes`)).toMatch(/self-signed certificate/);
    expect(await refusal(`${config}key-file=${certFile}`)).toMatch(/is not the PEM key of/);
  });

  test('TLS options keep the proxy settings', async () => {
    const { config, certFile, port } = await secureKeystone();
    const tunnels = [];
    const proxy = createProxy().on('connect', (request, socket) => {
      tunnels.push(request.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket
        .on('error', () => {})
        .pipe(dial(port, '127.0.0.1').on('error', () => {}))
        .pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void proxy.close());
    const env = { HTTPS_PROXY: `http://127.0.0.1:${proxy.address().port}` };
    await expectLogin(`${config}ca-file=${certFile}\nauth-url=https://keystone.localhost:${port}/identity`, {
      env,
    });
    expect(tunnels).toEqual([`keystone.localhost:${port}`]);
  });
});
