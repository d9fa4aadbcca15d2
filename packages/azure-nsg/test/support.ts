import { createAzureCloud } from '@fairlead/azure-nsg';
import type { Outcome, Service } from '@fairlead/core';
import { connectTo, testService, withOutcome, type ConnectOptions } from '@fairlead/simulator';
import { simulateAzure, type AzureOptions } from '@fairlead/simulator/azure';
import { onTestFinished } from 'vitest';

export const ANYONE = '192.0.2.7';
export const OFFICE = '198.51.100.7';
export const OFFICE_RANGE = '198.51.100.0/24';
export const INSIDE = '10.0.128.10';
export const DENY_ALL = 'azure-deny-all-except-load-balancer-source-ranges';
export const NO_FLOATING = 'azure-disable-load-balancer-floating-ip';
export const INTERNAL = 'azure-load-balancer-internal';

type Annotations = Record<string, string>;

const prefixed = (annotations: Annotations) =>
  Object.fromEntries(
    Object.entries(annotations).map(([key, value]) => [
      key.includes('/') ? key : `service.beta.kubernetes.io/${key}`,
      value,
    ]),
  );

export const ports = (...numbers: number[]) =>
  numbers.map((port) => ({ name: `p${port}`, protocol: 'TCP', port, nodePort: 30000 + (port % 2000) }));

/** Annotations without a slash get upstream's prefix. */
export const service = (
  name: string,
  spec: Service['spec'] = {},
  annotations: Annotations = {},
  namespace = 'default',
) => testService(name, spec, { namespace, annotations: prefixed(annotations) });

export const addressOf = (served: Service, index = 0) =>
  served.status?.loadBalancer?.ingress?.[index]?.ip ?? '';

/** A backend on its own simulator, and the Services as a controller would keep them. */
export async function useAzure({
  config,
  ...options
}: AzureOptions & { config?: Record<string, unknown> } = {}) {
  const sim = await simulateAzure(options);
  onTestFinished(() => sim.close());

  async function start(connect: ConnectOptions = {}, nodes = () => sim.nodes()) {
    const cloud = await connectTo(sim, createAzureCloud, { config: sim.config(config ?? {}), ...connect });
    onTestFinished(() => cloud.close());
    const balancer = cloud.loadBalancer!;
    const known = new Set<Service>();
    const call = { services: () => [...known], latestNodes: nodes };
    /** Changes the Service in place, and writes its status. */
    async function ensure(
      target: Service,
      spec: Service['spec'] = {},
      annotations: Annotations = {},
    ): Promise<Outcome> {
      known.add(target);
      Object.assign(target.spec, spec);
      Object.assign(target.metadata.annotations!, prefixed(annotations));
      const outcome = await balancer.ensureLoadBalancer(target, nodes(), call);
      Object.assign(target, withOutcome(target, outcome));
      return outcome;
    }
    async function create(...args: Parameters<typeof service>) {
      const made = service(...args);
      await ensure(made);
      return made;
    }
    async function remove(target: Service) {
      const listed = [...known].find(({ metadata }) => metadata.uid === target.metadata.uid) ?? target;
      known.delete(listed);
      const deleting = {
        ...listed,
        metadata: { ...listed.metadata, deletionTimestamp: '2030-01-01T00:00:00Z' },
      };
      known.add(deleting);
      await balancer.ensureLoadBalancerDeleted(target, call).finally(() => known.delete(deleting));
    }
    return { cloud, balancer, call, ensure, create, remove };
  }

  const groupId = sim.id('networkSecurityGroups', 'nsg');
  const read = (type: string, name: string, group?: string): any =>
    sim.call('GET', sim.id(type, name, group));
  const change = (id: string, edit: (body: any) => void) => {
    const body = sim.call('GET', id) as object;
    edit(body);
    sim.call('PUT', id, body);
  };
  return {
    sim,
    start,
    ...(await start()),
    read,
    change,
    groupId,
    rules: (): any[] => read('networkSecurityGroups', 'nsg').properties.securityRules,
    addRule: (name: string, properties: object) =>
      change(groupId, (group) => group.properties.securityRules.push(rule(name, properties))),
    /** How many nodes a packet can reach. */
    reach: (target: Service | string, from = ANYONE, port = 80, protocol: 'TCP' | 'UDP' = 'TCP') =>
      sim.reach({ from, to: typeof target === 'string' ? target : addressOf(target), port, protocol }).length,
    /** Gives a function that lists what `look` has given since, after each write. */
    watch<T>(look: () => T) {
      const seen = new Set<T>();
      sim.onChange(() => seen.add(look()));
      return () => [...seen];
    },
    async writesOf(work: () => Promise<unknown>) {
      const before = sim.stats().writes;
      await work();
      return sim.stats().writes - before;
    },
  };
}

export const rule = (name: string, properties: object): any => ({
  name,
  properties: { access: 'Allow', direction: 'Inbound', protocol: 'Tcp', sourcePortRange: '*', ...properties },
});
