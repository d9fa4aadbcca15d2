/** One authenticated request. */
export interface Call {
  /** The URL without its query. */
  address: string;
  /** The service's root, on the interface that was called. */
  base: string;
  query: URLSearchParams;
  /** What `{id}` and `{child}` matched in the route. */
  id: string;
  child: string;
  body: unknown;
  headers: Headers;
  project: string;
  admin: boolean;
  /** Made by a test, in process: whatever it starts finishes at once. */
  instant: boolean;
}

export interface Reply {
  status: number;
  /** Sent as JSON. */
  body?: unknown;
  html?: string;
  headers?: Record<string, string>;
}

export const ok = (body: unknown): Reply => ({ status: 200, body });
export const created = (body: unknown): Reply => ({ status: 201, body });
export const noContent: Reply = { status: 204 };

/** A refusal. The service that was called puts it in its own format. */
export class ApiError extends Error {
  readonly status: number;
  readonly type: string;

  constructor(status: number, message: string, type = 'Error') {
    super(message);
    this.status = status;
    this.type = type;
  }
}

export function refuse(status: number, message: string, type?: string): never {
  throw new ApiError(status, message, type);
}

interface Route {
  method: string;
  pattern: string;
  segments: string[];
  handle: (call: Call) => Reply;
  /** Needs no token. */
  open: boolean;
}

/** WSGI decodes a path before routing it, so an encoded slash is a slash. */
const split = (path: string) => path.split(/\/|%2f/i).filter(Boolean);

/** Handlers are synchronous, so each request is atomic and tests can call the API in process. */
export class Router {
  readonly #routes: Route[] = [];

  /** A pattern may hold `{id}`, `{child}` and `{any}`. The first route that fits wins. */
  on(method: string, pattern: string, handle: Route['handle'], { open = false } = {}): void {
    this.#routes.push({ method, pattern, segments: split(pattern), handle, open });
  }

  match(method: string, path: string): (Route & Pick<Call, 'id' | 'child'>) | undefined {
    const given = split(path);
    const route = this.#routes.find(
      ({ method: wanted, segments }) =>
        wanted === method &&
        segments.length === given.length &&
        segments.every((segment, at) => segment === given[at] || segment.startsWith('{')),
    );
    const value = (name: string) => decodeURIComponent(given[route?.segments.indexOf(name) ?? -1] ?? '');
    return route && { ...route, id: value('{id}'), child: value('{child}') };
  }
}

/** The default of oslo.middleware's `max_request_body_size`. */
export const OSLO_BODY_LIMIT = 114_688;

export interface ApiService {
  /** Its type and name in the catalog. */
  type: string;
  name: string;
  /** Where it is served, such as `/network`. A second service on a path adds its routes to the first. */
  path: string;
  /** Its URL in the catalog, where that is more than `path`. `<project>` stands for the project's id. */
  catalogPath?: string;
  routes(router: Router): void;
  /** The body of an error. The default is Nova's format. */
  error?(error: ApiError): unknown;
  /** The most bytes that a body may hold. */
  bodyLimit?(): number;
  /** Throws the service's own 403 for what a policy forbids. */
  forbid?(): never;
  /** The answer to a path that it does not have. */
  unknownPath?: Reply;
  /** Turns other spellings of a path into the one that the routes use. */
  normalise?(path: string): string;
}
