import { isDeepStrictEqual } from 'node:util';
import { createRuntime, FairleadError, parseReply, SharedRead, watchConfig } from '@fairlead/core';
import type { Call, CloudOptions, Environment, HttpReply, Runtime } from '@fairlead/core';
import * as z from 'zod';
import { SizeLimits } from './client/request-size.ts';
import type { Requester, ServiceRequest } from './client/definition.ts';
import type { ServiceName } from './client/catalog.ts';
import { FORBIDDEN_FOR_MS, unlessForbidden } from './client/failures.ts';
import { checkSameProject, Session } from './client/session.ts';
import type { SessionOptions } from './client/session.ts';
import {
  loadConfig,
  locateConfig,
  type ConfigSource,
  type LoadedConfig,
  type OpenStackConfig,
} from './config/load.ts';
import { computeResources, type ComputeResources } from './resources/compute.ts';
import { loadBalancerResources, type LoadBalancerResources } from './resources/load-balancers.ts';
import { networkResources, type NetworkResources } from './resources/network.ts';

export interface ConnectOptions
  extends ConfigSource, Pick<CloudOptions, 'runtime' | 'env' | 'userAgent'>, Pick<SessionOptions, 'retry'> {}

/** The text of each file that a config depends on; undefined for one that is not there. */
type FileTexts = Map<string, string | undefined>;

interface LoggedIn extends LoadedConfig {
  session: Session;
  files: FileTexts;
}

const versionsSchema = z.object({ versions: z.array(z.object({ id: z.string() })) });

/** The ways to read the config again. */
interface Reloader {
  open: (files: FileTexts) => Promise<LoggedIn>;
  read: (file: string) => Promise<string>;
}

/** Reads the config and logs in. Without a `configFile`, the `OS_*` variables or clouds.yaml give the login. */
export async function connectOpenStack(options: ConnectOptions = {}): Promise<OpenStack> {
  const runtime = createRuntime(options.runtime);
  const env = options.env ?? process.env;
  const { read } = locateConfig(options);
  const open = async (files: FileTexts, onLoad?: (loaded: LoadedConfig) => void): Promise<LoggedIn> => {
    const note = async (file: string) => {
      files.set(file, await read(file).catch(() => undefined));
    };
    const loaded = await loadConfig(options, { env, secrets: runtime.secrets, note });
    onLoad?.(loaded);
    const { userAgent, retry } = options;
    const timeoutMs = loaded.config.Metadata.requestTimeoutMs || undefined;
    return {
      ...loaded,
      files,
      session: await Session.open(loaded.login, { runtime, env, userAgent, retry, timeoutMs }),
    };
  };
  // Logged before the login, since a warning often explains why it fails.
  const first = await open(new Map(), ({ warnings }) =>
    warnings.forEach((warning) => runtime.logger.warn({}, warning)),
  );
  return new OpenStack(runtime, env, first, { open, read });
}

/** A logged-in connection to one project. Get one from `connectOpenStack`. */
export class OpenStack implements Requester {
  readonly runtime: Runtime;
  readonly env: Environment;
  /** As it was at the start. Only the login is ever reloaded. */
  readonly config: OpenStackConfig;
  readonly warnings: readonly string[];
  readonly projectId: string;

  readonly network: NetworkResources = networkResources(this);
  readonly compute: ComputeResources = computeResources(this);
  readonly octavia: LoadBalancerResources = loadBalancerResources(this, 'load-balancer');
  /** The same resources on Neutron's LBaaS v2. */
  readonly lbaas: LoadBalancerResources = loadBalancerResources(this, 'lbaas');

  readonly #reloader: Reloader;
  readonly #closed = new AbortController();
  readonly #retiring = new Set<Session>();
  readonly #extensions: SharedRead<Set<string> | undefined>;
  readonly #sizeLimits = new SizeLimits();
  readonly #octaviaVersion: SharedRead<number>;
  #session: Session;
  #files: FileTexts;
  #watching = false;

  constructor(runtime: Runtime, env: Environment, first: LoggedIn, reloader: Reloader) {
    this.runtime = runtime;
    this.env = env;
    this.config = first.config;
    this.warnings = first.warnings;
    this.projectId = first.session.grant.projectId;
    this.#reloader = reloader;
    this.#session = first.session;
    this.#files = first.files;
    const { clock } = runtime;
    this.#octaviaVersion = new SharedRead({ clock, read: (call) => this.#readOctaviaVersion(call) });
    this.#extensions = new SharedRead({ clock, read: (call) => this.#readExtensions(call) });
  }

