import { addressCommands } from './addresses.ts';
import { balancingCommands } from './balancing.ts';
import { filteringCommands } from './filtering.ts';
import { inventoryCommands } from './inventory.ts';
import { ApiError, envelope, errorReply, fail, Parameters } from './wire.ts';
import { matches, type Commands, type World } from './world.ts';

const discovery: Commands = {
  listApis(world, parameters) {
    const wanted = parameters.text('name');
    const names = [...commands.keys()].filter((name) => matches(wanted, name) && isGranted(world, name));
    if (names.length === 0)
      fail(530, 'Api Discovery plugin was unable to find an api by that name or process any apis');
    return { count: names.length, api: names.map((name) => ({ name, isasync: !isRead(name) })) };
  },
};
const commands = new Map(
  Object.entries({
    ...addressCommands,
    ...balancingCommands,
    ...filteringCommands,
    ...inventoryCommands,
    ...discovery,
  }),
);
const ADMIN_ONLY = ['listManagementServersMetrics'];
const LONGEST_VALIDITY_MS = 15 * 60_000;
const BAD_CREDENTIALS = 'unable to verify user credentials and/or request signature';

function isGranted({ behaviour: { role, denied } }: World, command: string): boolean {
  return !denied.includes(command) && (role === 'admin' || !ADMIN_ONLY.includes(command));
}

export const isRead = (command: string) => /^(get|list|query|find)/.test(command);

export const parametersOf = (url: URL, body: string) =>
  new Parameters([...url.searchParams, ...new URLSearchParams(body)]);

/** The servlet: method, signature, throttling and role, then the command. */
export class Api {
  /** Secret keys by API key. */
  readonly keys = new Map<string, string>();
  readonly #world: World;
  #window = { endsAt: 0, used: 0 };

  constructor(world: World) {
    this.#world = world;
  }

  async fetch(request: Request): Promise<Response> {
    const url = new URL(request.url);
    if (url.pathname !== '/client/api')
      return new Response('<html><title>Error 404 Not Found</title></html>', { status: 404 });
    const parameters = parametersOf(url, await request.text());
    let name = 'error';
    try {
      const command = parameters.text('command') ?? '';
      const run = commands.get(command);
      if (run) name = command;
      const { enforcePost } = this.#world.behaviour;
      if (enforcePost && request.method !== 'POST' && !isRead(command))
        fail(400, `State changing command ${command} needs to be sent using POST request`);
      this.#authenticate(parameters);
      if (!run) fail(401, BAD_CREDENTIALS);
      this.#throttle();
      if (!isGranted(this.#world, command)) {
        name = 'error';
        fail(
          432,
          `The given command '${command}' either does not exist, is not available for user, or not available from ip address`,
        );
      }
      if (parameters.text('response') !== 'json') fail(431, 'This simulator answers only with response=json');
      if (command === 'associateIpAddress') await this.#world.behaviour.accountLock;
      return envelope(name, run(this.#world, parameters));
    } catch (error) {
      if (error instanceof ApiError) return errorReply(name, error);
      throw error;
    }
  }

  /** Runs a command to its end at once, with no signature. Gives its job's result if it has one. */
  call(command: string, values: Record<string, string | number | boolean | undefined> = {}): unknown {
    const world = this.#world;
    const projectid = world.owner === world.projectId ? world.owner : undefined;
    const given = Object.entries({ projectid, ...values }).filter(([, value]) => value !== undefined);
    const run = commands.get(command) ?? fail(401, `Unknown command ${command}`);
    world.instant = true;
    try {
      const reply: { jobid?: string } = run(
        world,
        new Parameters(given.map(([name, value]) => [name, String(value)])),
      );
      const job = world.jobs.get(reply.jobid ?? '');
      if (job?.jobstatus === 2) fail(530, JSON.stringify(job.jobresult));
      return job?.jobresult ?? reply;
    } finally {
      world.instant = false;
    }
  }

  #authenticate(parameters: Parameters): void {
    const secret = this.keys.get(parameters.text('apikey') ?? '');
    if (!secret || parameters.signature(secret) !== parameters.text('signature')) fail(401, BAD_CREDENTIALS);
    const { enforcePost } = this.#world.behaviour;
    if (parameters.text('signatureversion') !== '3')
      return enforcePost ? fail(401, BAD_CREDENTIALS) : undefined;
    const expires = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:?\d\d)$/.exec(
      parameters.text('expires') ?? '',
    );
    const validMs = Date.parse(expires?.[0] ?? '') - Date.now();
    if (!(validMs > 0) || (enforcePost && validMs > LONGEST_VALIDITY_MS)) fail(401, BAD_CREDENTIALS);
  }

  #throttle(): void {
    const { throttle, role } = this.#world.behaviour;
    if (!throttle || role === 'admin') return;
    const now = performance.now();
    if (now >= this.#window.endsAt) this.#window = { endsAt: now + throttle.intervalMs, used: 0 };
    if (++this.#window.used <= throttle.max) return;
    fail(
      429,
      `The given user has reached his/her account api limit, please retry after [${Math.ceil(this.#window.endsAt - now)}] ms.`,
    );
  }
}
