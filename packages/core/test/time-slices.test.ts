import { afterEach, expect, test, vi } from 'vitest';
import { inSlice } from '../src/async/time-slices.ts';

afterEach(() => void vi.restoreAllMocks());

test('computations leave the event loop a turn after 10 ms, an urgent one goes first, and an error stays its own', async () => {
  let now = 0;
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  const order: string[] = [];
  const compute = (name: string) => () => {
    now += 6;
    order.push(name);
    if (name === 'c') throw new Error('failed');
  };
  setImmediate(() => order.push('others'));
  const results = await Promise.allSettled([
    ...['a', 'b', 'c', 'd'].map((name) => inSlice(compute(name))),
    inSlice(compute('urgent'), { first: true }),
  ]);
  expect(order).toEqual(['a', 'b', 'others', 'urgent', 'c', 'd']);
  expect(results.map(({ status }) => status === 'rejected')).toEqual([false, false, true, false, false]);
});
