import { FairleadError, HttpClient, parseReply } from '@fairlead/core';
import type { Call, CloudOptions, HttpRequest, Runtime } from '@fairlead/core';
import * as z from 'zod';
import type { Config } from '../config.ts';
import { isDenial, readFailure, unlessDenied } from './failures.ts';
import { sign } from './signing.ts';

export type Parameters = Record<string, string | number | boolean | readonly string[] | undefined>;
type ClientOptions = Pick<CloudOptions, 'env' | 'userAgent'> & { runtime: Runtime };

/** Under the 15 minutes that a strict server allows, with room for either clock to be off. */
const SIGNATURE_LIFE_MS = 10 * 60_000;
const MAX_LIST_LENGTH = 200_000;
/** How long a command that the role denied is done without, before it is tried again. */
const DENIAL_LIFE_MS = 10 * 60_000;
/** Assumed where the role shows no version. What works on this release works on every later one. */
const OLDEST_VERSION = '4.17';

const version = z.string().regex(/^\d+\.\d+/);
const servers = z.object({ managementserver: z.array(z.object({ version: version.optional() })) });
const capabilities = z.object({
  capability: z.object({
    cloudstackversion: version,
    apilimitmax: z.number().optional(),
    apilimitinterval: z.number().optional(),
  }),
});

/** A list command, and what is read of its reply. */
export interface Listing<T> {
  command: string;
  page: z.ZodType<{ items: T[]; count: number }>;
}

/** An empty list has neither items nor a count. */
export function listing<T>(command: string, key: string, item: z.ZodType<T>): Listing<T> {
  const page = z
    .record(z.string(), z.unknown())
    .transform((body): unknown => ({ items: body[key] ?? [], count: body.count ?? 0 }))
    .pipe(z.object({ items: z.array(item), count: z.number() }));
  return { command, page };
}

/** The one key of a reply is named after its command. An error inside a 200 must not pass for an empty list. */
const unwrapped = z
  .record(z.string().endsWith('response'), z.looseObject({ errorcode: z.never().optional() }))
  .transform((body): unknown => Object.values(body)[0]);
const wrappers = new WeakMap<z.ZodType, z.ZodType>();

function wrapped<T>(schema: z.ZodType<T>): z.ZodType<T> {
  if (!wrappers.has(schema)) wrappers.set(schema, unwrapped.pipe(schema));
  return wrappers.get(schema) as z.ZodType<T>;
}

/** Signed commands and whole lists. */
export class Client {
  readonly config: Config;
  readonly #runtime: Runtime;
  readonly #http: HttpClient;
  #pageSize = 500;
  #version: string | undefined;
  readonly #deniedAt = new Map<string, number>();
  /** The pace that the server's throttle allows. It is kept only once it has bitten, since admins are exempt. */
  #pace = { spacingMs: 0, enforced: false, nextAt: 0 };

