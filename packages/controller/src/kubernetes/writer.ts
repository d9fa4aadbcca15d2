import { HttpError, isKind, parseReply, unlessMissing, type Call } from '@fairlead/core';
import type { KubernetesClient } from './client.ts';
import type { Informer } from './informer.ts';
import type { ApiObject } from './kinds.ts';

const MAX_CONFLICTS = 5;

export interface Patch {
  metadata?: Record<string, unknown>;
  spec?: Record<string, unknown>;
  status?: Record<string, unknown>;
}

function isGone(error: unknown): boolean {
  if (isKind(error, 'not-found')) return true;
  // The UID in a patch or a precondition does not fit: the name is now another object's.
  return (
    error instanceof HttpError &&
    [409, 422].includes(error.status) &&
    /metadata\.uid|UID in/.test(error.message)
  );
}

/** Writes that never land on a namesake. Each resolves to undefined when its object is gone. */
export class Writer<T extends ApiObject> {
  readonly #client: KubernetesClient;
  readonly #informer: Informer<T>;

  constructor(client: KubernetesClient, informer: Informer<T>) {
    this.#client = client;
    this.#informer = informer;
  }

  /**
   * The status subresource takes changes to metadata too. A `strategic` patch merges finalizers and
   * conditions; a `merge` patch replaces each list.
   */
  patchStatus(object: T, patch: Patch, call: Call, type: 'strategic' | 'merge' = 'strategic') {
    return this.#patch(object, '/status', type, patch, call);
  }

  /** Patches exactly the version that `change` saw, and asks it again after a conflict. */
  async edit(object: T, change: (current: T) => Patch | undefined, call: Call): Promise<T | undefined> {
    let current: T | undefined = object;
    for (let conflicts = 0; current; conflicts++) {
      const patch = change(current);
      if (!patch) return current;
      const metadata: Patch['metadata'] = {
        ...patch.metadata,
        resourceVersion: current.metadata.resourceVersion,
      };
      try {
        return await this.#patch(current, '', 'merge', { ...patch, metadata }, call);
      } catch (error) {
        if (!isKind(error, 'conflict') || conflicts >= MAX_CONFLICTS) throw error;
        current = await this.#read(object, call);
      }
    }
    return undefined;
  }

  async delete({ metadata }: T, call: Call): Promise<void> {
    const { kind } = this.#informer;
    const json = { preconditions: { uid: metadata.uid } };
    try {
      await this.#client.request({
        ...call,
        method: 'DELETE',
        path: kind.pathOf(metadata),
        operation: `${kind.name}_delete`,
        json,
      });
    } catch (error) {
      if (!isGone(error)) throw error;
    }
  }

  async #read({ metadata }: T, call: Call): Promise<T | undefined> {
    const { kind } = this.#informer;
    const request = {
      ...call,
      method: 'GET' as const,
      path: kind.pathOf(metadata),
      operation: `${kind.name}_get`,
    };
    const reply = await unlessMissing(this.#client.request(request));
    const found = reply && parseReply(reply, kind.schema);
    return found?.metadata.uid === metadata.uid ? found : undefined;
  }

  async #patch(
    { metadata }: T,
    subresource: string,
    type: string,
    patch: Patch,
    call: Call,
  ): Promise<T | undefined> {
    const { kind } = this.#informer;
    try {
      const reply = await this.#client.request({
        ...call,
        method: 'PATCH',
        path: kind.pathOf(metadata) + subresource,
        operation: `${kind.name}_patch`,
        effect: 'repeatable',
        headers: {
          'content-type': `application/${type === 'strategic' ? 'strategic-' : ''}merge-patch+json`,
        },
        json: { ...patch, metadata: { ...patch.metadata, uid: metadata.uid } },
      });
      const patched = parseReply(reply, kind.schema);
      this.#informer.absorb(patched);
      return patched;
    } catch (error) {
      if (isGone(error)) return undefined;
      throw error;
    }
  }
}