  /** Whether the catalog has the service, in the configured region and interface. */
  has(service: ServiceName): boolean {
    return this.#session.grant.catalog.find(service) !== undefined;
  }

  /** The service's versioned root. It throws if the catalog lacks the service. */
  endpoint(service: ServiceName): string {
    return this.#session.grant.catalog.require(service).base;
  }

  async request(service: ServiceName, request: ServiceRequest): Promise<HttpReply> {
    try {
      return await this.#session.request(service, request);
    } catch (error) {
      this.#sizeLimits.noteFailure(service, request, error);
      throw error;
    }
  }

  /** The aliases of Neutron's extensions, read once. While their list is forbidden, none is relied on. */
  async networkExtensions(call?: Call): Promise<ReadonlySet<string>> {
    const known = await this.#extensions.get(call, -Infinity);
    return (
      known ?? (await this.#extensions.get(call, this.runtime.clock.now() - FORBIDDEN_FOR_MS)) ?? new Set()
    );
  }

  /** The most bytes to put in one request's body. It falls when the service answers 413. */
  bodyLimit(service: ServiceName): number {
    return this.#sizeLimits.body(service);
  }

  /** The most characters of filters to put in one URL. It falls when the service finds a URL too long. */
  filterLimit(service: ServiceName): number {
    return this.#sizeLimits.filter(service);
  }

  /** The N of Octavia's newest API version 2.N, read once. A failure rejects, and is not remembered. */
  octaviaVersion(call?: Call): Promise<number> {
    return this.#octaviaVersion.get(call, -Infinity);
  }

  /** Reads the files again. The new login replaces the old only if it works, for the same project and region. */
  async reload(): Promise<void> {
    const files: FileTexts = new Map();
    const next = await this.#reloader
      .open(files)
      .finally(() => (this.#files = new Map([...this.#files, ...files])));
    try {
      this.#closed.signal.throwIfAborted();
      this.#checkSamePlace(next);
    } catch (error) {
      await next.session.close();
      throw error;
    }
    const old = this.#session;
    this.#session = next.session;
    this.#retiring.add(old);
    void old
      .drained()
      .then(() => old.close())
      .then(() => this.#retiring.delete(old));
    for (const warning of next.warnings)
      if (!this.warnings.includes(warning)) this.runtime.logger.warn({}, warning);
    const sections = (['LoadBalancer', 'LoadBalancerClass', 'Networking', 'Route'] as const).filter(
      (name) => !isDeepStrictEqual(next.config[name], this.config[name]),
    );
    if (sections.length > 0)
      this.runtime.logger.warn({ sections }, 'these sections changed, and apply after a restart');
  }

  /** Reloads whenever one of the config's files changes, until `close`. */
  watch(): void {
    const { runtime } = this;
    const { signal } = this.#closed;
    if (this.#watching) return;
    this.#watching = true;
    void watchConfig({
      runtime,
      signal,
      read: this.#reloader.read,
      files: () => [...this.#files.keys()],
      loaded: new Map([...this.#files].filter((file): file is [string, string] => file[1] !== undefined)),
      reload: () => this.reload(),
    });
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([this.#session, ...this.#retiring].map((session) => session.close()));
  }

  #checkSamePlace({ session: { grant }, config }: LoggedIn): void {
    checkSameProject(this.#session.grant, grant);
    if (config.region !== this.config.region) {
      throw new FairleadError('config', 'the region has changed', {
        fix: 'If the move is meant, restart the program.',
      });
    }
    for (const service of ['network', 'compute', 'load-balancer'] as const) {
      if (this.has(service)) grant.catalog.require(service);
    }
  }

  async #readExtensions(call: Call): Promise<Set<string> | undefined> {
    const listed = await unlessForbidden(this.network.extensions.all({}, call));
    if (!listed) this.runtime.logger.warn({}, "Neutron's list of extensions is forbidden, so none is used");
    return listed && new Set(listed.map(({ alias }) => alias));
  }

  async #readOctaviaVersion(call: Call): Promise<number> {
    const request = {
      ...call,
      method: 'GET',
      path: '/',
      unversioned: true,
      operation: 'version_list',
      accept: [300],
    } as const;
    const reply = await this.request('load-balancer', request);
    const minors = parseReply(reply, versionsSchema).versions.flatMap(
      ({ id }) => /^v2\.(\d+)$/.exec(id)?.[1] ?? [],
    );
    if (minors.length === 0)
      throw new FairleadError('unavailable', `${reply.source}: Octavia lists no API version 2`);
    return minors.map(Number).reduce((a, b) => Math.max(a, b));
  }
}