  private constructor(config: Config, { runtime, env, userAgent }: ClientOptions) {
    runtime.secrets.protect('cloudstack api-key', config.apiKey);
    runtime.secrets.protect('cloudstack secret-key', config.secretKey);
    this.config = config;
    this.#runtime = runtime;
    this.#http = new HttpClient({
      ...{ api: 'cloudstack', runtime, env, userAgent, tls: { insecure: config.sslNoVerify } },
      readFailure: (body, reply) => {
        if (reply.status === 429) this.#pace.enforced = true;
        return readFailure(body, reply);
      },
    });
  }

  /** Proves the credentials and learns the server's version. */
  static async connect(config: Config, options: ClientOptions): Promise<Client> {
    const client = new Client(config, options);
    try {
      const { capability } =
        (await unlessDenied(client.send('listCapabilities', {}, capabilities, {}))) ?? {};
      const { apilimitmax = 0, apilimitinterval = 1 } = capability ?? {};
      client.#version = capability?.cloudstackversion ?? (await client.#versionAsAdmin());
      client.#pace.spacingMs = apilimitmax > 0 ? (apilimitinterval * 1000) / apilimitmax : 0;
      return client;
    } catch (error) {
      await client.close();
      throw error;
    }
  }

  /** Undefined where the role does not show it. */
  get version(): string | undefined {
    return this.#version;
  }

  /** Whether the role refused the command a short while ago. */
  denies(command: string): boolean {
    return this.#runtime.clock.now() - (this.#deniedAt.get(command) ?? -Infinity) < DENIAL_LIFE_MS;
  }

  atLeast(version: string): boolean {
    return (this.#version ?? OLDEST_VERSION).localeCompare(version, 'en', { numeric: true }) >= 0;
  }

  /** Gives what is inside the reply's wrapper. */
  async send<T>(
    command: string,
    parameters: Parameters,
    schema: z.ZodType<T>,
    call: Call,
    effect: HttpRequest['effect'] = 'read',
  ): Promise<T> {
    await this.#keepPace(call);
    try {
      const reply = await this.#http.request({
        ...{
          method: 'POST',
          url: this.config.apiUrl,
          operation: command,
          effect,
          signal: call.signal,
          priority: call.priority,
        },
        headers: { 'content-type': 'application/x-www-form-urlencoded' },
        body: () => this.#signedForm({ ...parameters, command }),
      });
      return parseReply(reply, wrapped(schema));
    } catch (error) {
      if (isDenial(error)) this.#deniedAt.set(command, this.#runtime.clock.now());
      // Every command goes to one URL, so the URL alone would not say what failed.
      if (error instanceof FairleadError && error.kind !== 'fenced' && error !== call.signal?.reason)
        error.message = `${command}: ${error.message}`;
      throw error;
    }
  }

  /** Every page. Without paging parameters the server would cut the list and not say so. */
  async list<T extends { id: string }>(source: Listing<T>, parameters: Parameters, call: Call): Promise<T[]> {
    const read = (paging: Parameters) =>
      this.send(source.command, { ...parameters, ...paging }, source.page, call);
    const all: T[] = [];
    const ids = new Set<string>();
    const pagesize = this.#pageSize;
    let total: number | undefined;
    try {
      for (let page = 1; all.length <= MAX_LIST_LENGTH; page++) {
        const { items, count } = await read({ page, pagesize });
        // Pages go by offset, so a list that changes between two of them would hide an item, or show one twice.
        const repeats = items.some((item) => ids.has(item.id));
        if (repeats || (total !== undefined && count !== total)) return (await read({ pagesize: -1 })).items;
        // Some lists count only their page.
        if (count > items.length) total = count;
        for (const item of items) {
          all.push(item);
          ids.add(item.id);
        }
        if (items.length < pagesize || all.length === total) return all;
      }
    } catch (error) {
      const allowed = Number(/max allowed page size value: \[?(\d+)/i.exec(String(error))?.[1]);
      if (!(allowed > 0 && allowed < pagesize)) throw error;
      this.#pageSize = allowed;
      return this.list(source, parameters, call);
    }
    throw new FairleadError('failed', `${source.command}: the list has more than ${MAX_LIST_LENGTH} items`);
  }

  close(): Promise<void> {
    return this.#http.close();
  }

  /** Upstream's way to learn the version, which a role that was cut to fit upstream still has. */
  async #versionAsAdmin(): Promise<string | undefined> {
    const found = await unlessDenied(this.send('listManagementServersMetrics', {}, servers, {}));
    return found?.managementserver[0]?.version;
  }

  #signedForm(parameters: Parameters): string {
    const expires = new Date(Date.now() + SIGNATURE_LIFE_MS).toISOString().replace(/\.\d+Z$/, '+0000');
    const all: Parameters = {
      ...parameters,
      response: 'json',
      apiKey: this.config.apiKey,
      signatureVersion: 3,
      expires,
    };
    const form = Object.fromEntries(
      Object.entries(all).flatMap(([name, value]) => (value === undefined ? [] : [[name, String(value)]])),
    );
    return new URLSearchParams({ ...form, signature: sign(form, this.config.secretKey) }).toString();
  }

  async #keepPace({ signal }: Call): Promise<void> {
    const { clock } = this.#runtime;
    const pace = this.#pace;
    if (!pace.enforced || pace.spacingMs === 0) return;
    const at = Math.max(clock.now(), pace.nextAt);
    pace.nextAt = at + pace.spacingMs;
    await clock.sleep(at - clock.now(), signal);
  }
}
