import { FairleadError, type Call } from '@fairlead/core';
import { Machines } from '../compute/machines.ts';
import { connectOpenStack, type ConnectOptions, type OpenStack } from '../connection.ts';
import type { Balancer } from '../resources/load-balancers.ts';
import { balancerOperations } from './balancers.ts';
import { dnsOperations } from './dns.ts';
import { groupOperations } from './groups.ts';
import { balancerAddresses, controlPlaneAddresses } from './ingress.ts';
import { withKopsConfig } from './kops-config.ts';
import { exactlyOne } from './look-up.ts';
import { floatingIpOperations, networkOperations } from './networks.ts';
import { clusterComputeResources, imageResource, volumeResources, type Image } from './resources.ts';
import { serverOperations } from './servers.ts';
import { cloudTags, type ClusterSpec } from './spec.ts';
import { volumeOperations } from './volumes.ts';

const PAUSES = { firstMs: 1000, factor: 1.5, maxMs: 10_000 };
const RETRY = { read: { ...PAUSES, attempts: 4 }, write: { ...PAUSES, attempts: 5 } };

export type ClusterClient = ReturnType<typeof createClient>;

/** Logs in, and asks no other service anything: one that is missing fails only when it is used. */
export async function connectCluster(
  spec: ClusterSpec,
  options: ConnectOptions = {},
): Promise<ClusterClient> {
  if (!spec.name) throw new FairleadError('invalid', 'the cluster has no name');
  const { warnings, ...source } = await withKopsConfig(options, options.env ?? process.env);
  for (const warning of warnings) options.runtime?.logger?.warn({}, warning);
  return createClient(await connectOpenStack({ retry: RETRY, ...options, ...source }), structuredClone(spec));
}

function createClient(openstack: OpenStack, spec: ClusterSpec) {
  const machines = new Machines(openstack);
  const servers = serverOperations(openstack, machines);
  const images = imageResource(openstack);
  const usesDns = !/\.k8s\.local\.?$/i.test(spec.name);
  const dns = dnsOperations(openstack);
  const balancing =
    spec.loadBalancer &&
    balancerOperations(openstack, spec.loadBalancer.useOctavia ?? openstack.has('load-balancer'));

  return {
    openstack,
    region: openstack.config.region,
    cloudTags: cloudTags(spec),
    usesDns,
    network: openstack.network,
    compute: { ...openstack.compute, ...clusterComputeResources(openstack) },
    storage: volumeResources(openstack),
    images,
    ...networkOperations(openstack, spec),
    ...floatingIpOperations(openstack),
    ...servers,
    ...groupOperations(openstack, spec, machines, (id, wait) => servers.deleteServer(id, wait)),
    ...volumeOperations(openstack, spec),

    dns() {
      if (usesDns) return dns;
      throw new FairleadError('refused', `${spec.name} is a gossip name, so the cluster has no DNS`);
    },

    loadBalancing() {
      if (balancing) return balancing;
      throw new FairleadError('config', 'the cluster has no load balancers', {
        fix: 'Set loadBalancer in its spec.',
      });
    },

    /** Empty for a cluster without load balancers. */
    async *listLoadBalancers(call?: Call): AsyncGenerator<Balancer> {
      if (balancing) yield* balancing.loadBalancers.list({}, call);
    },

    async imageNamed(name: string, call?: Call): Promise<Image> {
      return exactlyOne(await images.all({ name }, call), `image named "${name}"`);
    },

    /** Where the Kubernetes API is reached: at the load balancers of that name, or at the control plane. */
    async apiAddresses(publicName = `api.${spec.name}`, call?: Call): Promise<string[]> {
      if (!balancing) return controlPlaneAddresses(openstack, spec, call);
      return balancerAddresses(
        openstack,
        await balancing.loadBalancers.all({ name: publicName }, call),
        call,
      );
    },

    close: () => openstack.close(),
  };
}
