import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { connectOpenStack } from '@fairlead/openstack';
import { testNode } from '@fairlead/simulator';
import { eventually, useKubernetes } from '../support/kubernetes.ts';
import { FAIRLEAD, startController, startProgram, type Program } from '../support/program.ts';
import { rigDirectory, useOpenStack } from '../support/rigs.ts';

export const PREFIX = 'loadbalancer.openstack.org/';
export const INTERNAL = 'service.beta.kubernetes.io/openstack-internal-load-balancer';

/** Service metadata with annotations under the OpenStack prefix. */
export const annotated = (short: Record<string, string>) => ({
  annotations: Object.fromEntries(
    Object.entries(short).map(([key, value]) => [key.includes('/') ? key : PREFIX + key, value]),
  ),
});

export type Estate = Awaited<ReturnType<typeof useEstate>>;

/** An empty cluster of two nodes on the real servers, and ways to look at the cloud as its tenant. */
export async function useEstate() {
  const [env, kubernetes] = await Promise.all([useOpenStack(), useKubernetes()]);
  await kubernetes.reset();
  const login = (username: string) =>
    connectOpenStack({
      env: {},
      credentials: {
        authUrl: env.OS_AUTH_URL,
        username,
        password: env.OS_PASSWORD,
        tenantName: username,
        domainName: 'Default',
      },
    });
  const [cloud, admin] = await Promise.all([login('k8s'), login('admin')]);
  const servers = env.RIG_NODE_SERVER_IDS.split(',');
  const nodeAddresses = env.RIG_NODE_ADDRESSES.split(',');

  async function addNode(index: number, cluster = kubernetes) {
    await cluster.createNode(
      testNode(`node-${index}`, nodeAddresses[index], `openstack:///${servers[index]}`),
    );
  }
  await Promise.all([addNode(0), addNode(1)]);

  const cloudConfig = `${rigDirectory('openstack')}.cloud.conf`;
  const password = ['username=k8s', `password=${env.OS_PASSWORD}`, 'tenant-name=k8s', 'domain-name=Default'];
  async function configure(settings: string[] = [], credentials = password) {
    const placement = [
      `subnet-id=${env.RIG_SUBNET_ID}`,
      `floating-network-id=${env.RIG_EXTERNAL_NETWORK_ID}`,
    ];
    const lines = [
      '[Global]',
      `auth-url=${env.OS_AUTH_URL}`,
      ...credentials,
      '[LoadBalancer]',
      ...placement,
      ...settings,
    ];
    await writeFile(`${cloudConfig}.new`, lines.join('\n'));
    await rename(`${cloudConfig}.new`, cloudConfig);
  }

  const programs: Program[] = [];
  function start({
    flags = [] as string[],
    command = undefined as string[] | undefined,
    cluster = kubernetes,
  } = {}) {
    const all = ['--leader-elect=false', '--controllers=service', ...flags];
    programs.push(
      startController({
        provider: 'openstack',
        cloudConfig,
        kubeconfig: cluster.kubeconfig,
        flags: all,
        command,
      }),
    );
    return programs.at(-1)!;
  }

  async function balancerOf(name: string) {
    const { annotations } = (await kubernetes.getService(name)).metadata;
    return cloud.octavia.loadBalancers.get(annotations[`${PREFIX}load-balancer-id`]);
  }

  /** The load balancer that a Service's annotation names, with its listeners, pools and members. */
  async function treeOf(name: string) {
    const balancer = await balancerOf(name);
    const { id } = balancer;
    const { octavia } = cloud;
    const [listeners, pools, status] = await Promise.all([
      octavia.listeners.all({ loadbalancer_id: id }),
      octavia.pools.all({ loadbalancer_id: id }),
      octavia.statusTree(id),
    ]);
    const ports = Object.fromEntries(
      listeners.map((listener) => {
        const state = status.listeners
          .find((one) => one.id === listener.id)
          ?.pools.find((one) => one.id === listener.default_pool_id);
        const members = state?.members.map(({ address }) => address).sort();
        return [
          `${listener.protocol}:${listener.protocol_port}`,
          { listener, pool: pools.find((one) => one.id === listener.default_pool_id), members, state },
        ];
      }),
    );
    return { balancer, ports, poolCount: pools.length };
  }

  async function networkState() {
    const { floatingIps, ports, securityGroups } = cloud.network;
    const lists = await Promise.all([floatingIps, ports, securityGroups].map((kind) => kind.all()));
    return lists.flat().sort((a, b) => a.id.localeCompare(b.id));
  }

  return {
    env,
    kubernetes,
    cloud,
    admin,
    nodeAddresses,
    cloudConfig,
    addNode,
    configure,
    start,
    /** Runs one of Fairlead's commands, and gives its JSON. */
    async command(...args: string[]) {
      const flags = [
        '--cloud-provider=openstack',
        `--cloud-config=${cloudConfig}`,
        `--kubeconfig=${kubernetes.kubeconfig}`,
      ];
      const { code, stdout, stderr } = await startProgram([...FAIRLEAD, ...args, ...flags, '-o', 'json'])
        .exited;
      if (code !== 0) throw new Error(`fairlead ${args.join(' ')} exited ${code}: ${stderr}${stdout}`);
      return JSON.parse(stdout);
    },
    treeOf,
    /** Waits until the load balancer is at rest in a shape that `test` accepts. */
    shaped: (name: string, what: string, test: (tree: Awaited<ReturnType<typeof treeOf>>) => unknown) =>
      eventually(`${name}: ${what}`, async () => {
        // The worker shares its process with the API, so every look slows the change that it waits for.
        await sleep(500);
        const tree = await balancerOf(name)
          .then((one) => (one.provisioning_status === 'ACTIVE' ? treeOf(name) : undefined))
          .catch(() => undefined);
        return tree?.balancer.provisioning_status === 'ACTIVE' && test(tree) ? tree : undefined;
      }),
    /** Waits until the condition's message matches. */
    told: (name: string, pattern: RegExp) =>
      eventually(`${name} to be told ${pattern}`, async () =>
        (await kubernetes.getService(name)).status.conditions?.find(({ message }: any) =>
          pattern.test(message),
        ),
      ),
    networkState,
    /** The names and ids of everything that a Service can leave behind. */
    async inventory() {
      const items = [...(await cloud.octavia.loadBalancers.all()), ...(await networkState())];
      return items.map(({ name, id }) => `${name} ${id}`).sort();
    },
    output: () => programs.map((program) => program.output()).join('\n'),
    stopAll: () => Promise.all(programs.map((program) => program.stop())),
    async close() {
      await Promise.all(programs.map((program) => program.stop('SIGKILL')));
      await Promise.all([cloud.close(), admin.close(), kubernetes.reset()]);
    },
  };
}

export async function accessLog(service = 'octavia'): Promise<string[]> {
  return (await readFile(join(rigDirectory('openstack'), `log/${service}-access.log`), 'utf8')).split('\n');
}

/** The writes that a user agent has sent to Octavia, from its own log. */
export async function writesBy(agent: string): Promise<string[]> {
  const own = (await accessLog()).filter((line) => line.includes(agent));
  return own.flatMap((line) => /"((?:POST|PUT|DELETE) \S+)/.exec(line)?.[1] ?? []);
}
