import { FairleadError, type Query } from '@fairlead/core';
import type { Definition, FilterRule } from './definition.ts';
import { isLongTag, joinTags, keyOfTag } from './long-tags.ts';
import { inRuns, USUAL_FILTER_CHARS } from './request-size.ts';

export type RawItem = Record<string, unknown>;

type Scalar = string | number | boolean;
type TagFilter = 'tags' | 'tags-any' | 'not-tags' | 'not-tags-any';

/** Each field must equal its value, or one value of a list. The tag filters have Neutron's meanings. */
export type Filter<Item, Extra extends string = never> = {
  [Key in keyof Item as NonNullable<Item[Key]> extends Scalar ? Key : never]?:
    NonNullable<Item[Key]> | (Item[Key] & string)[] | readonly (Item[Key] & string)[];
} & Partial<Record<Extra, string | readonly string[]>> &
  ('tags' extends keyof Item ? Partial<Record<TagFilter, readonly string[]>> : unknown);

/** A filter on a list of objects, such as `loadbalancers: [{ id }]`. */
export function related(field: string, key = 'id'): FilterRule {
  return {
    field,
    read: (items) => (Array.isArray(items) ? items.map((item: RawItem | null) => item?.[key]) : []),
  };
}

const TAG_TESTS: Record<string, (wanted: string[], has: (tag: string) => boolean) => boolean> = {
  tags: (wanted, has) => wanted.every(has),
  'tags-any': (wanted, has) => wanted.some(has),
  'not-tags': (wanted, has) => !wanted.every(has),
  'not-tags-any': (wanted, has) => !wanted.some(has),
};

/** What to send so that long tags are found whether they are stored whole or in pieces. */
function neutronTags(filter: string, tags: string[]): string[] {
  if (filter === 'tags-any') return [...tags, ...tags.filter(isLongTag).map(keyOfTag)];
  return filter === 'tags' ? tags.filter((tag) => !isLongTag(tag)) : tags;
}

/** The queries that together answer a filter, each within `mostChars`, and the check of what they return. */
export function compileFilter(
  filter: object,
  { service, filters: rules = {} }: Definition<unknown>,
  mostChars: number,
) {
  let queries: Query[] = [{}];
  const checks: ((item: RawItem) => boolean)[] = [];
  const reads: string[] = [];
  const lists = Object.values(filter).filter((value) => Array.isArray(value) && value.length > 1);
  const room = mostChars / Math.max(1, lists.length);
  const sendOneOf = (key: string, choices: Query[string][]) => {
    queries = queries.flatMap((query) => choices.map((choice) => ({ ...query, [key]: choice })));
  };

  for (const [key, value] of Object.entries(filter) as [string, Scalar | Scalar[] | undefined][]) {
    const wanted = [...new Set([value].flat())];
    // A server drops an empty filter, and then everything in the project matches.
    if (wanted.some((one) => (one ?? '') === ''))
      throw new FairleadError('invalid', `the filter "${key}" is empty`);
    const texts = wanted.map(String);
    const tagTest = TAG_TESTS[key];
    if (tagTest) {
      if (texts.length === 0) throw new FairleadError('invalid', `the filter "${key}" names no tag`);
      reads.push('tags');
      checks.push(({ tags }) => {
        const own = new Set(joinTags(Array.isArray(tags) ? tags.map(String) : []));
        return tagTest(texts, (tag) => own.has(tag));
      });
      // Every Octavia reads a repeated tag filter; the first ones with tags do not split at commas.
      const runs = inUrlSizedRuns(key, service === 'load-balancer' ? texts : neutronTags(key, texts), room);
      // Only `tags-any` can be asked in parts. Another tag filter that is too long is checked here alone.
      const sendable = runs.length === 1 || (runs.length > 1 && key === 'tags-any');
      if (sendable && !texts.some((tag) => tag.includes(',')))
        sendOneOf(key, service === 'load-balancer' ? runs : runs.map((run) => run.join(',')));
      continue;
    }
    const rule = rules[key] ?? { field: key };
    const allowed = new Set<unknown>(wanted);
    reads.push(rule.field);
    checks.push((item) =>
      (rule.read?.(item[rule.field]) ?? [item[rule.field]].flat()).some((one) => allowed.has(one)),
    );
    const sent = texts.map((text) => (rule.send ? rule.send(text) : text));
    if (!sent.every((text) => text !== undefined)) continue;
    // Only Neutron reads a repeated parameter as "any of these"; Octavia answers 500.
    if (sent.length <= 1 || service === 'network') sendOneOf(key, inUrlSizedRuns(key, sent, room));
  }
  return { queries, reads, matches: (item: RawItem) => checks.every((check) => check(item)) };
}

/** Splits the values of a repeated parameter into runs that each fit one URL. */
export function inUrlSizedRuns(key: string, values: string[], mostChars = USUAL_FILTER_CHARS): string[][] {
  return inRuns(values, mostChars, (value) => new URLSearchParams({ [key]: value }).toString().length + 1);
}
