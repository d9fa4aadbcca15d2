import { CLUSTER_ID } from './cluster-id.ts';
import { defaultValues, isUnset, type Settings, type SettingValues } from './config/settings.ts';
import { values } from './config/values.ts';
import { FairleadError } from './errors.ts';
import type { Service } from './kubernetes.ts';
import type { Notice } from './plan.ts';
import { notices } from './rules/notices.ts';
import { errorOf, problems, type Problem } from './rules/problems.ts';
import { closest } from './text.ts';

const clusterId = values.matching('cluster id', CLUSTER_ID);
const serviceName = values.matching('namespace/name', /^([a-z0-9-]{1,63}\/)?[a-z0-9-]{1,63}$/);

/** Those that mean the same on every cloud. */
export const commonAnnotations = {
  sourceRanges: {
    key: 'service.beta.kubernetes.io/load-balancer-source-ranges',
    type: values.list(values.cidr),
    concerns: 'sourceRanges',
    doc: 'The sources that may connect. `spec.loadBalancerSourceRanges` wins when it is set.',
  },
  paused: {
    key: 'fairlead/paused',
    type: values.boolean,
    default: 'false',
    doc: 'Stops every write to the cloud for this Service, deletion included.',
  },
  shareWith: {
    key: 'fairlead/share-with',
    type: values.list(values.text),
    doc: "Who may newly join this Service's load balancer or address from another namespace: `namespace`, `namespace/name` or `*`.",
  },
  join: {
    key: 'fairlead/join',
    type: serviceName,
    concerns: 'address',
    doc: 'The Service whose load balancer or address this one shares. Within one namespace, the name is enough.',
  },
  moveTo: {
    key: 'fairlead/move-to',
    type: clusterId,
    doc: 'Offers the load balancer and its address to the Service of the same name in that cluster.',
  },
  moveFrom: {
    key: 'fairlead/move-from',
    type: clusterId,
    doc: 'Takes the load balancer that the cluster offers. Until then the Service waits, and builds none.',
  },
  moveWithBreak: {
    key: 'fairlead/move-with-break',
    type: values.boolean,
    default: 'false',
    doc: 'Lets `fairlead/move-from` go ahead where the cloud has to interrupt traffic for it.',
  },
  rebuild: {
    key: 'fairlead/rebuild',
    type: values.boolean,
    default: 'false',
    doc: 'Lets a vanished load balancer be rebuilt even while a mass rebuild is held.',
  },
  targets: {
    key: 'fairlead/targets',
    type: values.oneOf('nodes', 'pods'),
    default: 'nodes',
    doc: "With `pods`, the members are the pods' own addresses and ports. The cloud must route to them.",
  },
} satisfies Settings;

/** Never throws: a bad annotation is a problem, and its value is the setting's `whenUnreadable` or default. */
export function parseAnnotations<S extends Settings>(
  service: Service,
  settings: S,
): { values: SettingValues<S>; problems: Problem[] } {
  const given = service.metadata.annotations ?? {};
  const result: Record<string, unknown> = defaultValues(settings);
  const found: Problem[] = [];
  for (const [name, setting] of Object.entries(settings)) {
    const key = [setting.key, ...(setting.aliases ?? [])].find((known) => given[known] !== undefined);
    const text = key === undefined ? undefined : given[key];
    if (text === undefined || isUnset(setting, text)) continue;
    try {
      result[name] = setting.type.parse(text);
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      const fix = error.fix ?? 'Correct or remove the annotation.';
      found.push(problems.invalid(`annotation ${key}: ${error.message}`, fix, setting.concerns));
      if (setting.whenUnreadable !== undefined) result[name] = setting.type.parse(setting.whenUnreadable);
    }
  }
  return { values: result as SettingValues<S>, problems: found };
}

/** Throws an `invalid` error that names the first bad annotation. Pass only those that you need. */
export function readAnnotations<S extends Settings>(service: Service, settings: S): SettingValues<S> {
  const parsed = parseAnnotations(service, settings);
  if (parsed.problems[0]) throw errorOf([parsed.problems[0]]);
  return parsed.values;
}

/** A warning for each annotation under one of the prefixes that nothing declares. */
export function unknownAnnotations(
  service: Service,
  settings: Settings,
  prefixes: readonly string[],
): Notice[] {
  const known = Object.values(settings).flatMap(({ key, aliases = [] }) => [key, ...aliases]);
  return Object.keys(service.metadata.annotations ?? {}).flatMap((key) => {
    const prefix = prefixes.find((start) => key.startsWith(start));
    if (prefix === undefined || known.includes(key)) return [];
    const endings = known.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
    const guess = closest(key.slice(prefix.length), endings);
    return [notices.unknownAnnotation(key, guess && prefix + guess)];
  });
}

/** Whether `guest` may newly join what `owner` has. A namespace shares freely within itself. */
export function sharesWith(owner: Service, guest: Service): boolean {
  const { name, namespace = 'default' } = guest.metadata;
  if ((owner.metadata.namespace ?? 'default') === namespace) return true;
  const { shareWith = [] } = parseAnnotations(owner, { shareWith: commonAnnotations.shareWith }).values;
  return shareWith.some((entry) => ['*', namespace, `${namespace}/${name}`].includes(entry));
}
