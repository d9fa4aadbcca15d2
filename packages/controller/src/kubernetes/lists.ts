import { FairleadError, HttpError, isKind, parseReply, type HttpReply } from '@fairlead/core';
import * as z from 'zod';
import type { KubernetesClient, KubernetesRequest } from './client.ts';
import type { ApiObject, Kind } from './kinds.ts';
import { optional } from './schemas.ts';

/** Far beyond the largest cluster; they end a list that never does, whether its pages are full or empty. */
const MAX_ITEMS = 100_000;
const MAX_PAGES = 10_000;
const MAX_RESTARTS = 3;
const SMALL_PAGE = 10;

const listMetadata = z.object({ resourceVersion: z.string(), continue: optional(z.string()) });

export type ListCall = Pick<KubernetesRequest, 'signal' | 'priority' | 'retry'>;

/** A consistent read of the whole collection, page by page. */
export async function listAll<T extends ApiObject>(
  client: KubernetesClient,
  kind: Kind<T>,
  call: ListCall = {},
): Promise<{ items: T[]; version: string }> {
  const schema = z.object({
    metadata: listMetadata,
    items: z.array(kind.schema).nullable(),
  });
  let items: T[] = [];
  let next: string | undefined;
  let limit = kind.pageSize;
  async function readPage(): Promise<HttpReply> {
    const query = { limit, continue: next, ...kind.selectors };
    const operation = `${kind.name}_list`;
    try {
      return await client.request({ ...call, method: 'GET', path: kind.collection, operation, query });
    } catch (error) {
      // A page of the largest objects that Kubernetes stores is beyond the limit on a reply.
      if (!isKind(error, 'failed') || limit <= SMALL_PAGE) throw error;
      limit = SMALL_PAGE;
      return readPage();
    }
  }
  for (let pages = 0, restarts = 0; pages < MAX_PAGES; pages++) {
    try {
      const page = parseReply(await readPage(), schema);
      items.push(...(page.items ?? []).filter(kind.keeps ?? (() => true)));
      if (items.length > MAX_ITEMS)
        throw new FairleadError('failed', `${kind.collection} has more than ${MAX_ITEMS} items`);
      next = page.metadata.continue;
      if (!next) return { items, version: page.metadata.resourceVersion };
    } catch (error) {
      const tokenExpired = error instanceof HttpError && error.status === 410;
      if (!tokenExpired || ++restarts > MAX_RESTARTS) throw error;
      [items, next] = [[], undefined];
    }
  }
  throw new FairleadError('failed', `${kind.collection} has more than ${MAX_PAGES} pages`);
}

/** The revision that the API server's store has reached. It reads one object at most. */
export async function readRevision<T extends ApiObject>(
  client: KubernetesClient,
  { name, collection }: Kind<T>,
  call: ListCall,
): Promise<string> {
  const request = { ...call, path: collection, operation: `${name}_revision`, query: { limit: 1 } };
  const reply = await client.request({ ...request, method: 'GET' });
  return parseReply(reply, z.object({ metadata: listMetadata })).metadata.resourceVersion;
}
