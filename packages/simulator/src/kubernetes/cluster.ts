import type { Node, ObjectMeta, Service } from '@fairlead/core';
import type { Resource } from './objects.ts';
import type { Store } from './store.ts';

export interface ClusterEvent {
  metadata: ObjectMeta;
  involvedObject: { kind: string; name: string; namespace?: string; uid?: string };
  source: { component: string };
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  count: number;
}

export interface Lease {
  metadata: ObjectMeta;
  spec: {
    holderIdentity?: string;
    leaseDurationSeconds?: number;
    leaseTransitions?: number;
    renewTime?: string;
  };
}

/** A Pod, an EndpointSlice or a Secret, as the API has it. */
export interface Manifest {
  metadata: ObjectMeta;
  [field: string]: unknown;
}

/** What a person with kubectl could do, without the round trip. Do not change what you get. */
export function clusterHelpers(store: Store) {
  const service = (name: string, namespace = 'default') => ({
    resource: 'services' as const,
    namespace,
    name,
  });
  const node = (name: string) => ({ resource: 'nodes' as const, name });

  function apply(resource: Resource, object: { metadata: ObjectMeta }, part: 'spec' | 'both'): unknown {
    const address = { ...object.metadata, resource };
    const old = store.find(address)?.metadata;
    if (!old) return store.create(resource, object);
    // As with kubectl, what controllers added to the metadata stays.
    const annotations = { ...old.annotations, ...object.metadata.annotations };
    const metadata = { ...old, ...object.metadata, annotations, resourceVersion: undefined };
    return store.update(address, { ...object, metadata }, part);
  }

  /** Checks again after each change, and resolves with the first truthy value. */
  function until<T>(check: () => T, what = check.toString(), timeoutMs = 50_000): Promise<NonNullable<T>> {
    const { promise, resolve, reject } = Promise.withResolvers<NonNullable<T>>();
    const look = () => {
      try {
        const value = check();
        if (value) resolve(value);
      } catch (error) {
        reject(error);
      }
    };
    const stop = store.onChange(look);
    // The check may also be about something outside the cluster.
    const poll = setInterval(look, 20);
    const deadline = setTimeout(() => reject(new Error(`timed out waiting for ${what}`)), timeoutMs);
    look();
    return promise.finally(() => {
      stop();
      clearInterval(poll);
      clearTimeout(deadline);
    });
  }

  const inDefault = (manifest: Manifest) => ({
    ...manifest,
    metadata: { namespace: 'default', ...manifest.metadata },
  });
  const pod = (name: string, namespace = 'default') => ({ resource: 'pods' as const, namespace, name });
  const getService = (name: string, namespace?: string) =>
    store.find(service(name, namespace)) as Service | undefined;
  return {
    /** Creates the Service, or replaces its spec. To remove an annotation, patch it to null. */
    applyService: (manifest: Service) =>
      apply(
        'services',
        { ...manifest, metadata: { namespace: 'default', ...manifest.metadata } },
        'spec',
      ) as Service,
    getService,
    services: () => store.list('services') as Service[],
    /** A JSON merge patch, which may change the status too. */
    patchService: (name: string, patch: object, namespace?: string) =>
      store.patch(service(name, namespace), patch, 'both') as Service,
    /** The Service stays until its finalizers are gone. */
    deleteService: (name: string, namespace?: string) => void store.delete(service(name, namespace)),

    applyNode: (manifest: Node) => apply('nodes', manifest, 'both') as Node,
    getNode: (name: string) => store.find(node(name)) as Node | undefined,
    nodes: () => store.list('nodes') as Node[],
    patchNode: (name: string, patch: object) => store.patch(node(name), patch, 'both') as Node,
    deleteNode: (name: string) => void store.delete(node(name)),

    /** One heartbeat of a kubelet. Nothing renews a Lease by itself. */
    renewNodeLease(name: string, leaseDurationSeconds = 40): void {
      // The last digits keep two renewals within a millisecond apart.
      const renewTime = new Date()
        .toISOString()
        .replace('Z', `${String(store.version % 1000).padStart(3, '0')}Z`);
      const spec = { holderIdentity: name, leaseDurationSeconds, renewTime };
      const lease = { metadata: { namespace: 'kube-node-lease', name }, spec };
      apply('leases', lease, 'both');
    },

    /** Pods and EndpointSlices are only stored: no kubelet runs the one, and no controller writes the other. */
    applyPod: (manifest: Manifest) => apply('pods', inDefault(manifest), 'both') as Manifest,
    getPod: (name: string, namespace?: string): Manifest | undefined => store.find(pod(name, namespace)),
    deletePod: (name: string, namespace?: string) => void store.delete(pod(name, namespace)),
    applyEndpointSlice: (manifest: Manifest) =>
      apply('endpointslices', inDefault(manifest), 'both') as Manifest,
    deleteEndpointSlice: (name: string, namespace = 'default') =>
      void store.delete({ resource: 'endpointslices', namespace, name }),

    /** `data` is in base64, as the API has it. */
    applySecret: (manifest: Manifest) => apply('secrets', inDefault(manifest), 'both') as Manifest,

    /** Oldest first. */
    events: (objectName?: string) =>
      (store.list('events') as unknown as ClusterEvent[]).filter(
        ({ involvedObject }) => objectName === undefined || involvedObject.name === objectName,
      ),
    getLease: (name = 'cloud-controller-manager', namespace = 'kube-system') =>
      store.find({ resource: 'leases', namespace, name }) as Lease | undefined,

    until,
    /** Waits for the status to hold an IP address. */
    addressOf: (name: string, namespace?: string) =>
      until(() => getService(name, namespace)?.status?.loadBalancer?.ingress?.[0]?.ip, `${name}'s address`),
    /** Returns the way to stop. */
    onChange: (listener: () => void) => store.onChange(listener),
  };
}
