import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { Service } from '@fairlead/core';
import { ApiError, invalid, RESOURCES, type ApiObject, type Resource } from './objects.ts';
import { applyPatch } from './patch.ts';
import { ServiceRules } from './services.ts';
import { metadataProblem } from './validation.ts';

const HISTORY = 20_000;
const MICRO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}(Z|[+-]\d\d:\d\d)$/;

export interface Address {
  resource: Resource;
  namespace?: string | undefined;
  name: string;
}

export interface Change {
  version: number;
  resource: Resource;
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: ApiObject;
  before: ApiObject | undefined;
}

/** Which half of an object a write may change. Metadata goes with either. */
export type Part = 'spec' | 'status' | 'both';

const keyOf = ({ namespace = '', name }: Omit<Address, 'resource'>) => `${namespace}/${name}`;
const timestamp = () => new Date().toISOString().replace(/\.\d+/, '');
const copy = (object: object) => JSON.parse(JSON.stringify(object)) as ApiObject;

/** The objects and their history. A stored object is never changed in place. */
export class Store {
  version = 1;
  /** False is a server before Kubernetes 1.30, which drops the field. */
  knowsIpMode = true;
  #objects = new Map<Resource, Map<string, ApiObject>>();
  readonly #listeners = new Set<(change: Change) => void>();
  readonly #services = new ServiceRules();
  #history: Change[] = [];
  #compactedAt = 0;

