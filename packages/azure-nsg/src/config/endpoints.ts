import {
  configError,
  parseReply,
  printable,
  readConfigFile,
  type Environment,
  type HttpClient,
} from '@fairlead/core';
import { checkYamlShape } from '@fairlead/core/internal';
import { parseDocument } from 'yaml';
import * as z from 'zod';
import { lower, same } from '../api/ids.ts';
import { isStack, type LoadedConfig } from './parse.ts';

export interface Endpoints {
  resourceManager: string;
  login: string;
  audience: string;
  /** Not one of Microsoft's clouds, so the identity library must not ask those about it. */
  custom: boolean;
  hasZones: boolean;
  versions: typeof VERSIONS;
}

const VERSIONS = {
  network: '2025-05-01',
  compute: '2025-04-01',
  scaleSetNetwork: '2018-10-01',
  providers: '2021-04-01',
};
const STACK_VERSIONS = { ...VERSIONS, network: '2018-11-01', compute: '2019-07-01', providers: '2018-05-01' };

const hosts = (arm: string, login: string) => ({
  resourceManager: `https://${arm}`,
  audience: `https://${arm}`,
  login: `https://${login}`,
});
const CLOUDS: [RegExp, ReturnType<typeof hosts>][] = [
  [/^azure(public)?cloud$/, hosts('management.azure.com', 'login.microsoftonline.com')],
  [/^azureusgovernment(cloud)?$/, hosts('management.usgovcloudapi.net', 'login.microsoftonline.us')],
  [/^azurechinacloud$/, hosts('management.chinacloudapi.cn', 'login.chinacloudapi.cn')],
];

const url = z.url({ protocol: /^https?$/ });
const environmentFile = z.object({
  resourcemanagerendpoint: url,
  activedirectoryendpoint: url,
  tokenaudience: z.string().min(1),
});
const metadata = z.array(
  z.object({
    name: z.string(),
    resourceManager: url.nullish(),
    authentication: z.object({ loginEndpoint: url, audiences: z.tuple([z.string()], z.string()) }),
  }),
);

async function fromFile(file: string) {
  const text = await readConfigFile(file);
  await checkYamlShape(text, file);
  const document = parseDocument(text, { logLevel: 'silent' });
  const [syntax] = document.errors;
  if (syntax) throw configError(file, syntax.linePos?.[0].line, 'is not valid JSON');
  const fields = Object.entries((document.toJS() ?? {}) as object).map(([key, value]: [string, unknown]) => [
    lower(key),
    value,
  ]);
  const { data } = environmentFile.safeParse(Object.fromEntries(fields));
  if (!data)
    throw configError(
      file,
      undefined,
      'must give the URLs resourceManagerEndpoint, activeDirectoryEndpoint and tokenAudience',
    );
  return {
    resourceManager: data.resourcemanagerendpoint,
    login: data.activedirectoryendpoint,
    audience: data.tokenaudience,
  };
}

async function fromMetadata({ config, errorAt }: LoadedConfig, endpoint: string, http: HttpClient) {
  const address = `${endpoint.replace(/\/+$/, '')}/metadata/endpoints?api-version=2019-05-01`;
  const clouds = parseReply(
    await http.request({ method: 'GET', url: address, operation: 'endpoints_get' }),
    metadata,
  );
  const isDefault = /^azure(public)?cloud$/i.test(config.cloud);
  const found = clouds.find(({ name }) => same(name, config.cloud)) ?? (isDefault ? clouds[0] : undefined);
  if (!found)
    throw errorAt(
      'cloud',
      `${endpoint} knows no cloud of this name`,
      `Use one of: ${printable(clouds.map(({ name }) => name).join(', '), 200)}.`,
    );
  const { loginEndpoint, audiences } = found.authentication;
  return { resourceManager: found.resourceManager ?? endpoint, login: loginEndpoint, audience: audiences[0] };
}

/** A cloud that is not fully known is an error: credentials never go to the public cloud by default. */
export async function findEndpoints(
  loaded: LoadedConfig,
  env: Environment,
  http: HttpClient,
): Promise<Endpoints> {
  const { cloud, resourceManagerEndpoint } = loaded.config;
  const namedStack = same(cloud, 'AzureStackCloud');
  const stack = isStack(loaded.config);
  const file = namedStack ? env.AZURE_ENVIRONMENT_FILEPATH : undefined;
  const custom = file
    ? await fromFile(file)
    : resourceManagerEndpoint
      ? await fromMetadata(loaded, resourceManagerEndpoint, http)
      : undefined;
  const found = custom ?? CLOUDS.find(([name]) => name.test(lower(cloud)))?.[1];
  if (!found) {
    const fix = namedStack
      ? 'Set AZURE_ENVIRONMENT_FILEPATH, or resourceManagerEndpoint.'
      : 'Use AzurePublicCloud, AzureUSGovernmentCloud or AzureChinaCloud, or set resourceManagerEndpoint.';
    throw loaded.errorAt('cloud', `the endpoints of the cloud "${printable(cloud, 80)}" are not known`, fix);
  }
  return {
    ...found,
    custom: custom !== undefined,
    hasZones: !stack,
    versions: stack ? STACK_VERSIONS : VERSIONS,
  };
}
