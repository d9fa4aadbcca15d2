import type { CloudOptions, OwnedResource } from '../cloud.ts';
import { isClusterId } from '../cluster-id.ts';
import type { Settings } from '../config/settings.ts';
import { FairleadError } from '../errors.ts';
import { isLibraryOwned } from '../marks.ts';
import { printable } from '../text.ts';
import { createHandle, type Cancellable, type LoadBalancerHandle } from './handle.ts';
import { serviceFor } from './options.ts';
import type { Provider } from './provider.ts';

export interface ConnectOptions<Config> extends Pick<CloudOptions, 'env' | 'runtime' | 'userAgent'> {
  /** Whose load balancers these are, such as a team or a program. With a name, it is a load balancer's identity. */
  owner: string;
  /** The cloud's usual config file. Give this or `config`. */
  configFile?: string | undefined;
  config?: Config | undefined;
}

export interface OwnedLoadBalancer {
  name: string;
  address: string | undefined;
  /** The parts that carry its mark. */
  resources: OwnedResource[];
}

export interface Connection<CloudSettings extends Settings = Settings> extends AsyncDisposable {
  /** Sends no request. */
  loadBalancer(name: string): LoadBalancerHandle<CloudSettings>;
  /** The owner's load balancers, by name. */
  list(call?: Cancellable): Promise<OwnedLoadBalancer[]>;
  /** What the config deserves a warning for. */
  warnings: readonly string[];
  close(): Promise<void>;
}

function ownedLoadBalancers(resources: OwnedResource[], owner: string): OwnedLoadBalancer[] {
  const marked = resources.flatMap((resource) =>
    resource.marks.flatMap((mark) =>
      isLibraryOwned(mark) && mark.clusterId === owner ? { ...mark, resource } : [],
    ),
  );
  return [...Map.groupBy(marked, ({ name }) => name)]
    .map(([name, parts]) => {
      const own = parts.map(({ resource }) => resource);
      // Backends list a public address after the load balancer that it is on.
      return { name, address: own.findLast(({ address }) => address)?.address, resources: own };
    })
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** Logs in to a provider's cloud, for a program that has no Kubernetes. */
export async function connectProvider<CloudSettings extends Settings, Config>(
  provider: Provider<CloudSettings, Config>,
  { owner, configFile, config, ...options }: ConnectOptions<Config>,
): Promise<Connection<CloudSettings>> {
  if (typeof owner !== 'string' || !isClusterId(owner)) {
    throw new FairleadError('config', `"${printable(String(owner), 80)}" cannot be an owner`, {
      fix: 'Use up to 63 lower-case letters, digits, dots, dashes and underscores.',
    });
  }
  if ((configFile === undefined) === (config === undefined))
    throw new FairleadError('config', 'connect needs either configFile or config', {
      fix: 'Give exactly one.',
    });
  const text = config === undefined ? undefined : provider.writeConfig(config);
  const cloud = await provider.createCloud({
    ...options,
    cluster: { name: owner, id: owner },
    configFile: configFile ?? 'config',
    configText: text === undefined ? undefined : () => Promise.resolve(text),
  });
  const { loadBalancer: backend, warnings } = cloud;
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= cloud.close());
  if (!backend) {
    await close();
    throw new FairleadError('config', 'the config turns load balancers off', { fix: 'Turn them on.' });
  }
  return {
    loadBalancer: (name) => createHandle(provider, backend, serviceFor(owner, name)),
    list: async ({ signal } = {}) => ownedLoadBalancers(await backend.listOwned({ signal }), owner),
    warnings,
    close,
    [Symbol.asyncDispose]: close,
  };
}
