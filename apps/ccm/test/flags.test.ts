import { describe, expect, test } from 'vitest';
import { controllerFlags } from '../src/flags/controller.ts';
import { parseFlags } from '../src/flags/parse.ts';
import { controllerOptions } from '../src/options.ts';
import { fairlead } from './support.ts';

const flagsOf = (line: string): any => parseFlags(line.split(' '), { flags: controllerFlags }).flags;
const optionsOf = (line: string) => controllerOptions(flagsOf(line), {});

describe("Go's forms", () => {
  test.each([
    ['--cluster-name=a', { clusterName: 'a' }],
    ['--cluster-name a', { clusterName: 'a' }],
    ['--cluster_name=a_b', { clusterName: 'a_b' }],
    ['--cluster-name=a --cluster-name=b=c', { clusterName: 'b=c' }],
    ['--cluster-name=a --cluster-name=', { clusterName: 'kubernetes' }],
    ['--leader-elect=false', { leaderElect: false }],
    ['--leader-elect=F --leader-elect', { leaderElect: true }],
    ['--use-service-account-credentials --v 2', { useServiceAccountCredentials: true, verbosity: 2 }],
    ['-v=4', { verbosity: 4 }],
    ['-v 4', { verbosity: 4 }],
    ['-v4', { verbosity: 4 }],
    ['--drift-interval=1m30s', { driftInterval: 90_000 }],
    ['--controllers -route --controllers=*,', { controllers: ['-route', '*'] }],
    ['--user-agent=a,b --user-agent=c', { userAgent: ['a,b', 'c'] }],
    ['--kube-api-qps=2.5', { kubeApiQps: 2.5 }],
  ])('%s', (line, flags) => {
    expect(flagsOf(line)).toMatchObject(flags);
  });
});

test.each([
  [
    'OpenStack',
    '--v=1 --cluster-name=kubernetes --cloud-config=/etc/config/cloud.conf --cloud-provider=openstack --use-service-account-credentials=false --bind-address=127.0.0.1 --feature-gates=A=true,',
    5,
  ],
  [
    'CloudStack',
    '--cloud-provider external-cloudstack --alsologtostderr --leader-elect=true --cloud-provider=external-cloudstack --cloud-config=/config/cloud-config --log_dir=/tmp',
    5,
  ],
  [
    'Azure',
    '--allocate-node-cidrs=false --cloud-provider=azure --cluster-cidr=10.244.0.0/16 --configure-cloud-routes=false --controllers=*,-cloud-node,-node-ipam --route-reconciliation-period=10s --secure-port=10268 --profiling=false --enable-dynamic-reloading=true --webhook-secure-port=0',
    3,
  ],
])("the arguments of %s's manifests are accepted", (_, line, controllers) => {
  expect(optionsOf(line).controllers).toHaveLength(controllers);
});

test('every flag that narrows access reaches the server', () => {
  const line =
    '--bind-address=127.0.0.1 --tls-min-version=VersionTLS13 --tls-cipher-suites=A,B --tls-curve-preferences=29,23 --client-ca-file=ca.pem ' +
    '--tls-sni-cert-key=a.crt,a.key:a.example,*.b.example --authorization-always-allow-paths= --authorization-webhook-cache-authorized-ttl=0 ' +
    '--authentication-token-webhook-cache-ttl=1s --authentication-skip-lookup --authorization-kubeconfig=z';
  expect(optionsOf(line).serving).toMatchObject({
    bindAddress: '127.0.0.1',
    minVersion: 'VersionTLS13',
    cipherSuites: ['A', 'B'],
    curves: ['X25519', 'P-256'],
    clientCaFile: 'ca.pem',
    sniCertKeys: [{ certFile: 'a.crt', keyFile: 'a.key', names: ['a.example', '*.b.example'] }],
    alwaysAllowPaths: [],
    allowedCacheMs: 0,
    authenticationCacheMs: 1000,
    skipClientCaLookup: true,
    authorizationKubeconfig: 'z',
  });
  expect(optionsOf('--secure-port=0').serving).toBeUndefined();
});

