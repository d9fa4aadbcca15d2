import type { Call, Clock } from '@fairlead/core';
import type { QueryCall } from '@fairlead/openstack';
import { Lookup, Settling } from '@fairlead/openstack/internal';

interface Readable<T> {
  all(filter: object, call: QueryCall): Promise<T[]>;
  find(id: string, call: Call): Promise<T | undefined>;
}

/** Shared look-ups by one field. The server may ignore the filter; the look-up checks each item. */
export function lookUpBy<T extends { id: string }>(clock: Clock, from: Readable<T>, field: keyof T & string) {
  return new Lookup<T>({
    clock,
    list: (keys, call) => from.all({}, { ...call, query: { [field]: keys } }),
    keysOf: (item) => [String(item[field])],
  });
}

/** Shared reads by id. A list may lag, so what it leaves out is asked for by itself. */
export function readerOf<T extends { id: string }>(clock: Clock, from: Readable<T>) {
  const lookup = lookUpBy(clock, from, 'id');
  return async (ids: readonly (string | null | undefined)[], call: Call): Promise<T[]> => {
    const wanted = new Set(ids.flatMap((id) => id || []));
    const listed = await lookup.find([...wanted], call);
    const missing = [...wanted.difference(new Set(listed.map(({ id }) => id)))];
    const fetched = await Promise.all(missing.map((id) => from.find(id, call)));
    return [...listed, ...fetched.filter((item) => item !== undefined)];
  };
}

/** One poll for all who wait on this kind of resource. */
export function settlingOf<T extends { id: string }>(clock: Clock, from: Readable<T>, field: keyof T) {
  const read = readerOf(clock, from);
  return new Settling<{ id: string }>({
    clock,
    async read(keys, call) {
      const items = await read(
        keys.map(({ id }) => id),
        call,
      );
      const statuses = new Map(items.map((item) => [item.id, String(item[field])]));
      return new Map(
        keys.flatMap((key) => (statuses.has(key.id) ? [[key, statuses.get(key.id) ?? '']] : [])),
      );
    },
  });
}
