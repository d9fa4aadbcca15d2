import { configError, createRuntime, watchConfig, type CloudFactory } from '@fairlead/core';
import { configReader } from '@fairlead/core/internal';
import { Client } from './api/client.ts';
import { Session } from './api/session.ts';
import { parseConfig } from './config.ts';
import { createInstances } from './instances.ts';
import { createLoadBalancer } from './backend.ts';
import { Machines } from './machines.ts';

/** Long enough for every request on the old keys to end. */
const RETIRE_AFTER_MS = 10 * 60_000;

export const createCloudStackCloud: CloudFactory = async (options) => {
  const { configFile, cluster, env, userAgent } = options;
  const read = configReader(options);
  const runtime = createRuntime(options.runtime);
  const text = await read(configFile);
  const { config, warnings } = parseConfig(text, configFile);
  for (const warning of warnings) runtime.logger.warn({}, warning);
  const session = new Session(await Client.connect(config, { runtime, env, userAgent }), runtime);
  const machines = new Machines(session);
  const retired = new Set<Client>();
  const closing = new AbortController();

  async function reload(): Promise<void> {
    const { config: next } = parseConfig(await read(configFile), configFile);
    // In another project every load balancer and machine would seem to have vanished.
    if (next.projectId !== config.projectId)
      throw configError(configFile, undefined, 'project-id changed, which needs a restart');
    const [old, client] = [session.client, await Client.connect(next, { runtime, env, userAgent })];
    session.client = client;
    retired.add(old);
    setTimeout(() => void (retired.delete(old) && old.close()), RETIRE_AFTER_MS).unref();
  }
  const watching = watchConfig({
    runtime,
    read,
    signal: closing.signal,
    files: () => [configFile],
    loaded: new Map([[configFile, text]]),
    reload,
  });

  return {
    name: 'cloudstack',
    loadBalancer: createLoadBalancer(session, machines, cluster),
    instances: createInstances(session, machines),
    warnings,
    async close() {
      closing.abort();
      await session.client.close();
      await watching;
      await Promise.all([session.client, ...retired].map((client) => client.close()));
    },
  };
};
