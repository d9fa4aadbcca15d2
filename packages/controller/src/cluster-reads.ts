import { FairleadError, type Endpoint, type Node, type Service } from '@fairlead/core';
import type { KubernetesClient } from './kubernetes/client.ts';
import { keyOf } from './kubernetes/informer.ts';
import { NODES, SERVICES } from './kubernetes/kinds.ts';
import { listAll, type ListCall } from './kubernetes/lists.ts';
import { isForbidden } from './kubernetes/optional-watch.ts';
import { endpointsIn, needsEndpoints, SLICES } from './pods/slices.ts';
import { eligibleNodes } from './services/node-set.ts';
import { concernsLoadBalancers } from './services/ownership.ts';

/** Stands in for the cluster's id where nothing will be marked. */
export const NO_CLUSTER_ID = 'no-cluster';

/** Those of type LoadBalancer, whatever their class, and those that still hold a clean-up finalizer. */
export async function listServices(client: KubernetesClient, call?: ListCall): Promise<Service[]> {
  return (await listAll(client, SERVICES, call)).items.filter(concernsLoadBalancers);
}

export async function listNodes(client: KubernetesClient, call?: ListCall): Promise<Node[]> {
  return (await listAll(client, NODES, call)).items;
}

export async function listEligibleNodes(client: KubernetesClient, call?: ListCall): Promise<Node[]> {
  return eligibleNodes(await listNodes(client, call));
}

/** The UID of the Service `default/kubernetes`. It is listed, because the stock role cannot get a Service. */
export async function findClusterId(client: KubernetesClient, call?: ListCall): Promise<string> {
  const collection = '/api/v1/namespaces/default/services';
  const selectors = { fieldSelector: 'metadata.name=kubernetes' };
  const { items } = await listAll(client, { ...SERVICES, collection, selectors }, call);
  const uid = items.find(({ metadata }) => metadata.name === 'kubernetes')?.metadata.uid;
  if (uid) return uid;
  throw new FairleadError(
    'config',
    "the Service default/kubernetes, whose UID is the cluster's id, does not exist",
    {
      fix: 'Pass --cluster-id.',
    },
  );
}

/**
 * Resolves to a function that gives a Service's endpoints, as `ServiceCall.endpoints` takes them. It sends nothing
 * unless the members of one of `services` follow its pods. Without the right to list EndpointSlices it gives undefined.
 */
export async function listEndpoints(
  client: KubernetesClient,
  services: readonly Service[],
  call?: ListCall,
): Promise<(service: Service) => Endpoint[] | undefined> {
  const wanted = new Set(services.filter(needsEndpoints).map(keyOf));
  if (wanted.size === 0) return () => undefined;
  try {
    const { items } = await listAll(client, { ...SLICES, keeps: ({ service }) => wanted.has(service) }, call);
    const slices = Map.groupBy(items, ({ service }) => service);
    return (service) =>
      wanted.has(keyOf(service)) ? endpointsIn(slices.get(keyOf(service)) ?? [], () => false) : undefined;
  } catch (error) {
    if (isForbidden(error)) return () => undefined;
    throw error;
  }
}
