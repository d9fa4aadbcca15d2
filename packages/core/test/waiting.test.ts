import { setImmediate } from 'node:timers/promises';
import { allFinished, Batcher, FairleadError, KeyedLock, Poller, SharedRead, waitFor } from '@fairlead/core';
import { describe, expect, test, vi } from 'vitest';

/** Each sleep passes at once and moves the time on. */
function virtualClock() {
  let now = 0;
  return { now: () => now++, sleep: (ms) => setImmediate().then(() => void (now += ms)) };
}

describe('KeyedLock', () => {
  test('one key runs in order, through failures and aborted waiters; other keys do not wait', async () => {
    const lock = new KeyedLock();
    const order: string[] = [];
    const gate = Promise.withResolvers<void>();
    const first = lock.run('a', () => gate.promise);
    const aborted = lock.run('a', async () => order.push('aborted'), AbortSignal.abort(new Error('left')));
    const third = lock.run('a', async () => order.push('third'));
    await expect(aborted).rejects.toThrow('left');
    await lock.run('b', async () => order.push('other key'));
    await setImmediate();
    expect(order).toEqual(['other key']);
    gate.reject(new Error('failed'));
    await expect(first).rejects.toThrow('failed');
    await third;
    expect(order).toEqual(['other key', 'third']);
  });
});

describe('Batcher', () => {
  test('concurrent items share a run, and an error fails only its item', async () => {
    const run = vi.fn(async (items: number[]) => items.map((n) => (n === 2 ? new Error('two') : n * 10)));
    const batcher = new Batcher({ clock: virtualClock(), run, maxSize: 3 });
    const results = await Promise.all(
      [1, 2, 3, 4].map((n) => batcher.submit(n).catch((error) => error.message)),
    );
    expect(results).toEqual([10, 'two', 30, 40]);
    expect(run.mock.calls.map(([items]) => items)).toEqual([[1, 2, 3], [4]]);
  });

  test('an item aborted before its run is left out', async () => {
    const run = vi.fn(async (items) => items);
    const batcher = new Batcher({ clock: virtualClock(), run });
    await Promise.allSettled([
      batcher.submit('gone', { signal: AbortSignal.abort() }),
      batcher.submit('kept'),
    ]);
    expect(run.mock.calls[0][0]).toEqual(['kept']);
  });

  test('a run is as urgent as its most urgent caller, and is aborted only when all have left', async () => {
    const started = Promise.withResolvers<any>();
    const batcher = new Batcher({
      clock: virtualClock(),
      run: (_, call) => new Promise(() => started.resolve(call)),
    });
    const [a, b] = [new AbortController(), new AbortController()];
    const both = Promise.allSettled([
      batcher.submit(1, { signal: a.signal, priority: 'background' }),
      batcher.submit(2, { signal: b.signal }),
    ]);
    const call = await started.promise;
    a.abort();
    expect([call.priority, call.signal.aborted]).toEqual(['urgent', false]);
    b.abort();
    expect(call.signal.aborted).toBe(true);
    await both;
  });
});

describe('SharedRead', () => {
  test('a read that began before the call does not count', async () => {
    let version = 0;
    const [begun, gate] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
    const read = vi.fn(async () => {
      const seen = version;
      begun.resolve();
      await gate.promise;
      return seen;
    });
    const shared = new SharedRead({ clock: virtualClock(), read });
    const early = [shared.get(), shared.get()];
    await begun.promise;
    version = 1;
    const late = [shared.get(), shared.get()];
    gate.resolve();
    expect(await Promise.all([...early, ...late])).toEqual([0, 0, 1, 1]);
    expect(await shared.get({}, -Infinity)).toBe(1);
    expect(read).toHaveBeenCalledTimes(2);
  });

  test('a failure is not remembered', async () => {
    const read = vi.fn().mockRejectedValueOnce(new Error('down')).mockResolvedValue('up');
    const shared = new SharedRead({ clock: virtualClock(), read });
    await expect(shared.get({}, -Infinity)).rejects.toThrow('down');
    expect(await shared.get({}, -Infinity)).toBe('up');
  });
});

describe('Poller', () => {
  const wait = { what: 'the build', timeoutMs: 600_000 };

  test('a hundred waiters share each poll', async () => {
    let polls = 0;
    const read = async (keys: number[]) => (polls++, new Map(keys.map((key) => [key, polls > key % 3])));
    const poller = new Poller({ clock: virtualClock(), read });
    await Promise.all(Array.from({ length: 100 }, (_, key) => poller.until(key, Boolean, wait)));
    expect(polls).toBe(3);
  });

  test('a long wait polls ever more rarely, and ends at its deadline with the cause', async () => {
    const read = vi.fn().mockRejectedValue(new FairleadError('unavailable', 'bad gateway'));
    const waiting = new Poller({ clock: virtualClock(), read }).until(1, Boolean, {
      ...wait,
      timeoutMs: 120_000,
    });
    await expect(waiting).rejects.toThrow(
      'timed out after 120 s waiting for the build; the last poll failed: bad gateway',
    );
    expect(read.mock.calls.length).toBeLessThan(120);
  });

  test('what one waiter throws leaves the others waiting', async () => {
    let polls = 0;
    const poller = new Poller({ clock: virtualClock(), read: async () => new Map([[1, ++polls]]) });
    const failing = () => {
      throw new FairleadError('unavailable', 'in ERROR');
    };
    const results = [
      poller.until(1, failing, wait).catch((error) => error.message),
      poller.until(1, (n) => n === 3, wait),
    ];
    expect(await Promise.all(results)).toEqual(['in ERROR', 3]);
  });

  test('a poll that no retry can help ends the wait', async () => {
    const check = () => Promise.reject(new FairleadError('auth', 'forbidden'));
    await expect(waitFor(check, { ...wait, clock: virtualClock() })).rejects.toThrow('forbidden');
  });

  test('an abort ends the wait and the polling', async () => {
    const controller = new AbortController();
    const check = vi.fn(async () => controller.abort(new Error('stop')));
    await expect(
      waitFor(check, { ...wait, clock: virtualClock(), signal: controller.signal }),
    ).rejects.toThrow('stop');
    for (let turn = 0; turn < 5; turn++) await setImmediate();
    expect(check).toHaveBeenCalledTimes(1);
  });
});

test('allFinished fails only when the slowest work has ended', async () => {
  let ended = false;
  const slow = setImmediate().then(() => (ended = true));
  await expect(allFinished([Promise.reject(new Error('first')), slow])).rejects.toThrow('first');
  expect(ended).toBe(true);
});
