import { allFinished, Poller, type Call, type Clock } from '@fairlead/core';
import * as z from 'zod';
import type { Client } from './client.ts';

/** A pass that has waited this long for a job looks again instead. */
const JOB_TIMEOUT_MS = 15 * 60_000;
/** Each poll is a request for one job, and the other lane keeps the router busy meanwhile, so polls are sparse. */
const POLLING = { minIntervalMs: 20, pauseShare: 1 / 4, pollsPerRange: 1.5, pollsApartUpTo: Infinity };
const DATABASE_ONLY = ['createTags', 'deleteTags'];

const jobState = z.object({ jobstatus: z.number(), jobresult: z.unknown().optional() });
type JobState = z.infer<typeof jobState>;

/** Waits for the server's jobs. */
export class Jobs {
  readonly #client: () => Client;
  readonly #onRouter: Poller<string, JobState>;
  readonly #inDatabase: Poller<string, JobState>;
  readonly #awaitedOnRouter = new Set<string>();
  /** Router jobs whose callers have stopped waiting. */
  readonly #abandoned = new Set<string>();

  constructor(client: () => Client, clock: Clock) {
    this.#client = client;
    const options = { ...POLLING, clock, read: (ids: string[], call: Call) => this.#read(ids, call) };
    this.#onRouter = new Poller(options);
    this.#inDatabase = new Poller(options);
  }

  async ended(command: string, jobid: string, call: Call): Promise<JobState | undefined> {
    if (DATABASE_ONLY.includes(command)) return wait(this.#inDatabase, command, jobid, call, 'tags');
    // The router runs one command at a time, so a job takes as long as those before it too.
    const kind = this.#awaitedOnRouter.size === 0 ? 'alone' : 'queued';
    this.#awaitedOnRouter.add(jobid);
    try {
      return await wait(this.#onRouter, command, jobid, call, kind);
    } catch (error) {
      if (call.signal?.aborted) this.#abandoned.add(jobid);
      throw error;
    } finally {
      this.#awaitedOnRouter.delete(jobid);
    }
  }

  /** A caller that stops waiting frees its lane, but its job goes on, and the next must not overlap it. */
  async abandonedEnded(call: Call): Promise<void> {
    for (const jobid of [...this.#abandoned]) {
      await wait(this.#onRouter, 'an earlier command', jobid, call).catch(() =>
        call.signal?.throwIfAborted(),
      );
      this.#abandoned.delete(jobid);
    }
  }

  async #read(ids: string[], call: Call): Promise<Map<string, JobState>> {
    const query = async (jobid: string) =>
      [jobid, await this.#client().send('queryAsyncJobResult', { jobid }, jobState, call)] as const;
    return new Map(await allFinished(ids.map(query)));
  }
}

function wait(poller: Poller<string, JobState>, command: string, jobid: string, call: Call, kind?: string) {
  const { signal, priority } = call;
  const options = { signal, priority, kind, what: `${command} (job ${jobid})`, timeoutMs: JOB_TIMEOUT_MS };
  return poller.until(jobid, (state) => Boolean(state?.jobstatus), options);
}
