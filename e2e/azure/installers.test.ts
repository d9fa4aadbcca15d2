import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { cidrContains } from '@fairlead/core';
import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { eventually, type Kubernetes } from '../support/kubernetes.ts';
import { freePorts } from '../support/ports.ts';
import { FAIRLEAD, startProgram } from '../support/program.ts';
import { run } from '../support/rigs.ts';
import { INSTALLERS, type Installer, type Rights } from './installers.ts';
import { useCluster } from './support.ts';

const RBAC = '/apis/rbac.authorization.k8s.io/v1';
const NAME = 'fairlead-test-installer';

async function createUntilTheEnd({ api }: Kubernetes, path: string, object: any) {
  const remove = () => api('DELETE', `${path}/${object.metadata.name}`);
  await remove();
  await api('POST', path, object);
  onTestFinished(remove);
}

async function grant(kubernetes: Kubernetes, rights: Rights, namespace?: string) {
  const [kind, base] = namespace ? ['Role', `${RBAC}/namespaces/${namespace}`] : ['ClusterRole', RBAC];
  if (namespace && !(await kubernetes.api('GET', `/api/v1/namespaces/${namespace}`)))
    await kubernetes.api('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  const rules = Object.entries(rights).map(([target, verbs]) => {
    const [group, resource] = target.split(' ');
    return { apiGroups: [group], resources: [resource], verbs: verbs.split(' ') };
  });
  const metadata = { name: NAME };
  await createUntilTheEnd(kubernetes, `${base}/${kind.toLowerCase()}s`, { metadata, rules });
  await createUntilTheEnd(kubernetes, `${base}/${kind.toLowerCase()}bindings`, {
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name: NAME },
    subjects: [{ kind: 'User', name: 'cloud-controller-manager' }],
  });
}

/** Only what places the program is added: its kubeconfig, loopback, and no port that another test may hold. */
async function install(
  { kubernetes, sim, cloudConfig }: Awaited<ReturnType<typeof useCluster>>,
  installer: Installer,
) {
  await grant(kubernetes, installer.rights);
  for (const [namespace, rights] of Object.entries(installer.rightsIn ?? {}))
    await grant(kubernetes, rights, namespace);
  const json = sim.config({
    vmType: undefined,
    loadBalancerBackendPoolConfigurationType: undefined,
    ...installer.config,
  });
  await writeFile(cloudConfig, installer.yaml ? stringify(JSON.parse(json)) : json);
  if (installer.secret) {
    const secret = {
      metadata: { name: installer.secret },
      stringData: { 'cloud-config': json.replace(/\n}/, ',\n}') },
    };
    await createUntilTheEnd(kubernetes, '/api/v1/namespaces/kube-system/secrets', secret);
  }
  const [CERT, KEY] = ['tls.crt', 'tls.key'].map((name) => join(dirname(cloudConfig), name));
  if (installer.flags.includes('CERT'))
    await run('openssl', [
      ...'req -x509 -newkey rsa:2048 -nodes -subj /CN=test -out'.split(' '),
      CERT,
      '-keyout',
      KEY,
    ]);
  const files: Record<string, string> = {
    CONFIG: cloudConfig,
    KUBECONFIG: kubernetes.ccmKubeconfig,
    CERT,
    KEY,
  };
  const port = await freePorts();
  const flags = installer.flags
    .split(/\s+/)
    .map((flag) =>
      flag.replace(/(?<==)[A-Z]+$/, (name) => files[name]).replace(/(?<=secure-port=)\d{5}/, String(port)),
    );
  const placing = [`--kubeconfig=${kubernetes.ccmKubeconfig}`, '--bind-address=127.0.0.1'];
  const program = startProgram([...FAIRLEAD, ...flags, ...placing], sim.env);
  onTestFinished(async ({ task }) => {
    await program.stop();
    if (task.result?.state === 'fail') console.error(program.output().slice(-6000));
  });
  return program;
}

test.for(Object.entries(INSTALLERS))(
  'under %s, a new Node and a Service get all that they need',
  async ([, installer]) => {
    const cluster = await useCluster({
      nodes: 0,
      scaleSet: installer.config.vmType !== 'standard',
      role: 'group',
    });
    const { kubernetes, sim, reach, ready } = cluster;
    const program = await install(cluster, installer);
    const unlessEnded = <T>(work: Promise<T>) =>
      Promise.race([
        work,
        program.exited.then(({ code }) => Promise.reject(new Error(`the program ended with ${code}`))),
      ]);

    // Every installer leaves a Node's first set-up to cloud-node-manager, so it arrives with its addresses.
    const node = sim.addNode();
    const path = `/api/v1/nodes/${node.metadata.name}`;
    if (installer.podRange === 'given') node.spec = { ...node.spec, podCIDR: '100.96.0.0/24' };
    if (installer.podRange) node.status!.conditions!.push({ type: 'NetworkUnavailable', status: 'True' });
    await kubernetes.createNode(node);
    if (installer.podRange) {
      const isRouted = ({ type, status }: any) => type === 'NetworkUnavailable' && status === 'False';
      await unlessEnded(
        eventually('the route', async () =>
          (await kubernetes.api('GET', path)).status.conditions.some(isRouted),
        ),
      );
      const { podCIDR } = (await kubernetes.api('GET', path)).spec;
      expect(cidrContains(/cluster-cidr=(\S+)/.exec(installer.flags)![1], podCIDR)).toBe(true);
      expect(sim.call('GET', sim.id('routeTables', 'pods'))).toMatchObject({
        properties: { routes: [{ properties: { addressPrefix: podCIDR, nextHopIpAddress: '10.0.128.10' } }] },
      });
    }

    await kubernetes.createService('web');
    const address = await unlessEnded(kubernetes.addressOf('web'));
    await ready('web');
    await eventually('the member', () => reach(address) === 1);
    await kubernetes.deleteService('web');
    expect(sim.resources()).toEqual([]);
    expect(program.output()).not.toMatch(/ERROR|is not known/);
  },
);
