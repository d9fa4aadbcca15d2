import { FairleadError, HttpError, printable, type Call, type Runtime } from '@fairlead/core';
import * as z from 'zod';
import type { Client, Listing, Parameters } from './client.ts';
import { errorBody, interpret, unlessDenied } from './failures.ts';
import { Jobs } from './jobs.ts';

const accepted = z.object({ jobid: z.string(), id: z.string().optional() });
const jobRecord = z.object({
  jobstatus: z.number(),
  created: z.string(),
  jobinstanceid: z.string().optional(),
});

export interface Job {
  /** Of the object that the command created, which exists before the job ends. */
  id: string;
  /** Waits for the job, and gives its result. */
  result(): Promise<unknown>;
}

/** The API within the configured project: lists, and commands with their jobs. */
export class Session {
  /** Replaced when the config changes. */
  client: Client;
  readonly runtime: Runtime;
  readonly jobs: Jobs;

  constructor(client: Client, runtime: Runtime) {
    this.client = client;
    this.runtime = runtime;
    this.jobs = new Jobs(() => this.client, runtime.clock);
  }

  get scope(): Parameters {
    return { projectid: this.client.config.projectId };
  }

  list<T extends { id: string }>(source: Listing<T>, filters: Parameters, call: Call): Promise<T[]> {
    return this.client.list(source, { ...this.scope, listall: true, ...filters }, call);
  }

  /** For a list that upstream does without. Undefined where the role denies it. */
  async listIfAllowed<T extends { id: string }>(
    source: Listing<T>,
    filters: Parameters,
    call: Call,
  ): Promise<T[] | undefined> {
    return this.client.denies(source.command) ? undefined : unlessDenied(this.list(source, filters, call));
  }

  /** A command is sent again only if it surely was not processed: even an address's id is reused. */
  async submit(command: string, parameters: Parameters, call: Call): Promise<Job> {
    return this.job(command, await this.client.send(command, parameters, accepted, call, 'once'), call);
  }

  /** A job that the server has accepted. */
  job(command: string, { jobid, id = '' }: z.infer<typeof accepted>, call: Call): Job {
    const wait = async () => {
      const job = await this.jobs.ended(command, jobid, call);
      if (job?.jobstatus === 1) return job.jobresult;
      const {
        kind = 'failed',
        message = '',
        fix,
      } = interpret(errorBody.safeParse(job?.jobresult).data ?? { errorcode: 530, errortext: 'no message' });
      throw new FairleadError(
        kind,
        `${command} failed: ${printable(this.runtime.secrets.redact(message), 500)}`,
        { fix },
      );
    };
    let result: Promise<unknown> | undefined;
    return { id, result: () => (result ??= wait()) };
  }

  /** Gives the id of what the command created, if anything. */
  async run(command: string, parameters: Parameters, call: Call): Promise<string> {
    const job = await this.submit(command, parameters, call);
    await job.result();
    return job.id;
  }

  /** Undefined for a job that was never made, that the server has forgotten, or that another account made. */
  async findJob(jobid: string, call: Call): Promise<z.infer<typeof jobRecord> | undefined> {
    try {
      return await this.client.send('queryAsyncJobResult', { jobid }, jobRecord, call);
    } catch (error) {
      if (error instanceof HttpError && [431, 531].includes(error.status)) return undefined;
      throw error;
    }
  }
}
