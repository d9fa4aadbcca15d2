import { FairleadError, isKind, type Call } from '@fairlead/core';
import { backoffMs } from '@fairlead/core/internal';
import type { Arm, Operation } from './client.ts';
import { hasFailed, type Resource } from './resources.ts';

const MAX_WRITES = 30;

/** One resource that can be brought to a wanted state. Undefined stands for its absence. */
export interface Target<R> {
  id: string;
  /** Waits until no operation runs on it. `kind` names a write that has just begun, whose length can be learned. */
  settled(call: Call, kind?: string): Promise<R | undefined>;
  differs(current: R | undefined, next: R | undefined): boolean;
  /** One write towards `next`; another follows if something still differs. */
  write(current: R | undefined, next: R | undefined, call: Call): Promise<Operation>;
  /**
   * `Failed` may have a cause that no write of ours mends, as when a scale set has a broken extension. Such a
   * resource is judged by its content alone, and is neither repaired nor put back.
   */
  mayStayFailed?: boolean;
}

/**
 * Reads, revises and writes until the revision changes nothing. After a 412, a lock or a superseded
 * operation it revises what is there now, so nobody else's change is lost.
 */
export async function commit<R extends Resource>(
  arm: Arm,
  target: Target<R>,
  start: R | undefined,
  revise: (current: R | undefined) => R | undefined | Promise<R | undefined>,
  call: Call,
): Promise<R | undefined> {
  const isDone = (state: R | undefined, next: R | undefined) =>
    (target.mayStayFailed === true || !hasFailed(state)) && !target.differs(state, next);
  let current = start;
  let lastConflict: FairleadError | undefined;
  for (let writes = 0, conflicts = 0; writes < MAX_WRITES; writes++) {
    const [before, next] = [current, await revise(current)];
    if (isDone(before, next)) return before;
    try {
      const operation = await target.write(before, next, call);
      current = await target.settled(call, next ? (before ? 'update' : 'create') : 'delete');
      // A resource that shows the change and `Succeeded` saves asking the operation.
      if (!target.mayStayFailed && isDone(current, await revise(current))) return current;
      if (await arm.finish(operation, call)) current = await target.settled(call);
    } catch (error) {
      if (!isKind(error, 'conflict')) {
        const weBrokeIt = isRejection(error) && !hasFailed(before) && current !== before;
        if (weBrokeIt && !target.mayStayFailed) await undo(target, before, call);
        throw error;
      }
      lastConflict = error;
      await arm.runtime.clock.sleep(
        error.retryAfterMs ?? backoffMs({ firstMs: 50, maxMs: 2000 }, ++conflicts),
        call.signal,
      );
      current = await target.settled(call);
    }
  }
  const cause = lastConflict ? ` (${lastConflict.message})` : '';
  throw new FairleadError('failed', `${target.id} still differs after ${MAX_WRITES} writes${cause}`, {
    fix: 'Check whether something else keeps changing it.',
  });
}

/** Whether the content of a write may be to blame. */
export const isRejection = (error: unknown): error is FairleadError =>
  isKind(error, 'refused', 'quota', 'failed');

/** A failed operation leaves its content behind, where it would fail every later write too. */
async function undo<R extends Resource>(target: Target<R>, before: R | undefined, call: Call): Promise<void> {
  const left = await target.settled(call);
  if (!hasFailed(left)) return;
  await target.write(left, before, call);
  await target.settled(call);
}