  list(resource: Resource): ApiObject[] {
    return [...this.#table(resource).values()];
  }

  find(address: Address): ApiObject | undefined {
    return this.#table(address.resource).get(keyOf(address));
  }

  get(address: Address): ApiObject {
    const object = this.find(address);
    if (!object) throw new ApiError(404, 'NotFound', `${address.resource} "${address.name}" not found`);
    return object;
  }

  create(resource: Resource, given: object): ApiObject {
    const object: ApiObject = { ...copy(given), ...RESOURCES[resource] };
    const { metadata } = object;
    if (!metadata.name) throw invalid(object, 'metadata.name: Required value');
    if (this.find({ resource, ...metadata }))
      throw new ApiError(409, 'AlreadyExists', `${resource} "${metadata.name}" already exists`);
    metadata.uid ??= randomUUID();
    metadata.creationTimestamp = timestamp();
    this.#admit(resource, object, undefined);
    return this.#commit(resource, 'ADDED', object);
  }

  update(address: Address, given: object, part: Part): ApiObject {
    const { resource } = address;
    const old = this.get(address);
    const object = copy({
      ...given,
      ...RESOURCES[resource],
      ...(part === 'spec' && { status: old.status }),
      ...(part === 'status' && { spec: old.spec }),
    });
    const { uid, resourceVersion, name, namespace, creationTimestamp, deletionTimestamp } = old.metadata;
    if ((object.metadata.resourceVersion ?? resourceVersion) !== resourceVersion)
      throw conflict(
        address,
        'the object has been modified; please apply your changes to the latest version',
      );
    if ((object.metadata.uid ?? uid) !== uid)
      throw invalid(object, `metadata.uid: Invalid value: "${object.metadata.uid}": field is immutable`);
    const fixed = { uid, resourceVersion, name, namespace, creationTimestamp, deletionTimestamp };
    object.metadata = copy({ metadata: { ...object.metadata, ...fixed } }).metadata;
    const { finalizers = [] } = object.metadata;
    if (finalizers.length === 0) delete object.metadata.finalizers;
    if (deletionTimestamp && finalizers.some((added) => !old.metadata.finalizers?.includes(added)))
      throw invalid(
        object,
        'metadata.finalizers: Forbidden: no new finalizers can be added if the object is being deleted',
      );
    this.#admit(resource, object, old);
    if (deletionTimestamp && finalizers.length === 0) {
      // Watchers get the last stored state, finalizer and all; the writer gets what it asked for.
      this.#commit(resource, 'DELETED', old);
      return object;
    }
    return isDeepStrictEqual(object, old) ? old : this.#commit(resource, 'MODIFIED', object);
  }

  patch(address: Address, patch: unknown, part: Part, strategic = false): ApiObject {
    return this.update(address, applyPatch(this.get(address), patch, strategic) as object, part);
  }

  delete(address: Address, uid?: string): ApiObject {
    const old = this.get(address);
    if (uid !== undefined && uid !== old.metadata.uid)
      throw conflict(address, `the UID in the precondition (${uid}) does not match the UID in record`);
    if (!old.metadata.finalizers?.length) return this.#commit(address.resource, 'DELETED', old);
    if (old.metadata.deletionTimestamp) return old;
    const metadata = { ...old.metadata, deletionTimestamp: timestamp() };
    return this.#commit(address.resource, 'MODIFIED', { ...old, metadata });
  }

  /** Throws 410 once the history no longer reaches back that far. */
  since(version: number): Change[] {
    if (version < this.#compactedAt)
      throw new ApiError(410, 'Expired', `too old resource version: ${version} (${this.#compactedAt})`);
    return this.#history.slice(this.#history.findLastIndex((change) => change.version <= version) + 1);
  }

  compact(): void {
    this.#history = [];
    this.#compactedAt = ++this.version;
  }

  /** Returns the way to put back the objects and the version as they are now. */
  snapshot(): () => void {
    const { version } = this;
    const tables = [...this.#objects].map(([resource, table]) => [resource, new Map(table)] as const);
    return () => {
      this.#objects = new Map(tables);
      this.#history = [];
      this.version = this.#compactedAt = version;
    };
  }

  onChange(listener: (change: Change) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  #admit(resource: Resource, object: ApiObject, old: ApiObject | undefined): void {
    const problem = metadataProblem(object.metadata);
    if (problem) throw invalid(object, problem);
    if (resource === 'services')
      this.#services.admit(object as Service, old as Service | undefined, this.knowsIpMode);
    const hadRanges = resource === 'nodes' && old?.spec?.podCIDR !== undefined;
    if (
      hadRanges &&
      !isDeepStrictEqual(
        [old.spec?.podCIDR, old.spec?.podCIDRs],
        [object.spec?.podCIDR, object.spec?.podCIDRs],
      )
    )
      throw invalid(
        object,
        'spec.podCIDRs: Forbidden: node updates may not change podCIDR except from "" to valid',
      );
    if (resource !== 'leases') return;
    for (const time of [object.spec?.acquireTime, object.spec?.renewTime]) {
      if (typeof time === 'string' && !MICRO_TIME.test(time))
        throw new ApiError(400, 'BadRequest', `Lease cannot be handled: parsing time "${time}"`);
    }
  }

  #commit(resource: Resource, type: Change['type'], given: ApiObject): ApiObject {
    const version = ++this.version;
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String(version) } };
    const before = this.#table(resource).get(keyOf(object.metadata));
    if (type === 'DELETED') this.#table(resource).delete(keyOf(object.metadata));
    else this.#table(resource).set(keyOf(object.metadata), object);
    if (type === 'DELETED' && resource === 'services') this.#services.release(object as Service);
    const change = { version, resource, type, object, before };
    if (this.#history.push(change) > HISTORY)
      this.#compactedAt = this.#history.splice(0, HISTORY / 2).at(-1)?.version ?? 0;
    for (const listener of [...this.#listeners]) listener(change);
    return object;
  }

  #table(resource: Resource): Map<string, ApiObject> {
    const table = this.#objects.get(resource) ?? new Map<string, ApiObject>();
    this.#objects.set(resource, table);
    return table;
  }
}

function conflict({ resource, name }: Address, cause: string) {
  return new ApiError(409, 'Conflict', `Operation cannot be fulfilled on ${resource} "${name}": ${cause}`);
}
