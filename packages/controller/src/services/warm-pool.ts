import { FairleadError, isKind, type Cloud, type Runtime, type Service } from '@fairlead/core';
import type { LoadBalancer } from '@fairlead/core';
import { backoffMs } from '@fairlead/core/internal';
import { logFailure, pause, type Context } from '../context.ts';
import { describeError } from '../describe.ts';

const LOOK_MS = 60_000;
const RETRY = { firstMs: 60_000, maxMs: 480_000 };

/** Throws if the cloud cannot keep any load balancers ready. A cloud that cannot be asked now stops nothing. */
export async function checkWarmPool(cloud: Cloud, runtime: Runtime, signal: AbortSignal): Promise<void> {
  const pool = cloud.loadBalancer?.warmPool;
  if (!pool) {
    const cause = `--warm-load-balancers: ${cloud.name} has no load balancers that are built ahead`;
    throw new FairleadError('config', cause, { fix: 'Remove the flag; only Octavia has them.' });
  }
  await pool.check({ signal }).catch((error: unknown) => {
    if (isKind(error, 'config')) throw error;
    if (signal.aborted) return;
    runtime.logger.warn(
      { cause: describeError(error, runtime.secrets) },
      'cannot check the warm load balancers',
    );
  });
}

interface WarmPoolSetup {
  pool: NonNullable<LoadBalancer['warmPool']>;
  count: number;
  loadBalancerClass: string | undefined;
  services: () => readonly Service[];
}

/**
 * Keeps `count` load balancers waiting while this replica leads. With 0 it only clears away what an earlier setting left.
 * The returned function asks for a refill, unless the last one failed.
 */
export function keepWarmPool(context: Context, { pool, count, loadBalancerClass, services }: WarmPoolSetup) {
  const { nodes, signal, stopping } = context;
  let refill = new AbortController();
  async function keep(): Promise<boolean> {
    try {
      await pool.keep(
        { count, nodes: nodes.all(), loadBalancerClass },
        { signal, priority: 'background', services },
      );
      return true;
    } catch (error) {
      logFailure(context, error, 'cannot keep the warm load balancers');
      return false;
    }
  }
  void (async () => {
    for (let failures = 0; !stopping.aborted;) {
      refill = new AbortController();
      const keeping = keep();
      context.track(keeping);
      failures = (await keeping) ? 0 : failures + 1;
      if (failures > 0) await pause(context, backoffMs(RETRY, failures));
      else if (count > 0) await pause(context, LOOK_MS, refill.signal);
      else return;
    }
  })();
  return () => refill.abort();
}
