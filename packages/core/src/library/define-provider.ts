import { parseAnnotations, unknownAnnotations } from '../annotations.ts';
import type { Cloud, CloudOptions, LoadBalancer, OwnedResource } from '../cloud.ts';
import { configReader, watchConfig } from '../config/files.ts';
import { writeIni } from '../config/ini-writer.ts';
import { readIni } from '../config/ini.ts';
import type { SettingInputs, Settings, SettingValues } from '../config/settings.ts';
import type { Backend } from '../engine/backend.ts';
import { createEngine } from '../engine/engine.ts';
import { readIntent, type Intent } from '../engine/intent.ts';
import { configError } from '../errors.ts';
import type { LoadBalancerStatus } from '../kubernetes.ts';
import { uidName } from '../naming.ts';
import type { AddressEvidence } from '../rules/addresses.ts';
import { decideOwnership, type Evidence } from '../rules/ownership.ts';
import { createRuntime, type Call, type Runtime } from '../runtime.ts';
import { serviceRef } from '../service.ts';
import { connectProvider, type Connection, type ConnectOptions } from './connection.ts';
import type { Provider } from './provider.ts';

/** The intent, with the values of the cloud's own annotations. */
export type SpecWith<Annotations extends Settings> = Intent & { settings: SettingValues<Annotations> };

export interface BackendContext<Keys extends Settings> extends Pick<
  CloudOptions,
  'cluster' | 'env' | 'userAgent'
> {
  /** Ask for it at each request, since credentials can change. */
  config: () => { [Name in keyof Keys]: NonNullable<SettingValues<Keys>[Name]> };
  runtime: Runtime;
}

export interface ProviderBackend<
  Spec extends Intent,
  Seen,
  Op,
  B extends Evidence,
  A extends AddressEvidence = AddressEvidence,
>
  extends
    Omit<Backend<Spec, Seen, Op, B, A>, 'capabilities' | 'parse'>,
    Pick<LoadBalancer, 'describeLoadBalancer' | 'check'>,
    Pick<Cloud, 'instances' | 'routes' | 'close'> {
  /** Where one of the load balancers in the facts serves. */
  statusOf(balancer: B, seen: Seen): LoadBalancerStatus;
  /** Everything that can carry a mark, whoever's it is. A first call also proves the credentials. */
  list(call: Call): Promise<Omit<OwnedResource, 'standing'>[]>;
}

export interface ProviderDefinition<
  Keys extends Settings,
  Annotations extends Settings,
  Seen,
  Op,
  B extends Evidence,
  A extends AddressEvidence,
> extends Pick<Provider, 'name' | 'capabilities' | 'annotationPrefix'> {
  /** The keys of the config file's `[Global]` section. One with no default is required. */
  config: Keys;
  annotations: Annotations;
  switches?: Provider['switches'] | undefined;
  /** It sends no request by itself. */
  backend(context: BackendContext<Keys>): ProviderBackend<SpecWith<Annotations>, Seen, Op, B, A>;
}

export interface DefinedProvider<Keys extends Settings, Annotations extends Settings> extends Provider<
  Annotations,
  SettingInputs<Keys>
> {
  connect: (options: ConnectOptions<SettingInputs<Keys>>) => Promise<Connection<Annotations>>;
}

type AnyDefinition = ProviderDefinition<Settings, Settings, unknown, unknown, Evidence, AddressEvidence>;
type AnyBackend = ReturnType<AnyDefinition['backend']>;

function loadBalancerOn(
  definition: AnyDefinition,
  own: AnyBackend,
  context: BackendContext<Settings>,
): LoadBalancer {
  const { capabilities, annotations, annotationPrefix } = definition;
  const { cluster } = context;
  function parse(intent: Intent): SpecWith<Settings> {
    const { values: settings, problems } = parseAnnotations(intent.service, annotations);
    const notices = [
      ...intent.notices,
      ...unknownAnnotations(intent.service, annotations, [annotationPrefix]),
    ];
    return { ...intent, settings, problems: [...intent.problems, ...problems], notices };
  }
  return {
    ...createEngine({ ...own, capabilities, parse }, context),
    describeLoadBalancer: own.describeLoadBalancer?.bind(own),
    check: own.check?.bind(own),
    getLoadBalancerName: (service) => uidName(serviceRef(service)),
    async getLoadBalancer(service, call = {}) {
      // As for a deletion, only what the Service has already counts.
      const spec = parse(readIntent(service, { cluster, capabilities, goal: 'absent' }));
      const seen = await own.observe(spec, { ...call, dryRun: true, waitingFor: () => {} });
      const { balancer } = decideOwnership(spec, own.facts(spec, seen));
      return balancer && own.statusOf(balancer.evidence, seen);
    },
    async listOwned(call = {}) {
      return (await own.list(call)).flatMap((resource) => {
        const marks = resource.marks.filter(({ clusterId }) => call.allClusters || clusterId === cluster.id);
        return marks.length > 0 ? { ...resource, marks, standing: 'owned' as const } : [];
      });
    },
  };
}

async function openCloud(definition: AnyDefinition, options: CloudOptions): Promise<Cloud> {
  const { configFile } = options;
  const [runtime, read] = [createRuntime(options.runtime), configReader(options)];
  async function load() {
    const text = await read(configFile);
    const { sections, warnings } = readIni(text, configFile, {
      sections: { Global: { keys: definition.config } },
    });
    for (const [name, { key, type }] of Object.entries(definition.config)) {
      const value = sections.Global[name];
      if (value === undefined)
        throw configError(configFile, undefined, `[Global] has no ${key}`, `Add a line "${key} = …".`);
      if (type.secret && typeof value === 'string') runtime.secrets.protect(key, value);
    }
    const config = sections.Global as ReturnType<BackendContext<Settings>['config']>;
    const trial = definition.backend({ ...options, runtime, config: () => config });
    await trial.list({}).finally(() => trial.close());
    return { text, config, warnings };
  }

  let loaded = await load();
  for (const warning of loaded.warnings) runtime.logger.warn({}, warning);
  const context = { ...options, runtime, config: () => loaded.config };
  const [own, closed] = [definition.backend(context), new AbortController()];
  const reload = async () => void (loaded = await load());
  const files = new Map([[configFile, loaded.text]]);
  void watchConfig({
    runtime,
    read,
    signal: closed.signal,
    files: () => [configFile],
    loaded: files,
    reload,
  });
  return {
    name: definition.name,
    loadBalancer: loadBalancerOn(definition, own, context),
    instances: own.instances,
    routes: own.routes,
    warnings: loaded.warnings,
    close() {
      closed.abort();
      return own.close();
    },
  };
}

/** Makes a whole provider of a backend: config and its reloading, annotations, the engine and `connect`. */
export function defineProvider<
  Keys extends Settings,
  Annotations extends Settings,
  Seen,
  Op,
  B extends Evidence,
  A extends AddressEvidence,
>(definition: ProviderDefinition<Keys, Annotations, Seen, Op, B, A>): DefinedProvider<Keys, Annotations> {
  const { name, capabilities, annotationPrefix, annotations: settings, switches = {} } = definition;
  const provider: Provider<Annotations, SettingInputs<Keys>> = {
    ...{ name, capabilities, annotationPrefix, settings, switches },
    createCloud: (options) => openCloud(definition, options),
    writeConfig: (config) =>
      writeIni<{ sections: { Global: { keys: Settings } } }>(
        { sections: { Global: { keys: definition.config } } },
        { Global: config },
      ),
  };
  return { ...provider, connect: (options) => connectProvider(provider, options) };
}
