import { request } from 'undici';
import { expect, vi } from 'vitest';

/** A cloud that the expectations run against: the simulator, or the real servers. */
export interface Target {
  release: 'newest' | 'zed';
  authUrl: string;
  /** The users `k8s` and `other` each have a project of the same name. */
  passwords: { k8s: string; other: string };
  applicationCredential: { id: string; secret: string };
  ids: Record<
    | 'project'
    | 'network'
    | 'subnet'
    | 'twinNetwork'
    | 'twinSubnet'
    | 'externalNetwork'
    | 'externalSubnet'
    | 'router',
    string
  >;
  /** -1 lifts it. */
  setQuota(service: 'network' | 'load-balancer', name: string, limit: number): unknown;
  /** While slow, each change to a load balancer stays pending for a second or more. */
  setSlow(slow: boolean): unknown;
  setCapacity(available: boolean): unknown;
}

export interface Answer {
  status: number;
  headers: Record<string, any>;
  body: any;
}

export async function send(method: string, url: string, body?: unknown, headers = {}): Promise<Answer> {
  const reply = await request(url, {
    method,
    headers: {
      accept: 'application/json',
      ...(body !== undefined && { 'content-type': 'application/json' }),
      ...headers,
    },
    body: JSON.stringify(body),
  });
  const text = await reply.body.text();
  const isJson = text !== '' && String(reply.headers['content-type']).includes('json');
  return { status: reply.statusCode, headers: reply.headers, body: isJson ? JSON.parse(text) : text };
}

export const passwordLogin = (name: string, password: string, project = name) => ({
  auth: {
    identity: { methods: ['password'], password: { user: { name, password, domain: { name: 'Default' } } } },
    scope: { project: { name: project, domain: { id: 'default' } } },
  },
});

export type Client = Awaited<ReturnType<typeof logIn>>;

export async function logIn(authUrl: string, name: string, password: string) {
  const login = await send('POST', `${authUrl}/auth/tokens`, passwordLogin(name, password));
  const token: string = login.headers['x-subject-token'];
  const endpoint = (type: string): string =>
    login.body.token.catalog
      .find((entry: any) => entry.type === type)
      .endpoints.find((at: any) => at.interface === 'public').url;
  const api =
    (type: string, prefix: string) =>
    (method: string, path: string, body?: unknown, headers = {}) =>
      send(method, endpoint(type) + prefix + path, body, { 'x-auth-token': token, ...headers });
  const neutron = api('network', '/v2.0');
  const made: string[] = [];
  return {
    token,
    endpoint,
    neutron,
    octavia: api('load-balancer', '/v2/lbaas'),
    nova: api('compute', ''),
    /** Creates a Neutron resource that `cleanUp` removes. */
    async create(kind: string, fields: object) {
      const key = kind.replaceAll('-', '_');
      const reply = await neutron('POST', `/${kind}s`, { [key]: fields });
      expect(reply, JSON.stringify(reply.body)).toMatchObject({ status: 201 });
      made.unshift(`/${kind}s/${reply.body[key].id}`);
      return reply.body[key];
    },
    async cleanUp() {
      for (const path of made.splice(0)) await neutron('DELETE', path);
    },
  };
}

/** What each group of expectations gets, once the suite has begun. */
export interface Session {
  target: Target;
  client: Client;
  other: Client;
}

/** Picks the value that this target's release gives. */
export const byRelease = <T>({ target }: Session, values: Record<Target['release'], T>) =>
  values[target.release];

/** A Neutron reply as its status and error type, such as `409 OverQuota`. */
export const outcome = ({ status, body }: Answer) => `${status} ${body?.NeutronError?.type ?? ''}`.trim();

/** An Octavia reply as its status and fault. */
export const fault = ({ status, body }: Answer) => `${status} ${body?.faultstring ?? ''}`.trim();

export const until = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 120_000, interval: 100 });

export const NO_SUCH_ID = '00000000-0000-4000-8000-000000000000';
