import { configError, readIni, values, type IniSchema } from '@fairlead/core';

export const configSchema = {
  sections: {
    Global: {
      keys: {
        apiUrl: {
          key: 'api-url',
          type: values.url,
          doc: 'Required. The endpoint, such as `https://cloud.example.com/client/api`.',
        },
        apiKey: { key: 'api-key', type: values.secret, doc: 'Required. The account need not be an admin.' },
        secretKey: { key: 'secret-key', type: values.secret, doc: 'Required.' },
        projectId: {
          key: 'project-id',
          type: values.text,
          doc: 'The project that holds the machines. Changing it needs a restart.',
        },
        sslNoVerify: {
          key: 'ssl-no-verify',
          type: values.boolean,
          default: 'false',
          doc: "Skips the check of the server's certificate. For a private CA, set `NODE_EXTRA_CA_CERTS` instead.",
        },
        region: {
          key: 'region',
          type: values.text,
          doc: "The region label of every Node. The default is the machine's zone.",
        },
        haproxyStatsPort: {
          key: 'haproxy-stats-port',
          type: values.integer(1, 65535),
          default: '8081',
          doc: "The server's `network.loadbalancer.haproxy.stats.port`, which the virtual router does not balance.",
        },
        zone: {
          key: 'zone',
          type: values.text,
          doc: "Has no effect: each Node gets its own machine's zone.",
        },
      },
    },
  },
} as const satisfies IniSchema;

export interface Config {
  apiUrl: string;
  apiKey: string;
  secretKey: string;
  projectId: string | undefined;
  sslNoVerify: boolean;
  region: string | undefined;
  haproxyStatsPort: number;
}

export function parseConfig(text: string, file: string): { config: Config; warnings: string[] } {
  const ini = readIni(text, file, configSchema);
  const given = ini.sections.Global;
  const required = (name: 'apiUrl' | 'apiKey' | 'secretKey') => {
    const { key } = configSchema.sections.Global.keys[name];
    if (given[name] === undefined)
      throw configError(file, undefined, `[Global] has no ${key}`, `Add a line "${key} = …".`);
    return given[name];
  };
  const config = {
    ...given,
    apiUrl: required('apiUrl'),
    apiKey: required('apiKey'),
    secretKey: required('secretKey'),
  };
  if (new URL(config.apiUrl).search !== '') {
    throw configError(
      file,
      ini.lineOf('Global', 'api-url'),
      'api-url has a query, which would break each signature',
      'Remove the ? and what follows it.',
    );
  }
  return { config, warnings: ini.warnings };
}
