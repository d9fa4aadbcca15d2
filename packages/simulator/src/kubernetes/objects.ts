import type { ObjectMeta } from '@fairlead/core';

export type Json = Record<string, unknown>;

export interface ApiObject extends Json {
  metadata: ObjectMeta;
  spec?: Json;
  status?: Json;
}

export const RESOURCES = {
  services: { kind: 'Service', apiVersion: 'v1' },
  nodes: { kind: 'Node', apiVersion: 'v1' },
  pods: { kind: 'Pod', apiVersion: 'v1' },
  endpointslices: { kind: 'EndpointSlice', apiVersion: 'discovery.k8s.io/v1' },
  events: { kind: 'Event', apiVersion: 'v1' },
  configmaps: { kind: 'ConfigMap', apiVersion: 'v1' },
  secrets: { kind: 'Secret', apiVersion: 'v1' },
  serviceaccounts: { kind: 'ServiceAccount', apiVersion: 'v1' },
  leases: { kind: 'Lease', apiVersion: 'coordination.k8s.io/v1' },
};

export type Resource = keyof typeof RESOURCES;

/** A refusal, which travels as a Status object. */
export class ApiError extends Error {
  readonly code: number;
  readonly reason: string;

  constructor(code: number, reason: string, message: string) {
    super(message);
    this.code = code;
    this.reason = reason;
  }

  toJSON(): Json {
    const { code, reason, message } = this;
    return { kind: 'Status', apiVersion: 'v1', metadata: {}, status: 'Failure', message, reason, code };
  }
}

export function invalid({ kind, metadata }: { kind?: unknown; metadata: ObjectMeta }, cause: string) {
  return new ApiError(422, 'Invalid', `${String(kind)} "${metadata.name}" is invalid: ${cause}`);
}

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
