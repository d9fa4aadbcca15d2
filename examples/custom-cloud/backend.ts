import * as core from '@fairlead/core';
import type { CloudFactory, Runtime, Settings } from '@fairlead/core';
import { Gateway } from './gateway.ts';
import { createLoadBalancer } from './load-balancer.ts';

const { values } = core;

const keys = {
  url: { key: 'url', type: values.url, doc: 'Where the API is.' },
  token: { key: 'token', type: values.secret, doc: 'The API token.' },
} satisfies Settings;

export const createAcmeCloud: CloudFactory = async (options) => {
  const { configFile, cluster } = options;
  const runtime = core.createRuntime(options.runtime);
  const { login, warnings, loaded } = await readConfig(configFile, runtime);
  for (const warning of warnings) runtime.logger.warn({}, warning);
  await prove(new Gateway(login, runtime, options));

  const gateway = new Gateway(login, runtime, options);
  const closed = new AbortController();
  const reload = async () => {
    const changed = await readConfig(configFile, runtime);
    await prove(new Gateway(changed.login, runtime, options));
    Object.assign(login, changed.login);
  };
  void core.watchConfig({ runtime, signal: closed.signal, files: () => [configFile], loaded, reload });
  const close = () => gateway.close().finally(() => closed.abort());
  return { name: 'acme', loadBalancer: createLoadBalancer(gateway, cluster, runtime), warnings, close };
};

async function readConfig(file: string, runtime: Runtime) {
  const text = await core.readConfigFile(file);
  const { sections, warnings } = core.readIni(text, file, {
    sections: { Global: { keys } },
  });
  const { url, token } = sections.Global;
  if (!url || !token) throw core.configError(file, undefined, '[Global] needs both url and token');
  runtime.secrets.protect('token', token);
  return { login: { url, token }, warnings, loaded: new Map([[file, text]]) };
}

const prove = (gateway: Gateway) => gateway.fronts().finally(() => gateway.close());
