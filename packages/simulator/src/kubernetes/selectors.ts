import { ApiError, type ApiObject } from './objects.ts';

type Matcher = (object: ApiObject) => boolean;

const FIELDS: Record<string, (object: ApiObject) => unknown> = {
  'metadata.name': ({ metadata }) => metadata.name,
  'status.phase': ({ status }) => status?.phase,
};

function fieldMatcher(term: string): Matcher {
  const [field = '', value] = term.split('=');
  const read = Object.hasOwn(FIELDS, field) && FIELDS[field];
  if (!read) throw new ApiError(400, 'BadRequest', `field label not supported: ${field}`);
  return (object) => read(object) === value;
}

function labelMatcher(term: string): Matcher {
  const [, not, key, value] = /^(!?)([\w./-]+)(?:=([\w.-]*))?$/.exec(term) ?? [];
  if (!key) throw new ApiError(400, 'BadRequest', `unable to parse requirement: ${term}`);
  return ({ metadata: { labels = {} } }) =>
    value === undefined ? key in labels !== Boolean(not) : labels[key] === value;
}

/** Whether a list or a watch covers an object. Labels can be asked for as `key`, `!key` or `key=value`. */
export function matcherFor(namespace: string | undefined, query: URLSearchParams): Matcher {
  const terms = (name: string) => (query.get(name) ?? '').split(',').filter(Boolean);
  const matchers = [...terms('fieldSelector').map(fieldMatcher), ...terms('labelSelector').map(labelMatcher)];
  return (object) =>
    (!namespace || object.metadata.namespace === namespace) && matchers.every((matches) => matches(object));
}
