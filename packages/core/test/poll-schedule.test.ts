import { Poller } from '@fairlead/core';
import { expect, test } from 'vitest';

/** Runs operations one after another on a virtual clock, and gives the polls and the time that each wait took. */
async function waits(durations: number[], kindOf: (index: number) => string | undefined = () => 'build') {
  let [now, endsAt, polls] = [0, 0, 0];
  const clock = { now: () => now, sleep: async (ms: number) => void (now += ms) };
  const poller = new Poller({ clock, read: async () => (polls++, new Map([[0, now >= endsAt]])) });
  const results = [];
  for (const [index, ms] of durations.entries()) {
    const begunAt = now;
    [endsAt, polls] = [now + ms, 0];
    await poller.until(0, Boolean, { what: 'it', timeoutMs: 3_600_000, kind: kindOf(index) });
    results.push({ polls, tookMs: now - begunAt });
  }
  return results;
}

const mean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
const steady = (count: number, ms: number) => Array.from({ length: count }, () => ms);
/** From half of `ms` to one and a half, in an order that jumps about. */
const varying = (count: number, ms: number) =>
  Array.from({ length: count }, (_, index) => ms * (0.5 + (Math.abs(Math.sin(index + 1) * 10_000) % 1)));

test.each([
  { name: 'steady', durations: steady(40, 5000), from: 3, polls: 2.5 },
  { name: 'steady and long', durations: steady(40, 90_000), from: 3, polls: 5 },
  { name: 'shorter than the least pause', durations: steady(40, 10), from: 3, polls: 1 },
  { name: 'varying by half', durations: varying(200, 5000), from: 3, polls: 6 },
  { name: 'steady but for an outlier', durations: steady(20, 5000).with(4, 90_000), from: 5, polls: 2.5 },
  {
    name: 'ten times quicker',
    durations: [...varying(20, 50_000), ...varying(40, 5000)],
    from: 27,
    polls: 7,
  },
  { name: 'a third quicker', durations: [...steady(20, 6000), ...steady(20, 4000)], from: 27, polls: 2.5 },
  { name: 'ten times slower', durations: [...varying(20, 500), ...varying(60, 5000)], from: 36, polls: 6 },
])('$name: few polls, and hardly slower than polling all along', async ({ durations, from, polls }) => {
  const learned = (await waits(durations)).slice(from);
  const plain = (await waits(durations, () => undefined)).slice(from);
  expect(mean(learned.map((wait) => wait.polls))).toBeLessThanOrEqual(polls);
  expect(mean(learned.map((wait) => wait.tookMs)) / mean(plain.map((wait) => wait.tookMs))).toBeLessThan(
    1.06,
  );
});

test('each kind is learned apart', async () => {
  const durations = Array.from({ length: 20 }, (_, index) => (index % 2 ? 1000 : 20_000));
  const results = await waits(durations, (index) => (index % 2 ? 'update' : 'build'));
  for (const [index, { polls, tookMs }] of [...results.entries()].slice(6)) {
    expect(polls).toBeLessThanOrEqual(4);
    expect(tookMs).toBeLessThanOrEqual(durations[index] * 1.05 + 100);
  }
});

test('a kind that ends within the least pause is noticed sooner, with no more polls', async () => {
  const [learned, plain] = [await waits(steady(20, 10)), await waits(steady(20, 10), () => undefined)];
  expect(learned.slice(4)).toEqual(plain.slice(4).map(({ tookMs }) => ({ polls: 1, tookMs: tookMs / 4 })));
});

test('a long operation that fails at once is noticed within half a minute', async () => {
  const results = await waits([...steady(5, 600_000), 1000]);
  expect(results.at(-1).tookMs).toBeLessThanOrEqual(30_100);
});
