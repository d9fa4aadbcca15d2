import { isObject } from './fields.ts';
import { noContent, ok, refuse, type ApiService, type Call, type Reply } from './http.ts';
import type { World } from './world.ts';

interface Reference {
  id?: string;
  name?: string;
  domain?: Reference;
}

interface Login {
  identity?: {
    methods?: string[];
    password?: { user?: Reference & { password?: string } };
    token?: { id?: string };
    application_credential?: Reference & { secret?: string; user?: Reference };
  };
  scope?: { project?: Reference; domain?: Reference; 'OS-TRUST:trust'?: Reference } | 'unscoped';
}

interface Entity {
  id: string;
  name: string;
  domain: { id: string; name: string };
}

interface Token {
  user: Entity;
  project: Entity | undefined;
  method: string;
  /** The password or secret that it came from; the token dies with it. */
  source: string;
  expiresAt: number;
}

export const UNAUTHORIZED = 'The request you have made requires authentication.';
const TITLES: Record<number, string> = {
  400: 'Bad Request',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'Not Found',
};
const DEFAULT = { id: 'default', name: 'Default' };
const ENDPOINTS = [
  { region: 'RegionOne', interface: 'public', prefix: '' },
  { region: 'RegionOne', interface: 'internal', prefix: '/internal' },
  { region: 'RegionOne', interface: 'admin', prefix: '/admin' },
  { region: 'RegionTwo', interface: 'public', prefix: '/region-two' },
];

const unauthorized = (): never => refuse(401, UNAUTHORIZED);

function expecting(what: string, where: string): never {
  const blame =
    'The server could not comply with the request since it is either malformed or otherwise incorrect.';
  return refuse(400, `Expecting to find ${what} in ${where}. ${blame} The client is assumed to be in error.`);
}

function find(entities: Entity[], { id, name, domain }: Reference, kind: string): Entity {
  if (id) return entities.find((entity) => entity.id === id) ?? unauthorized();
  if (!name) expecting('id or name', kind);
  if (!domain?.id && !domain?.name) expecting('domain', kind);
  const inDomain = ({ domain: own }: Entity) =>
    domain.id ? own.id === domain.id : own.name.toLowerCase() === domain.name?.toLowerCase();
  return entities.find((entity) => entity.name === name && inDomain(entity)) ?? unauthorized();
}

/** Users, their secrets and their tokens. The users `k8s` and `other` each have a project of the same name. */
export class Keystone {
  readonly credentials;
  /** Every password, secret and token so far. */
  readonly secrets: string[] = [];
  readonly #world: World;
  readonly #services: ApiService[];
  readonly #users: Entity[];
  readonly #projects: Entity[];
  readonly #tokens = new Map<string, Token>();
  /** Each secret that works, and the id of the user or application credential that it opens. */
  readonly #accepted = new Map<string, string>();

  constructor(world: World, services: ApiService[]) {
    this.#world = world;
    this.#services = services;
    const id = (label: string) => world.engine.random.hex(label);
    const user = (name: string, domain = DEFAULT) => ({ id: id(`user ${name}`), name, domain });
    const [own, other, trustee] = [
      user('k8s'),
      user('other'),
      user('trustee', { id: id('magnum'), name: 'magnum' }),
    ];
    this.#users = [own, other, trustee];
    this.#projects = Object.entries(world.projects).map(([name, id]) => ({ id, name, domain: DEFAULT }));
    this.credentials = {
      userId: own.id,
      username: own.name,
      password: this.#newSecret(own.id),
      projectName: own.name,
      domainId: DEFAULT.id,
      domainName: DEFAULT.name,
      applicationCredentialId: id('credential'),
      applicationCredentialName: 'k8s',
      applicationCredentialSecret: this.#newSecret(id('credential')),
      trustId: id('trust'),
      trusteeId: trustee.id,
      trusteePassword: this.#newSecret(trustee.id),
      otherPassword: this.#newSecret(other.id),
    };
  }