test.each([
  ['--cloud-provider=azure', { masks: { IPv4: undefined }, masksFromCloud: false }],
  ['--cloud-provider=acme --node-cidr-mask-size=25', { masks: { IPv4: 25, IPv6: undefined } }],
  [
    '--cloud-provider=azure --node-cidr-mask-size=80 --node-cidr-mask-size-ipv4=0',
    { masks: { IPv4: undefined, IPv6: 80 } },
  ],
  ['--cloud-provider=azure --node-cidr-mask-size=25 --node-cidr-mask-size-ipv4=26', { masks: { IPv4: 26 } }],
  ['--cloud-provider=azure --cidr-allocator-type=CloudAllocator', { masksFromCloud: true }],
  ['--cloud-provider=openstack --controllers=*,node-ipam', { clusterCidrs: ['10.244.0.0/16'] }],
  ['--cloud-provider=openstack', undefined],
  ['--cloud-provider=external-cloudstack', undefined],
  ['--cloud-provider=azure --allocate-node-cidrs=false', undefined],
])('pod ranges with --allocate-node-cidrs %s', (line, podRanges) => {
  expect(optionsOf(`--allocate-node-cidrs --cluster-cidr=10.244.0.0/16 ${line}`)).toMatchObject({
    podRanges,
  });
});

test('no flag is declared twice', () => {
  const keys = Object.values(controllerFlags).map(({ key }) => key);
  expect(new Set(keys).size).toBe(keys.length);
});

// The kubeconfig is not there, so none of these could reach a cluster.
const BASE = '--kubeconfig=/nonexistent --secure-port=0 --cloud-provider=azure --cloud-config=azure.json';

test.each([
  ['--secure-port=0', '--cloud-provider is required'],
  ['--cloud-provider=aws', '--cloud-provider: "aws" is not one of openstack, cloudstack'],
  ['--cloud-provider=azure', '--cloud-config is required'],
  [`${BASE} --kubeconfg=x`, 'unknown flag --kubeconfg. Did you mean --kubeconfig?'],
  [`${BASE} -kubeconfig=x`, 'unknown flag -kubeconfig. Did you mean --kubeconfig?'],
  [`${BASE} plan`, 'Put the command first: fairlead plan [flags]'],
  [`${BASE} --leader-elect false`, 'Write a boolean flag as --name=false'],
  [`${BASE} --leader-elect=`, '--leader-elect: "" is not true or false'],
  [`${BASE} --cluster-name --bind-address=127.0.0.1`, '--cluster-name needs a value'],
  [`${BASE} --drift-interval=5`, '--drift-interval: "5" is not a duration'],
  [`${BASE} --node-monitor-period=0`, 'is not a duration above zero'],
  [`${BASE} --bind-address=localhost`, '--bind-address: "localhost" is not an IP address'],
  [`${BASE} --cluster-id=Prod`, '--cluster-id: "Prod" cannot be a cluster id'],
  [`${BASE} --controllers=servic`, '--controllers: '],
  [`${BASE} --leader-elect-resource-lock=endpoints`, 'is not one of leases'],
  [`${BASE} --node-filter-requirements=a=b`, '--node-filter-requirements: this is not supported'],
  [`${BASE} --enable-leader-migration`, '--enable-leader-migration: this is not supported'],
  [`${BASE} --node-cidr-mask-size-ipv4=33`, '--node-cidr-mask-size-ipv4: '],
  ['--cloud-provider=./nowhere.js', '"./nowhere.js" is not one of openstack'],
  ['--cloud-provider=node:os', 'does not have a provider as its default export'],
  [`/bin/openstack-cloud-controller-manager ${BASE}`, '/nonexistent: cannot be read'],
  ['docter', 'unknown command "docter". The commands are list,'],
  ['simulate octavia', '--dir is required'],
  ['simulate aws --dir=x', '"aws" is not one of octavia'],
  [`gc ${BASE} --all --delete --yes`, '--all needs --cluster-id'],
  [`gc ${BASE} --list-clusters --delete`, '--list-clusters deletes nothing'],
])('%s exits 1 with the cause', async (line, message) => {
  expect(await fairlead(line.split(' '))).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining(message),
  });
});

test.each(['', 'list', 'plan', 'status', 'doctor', 'gc', 'demo', 'simulate'])(
  '"fairlead %s --help" has examples and exit codes',
  async (name) => {
    const { code, stdout } = await fairlead([name, '--help'].filter(Boolean));
    expect(code).toBe(0);
    expect(stdout).toMatch(
      new RegExp(`^Usage: fairlead ${name}.*Examples:\n  fairlead ${name}.*Flags:.*Exit codes:\n  0`, 's'),
    );
  },
);

test.each(['--version', '--version=raw'])('%s', async (flag) => {
  expect(await fairlead([flag])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^fairlead \d+\.\d+\.\d+\n$/),
  });
});
