import { FairleadError, HttpError, path, unlessMissing, type Call } from '@fairlead/core';
import type { Requester } from './definition.ts';
import { FORBIDDEN_FOR_MS } from './failures.ts';
import { isLongTag, splitTag } from './long-tags.ts';

const hasStatus = (error: unknown, status: number): error is HttpError =>
  error instanceof HttpError && error.status === status;

/** What the tag calls need of a resource. */
interface Taggable {
  get(id: string, call: Call): Promise<unknown>;
  find(id: string, call: Call): Promise<unknown>;
  send(
    method: 'PUT' | 'DELETE',
    below: string,
    verb: string,
    request: { json?: unknown },
    call: Call,
  ): Promise<unknown>;
}

/** Neutron's tag API for one kind of resource, and what its refusals have taught. */
export class NeutronTags {
  readonly #api: Requester;
  readonly #resource: Taggable;
  #splitsLongTags = false;
  #forbiddenUntil = -Infinity;

  constructor(api: Requester, resource: Taggable) {
    this.#api = api;
    this.#resource = resource;
  }

  async allowed(call: Call): Promise<boolean> {
    if (this.#api.runtime.clock.now() < this.#forbiddenUntil) return false;
    return (await this.#api.networkExtensions(call)).has('standard-attr-tag');
  }

  async trySet(id: string, tags: readonly string[], call: Call): Promise<boolean> {
    if (!(await this.allowed(call))) return false;
    try {
      await this.set(id, tags, call);
      return true;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      this.#forbiddenUntil = this.#api.runtime.clock.now() + FORBIDDEN_FOR_MS;
      return false;
    }
  }

  /** Nothing tells how long a tag may be, so that is learned from the first refusal. */
  async set(id: string, tags: readonly string[], call: Call): Promise<void> {
    const split = this.#splitsLongTags;
    const json = { tags: [...new Set(split ? tags.flatMap(splitTag) : tags)] };
    try {
      await this.#tagCall(
        id,
        this.#resource.send('PUT', path`/${id}/tags`, 'tag_update', { json }, call),
        call,
      );
    } catch (error) {
      if (split || !hasStatus(error, 400) || !/maximum length of 60\b/.test(error.message)) throw error;
      this.#splitsLongTags = true;
      await this.set(id, tags, call);
    }
  }

  async add(id: string, tag: string, call: Call): Promise<void> {
    if (!fitsInPath(tag)) return this.#rewriteTags(id, (tags) => [...tags, tag], call);
    await this.#tagCall(id, this.#resource.send('PUT', path`/${id}/tags/${tag}`, 'tag_add', {}, call), call);
  }

  async remove(id: string, tag: string, call: Call): Promise<void> {
    await unlessMissing(
      fitsInPath(tag)
        ? this.#tagCall(
            id,
            this.#resource.send('DELETE', path`/${id}/tags/${tag}`, 'tag_delete', {}, call),
            call,
          )
        : this.#rewriteTags(id, (tags) => tags.filter((other) => other !== tag), call),
    );
  }

  async #rewriteTags(id: string, edit: (tags: string[]) => string[], call: Call): Promise<void> {
    const { tags = [] } = (await this.#resource.get(id, call)) as { tags?: string[] };
    await this.set(id, edit(tags), call);
  }

  /** From Neutron 26, a tag call on a resource that is gone gets 500. A plain read tells that from an outage. */
  async #tagCall(id: string, sent: Promise<unknown>, call: Call): Promise<void> {
    try {
      await sent;
    } catch (error) {
      if (!hasStatus(error, 500) || (await this.#resource.find(id, call))) throw error;
      throw new FairleadError('not-found', `${id} cannot be tagged, since it does not exist`);
    }
  }
}

/** Neutron answers 404 for a slash in a path, however it is encoded. A long tag may be stored in pieces. */
const fitsInPath = (tag: string) => !tag.includes('/') && !isLongTag(tag);
