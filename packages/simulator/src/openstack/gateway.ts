import { STATUS_CODES } from 'node:http';
import type { SimulatedRequest } from '../cloud.ts';
import { ApiError, refuse, Router, type ApiService, type Call, type Reply } from './http.ts';
import { Keystone, UNAUTHORIZED } from './keystone.ts';
import type { World } from './world.ts';

type Caller = Pick<Call, 'project' | 'admin'>;

/** The size limit stands in front of a service, so its reply is in no service's format. */
const TOO_LARGE: Reply = {
  status: 413,
  body: {
    message: 'Request is too large. Larger than max_request_body_size (%s).<br /><br />\n\n\n',
    code: '413 Request Entity Too Large',
    title: 'Request Entity Too Large',
  },
};
const NOVA_FAULTS: Record<number, string> = {
  400: 'badRequest',
  403: 'forbidden',
  404: 'itemNotFound',
  409: 'conflictingRequest',
  429: 'overLimit',
  503: 'serviceUnavailable',
};

export function htmlError(status: number): Reply {
  const title = `${status} ${STATUS_CODES[status]}`;
  return {
    status,
    html: `<html>\n <head>\n  <title>${title}</title>\n </head>\n <body>\n  <h1>${title}</h1>\n </body>\n</html>`,
  };
}

function toResponse({ status, body, html, headers }: Reply): Response {
  if (html !== undefined) return new Response(html, { status, headers: { 'content-type': 'text/html' } });
  return body === undefined
    ? new Response(null, { status, headers })
    : Response.json(body, { status, headers });
}

function parseBody(text: string): unknown {
  try {
    return text === '' ? undefined : JSON.parse(text);
  } catch {
    return refuse(400, 'Malformed JSON in request body.', 'MalformedRequestBody');
  }
}

/** Takes each request to its service, as the cloud's front proxy and token middleware do. */
export class Gateway {
  readonly keystone: Keystone;
  readonly #url: string;
  readonly #behaviour: World['behaviour'];
  readonly #services: ApiService[] = [];
  readonly #routers = new Map<string, Router>();

  constructor(world: World) {
    this.#url = world.url;
    this.#behaviour = world.behaviour;
    this.keystone = new Keystone(world, this.#services);
    this.add(this.keystone.service());
  }

  add(service: ApiService): void {
    const router = this.#routers.get(service.path) ?? new Router();
    if (!this.#routers.has(service.path)) this.#services.push(service);
    this.#routers.set(service.path, router);
    service.routes(router);
  }

  async fetch(request: Request): Promise<Response> {
    const { method, headers } = request;
    return toResponse(this.#answer(method, new URL(request.url), headers, await request.text()));
  }

  call(method: string, path: string, body: unknown, caller: Caller): unknown {
    const text = body === undefined ? '' : JSON.stringify(body);
    const reply = this.#answer(method, new URL(this.#url + path), new Headers(), text, caller);
    const answer = JSON.stringify(reply.body);
    if (reply.status >= 400) throw new Error(`${method} ${path}: ${reply.status} ${answer}`);
    return reply.body === undefined ? undefined : JSON.parse(answer);
  }

  classify(method: string, url: URL): Pick<SimulatedRequest, 'label' | 'kind'> {
    const { service, route } = this.#resolve(method, url.pathname);
    const path = route
      ? `${service?.path}${route.pattern}`
      : url.pathname.replace(/[\da-f-]{32,36}/g, '{id}');
    const label = `${method} ${path.replace('{child}', '{id}')}`;
    if (method === 'GET' || method === 'HEAD') return { label, kind: 'read' };
    return { label, kind: service?.type === 'identity' ? 'login' : 'write' };
  }

  failure(status: number, { method, path }: SimulatedRequest): Response {
    const { service } = this.#resolve(method, new URL(this.#url + path).pathname);
    const text = STATUS_CODES[status] ?? 'Error';
    return toResponse(this.#refusal(service, new ApiError(status, text, `HTTP${text.replaceAll(' ', '')}`)));
  }

  #resolve(method: string, pathname: string) {
    const [, prefix = '', root = '', rest = ''] =
      /^(\/internal|\/admin|\/region-two)?(\/[^/]*)(.*?)(?:\.json)?$/.exec(pathname) ?? [];
    const service = this.#services.find(({ path }) => path === root);
    const route = this.#routers.get(root)?.match(method, service?.normalise?.(rest) ?? rest);
    return { prefix, service, route, base: this.#url + prefix + root };
  }

  #answer(method: string, url: URL, headers: Headers, text: string, direct?: Caller): Reply {
    if (url.pathname.length + url.search.length > this.#behaviour.longestUrl) return htmlError(414);
    const { prefix, service, route, base } = this.#resolve(method, url.pathname);
    if (!service) return htmlError(404);
    if (prefix === '/region-two') return htmlError(503);
    if (!direct && Buffer.byteLength(text) > (service.bodyLimit?.() ?? Infinity)) return TOO_LARGE;
    try {
      const project = direct?.project ?? this.keystone.projectOf(headers.get('x-auth-token'));
      if (!project && !route?.open) refuse(401, UNAUTHORIZED);
      if (!route)
        return service.unknownPath ?? refuse(404, 'The resource could not be found.', 'HTTPNotFound');
      if (!direct) this.#checkPolicy(service, method, url);
      return route.handle({
        address: url.origin + url.pathname,
        base,
        query: url.searchParams,
        id: route.id,
        child: route.child,
        body: parseBody(text),
        headers,
        project: project ?? '',
        admin: direct?.admin ?? false,
        instant: direct !== undefined,
      });
    } catch (error) {
      if (error instanceof ApiError) return this.#refusal(service, error);
      throw error;
    }
  }

  #checkPolicy(service: ApiService, method: string, url: URL): void {
    const { forbidden } = this.#behaviour;
    if (!forbidden.some((pattern) => this.classify(method, url).label.search(pattern) >= 0)) return;
    service.forbid?.();
    refuse(403, "Policy doesn't allow this request to be performed.");
  }

  #refusal(service: ApiService | undefined, error: ApiError): Reply {
    const { status, message } = error;
    if (status === 401) {
      const headers = { 'www-authenticate': `Keystone uri="${this.#url}/identity/v3"` };
      const text = service?.type === 'identity' ? message : UNAUTHORIZED;
      return { status, headers, body: { error: { code: 401, title: 'Unauthorized', message: text } } };
    }
    const body = service?.error?.(error) ?? {
      [NOVA_FAULTS[status] ?? 'computeFault']: { code: status, message },
    };
    return { status, body };
  }
}
