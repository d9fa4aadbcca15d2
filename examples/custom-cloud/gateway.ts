import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { Batcher, FairleadError, HttpClient, isKind, parseReply, SharedRead } from '@fairlead/core';
import type { Call, CloudOptions, Runtime } from '@fairlead/core';

// Loose, because a PUT replaces the whole gateway: fields that we do not know must survive it.
const frontSchema = z.looseObject({
  id: z.string(),
  tags: z.record(z.string(), z.string()),
  internal: z.boolean(),
  /** The cloud fills it in where it is left out. */
  address: z.string().optional(),
  sticky: z.boolean(),
  allow: z.array(z.string()),
  listeners: z.array(z.looseObject({ protocol: z.string(), port: z.number(), targets: z.array(z.string()) })),
});
const gatewaySchema = z.looseObject({ fronts: z.array(frontSchema) });
const failureSchema = z.object({ message: z.string(), code: z.string() });

/** One address and what is behind it. */
export type Front = z.infer<typeof frontSchema>;

/** No `from` adds a front, and no `to` removes one. */
export interface Change {
  from?: Front | undefined;
  to?: Front | undefined;
}

/** The one object that all Services share. Concurrent callers share each read and each write. */
export class Gateway {
  readonly #http: HttpClient;
  readonly #login: { url: string; token: string };
  readonly #reads: SharedRead<z.infer<typeof gatewaySchema> & { etag: string | undefined }>;
  readonly #writes: Batcher<Change, Front | undefined>;

  /** `login` is read for each request, so the caller can change it. */
  constructor(login: { url: string; token: string }, runtime: Runtime, { env, userAgent }: CloudOptions) {
    const { clock } = runtime;
    this.#login = login;
    this.#http = new HttpClient({ api: 'acme', runtime, env, userAgent, readFailure });
    this.#reads = new SharedRead({ clock, read: (call) => this.#request('GET', call) });
    this.#writes = new Batcher({ clock, run: (changes, call) => this.#write(changes, call) });
  }

  async fronts(call?: Call): Promise<Front[]> {
    return (await this.#reads.get(call)).fronts;
  }

  /** Resolves with the front as the cloud stored it. A `conflict` error means: plan again. */
  change(change: Change, call: Call): Promise<Front | undefined> {
    return this.#writes.submit(change, call);
  }

  /** The addresses of the machines that exist. */
  async machines({ signal, priority }: Call): Promise<string[]> {
    const { url, token } = this.#login;
    const request = {
      url: `${url}/machines`,
      operation: 'machines_get',
      headers: { authorization: `Bearer ${token}` },
    };
    return parseReply(
      await this.#http.request({ ...request, method: 'GET', signal, priority }),
      z.array(z.string()),
    );
  }

  close(): Promise<void> {
    return this.#http.close();
  }

  async #write(changes: Change[], call: Call): Promise<(Front | undefined | Error)[]> {
    const { etag, ...gateway } = await this.#reads.get(call);
    const fronts = new Map(gateway.fronts.map((front) => [front.id, front]));
    for (const { from, to } of changes) {
      const id = (from ?? to)?.id ?? '';
      if (!isDeepStrictEqual(fronts.get(id), from))
        throw new FairleadError('conflict', `front ${id} has changed`);
      if (to) fronts.set(id, to);
      else fronts.delete(id);
    }
    try {
      const stored = await this.#request('PUT', call, { ...gateway, fronts: [...fronts.values()] }, etag);
      return changes.map(({ to }) => stored.fronts.find(({ id }) => id === to?.id));
    } catch (error) {
      if (changes.length === 1 || !isKind(error, 'quota', 'refused')) throw error;
      // One change can fail the whole PUT. Sent singly, it holds up no other.
      const results = [];
      for (const change of changes)
        results.push(...(await this.#write([change], call).catch((e: Error) => [e])));
      return results;
    }
  }

  async #request(method: 'GET' | 'PUT', { signal, priority }: Call, json?: object, etag?: string) {
    const { url, token } = this.#login;
    const headers = { authorization: `Bearer ${token}`, 'if-match': etag };
    const request = {
      method,
      url: `${url}/gateway`,
      operation: `gateway_${method.toLowerCase()}`,
      headers,
      json,
    };
    const reply = await this.#http.request({ ...request, signal, priority });
    return { ...parseReply(reply, gatewaySchema), etag: reply.headers.etag };
  }
}

function readFailure(body: unknown) {
  const { data } = failureSchema.safeParse(body);
  return data && { ...data, kind: data.code === 'OverQuota' ? ('quota' as const) : undefined };
}
