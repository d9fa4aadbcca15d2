import * as z from 'zod';
import { FairleadError, HttpClient, parseReply, Poller, SharedRead, unlessMissing } from '@fairlead/core';
import type { Call, HttpClientOptions, HttpRequest } from '@fairlead/core';

const balancer = z.object({
  id: z.string(),
  address: z.string(),
  labels: z.record(z.string(), z.string()),
  busy: z.boolean(),
});
const listener = z.object({
  id: z.string(),
  balancerId: z.string(),
  protocol: z.string(),
  port: z.number(),
  targetPort: z.number(),
  targets: z.array(z.string()),
  allow: z.array(z.string()),
  idleSeconds: z.number(),
});
const estate = z.object({
  balancers: z.array(balancer),
  listeners: z.array(listener),
  machines: z.array(z.string()),
});
const failure = z.object({ message: z.string(), code: z.string() });

export type Listener = z.infer<typeof listener>;
export type Estate = z.infer<typeof estate>;

export interface Write {
  method: 'POST' | 'PATCH' | 'DELETE';
  path: string;
  json?: object;
}

function readFailure(body: unknown) {
  const { data } = failure.safeParse(body);
  return data && { ...data, kind: data.code === 'OverQuota' ? ('quota' as const) : undefined };
}

/** The made-up cloud's client. Concurrent callers share each read and each poll. */
export function openApi(
  login: () => { url: string; token: string },
  options: Omit<HttpClientOptions, 'api' | 'readFailure'>,
) {
  const { clock } = options.runtime;
  const http = new HttpClient({ ...options, api: 'acme', readFailure });
  function send(method: HttpRequest['method'], path: string, json: unknown, { signal, priority }: Call) {
    const { url, token } = login();
    const operation = `${path.split('/')[1]}_${method.toLowerCase()}`;
    const headers = { authorization: `Bearer ${token}` };
    return http.request({ method, url: url + path, operation, headers, json, signal, priority });
  }
  const reads = new SharedRead({
    clock,
    read: async (call) => parseReply(await send('GET', '/estate', undefined, call), estate),
  });
  const poller = new Poller<string, Estate['balancers'][number]>({
    clock,
    read: async (_, call) => new Map((await reads.get(call)).balancers.map((one) => [one.id, one])),
  });
  const settled = (id: string, call: Call) =>
    poller.until(id, (found) => !found?.busy, { ...call, what: `balancer ${id}`, timeoutMs: 300_000 });

  return {
    read: (call: Call) => reads.get(call),
    settled,
    /** Every write keeps its balancer busy for a while. This resolves with the balancer once that is over. */
    async write({ method, path, json }: Write, call: Call) {
      const sending = send(method, path, json, call);
      const reply = await (method === 'DELETE' ? unlessMissing(sending) : sending);
      if (!reply) throw new FairleadError('conflict', `${path} is already gone`);
      const changed = parseReply(reply, balancer);
      await settled(changed.id, call);
      return changed;
    },
    close: () => http.close(),
  };
}
