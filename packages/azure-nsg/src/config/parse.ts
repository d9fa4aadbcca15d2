import { configError, FairleadError, printable } from '@fairlead/core';
import { closest, defaultValues, isUnset, checkYamlShape, configReader } from '@fairlead/core/internal';
import type { CloudOptions, Setting, SettingValues } from '@fairlead/core';
import { isCollection, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import { checkedTag } from '../annotations.ts';
import { same } from '../api/ids.ts';
import { configKeys, IDLE_KEYS, REFUSED_KEYS } from './settings.ts';

const REQUIRED = ['subscriptionId', 'resourceGroup', 'location', 'securityGroupName'] as const;

export type AzureConfig = SettingValues<typeof configKeys> & Record<(typeof REQUIRED)[number], string>;

export interface LoadedConfig {
  /** Each file as it was read. The certificate is added when it is used. */
  texts: Map<string, string>;
  config: AzureConfig;
  warnings: string[];
  /** An error at the line of a key, if the file has it. */
  errorAt: (key: keyof AzureConfig, cause: string, fix?: string) => FairleadError;
}

interface Entry {
  key: string;
  value: unknown;
  line: number;
}

/** JSON is YAML too. The parser's own messages can quote a secret, so only their codes are shown. */
function readEntries(file: string, text: string): Entry[] {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    prettyErrors: false,
    uniqueKeys: false,
    logLevel: 'silent',
  });
  const lineAt = (offset = 0) => lineCounter.linePos(offset).line;
  const [error] = document.errors;
  if (error) {
    const cause = `is not valid JSON or YAML (${error.code.toLowerCase().replaceAll('_', ' ')})`;
    throw configError(
      file,
      lineAt(error.pos[0]),
      cause,
      'Check the commas, quotes and indentation on this line and the one before.',
    );
  }
  if (!isMap(document.contents))
    throw configError(file, 1, 'must hold the keys of azure.json, as JSON or YAML');
  const seen = new Map<string, number>();
  return document.contents.items.map(({ key: node, value }) => {
    const [key, line] = [isScalar(node) ? String(node.value) : '', lineAt(node?.range[0])];
    if (!/^[\w$.-]+$/.test(key) || value === null)
      throw configError(
        file,
        line,
        'expected a key, a colon and a value',
        'JSON has no comments; in YAML they begin with #.',
      );
    const first = seen.get(key.toLowerCase());
    if (first) throw configError(file, line, `${key} is already set on line ${first}`, 'Remove one of them.');
    seen.set(key.toLowerCase(), line);
    return { key, value, line };
  });
}

/** A bare value is taken as it is written, so an id like 0012 keeps its zeros. */
function textOf(node: unknown): string {
  if (isCollection(node)) throw new FairleadError('invalid', 'expected a single value');
  return isScalar(node) && node.value !== null ? (node.source ?? '') : '';
}

/** Null and blank mean "not set". */
function readValue(setting: Setting, node: unknown): unknown {
  if (isMap(node) && setting.key === 'tagsMap')
    return Object.fromEntries(
      node.items.map(({ key, value }) => checkedTag(textOf(key).trim(), textOf(value))),
    );
  const text = textOf(node);
  if (!isScalar(node) || node.tag || node.anchor)
    throw new FairleadError('invalid', 'a bare value cannot begin with *, & or !', {
      fix: 'Put it in quotes.',
    });
  if (setting.type.secret && node.type === 'PLAIN' && node.comment) {
    throw new FairleadError('invalid', 'the # after an unquoted secret could be a comment or part of it', {
      fix: 'Put the secret in quotes.',
    });
  }
  return isUnset(setting, text) ? undefined : setting.type.parse(text.trim());
}

function isSet(node: unknown): boolean {
  return isCollection(node)
    ? node.items.length > 0
    : isNode(node) && !/^(|false|null)$/i.test(node.toString());
}

export async function loadConfig(
  source: Pick<CloudOptions, 'configFile' | 'configText'>,
): Promise<LoadedConfig> {
  const config: Record<string, unknown> = defaultValues(configKeys);
  const lines = new Map<string, number>();
  const warnings: string[] = [];
  const idle: string[] = [];
  const file = source.configFile;
  const text = await configReader(source)(file);
  await checkYamlShape(text, file);
  for (const { key, value, line } of readEntries(file, text)) {
    const setting = Object.values<Setting>(configKeys).find((known) => same(known.key, key));
    const advice = Object.entries(REFUSED_KEYS).find(([known]) => same(known, key))?.[1];
    if (setting) {
      lines.set(setting.key, line);
      try {
        config[setting.key] = readValue(setting, value) ?? config[setting.key];
      } catch (error) {
        throw error instanceof FairleadError
          ? configError(file, line, `${key}: ${error.message}`, error.fix)
          : error;
      }
    } else if (advice) {
      if (isSet(value)) throw configError(file, line, `${key} is not supported`, advice);
    } else if (IDLE_KEYS.test(key)) {
      idle.push(key);
    } else {
      const guess = closest(key, Object.keys(configKeys));
      warnings.push(
        `${file}:${line}: ${printable(key, 80)} is not known, and is ignored.${guess ? ` Did you mean ${guess}?` : ''}`,
      );
    }
  }
  if (idle.length > 0) warnings.push(`${file}: these keys have no effect: ${idle.join(', ')}`);

  const errorAt: LoadedConfig['errorAt'] = (key, cause, fix) => configError(file, lines.get(key), cause, fix);
  const missing = REQUIRED.find((key) => !config[key]);
  if (missing)
    throw errorAt(
      missing,
      `${missing} is required`,
      warnings.find((warning) => warning.endsWith(`${missing}?`)),
    );
  const loaded = { texts: new Map([[file, text]]), config: config as AzureConfig, warnings, errorAt };
  checkLayout(loaded);
  return loaded;
}

export const UPGRADE_BASIC =
  'Upgrade the load balancers and their public IPs to the Standard SKU, and set loadBalancerSku to "standard".';

/** Azure Stack Hub, with its older API versions. */
export const isStack = ({ cloud, disableAzureStackCloud }: AzureConfig) =>
  same(cloud, 'AzureStackCloud') && !disableAzureStackCloud;

function checkLayout({ config, errorAt }: LoadedConfig): void {
  if (config.loadBalancerSku === 'basic')
    throw errorAt('loadBalancerSku', 'the Basic load balancer SKU is not supported', UPGRADE_BASIC);
  if (config.loadBalancerBackendPoolConfigurationType === 'nodeIP' && !config.vnetName) {
    throw errorAt('loadBalancerBackendPoolConfigurationType', 'a nodeIP pool needs vnetName');
  }
  if (config.loadBalancerBackendPoolConfigurationType === 'nodeIP' && isStack(config)) {
    throw errorAt(
      'loadBalancerBackendPoolConfigurationType',
      'Azure Stack Hub has no pools of addresses',
      'Use "nodeIPConfiguration".',
    );
  }
}
