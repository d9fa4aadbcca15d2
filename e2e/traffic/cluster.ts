import { writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Service } from '@fairlead/core';
import { connectOpenStack, type OpenStack } from '@fairlead/openstack';
import { eventually, useKubernetes } from '../support/kubernetes.ts';
import { FAIRLEAD, startController, type Program } from '../support/program.ts';
import { useTrafficRig, type RigValues } from '../support/rigs.ts';
import { inside, sharePort } from './namespaces.ts';
import { Nodes } from './nodes.ts';
import { POD_PORT, Pods } from './pods.ts';
import { ask, failures, type ProbeOptions } from './probe.ts';

export const PROVIDERS = ['amphora', 'ovn'] as const;
export type Provider = (typeof PROVIDERS)[number];
export const PREFIX = 'loadbalancer.openstack.org/';
export const NODE_COUNT = 3;

export type TrafficCluster = Awaited<ReturnType<typeof useTrafficCluster>>;

/** Every setting is the default, except that the controller manages the security groups. */
function cloudConfigText(env: RigValues, provider: Provider): string {
  return `[Global]
auth-url=${env.OS_AUTH_URL}
username=k8s
password=${env.OS_PASSWORD}
tenant-name=k8s
domain-name=Default
[LoadBalancer]
subnet-id=${env.RIG_SUBNET_ID}
floating-network-id=${env.RIG_EXTERNAL_NETWORK_ID}
manage-security-groups=true
lb-provider=${provider}
${provider === 'ovn' ? 'lb-method=SOURCE_IP_PORT' : ''}
`;
}

function logIn({ OS_AUTH_URL: authUrl, OS_PASSWORD: password }: RigValues, username: string) {
  const credentials = { authUrl, username, password, tenantName: username, domainName: 'Default' };
  return connectOpenStack({ env: {}, credentials });
}

/** A rig that stays up between runs may hold what a failed run left. */
async function removeLeftovers({ octavia, network }: OpenStack, env: RigValues): Promise<void> {
  for (const { id } of await network.floatingIps.all()) await network.floatingIps.delete(id);
  await eventually('old load balancers to go', async () => {
    const balancers = await octavia.loadBalancers.all();
    for (const { id, provisioning_status: status } of balancers) {
      if (!status.startsWith('PENDING')) await octavia.loadBalancers.delete(id, { query: { cascade: true } });
    }
    return balancers.length === 0;
  });
  const groups = (await network.securityGroups.all()).filter(({ name }) => name.startsWith('lb-sg-'));
  if (groups.length === 0) return;
  for (const port of env.RIG_NODE_PORT_IDS?.split(',') ?? []) {
    await network.ports.update(port, { security_groups: [env.RIG_NODE_SECURITY_GROUP_ID ?? ''] });
  }
  for (const { id } of groups) await network.securityGroups.delete(id);
}

/** Three nodes and a pod on the rig that carries packets, with no controller yet. */
export async function useTrafficCluster() {
  const [env, kubernetes] = await Promise.all([useTrafficRig(), useKubernetes()]);
  await Promise.all([kubernetes.reset(), sharePort(new URL(kubernetes.server).port)]);
  const [cloud, admin] = await Promise.all([logIn(env, 'k8s'), logIn(env, 'admin')]);
  await removeLeftovers(cloud, env);
  const [nodes, pods] = [new Nodes(kubernetes, env), new Pods(kubernetes)];
  await Promise.all([
    pods.start('elsewhere'),
    ...nodes.spare.slice(0, NODE_COUNT).map((node) => nodes.join(node)),
  ]);
  const controllers: Program[] = [];

  async function balancerOf(name: string) {
    const { annotations } = (await kubernetes.getService(name)).metadata;
    return cloud.octavia.loadBalancers.get(annotations[`${PREFIX}load-balancer-id`]);
  }

  return {
    env,
    kubernetes,
    cloud,
    admin,
    nodes,
    pods,
    balancerOf,
    output: () => controllers.map((controller) => controller.output()).join('\n'),

    /** The controller runs in the cloud's namespace, so it can reach no metadata service and no other cloud. */
    async startController(provider: Provider, { command = FAIRLEAD, flags = [] as string[] } = {}) {
      const cloudConfig = `${env.RIG_DIR}.${provider}.conf`;
      await writeFile(cloudConfig, cloudConfigText(env, provider));
      const controller = startController({
        provider: 'openstack',
        cloudConfig,
        kubeconfig: kubernetes.kubeconfig,
        command: inside('cloud', ...command),
        flags: ['--leader-elect=false', '--controllers=service', ...flags],
      });
      controllers.push(controller);
      return controller;
    },

    /** A Service on port 80 in front of the pods. */
    async createService(
      name: string,
      spec: Service['spec'] = {},
      annotations = {},
      protocol: 'TCP' | 'UDP' = 'TCP',
    ) {
      await pods.expose(name, protocol);
      const ports = [{ port: 80, targetPort: POD_PORT, protocol }];
      await kubernetes.createService(name, { ports, ...spec }, { annotations });
    },

    async deleteService(name: string) {
      await kubernetes.deleteService(name);
      await pods.withdraw(name);
    },

    /** Waits until the load balancer has not changed for three seconds. */
    atRest: (name: string) =>
      eventually(`${name}'s load balancer to rest`, async () => {
        const before = await balancerOf(name);
        await sleep(3000);
        const after = await balancerOf(name);
        return after?.provisioning_status === 'ACTIVE' && JSON.stringify(after) === JSON.stringify(before);
      }),

    /** Waits until a round of requests all get through. */
    serving: (address: string, options?: ProbeOptions) =>
      eventually(`${address} to serve`, async () => {
        const outcomes = await ask(address, options);
        return failures(outcomes).length === 0 ? outcomes : undefined;
      }),

    async close() {
      await Promise.all(controllers.map((controller) => controller.stop('SIGKILL')));
      await Promise.all([nodes.close(), pods.moveTo(), cloud.close(), admin.close()]);
      await kubernetes.reset();
    },
  };
}
