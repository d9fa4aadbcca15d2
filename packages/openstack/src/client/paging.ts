import { FairleadError, HttpError, isKind, parseReply, type Call, type Query } from '@fairlead/core';
import * as z from 'zod';
import type { Definition, Requester } from './definition.ts';
import type { RawItem } from './filter.ts';

export const MAX_LIST_ITEMS = 100_000;
const MOST_PAGES = 10_000;
const MOST_RESTARTS = 3;

const object = z.custom<RawItem>(
  (value) => typeof value === 'object' && value !== null,
  'expected an object',
);
const links = z.array(z.object({ rel: z.string(), href: z.string() })).catch([]);
const nextLink = z.object({ next: z.string().optional() }).catch({});

interface Page {
  items: RawItem[];
  next: string | undefined;
  /** The page size that its links name. */
  limit: number;
}

/** Glance has `next`, Designate `links.next`, and the others `<plural>_links`. */
function readPage(body: RawItem, { many, one = '', wrappedItems }: Definition<unknown>): Page | undefined {
  const listed = body[many];
  const items =
    wrappedItems && Array.isArray(listed) ? listed.map((item: RawItem | null) => item?.[one]) : listed;
  if (!Array.isArray(items) || !items.every((item) => object.safeParse(item).success)) return undefined;
  const all = links.parse(body[`${many}_links`] ?? []);
  const next = all.find(({ rel }) => rel === 'next')?.href ?? nextLink.parse(body.links ?? body).next;
  return { items: items as RawItem[], next, limit: Number(parameterOf(all[0]?.href, 'limit')) || Infinity };
}

const parameterOf = (link: string | undefined, name: string) =>
  URL.parse(link ?? '', 'http://link.invalid')?.searchParams.get(name);

/** Octavia's longest page, for each connection that has seen it. */
const pageLimits = new WeakMap<Requester, number>();

/**
 * Under `tags-any`, Octavia's limit counts an item once for each tag that it matches. A page can then be cut
 * short and have no `next` link. This gives the item to go on from, unless the page is surely the last.
 */
function hiddenMarker(api: Requester, query: Query, page: Page, continued: boolean): unknown {
  const { items } = page;
  const wanted = new Set([query['tags-any'] ?? []].flat());
  if (continued && items.length > 0 && query.limit === undefined) pageLimits.set(api, page.limit);
  const known = pageLimits.get(api);
  const limit = query.limit === undefined ? known : continued ? page.limit : undefined;
  const rows = items.flatMap(({ tags }) => [tags].flat().filter((tag) => wanted.has(tag as string))).length;
  if (rows <= items.length || rows < (limit ?? 0)) return undefined;
  if (items.length === 1) return limit === undefined && rows === wanted.size ? undefined : items[0]?.id;
  // Only a later page that holds something tells the limit, so the last item is asked for again.
  return items.at(limit === undefined ? -2 : -1)?.id;
}

/**
 * Pages through a list. A `next` link is never followed: Octavia's drops the filters, and any of them can
 * name another host. Only its marker is taken, and added to the first query. Items may repeat.
 */
export async function* listItems(
  api: Requester,
  definition: Definition<unknown>,
  query: Query,
  { signal, priority }: Call,
): AsyncGenerator<RawItem> {
  const { service, listPath: path = definition.path, label, many } = definition;
  const request = { method: 'GET', path, operation: `${label}_list`, signal, priority } as const;
  const markers = new Set<string>();
  let position: { marker?: string; offset?: number } = {};
  let restarts = 0;

  for (let pages = 0; pages < MOST_PAGES; pages++) {
    let reply;
    try {
      reply = await api.request(service, { ...request, query: { ...query, ...position } });
    } catch (error) {
      // The item that marked the page was deleted meanwhile.
      const lostPlace =
        position.marker !== undefined && error instanceof HttpError && [400, 404].includes(error.status);
      if (lostPlace && restarts++ < MOST_RESTARTS) {
        position = {};
        markers.clear();
        continue;
      }
      if (!isKind(error, 'not-found') || definition.nested) throw error;
      throw new FairleadError('unavailable', error.message);
    }
    const page = readPage(parseReply(reply, object), definition);
    if (!page) throw new FairleadError('unavailable', `${reply.source}: the reply holds no list of ${many}`);
    yield* page.items;

    const last = page.items.at(-1);
    const more = definition.pagedByOffset ? last !== undefined : page.next !== undefined;
    const hidden =
      service === 'load-balancer' && hiddenMarker(api, query, page, position.marker !== undefined);
    const marker = more ? (parameterOf(page.next, 'marker') ?? last?.id) : hidden;
    if (typeof marker !== 'string') return;
    if (markers.has(marker))
      throw new FairleadError('failed', `${reply.source}: the pages go round in a circle`);
    markers.add(marker);
    position = definition.pagedByOffset ? { offset: (position.offset ?? 0) + page.items.length } : { marker };
  }
  throw new FairleadError('failed', `the ${label} list has over ${MOST_PAGES} pages`);
}
