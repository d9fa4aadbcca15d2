import { setTimeout as sleep } from 'node:timers/promises';
import { until } from './measure.ts';
import type { Race } from './races.ts';

const BUILD_MS = 60_000;
const UPDATE_MS = 2000;
/** Each operation's time is drawn within ± 50%, so one Service would prove little. */
const SERVICES = 9;
const APART_MS = 15_000;

/**
 * How long a one-port Service waits for its address where a build takes a minute. Fairlead keeps `warm` load
 * balancers, if any; upstream has none. Run upstream with enough workers that no Service waits for another.
 */
export const slowBuilds = (warm: number): Race => ({
  nodes: 3,
  async run(arena, report) {
    const { cluster, simulator } = arena;
    let builds = 0;
    simulator.intercept(({ method, label }) => {
      const isBuild = method === 'POST' && label.endsWith('/loadbalancers');
      if (isBuild) builds++;
      simulator.tune({ delayMs: isBuild ? BUILD_MS : UPDATE_MS });
      return undefined;
    });
    await arena.start(warm > 0 ? [`--warm-load-balancers=${warm}`] : []);
    await until('the pool to be ordered', () => builds >= warm);
    await arena.quiet();

    const waits = await Promise.all(
      Array.from({ length: SERVICES }, async (_, index) => {
        await sleep(index * APART_MS);
        const begunAt = performance.now();
        await cluster.createServices([`service-${index}`], 1);
        return (performance.now() - begunAt) / 1000;
      }),
    );
    await arena.converged(60_000);
    const seconds = waits.reduce((sum, wait) => sum + wait) / SERVICES;
    report(`one port, builds of 60 s (mean of ${SERVICES})`, { seconds });
    simulator.intercept(undefined);
    simulator.tune({ delayMs: 0 });
    simulator.hurry();
  },
});
