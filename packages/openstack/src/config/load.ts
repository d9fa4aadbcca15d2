import { isCidr, printable, readIni } from '@fairlead/core';
import { configReader } from '@fairlead/core/internal';
import type { Environment, IniConfig, Secrets } from '@fairlead/core';
import { buildLogin, hasSecret, SECRET_FIELDS, type Login } from './login.ts';
import { cloudConfSchema, type GlobalSettings } from './schema.ts';
import { AUTH_NAMES, fillFrom, readEnvironment } from './sources.ts';

type CloudConf = IniConfig<typeof cloudConfSchema>;

/** cloud.conf without its credentials. */
export interface OpenStackConfig extends Omit<CloudConf['sections'], 'Global'> {
  /** Empty when there is no file. */
  file: string;
  region: string | undefined;
  /** Where a key was given a value; undefined if it has only its default. */
  lineOf: CloudConf['lineOf'];
}

export interface ConfigSource {
  configFile?: string | undefined;
  /** Gives the config in place of the file, which then only names it in messages. */
  configText?: (() => Promise<string>) | undefined;
  /** The keys of [Global], given in code. They win over the file's. */
  credentials?: GlobalSettings | undefined;
}

export interface LoadedConfig {
  config: OpenStackConfig;
  login: Login;
  warnings: string[];
}

interface Context {
  env: Environment;
  secrets: Secrets;
  /** Hears of each file that the config depends on, just before it is read. */
  note: (file: string) => Promise<void>;
}

/** The config's name, empty if there is none, and the reader for it and for the files that it names. */
export function locateConfig({ configFile, configText }: ConfigSource) {
  const file = configFile || (configText ? 'the config' : '');
  return { file, read: configReader({ configFile: file, configText }) };
}

export async function loadConfig(source: ConfigSource, context: Context): Promise<LoadedConfig> {
  const { credentials = {} } = source;
  const { file, read } = locateConfig(source);
  if (file) await context.note(file);
  const conf = readIni(file && (await read(file)), file, cloudConfSchema);
  const { warnings } = conf;
  const lineOf: CloudConf['lineOf'] = (section, key) => conf.lineOf(section, key);
  const { Global, ...others } = conf.sections;
  const { settings, sources } = await resolveGlobal(fillFrom(credentials, Global), context, warnings);
  for (const field of SECRET_FIELDS) context.secrets.protect(`openstack ${field}`, settings[field]);
  for (const used of [settings.caFile, settings.certFile, settings.keyFile])
    if (used) await context.note(used);

  const warn = (section: 'Global' | 'Networking', key: string, text: string) =>
    warnings.push(`${file}:${lineOf(section, key)}: ${key}: ${text}`);
  if (!/^(true|[Ff]alse|no|off|0)$/.test(Global.tlsInsecure ?? 'false')) {
    warn(
      'Global',
      'tls-insecure',
      'certificates are still checked, since only the exact word true turns that off',
    );
  }
  for (const range of others.Networking.addressSortOrder?.split(',') ?? []) {
    if (!isCidr(range.trim()))
      warn('Networking', 'address-sort-order', `"${printable(range, 80)}" is no CIDR, and is skipped`);
  }
  const login = await buildLogin(
    settings,
    [file, ...sources].filter(Boolean).join(' or ') || 'the credentials',
  );
  return { config: { ...others, file, region: settings.region, lineOf }, login, warnings };
}

async function resolveGlobal(own: GlobalSettings, { env, note }: Context, warnings: string[]) {
  let settings = own;
  const sources: string[] = [];
  if (own.useClouds || own.cloud || (!hasSecret(own) && (own.cloudsFile ?? env.OS_CLOUD))) {
    const { readCloudEntry } = await import('./clouds-yaml.ts');
    const region = own.region ?? (hasSecret(own) ? undefined : env.OS_REGION_NAME || undefined);
    const entry = await readCloudEntry({ ...own, region }, env, note);
    warnings.push(...entry.warnings);
    sources.push(entry.file);
    // The Go controller logs in as a named entry whatever cloud.conf says, and a swap must not change who we are.
    if (own.cloud && hasSecret(entry.auth)) {
      if (hasSecret(own))
        warnings.push(`${entry.file}: the credentials of this cloud replace those in [Global]`);
      const replaced = (field: string) => field in AUTH_NAMES && field !== 'authUrl' && field !== 'trustId';
      settings = Object.fromEntries(Object.entries(own).filter(([field]) => !replaced(field)));
    }
    // Without `use-clouds`, `cloud` brings only the login. Endpoints and TLS come from cloud.conf, as upstream's do.
    const onlyLogin = own.cloud && !own.useClouds && own.authUrl;
    settings = fillFrom(settings, { ...entry.auth, ...(onlyLogin ? {} : { region, ...entry.connection }) });
  }
  if (hasSecret(settings)) return { settings, sources };
  return { settings: fillFrom(settings, readEnvironment(env)), sources: [...sources, 'the OS_* variables'] };
}
