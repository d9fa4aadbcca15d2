import { FairleadError, HttpError, isKind, parseReply, type Call, type Query } from '@fairlead/core';
import * as z from 'zod';
import type { RawItem } from './filter.ts';
import type { Definition } from './resource.ts';
import type { Requester } from './session.ts';

export const MAX_LIST_ITEMS = 100_000;
const MOST_PAGES = 10_000;
const MOST_RESTARTS = 3;

const object = z.custom<RawItem>(
  (value) => typeof value === 'object' && value !== null,
  'expected an object',
);
const links = z.array(z.object({ rel: z.string(), href: z.string() })).catch([]);
const nextLink = z.object({ next: z.string().optional() }).catch({});

/** Glance has `next`, Designate `links.next`, and the others `<plural>_links`. */
function readPage(body: RawItem, { many, one = '', wrappedItems }: Definition<unknown>) {
  const listed = body[many];
  const items =
    wrappedItems && Array.isArray(listed) ? listed.map((item: RawItem | null) => item?.[one]) : listed;
  if (!Array.isArray(items) || !items.every((item) => object.safeParse(item).success)) return undefined;
  const next =
    links.parse(body[`${many}_links`] ?? []).find(({ rel }) => rel === 'next')?.href ??
    nextLink.parse(body.links ?? body).next;
  return { items: items as RawItem[], next };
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
    if (definition.pagedByOffset ? !last : page.next === undefined) return;
    const marker = URL.parse(page.next ?? '', 'http://link.invalid')?.searchParams.get('marker') ?? last?.id;
    if (typeof marker !== 'string') return;
    if (markers.has(marker))
      throw new FairleadError('failed', `${reply.source}: the pages go round in a circle`);
    markers.add(marker);
    position = definition.pagedByOffset ? { offset: (position.offset ?? 0) + page.items.length } : { marker };
  }
  throw new FairleadError('failed', `the ${label} list has over ${MOST_PAGES} pages`);
}
