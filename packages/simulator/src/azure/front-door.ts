import type { Arm, ArmReply, ArmRequest } from './arm.ts';
import type { Estate } from './estate.ts';
import type { Gate } from './gate.ts';
import { authorize } from './roles.ts';
import { ArmError } from './wire.ts';

/** A write that reached ARM over HTTP, whether it was accepted or not. */
export interface AzureWrite {
  method: string;
  /** As the URL spelt it. */
  id: string;
  headers: Record<string, string>;
  body: unknown;
  /** What a GET of the id gave just before. */
  before: unknown;
  status: number;
}

/** ARM's front door: the token, the buckets and the role come before the request itself. */
export function createFrontDoor(estate: Estate, arm: Arm, gate: Gate) {
  const listeners = new Set<(write: AzureWrite) => void>();
  const orRefusal = (work: () => ArmReply): ArmReply => {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof ArmError)) throw error;
      return { status: error.status, headers: error.headers, body: { error: error.body } };
    }
  };
  const snapshot = (request: ArmRequest) => {
    const { status, body } = orRefusal(() => arm.handle({ ...request, method: 'GET' }));
    return status === 200 ? (JSON.parse(JSON.stringify(body)) as unknown) : undefined;
  };
  async function fetch(incoming: Request): Promise<Response> {
    const url = new URL(incoming.url.replace(/(?<!:)\/\/+/, '/'));
    if (url.pathname === '/token') return gate.logIn(incoming);
    const { method, headers } = incoming;
    const [id, text] = [decodeURIComponent(url.pathname), await incoming.text()];
    const request = { method, url, headers, text };
    const watched = method !== 'GET' && listeners.size > 0;
    const before = watched ? snapshot(request) : undefined;
    const { body, ...init } = orRefusal(() => {
      const allowance = gate.admit(incoming, id);
      authorize(estate, method, id, text);
      const reply = arm.handle(request);
      return { ...reply, headers: { ...allowance, ...reply.headers } };
    });
    for (const listener of watched ? listeners : []) {
      const sent = text === '' ? undefined : (JSON.parse(text) as unknown);
      listener({ method, id, headers: Object.fromEntries(headers), body: sent, before, status: init.status });
    }
    return body ? Response.json(body, init) : new Response(null, init);
  }
  const onWrite = (listener: (write: AzureWrite) => void): (() => void) => {
    listeners.add(listener);
    return () => listeners.delete(listener);
  };
  return { fetch, onWrite };
}
