import { readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { systemClock, type Cluster, type Node, type Service } from '@fairlead/core';
import { createLbaasCloud } from '@fairlead/openstack-lbaas';
import { connectTo, testNode, withOutcome } from '@fairlead/simulator';
import { expect, onTestFinished } from 'vitest';
import { logIn } from '../../packages/simulator/test/openstack/wire/client.ts';
import { rigDirectory, useNeutronLbaas } from '../support/rigs.ts';

const file = (name: string) => join(rigDirectory('neutron-lbaas'), name);

/** The real Neutron: its tenant's API, the switches of its agent, and what that agent gave HAProxy. */
export async function useNeutron() {
  const env = await useNeutronLbaas();
  const [tenant, admin] = await Promise.all(
    ['k8s', 'admin'].map((user) => logIn(env.OS_AUTH_URL, user, env.OS_PASSWORD)),
  );
  const list = async (path: string) =>
    Object.values<any>((await tenant.neutron('GET', path)).body)[0] as any[];
  const setDelay = (seconds: number) => writeFile(file('delay'), String(seconds));
  await setDelay(0);

  /** By the port that HAProxy listens on, its `server` lines without their names. */
  async function haproxy(balancerId: string): Promise<Record<string, string[]>> {
    const text = await readFile(file(`state/lbaas/v2/${balancerId}/haproxy.conf`), 'utf8');
    const sections = text.split(/^(?=\S)/m);
    const frontends = sections.flatMap((section) => {
      const [, port, pool] = /bind \S+:(\d+)[^]*default_backend (\S+)/.exec(section) ?? [];
      const backend = sections.find((one) => one.startsWith(`backend ${pool}`));
      const servers = [...(backend?.matchAll(/server \S+ (.*)/g) ?? [])].map(([, rest]) => rest);
      return port ? [[port, servers.sort()]] : [];
    });
    return Object.fromEntries(frontends);
  }

  return {
    env,
    tenant,
    list,
    haproxy,
    setDelay,
    nodes: env.RIG_NODE_ADDRESSES.split(',').map((address, at) => testNode(`node-${at}`, address)),
    setBroken: (broken: boolean) =>
      broken ? writeFile(file('broken'), '') : rm(file('broken'), { force: true }),
    /** How often the agent has failed, which for a deletion only its log shows. */
    agentFailures: async () =>
      (await readFile(file('log/neutron.log'), 'utf8')).split('broken exists').length,
    async setQuota(name: string, limit: number) {
      const reply = await admin.neutron('PUT', `/quotas/${env.RIG_PROJECT_ID}`, { quota: { [name]: limit } });
      expect(reply.status).toBe(200);
    },
    /** The ids of everything that a Service can leave behind. */
    async inventory() {
      const kinds = ['lbaas/loadbalancers', 'lbaas/pools', 'floatingips', 'ports', 'security-group-rules'];
      const lists = await Promise.all(
        [...kinds, 'security-groups'].map((kind) => list(`/${kind}?fields=id`)),
      );
      return lists.flatMap((items) => items.map(({ id }) => id)).sort();
    },
  };
}

export type Neutron = Awaited<ReturnType<typeof useNeutron>>;

/** The backend on that Neutron, with managed groups. `keys` are further lines of [LoadBalancer]. */
export async function connect({ env, nodes }: Neutron, keys: string[] = [], cluster: Partial<Cluster> = {}) {
  const managed = ['manage-security-groups=true', `node-security-group=${env.RIG_NODE_SECURITY_GROUP_ID}`];
  const cloudConfig = [await readFile(env.RIG_CLOUD_CONF, 'utf8'), ...managed, ...keys].join('\n');
  const cloud = await connectTo({ cloudConfig, env: {} }, createLbaasCloud, {
    cluster: { name: 'kubernetes', id: 'ours', ...cluster },
    runtime: { clock: systemClock },
  });
  onTestFinished(() => cloud.close());
  const backend = cloud.loadBalancer!;
  return {
    backend,
    async ensure(service: Service, members: Node[] = nodes.slice(0, 2)) {
      const outcome = await backend.ensureLoadBalancer(service, members);
      return { ...withOutcome(service, outcome), applied: outcome.applied, notices: outcome.notices };
    },
    remove: (service: Service) => backend.ensureLoadBalancerDeleted(service),
  };
}
