import { FairleadError, HttpError, path, unlessMissing, type Call } from '@fairlead/core';
import type { Definition, Requester } from './definition.ts';
import { isLongTag, splitTag } from './long-tags.ts';
import { Resource, type Draft } from './resource.ts';

/** An operator may change the policy, so a refusal of tags is believed only for this long. */
const FORBIDDEN_FOR_MS = 3_600_000;

const hasStatus = (error: unknown, status: number): error is HttpError =>
  error instanceof HttpError && error.status === status;

/** A Neutron resource with its tag API. Octavia has none, and takes `tags` in `update`. */
export class TaggedResource<
  Item extends { tags: string[] },
  Create = Draft<Item>,
  Update = Draft<Item>,
  Extra extends string = never,
> extends Resource<Item, Create, Update, Extra> {
  readonly #api: Requester;
  #splitsLongTags = false;
  #forbiddenUntil = -Infinity;

  constructor(api: Requester, definition: Definition<Item>) {
    super(api, definition);
    this.#api = api;
  }

  /** False where Neutron has no tags, or where its policy has lately refused `trySetTags`. */
  async mayTag(call: Call = {}): Promise<boolean> {
    if (this.#api.runtime.clock.now() < this.#forbiddenUntil) return false;
    return (await this.#api.networkExtensions(call)).has('standard-attr-tag');
  }

  /** `setTags` for a caller that can do without them. False means that this cloud allows none. */
  async trySetTags(id: string, tags: readonly string[], call: Call = {}): Promise<boolean> {
    if (!(await this.mayTag(call))) return false;
    try {
      await this.setTags(id, tags, call);
      return true;
    } catch (error) {
      if (!hasStatus(error, 403)) throw error;
      this.#forbiddenUntil = this.#api.runtime.clock.now() + FORBIDDEN_FOR_MS;
      return false;
    }
  }

  /** Replaces all tags. Nothing tells how long one may be, so that is learned from the first refusal. */
  async setTags(id: string, tags: readonly string[], call: Call = {}): Promise<void> {
    const split = this.#splitsLongTags;
    const json = { tags: [...new Set(split ? tags.flatMap(splitTag) : tags)] };
    try {
      await this.#tagCall(id, this.send('PUT', path`/${id}/tags`, 'tag_update', { json }, call), call);
    } catch (error) {
      if (split || !hasStatus(error, 400) || !/maximum length of 60\b/.test(error.message)) throw error;
      this.#splitsLongTags = true;
      await this.setTags(id, tags, call);
    }
  }

  async addTag(id: string, tag: string, call: Call = {}): Promise<void> {
    if (!fitsInPath(tag)) return this.#rewriteTags(id, (tags) => [...tags, tag], call);
    await this.#tagCall(id, this.send('PUT', path`/${id}/tags/${tag}`, 'tag_add', {}, call), call);
  }

  async removeTag(id: string, tag: string, call: Call = {}): Promise<void> {
    await unlessMissing(
      fitsInPath(tag)
        ? this.#tagCall(id, this.send('DELETE', path`/${id}/tags/${tag}`, 'tag_delete', {}, call), call)
        : this.#rewriteTags(id, (tags) => tags.filter((other) => other !== tag), call),
    );
  }

  async #rewriteTags(id: string, edit: (tags: string[]) => string[], call: Call): Promise<void> {
    await this.setTags(id, edit((await this.get(id, call)).tags), call);
  }

  /** From Neutron 26, a tag call on a resource that is gone gets 500. A plain read tells that from an outage. */
  async #tagCall(id: string, sent: Promise<unknown>, call: Call): Promise<void> {
    try {
      await sent;
    } catch (error) {
      if (!hasStatus(error, 500) || (await this.find(id, call))) throw error;
      throw new FairleadError('not-found', `${id} cannot be tagged, since it does not exist`);
    }
  }
}

/** Neutron answers 404 for a slash in a path, however it is encoded. A long tag may be stored in pieces. */
const fitsInPath = (tag: string) => !tag.includes('/') && !isLongTag(tag);
