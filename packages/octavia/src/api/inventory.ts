import { Batcher, FairleadError, type Call, type Clock, type Cluster } from '@fairlead/core';
import type { Balancer, Listener, Monitor, OpenStack, Pool } from '@fairlead/openstack';
import { clusterTag, Lookup, Settling } from '@fairlead/openstack/internal';
import { userTags } from '../balancer-use.ts';

/** Services that are made or resynced together arrive within about this long of each other. */
const GATHER_MS = 20;
/** From this many on, one wide list is cheaper than a narrow request for each. */
const MANY = 12;
/** How much of the project a scan may read for each thing that it seeks. */
const SCAN_FACTOR = 5;

interface Listable<T> {
  list(filter: object, call: Call & { query?: { limit: number } }): AsyncGenerator<T>;
}

interface Sought {
  balancerId: string;
  ids: string[];
}

/** Children of one kind: by their tags, and the untagged ones that the Go controller makes by other means. */
class Children<T extends { id: string; tags: string[] }> {
  readonly #tagged: Lookup<T>;
  readonly #untagged: Batcher<Sought, T[]>;

  constructor(clock: Clock, resource: Listable<T>, fetch: (sought: Sought, call: Call) => Promise<T[]>) {
    this.#tagged = byTag(clock, resource);
    this.#untagged = new Batcher({
      clock,
      async run(questions, call) {
        const found = await scan(resource, new Set(questions.flatMap(({ ids }) => ids)), call);
        return Promise.all(
          questions.map(async (sought) => {
            const items = sought.ids.flatMap((id) => found.get(id) ?? []);
            return items.length === sought.ids.length
              ? items
              : fetch(sought, call).catch((error: Error) => error);
          }),
        );
      },
    });
  }

  async get(balancer: Balancer, ids: string[], call: Call): Promise<T[]> {
    if (ids.length === 0) return [];
    const found = new Map((await this.#tagged.find(userTags(balancer), call)).map((item) => [item.id, item]));
    const missing = ids.filter((id) => !found.has(id));
    if (missing.length > 0) {
      for (const item of await this.#untagged.submit({ balancerId: balancer.id, ids: missing }, call))
        found.set(item.id, item);
    }
    return ids.map((id) => found.get(id) ?? changedMeanwhile(balancer));
  }
}

function byTag<T extends { id: string; tags: string[] }>(
  clock: Clock,
  resource: Listable<T>,
  gatherMs?: number,
) {
  return new Lookup<T>({
    clock,
    gatherMs,
    parameter: 'tags-any',
    list: (tags, call) => Array.fromAsync(resource.list({ 'tags-any': tags }, call)),
    keysOf: (item) => item.tags,
  });
}

/** Reads the project's unfiltered list, and gives up early in a project that is mostly other people's. */
async function scan<T extends { id: string }>(resource: Listable<T>, ids: Set<string>, call: Call) {
  const found = new Map<string, T>();
  if (ids.size < MANY) return found;
  let budget = ids.size * SCAN_FACTOR;
  for await (const item of resource.list({}, { ...call, query: { limit: budget } })) {
    if (ids.has(item.id)) found.set(item.id, item);
    if (--budget === 0 || found.size === ids.size) break;
  }
  return found;
}

export function changedMeanwhile({ id }: { id: string }): never {
  throw new FairleadError('conflict', `load balancer ${id} changed while it was being read`);
}

/** Each kind takes a time of its own, which the poller learns. */
export type Write = 'create' | 'update' | 'delete';

interface Watched {
  id: string;
  tags: string[];
  deleting: boolean;
}

/** Every read of Octavia that concurrent calls can share. */
export class Inventory {
  readonly balancers: Lookup<Balancer>;
  readonly listeners: Children<Listener>;
  readonly pools: Children<Pool>;
  readonly monitors: Children<Monitor>;
  readonly #settling: Settling<Watched>;

  constructor({ octavia, runtime: { clock } }: OpenStack, cluster: Cluster) {
    const { loadBalancers, listeners, pools, monitors } = octavia;
    this.balancers = byTag<Balancer>(clock, loadBalancers, GATHER_MS);
    this.listeners = new Children<Listener>(clock, listeners, ({ balancerId }, call) =>
      listeners.all({ loadbalancer_id: balancerId }, call),
    );
    this.pools = new Children<Pool>(clock, pools, ({ balancerId }, call) =>
      pools.all({ loadbalancer_id: balancerId }, call),
    );
    this.monitors = new Children<Monitor>(clock, monitors, async ({ ids }, call) =>
      (await Promise.all(ids.map((id) => monitors.find(id, call)))).filter(
        (monitor) => monitor !== undefined,
      ),
    );
    this.#settling = new Settling({
      clock,
      read: (watched, call) => poll(loadBalancers, cluster, watched, call),
    });
  }

  /** The status that it comes to rest in; undefined when it is gone. `after` is our own write, if one began the change. */
  settled(
    { id, tags, provider }: Balancer,
    after: Write | undefined,
    call: Call,
  ): Promise<string | undefined> {
    return this.#settling.until(
      { id, tags, deleting: after === 'delete' },
      call,
      after && `${after} ${provider}`,
    );
  }

  restsSoon({ id, tags }: Balancer, call: Call): Promise<boolean> {
    return this.#settling.restsSoon({ id, tags, deleting: false }, call);
  }
}

async function poll(
  resource: OpenStack['octavia']['loadBalancers'],
  cluster: Cluster,
  watched: Watched[],
  call: Call,
) {
  const brief = resource.select('id', 'provisioning_status');
  const tagOf = (one: Watched) =>
    watched.length >= MANY && one.tags.includes(clusterTag(cluster.id))
      ? clusterTag(cluster.id)
      : userTags(one)[0];
  const tags = [...new Set(watched.flatMap((one) => tagOf(one) ?? []))].slice(0, MANY);
  const listed =
    watched.length > 1 && tags.length > 0 ? await brief.all({ 'tags-any': tags }, call) : undefined;
  const statuses = new Map(listed?.map(({ id, provisioning_status }) => [id, provisioning_status]));
  const entries = await Promise.all(
    watched.map(async (one): Promise<[Watched, string][]> => {
      // Octavia has accepted the delete, so leaving the list is enough; any other absence needs a 404.
      const gone = listed && one.deleting && tags.includes(tagOf(one) ?? '');
      // Octavia 2.0 takes `fields` only on lists.
      const status =
        statuses.get(one.id) ?? (gone ? undefined : (await resource.find(one.id, call))?.provisioning_status);
      return status === undefined ? [] : [[one, status]];
    }),
  );
  return new Map(entries.flat());
}
