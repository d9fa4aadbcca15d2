import { isObject, type Json } from './objects.ts';

const DELETE_FROM = '$deleteFromPrimitiveList/';
/** The lists that a strategic patch merges by `type`. */
const MERGED_BY_TYPE = ['conditions', 'addresses'];

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A JSON merge patch or, with `strategic`, Kubernetes' own kind for the lists that controllers patch. */
export function applyPatch(target: unknown, patch: unknown, strategic = false): unknown {
  if (!isObject(patch)) return patch;
  const result = new Map(Object.entries(isObject(target) ? target : {}));
  for (const [key, value] of Object.entries(patch)) {
    if (value === undefined) continue;
    if (value === null) {
      result.delete(key);
    } else if (strategic && key.startsWith(DELETE_FROM)) {
      const name = key.slice(DELETE_FROM.length);
      const kept = listOf(result.get(name)).filter((item) => !listOf(value).includes(item));
      result.set(name, kept);
    } else if (strategic && key === 'finalizers') {
      result.set(key, [...new Set([...listOf(value), ...listOf(result.get(key))])]);
    } else if (strategic && MERGED_BY_TYPE.includes(key)) {
      result.set(key, mergeByType(listOf(result.get(key)) as Json[], listOf(value) as Json[]));
    } else {
      result.set(key, applyPatch(result.get(key), value, strategic));
    }
  }
  return Object.fromEntries(result);
}

function mergeByType(items: Json[], patches: Json[]): Json[] {
  return patches.reduce<Json[]>((merged, patch) => {
    if (patch.$patch === 'delete') return merged.filter(({ type }) => type !== patch.type);
    const at = merged.findIndex(({ type }) => type === patch.type);
    const item = applyPatch(merged[at], patch) as Json;
    return at < 0 ? [...merged, item] : merged.with(at, item);
  }, items);
}
