import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { configError, printable, type Environment } from '@fairlead/core';
import type { GlobalSettings } from './schema.ts';
import { AUTH_NAMES, CONNECTION_NAMES, readNamed } from './sources.ts';
import { isMap, readYaml, type YamlMap } from './yaml.ts';

export interface CloudEntry {
  file: string;
  auth: GlobalSettings;
  connection: GlobalSettings;
  warnings: string[];
}

const mapAt = (map: YamlMap, key: string): YamlMap =>
  Object.hasOwn(map, key) && isMap(map[key]) ? map[key] : {};

/** The entry that the settings choose, over its profile and under secure.yaml. `note` hears of each file. */
export async function readCloudEntry(
  settings: GlobalSettings,
  env: Environment,
  note: (file: string) => Promise<void>,
): Promise<CloudEntry> {
  const folders = ['.', ...(env.HOME ? [join(env.HOME, '.config/openstack')] : []), '/etc/openstack'];
  const search = (name: string, places: string[]) =>
    places.flatMap((place) => ['yaml', 'yml'].map((end) => join(place, `${name}.${end}`))).find(existsSync);
  const file = settings.cloudsFile ?? (env.OS_CLIENT_CONFIG_FILE || search('clouds', folders));
  if (!file)
    throw configError(
      'clouds.yaml',
      undefined,
      `is in none of ${folders.join(', ')}`,
      'Set clouds-file in [Global].',
    );
  const read = async (found: string | undefined) => {
    if (found) await note(found);
    return found ? readYaml(found) : {};
  };
  const beside = async (name: string) => {
    await note(join(dirname(file), `${name}.yaml`));
    return search(name, [dirname(file), ...folders]);
  };

  const clouds = mapAt(await read(file), 'clouds');
  const name = chooseEntry(Object.keys(clouds), settings.cloud ?? env.OS_CLOUD, file);
  const secure = await read(env.OS_CLIENT_SECURE_FILE || (await beside('secure')));
  let entry = overlay(mapAt(clouds, name), mapAt(mapAt(secure, 'clouds'), name));
  const profile = entry.profile ?? entry.cloud;
  if (typeof profile === 'string') {
    const known = await read(await beside('clouds-public'));
    entry = overlay(mapAt({ ...mapAt(known, 'clouds'), ...mapAt(known, 'public-clouds') }, profile), entry);
    if (!mapAt(entry, 'auth').auth_url && !settings.authUrl) {
      const cause = `no clouds-public.yaml gives an auth_url for the profile "${printable(profile, 80)}"`;
      throw configError(file, undefined, cause, 'Add auth_url under auth.');
    }
  }
  return interpret(entry, settings, file);
}

function chooseEntry(names: string[], wanted: string | undefined, file: string): string {
  const name = wanted || (names.length === 1 ? names[0] : undefined);
  if (name !== undefined && names.includes(name)) return name;
  if (names.length === 0) throw configError(file, undefined, 'has no entry under "clouds"');
  const cause = wanted ? `has no cloud named "${printable(wanted, 80)}"` : 'has several clouds';
  throw configError(
    file,
    undefined,
    cause,
    `Set cloud in [Global] to one of: ${printable(names.join(', '), 300)}.`,
  );
}

/** Two levels are all that is read: the entry's own keys, and those under `auth`. */
function overlay(under: YamlMap, over: YamlMap): YamlMap {
  const given = (map: YamlMap) =>
    Object.fromEntries(Object.entries(map).filter(([, value]) => (value ?? '') !== ''));
  return { ...under, ...given(over), auth: { ...mapAt(under, 'auth'), ...given(mapAt(over, 'auth')) } };
}

function interpret(entry: YamlMap, settings: GlobalSettings, file: string): CloudEntry {
  const auth = readNamed(AUTH_NAMES, (name) => mapAt(entry, 'auth')[name], file);
  const connection = readNamed(CONNECTION_NAMES, (name) => entry[name], file);
  const regions = [entry.regions ?? []]
    .flat()
    .map((region: unknown) => (isMap(region) ? region.name : region));
  const warnings: string[] = [];
  if (!settings.region && !connection.region && regions.length > 1) {
    const listed = printable(regions.filter((region) => typeof region === 'string').join(', '), 300);
    throw configError(
      file,
      undefined,
      `lists several regions and chooses none: ${listed}`,
      'Set region in [Global], or region_name.',
    );
  }
  if (typeof regions[0] === 'string') connection.region ??= regions[0];
  if (
    typeof entry.verify === 'string' &&
    /^(false|no|off)$/i.test(entry.verify) &&
    settings.tlsInsecure !== 'true'
  ) {
    warnings.push(
      `${file}: verify is ignored, and certificates are checked; set cacert, or tls-insecure=true in [Global]`,
    );
  }
  return { file, auth, connection, warnings };
}