  rotate(keepOld: boolean): void {
    const { credentials } = this;
    if (!keepOld) {
      const owners = [credentials.userId, credentials.applicationCredentialId];
      for (const [secret, owner] of this.#accepted) if (owners.includes(owner)) this.#accepted.delete(secret);
    }
    credentials.password = this.#newSecret(credentials.userId);
    credentials.applicationCredentialSecret = this.#newSecret(credentials.applicationCredentialId);
  }

  expireTokens(): void {
    this.#tokens.clear();
  }

  /** Undefined unless the token works and is for a project. */
  projectOf(token: string | null): string | undefined {
    return this.#valid(token)?.project?.id;
  }

  issueToken(projectId: string): string {
    const project = find(this.#projects, { id: projectId }, 'project');
    const user = find(this.#users, { name: project.name, domain: DEFAULT }, 'user');
    const source = project.name === 'other' ? this.credentials.otherPassword : this.credentials.password;
    return this.#issue({ user, project, method: 'password', source });
  }

  service(): ApiService {
    const version = ({ base }: Call) => ({
      id: 'v3.14',
      status: 'stable',
      updated: '2020-04-07T00:00:00Z',
      links: [{ rel: 'self', href: `${base}/v3/` }],
    });
    const caller = ({ headers }: Call) => this.#valid(headers.get('x-auth-token')) ?? unauthorized();
    const subject = (call: Call) => {
      caller(call);
      const id = call.headers.get('x-subject-token') ?? '';
      return this.#valid(id) ? id : refuse(404, 'Could not recognize Fernet token');
    };
    const revoke = (call: Call) => {
      this.#tokens.delete(subject(call));
      return noContent;
    };
    return {
      type: 'identity',
      name: 'keystone',
      path: '/identity',
      catalogPath: '/identity/v3',
      error: ({ status, message }) => ({
        error: { code: status, title: TITLES[status] ?? 'Error', message },
      }),
      routes: (router) => {
        const open = { open: true };
        router.on(
          'GET',
          '/',
          (call) => ({ status: 300, body: { versions: { values: [version(call)] } } }),
          open,
        );
        router.on('GET', '/v3', (call) => ok({ version: version(call) }), open);
        router.on(
          'POST',
          '/v3/auth/tokens',
          (call) => this.#describe(201, this.#login(call.body), call),
          open,
        );
        router.on('GET', '/v3/auth/tokens', (call) => this.#describe(200, subject(call), call), open);
        router.on('DELETE', '/v3/auth/tokens', revoke, open);
        router.on('GET', '/v3/auth/catalog', (call) => ok({ catalog: this.#catalog(call.project) }));
      },
    };
  }

  #login(body: unknown): string {
    const { identity, scope }: Login = isObject(body) && isObject(body.auth) ? body.auth : {};
    const method = identity?.methods?.[0];
    if (!identity || !method) return expecting('identity', 'auth');
    if (method === 'application_credential') {
      const {
        id,
        name,
        user,
        secret = '',
      } = identity.application_credential ?? expecting(method, 'identity');
      const { applicationCredentialId, applicationCredentialName, userId } = this.credentials;
      if (id && id !== applicationCredentialId) refuse(404, `Could not find Application Credential: ${id}.`);
      const owner = find(this.#users, id ? { id: userId } : (user ?? expecting('user', method)), 'user');
      if (!id && (owner.id !== userId || name !== applicationCredentialName)) unauthorized();
      if (scope)
        refuse(
          401,
          'Error authenticating with application credential: Application credentials cannot request a scope.',
        );
      if (this.#accepted.get(secret) !== applicationCredentialId) unauthorized();
      return this.#issue({ user: owner, project: this.#projects[0], method, source: secret });
    }
    const { user, source } = this.#identify(identity, method);
    return this.#issue({ user, project: this.#scope(user, scope), method, source });
  }

  #identify(identity: NonNullable<Login['identity']>, method: string): Pick<Token, 'user' | 'source'> {
    if (method === 'token')
      return this.#valid(identity.token?.id) ?? refuse(404, 'Could not recognize Fernet token');
    if (method !== 'password') refuse(401, 'Attempted to authenticate with an unsupported method.');
    const given = identity.password?.user ?? expecting('password', 'identity');
    const user = find(this.#users, given, 'user');
    const source = given.password ?? '';
    return this.#accepted.get(source) === user.id ? { user, source } : unauthorized();
  }

  #scope(user: Entity, scope: Login['scope']): Entity | undefined {
    if (!scope || scope === 'unscoped') return undefined;
    if (Object.keys(scope).length !== 1) expecting('project, domain, OS-TRUST:trust or unscoped', 'scope');
    const trust = scope['OS-TRUST:trust'];
    if (trust) {
      if (trust.id !== this.credentials.trustId) refuse(404, `Could not find trust: ${trust.id}.`);
      if (user.id !== this.credentials.trusteeId) refuse(403, 'User is not a trustee.');
      return this.#projects[0];
    }
    // Nobody has a role on a domain, or on another's project.
    const project = find(this.#projects, scope.project ?? unauthorized(), 'project');
    return project.name === user.name ? project : unauthorized();
  }

  #describe(status: number, id: string, { query }: Call): Reply {
    const { user, project, method, expiresAt } = this.#tokens.get(id) ?? unauthorized();
    const time = (ms: number) => new Date(ms).toISOString().replace('Z', '000Z');
    const scoped = project && {
      project,
      roles: ['member', 'reader', 'load-balancer_member'].map((name) => ({ id: name, name })),
      catalog: query.has('nocatalog') ? undefined : this.#catalog(project.id),
    };
    const token = {
      methods: [method],
      user,
      issued_at: time(Date.now()),
      expires_at: time(expiresAt),
      ...scoped,
    };
    return { status, body: { token }, headers: { 'x-subject-token': id } };
  }

  #catalog(project: string) {
    const { url, engine } = this.#world;
    return this.#services.map(({ type, name, path, catalogPath = path }) => ({
      id: engine.random.hex(type),
      type,
      name,
      endpoints: ENDPOINTS.map(({ prefix, ...endpoint }) => ({
        id: engine.random.hex(type + prefix),
        ...endpoint,
        region_id: endpoint.region,
        url: url + prefix + catalogPath.replace('<project>', project),
      })),
    }));
  }

  #valid(id: string | null | undefined): Token | undefined {
    const token = this.#tokens.get(id ?? '');
    return token && token.expiresAt > Date.now() && this.#accepted.has(token.source) ? token : undefined;
  }

  #issue(token: Omit<Token, 'expiresAt'>): string {
    const id = this.#remember('gAAAAA', this.#world.behaviour.tokenLength);
    this.#tokens.set(id, { ...token, expiresAt: Date.now() + this.#world.behaviour.tokenTtlMs });
    return id;
  }

  #newSecret(owner: string): string {
    const secret = this.#remember('secret-');
    this.#accepted.set(secret, owner);
    return secret;
  }

  #remember(prefix: string, length = 0): string {
    const secret = (prefix + this.#world.engine.random.hex(`secret ${this.secrets.length}`)).padEnd(
      length,
      'A',
    );
    this.secrets.push(secret);
    return secret;
  }
}
