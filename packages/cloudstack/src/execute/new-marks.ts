import { Batcher, type Call, type Tags } from '@fairlead/core';
import * as z from 'zod';
import { tags as shownTags } from '../api/records.ts';
import type { Job, Session } from '../api/session.ts';
import { submitTags, type Taggable } from '../tags.ts';

/** Far below what a form and a job's record hold. */
const MOST_IN_A_REQUEST = 100;

interface NewTags {
  type: Taggable;
  id: string;
  tags: Tags;
}

/** A job's result holds the resource that it made, under one key. */
const made = z.record(z.string(), z.object({ tags: shownTags }));

/** Adds tags that a resource does not have yet, in as few requests as it can. */
export class NewMarks {
  readonly #session: Session;
  readonly #batcher: Batcher<NewTags, void>;

  constructor(session: Session) {
    this.#session = session;
    this.#batcher = new Batcher({
      clock: session.runtime.clock,
      maxSize: MOST_IN_A_REQUEST,
      run: async (items, call) => {
        // A request gives all its tags to all its resources: the claims on one address, or one Service's rules.
        const keyOf = ({ type, id, tags }: NewTags) =>
          type === 'PublicIpAddress' ? id : JSON.stringify(tags);
        const groups = [...Map.groupBy(items, keyOf)];
        const writes = new Map(groups.map(([key, group]) => [key, this.#write(group, call)]));
        return Promise.all(items.map(async (item) => writes.get(keyOf(item))));
      },
    });
  }

  /** Concurrent callers share a request where they can. */
  async add(item: NewTags, call: Call): Promise<void> {
    if (Object.keys(item.tags).length > 0) await this.#batcher.submit(item, call);
  }

  /** Marks what a running job makes, and waits for that job. Its result usually shows the tags, which saves a poll. */
  async addDuring(job: Job, type: Taggable, tags: Tags, call: Call): Promise<void> {
    const submission = submitTags(this.#session, 'createTags', { type, ids: [job.id], tags }, call);
    const [result] = await Promise.allSettled([job.result(), submission]);
    const shown = result.status === 'fulfilled' ? made.safeParse(result.value).data : undefined;
    const isMarked = Object.values(shown ?? {}).some((one) =>
      Object.entries(tags).every(([key, value]) => one.tags[key] === value),
    );
    if (isMarked) return;
    const [marking] = await Promise.allSettled([submission.then((tagJob) => tagJob?.result())]);
    // The job's own failure says more than that of tagging what it did not make.
    for (const one of [result, marking]) if (one.status === 'rejected') throw one.reason;
  }

  async #write(group: NewTags[], call: Call): Promise<void | Error> {
    const type = group[0]?.type ?? 'PublicIpAddress';
    const ids = [...new Set(group.map(({ id }) => id))];
    const tags = Object.fromEntries(group.flatMap((item) => Object.entries(item.tags)));
    try {
      await (await submitTags(this.#session, 'createTags', { type, ids, tags }, call))?.result();
    } catch (error) {
      return error as Error;
    }
  }
}
