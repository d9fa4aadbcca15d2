import { setTimeout as sleep } from 'node:timers/promises';
import type { Interceptor } from '@fairlead/simulator';
import type { Arena } from './arena.ts';
import { inParallel, numbered } from './cluster.ts';
import { addNode, restrict, warm, type Race } from './races.ts';

interface BadDay {
  /** Good Services that are there from the start. The first two are narrowed. */
  services?: number;
  /** Runs before each of the two measurements, and is told which. */
  begin(arena: Arena, turn: number): Promise<unknown>;
}

/** A good Service's create and another's narrowing, first alone and then beside the bad day. */
function beside({ services = 2, begin }: BadDay): Race {
  return {
    nodes: 5,
    async run(arena, report) {
      const { simulator, cluster, cloud } = arena;
      await warm(arena);
      const paced = async (delayMs: number, work: () => Promise<unknown>) => {
        simulator.tune({ delayMs });
        return { seconds: (await arena.measure(work)).seconds };
      };
      simulator.tune({ delayMs: services > 2 ? 0 : cloud.buildMs });
      await arena.create(services);
      const good = cluster.services();
      for (const [turn, when] of ['alone', 'beside it'].entries()) {
        await arena.quiet(500);
        simulator.tune({ delayMs: cloud.buildMs });
        if (turn > 0) await begin(arena, 0);
        const create = () => cluster.createServices([`good-${turn}`], cloud.ports);
        report(`create, ${when}`, await paced(cloud.buildMs, create));
        if (turn > 0) await begin(arena, 1);
        const narrow = () => restrict(arena, good.slice(turn, turn + 1));
        report(`narrowing, ${when}`, await paced(cloud.updateMs, narrow));
      }
    },
  };
}

/** The next read is never answered. */
export const hungRead = beside({
  begin({ simulator }) {
    let hung = false;
    simulator.intercept(({ kind }) => {
      if (hung || kind !== 'read') return undefined;
      hung = true;
      return new Promise(() => {});
    });
    return Promise.resolve();
  },
});

/** Another tenant makes many Services that the cloud cannot build, and a node joins so that they are tried again. */
export const typos = (count: number, annotations: Record<string, string>) =>
  beside({
    async begin(arena, turn) {
      if (turn > 0) await addNode(arena);
      else
        await inParallel(numbered('bad', count), (name) =>
          arena.cluster.createService(name, {}, { annotations }),
        );
      await sleep(1000);
    },
  });

/** A node joins, so the pools of 60 Services wait for their turn. */
export const nodeChange = beside({
  services: 60,
  async begin(arena, turn) {
    if (turn === 0) await addNode(arena).then(() => sleep(3000));
  },
});

/** Counts what a node's changing label costs: with every Service served, and while 20 wait for an address. */
export const flappingLabel: Race = {
  nodes: 5,
  async run(arena, report) {
    const { cluster, simulator } = arena;
    const path = `/api/v1/nodes/${simulator.nodes()[0]?.metadata.name}`;
    const flap = (times: number) => async () => {
      for (const value of numbered('value', times)) {
        await cluster.api('PATCH', path, { metadata: { labels: { 'example.test/flapping': value } } });
        await sleep(2000);
      }
    };
    await warm(arena);
    await arena.create(20);
    await arena.quiet();
    report('20 Services, 3 label changes', { requests: (await arena.measure(flap(3))).requests });
    simulator.meddle.limitAddresses(0);
    await inParallel(numbered('waiting', 20), (name) => cluster.createService(name));
    const { requests, writes } = await arena.measure(flap(20));
    report('20 more wait for an address, 20 label changes in 40 s', { requests, writes });
    simulator.tune({ delayMs: arena.cloud.updateMs });
    const good = cluster.services().filter(({ metadata }) => metadata.name.startsWith('service-'));
    const flapping = flap(3)();
    report('narrowing, beside it', await arena.measure(() => restrict(arena, good.slice(0, 1))));
    await flapping;
  },
};

/** From the end of a two-minute outage until a Service that was made at its start has an address. */
export function outage(isDown: (request: Parameters<Interceptor>[0]) => boolean): Race {
  return {
    nodes: 5,
    async run(arena, report) {
      const { simulator } = arena;
      await warm(arena);
      await arena.create(1);
      simulator.intercept((request) => (isDown(request) ? { type: 'fail', status: 503 } : undefined));
      simulator.meddle.expireTokens();
      const created = arena.create(1);
      const { requests } = await arena.measure(() => sleep(120_000));
      simulator.intercept(undefined);
      report('recovery, with the requests during the outage', {
        seconds: (await arena.measure(() => created)).seconds,
        requests,
      });
    },
  };
}

/** Answers all but `perSecond` requests with 429 and no `Retry-After`. Gives the count of those. */
export function throttle({ simulator }: Arena, perSecond: number): () => number {
  let [second, taken, refused] = [0, 0, 0];
  simulator.intercept(() => {
    const now = Math.floor(performance.now() / 1000);
    [second, taken] = [now, now === second ? taken + 1 : 1];
    if (taken <= perSecond) return undefined;
    refused++;
    return { type: 'fail', status: 429 };
  });
  return () => refused;
}

export function throttled(services: number): Race {
  return {
    nodes: 5,
    async run(arena, report) {
      await warm(arena);
      arena.simulator.tune({ delayMs: 20 });
      const refused = throttle(arena, 25);
      const { seconds, requests = 1 } = await arena.create(services);
      report(`create ${services} at 25 requests a second`, {
        seconds,
        requests,
        refusedPercent: (100 * refused()) / requests,
      });
    },
  };
}
