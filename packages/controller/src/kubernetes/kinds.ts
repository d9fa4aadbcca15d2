import { path, type Node, type ObjectMeta, type Service } from '@fairlead/core';
import type * as z from 'zod';
import { nodeLeaseSchema, nodeSchema, serviceSchema } from './schemas.ts';

export interface ApiObject {
  metadata: ObjectMeta;
}

export interface Kind<T extends ApiObject> {
  name: string;
  collection: string;
  pathOf(metadata: ObjectMeta): string;
  schema: z.ZodType<T>;
  /** A whole page is parsed before it is trimmed, so this sets the peak of memory. */
  pageSize: number;
  /** What the server leaves out. */
  selectors?: { fieldSelector?: string; labelSelector?: string };
  /** What we leave out, for a choice that no selector can make. It must not change in an object's life. */
  keeps?: (object: T) => boolean;
}

export const SERVICES: Kind<Service> = {
  name: 'service',
  collection: '/api/v1/services',
  pathOf: ({ namespace = 'default', name }) => path`/api/v1/namespaces/${namespace}/services/${name}`,
  schema: serviceSchema,
  pageSize: 250,
};

export const NODES: Kind<Node> = {
  name: 'node',
  collection: '/api/v1/nodes',
  pathOf: ({ name }) => path`/api/v1/nodes/${name}`,
  schema: nodeSchema,
  pageSize: 50,
};

export type NodeLease = z.infer<typeof nodeLeaseSchema>;

export const NODE_LEASE_NAMESPACE = 'kube-node-lease';
const nodeLeases = `/apis/coordination.k8s.io/v1/namespaces/${NODE_LEASE_NAMESPACE}/leases`;

/** The kubelets' heartbeats. Each has the name of its Node. */
export const NODE_LEASES: Kind<NodeLease> = {
  name: 'node_lease',
  collection: nodeLeases,
  pathOf: ({ name }) => nodeLeases + path`/${name}`,
  schema: nodeLeaseSchema,
  pageSize: 500,
};
