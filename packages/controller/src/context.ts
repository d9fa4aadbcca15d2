import { isKind, type Node, type Runtime } from '@fairlead/core';
import { describeError } from './describe.ts';
import type { KubernetesClient } from './kubernetes/client.ts';
import type { EventRecorder } from './kubernetes/events.ts';
import type { Informer } from './kubernetes/informer.ts';
import type { Metrics } from './serving/metrics.ts';

/** What each controller gets while this replica leads. */
export interface Context {
  runtime: Runtime;
  /** Writes as the controller's service account, if it has one. */
  client: KubernetesClient;
  /** Acts as the program itself. */
  ownClient: KubernetesClient;
  watchTimeoutMs: number | undefined;
  events: EventRecorder;
  nodes: Informer<Node>;
  metrics: Metrics | undefined;
  /** Aborts first: start nothing new. */
  stopping: AbortSignal;
  /** Aborts last: drop what is running. It goes with every call. */
  signal: AbortSignal;
  /** Shutdown gives this work a moment to end. It must not reject. */
  track(work: Promise<unknown>): void;
}

/** Resolves to false if the controllers began to stop instead, or if `cancel` aborted. */
export function pause({ runtime, stopping }: Context, ms: number, cancel?: AbortSignal): Promise<boolean> {
  return runtime.clock.sleep(ms, cancel ? AbortSignal.any([stopping, cancel]) : stopping).then(
    () => true,
    () => false,
  );
}

/** An error that only says that we no longer lead is nobody's fault, and is not reported. */
export function isShutdown({ signal }: Context, error: unknown): boolean {
  return signal.aborted || isKind(error, 'fenced');
}

export function logFailure(context: Context, error: unknown, message: string, fields: object = {}): void {
  const { logger, secrets } = context.runtime;
  if (!isShutdown(context, error)) logger.warn({ ...fields, cause: describeError(error, secrets) }, message);
}

/** Works on all nodes at once. Those that fail give undefined, and share one line of the log. */
export async function forAllNodes<T>(
  context: Context,
  what: string,
  nodes: Node[],
  work: (node: Node) => Promise<T>,
): Promise<(T | undefined)[]> {
  const results = await Promise.allSettled(nodes.map(work));
  const failures = results.flatMap((result, index) =>
    result.status === 'rejected'
      ? { node: nodes[index]?.metadata.name, error: result.reason as unknown }
      : [],
  );
  const [first] = failures;
  if (first)
    logFailure(context, first.error, `cannot ${what}`, { node: first.node, others: failures.length - 1 });
  return results.map((result) => (result.status === 'fulfilled' ? result.value : undefined));
}

/** Runs `round` now, and again `periodMs` after each end. The returned function brings the next one forward. */
export function repeat(
  context: Context,
  what: string,
  periodMs: number,
  round: () => Promise<void>,
): () => void {
  let wake = new AbortController();
  context.stopping.addEventListener('abort', () => wake.abort(), { once: true });
  void (async () => {
    while (!context.stopping.aborted) {
      wake = new AbortController();
      const running = round().catch((error: unknown) => logFailure(context, error, `cannot ${what}`));
      context.track(running);
      await running;
      await context.runtime.clock.sleep(periodMs, wake.signal).catch(() => {});
    }
  })();
  return () => wake.abort();
}
