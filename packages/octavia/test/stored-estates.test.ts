import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { addressOf, idOf, OUTSIDE, setUp } from './support.ts';

/**
 * Each line holds the writes that commit 14a2f9b sent for some Services, and the Services as it left them.
 * `<name>` stands for an id or address of the simulator, or for the one that an earlier reply `gives`.
 */
const estates = readFileSync(new URL('fixtures/stored-estates.jsonl', import.meta.url), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));

function replay(sim: any, { writes, services }: any) {
  const values: Record<string, string> = { ...sim.ids };
  for (const { metadata } of sim.nodes())
    values[`port of ${metadata.name}`] = sim.state.ports.where(
      'device_id',
      sim.server(metadata.name).id,
    )[0].id;
  const filled = (value: unknown) =>
    JSON.parse(JSON.stringify(value).replace(/<([^>]+)>/g, (_, name) => values[name]));
  for (const write of writes) {
    const { method, path, body, gives = {} } = filled(write);
    const reply = sim.call(method, path, body);
    for (const [name, at] of Object.entries<string>(gives))
      values[name] = at.split('.').reduce((value, key) => value[key], reply);
  }
  return filled(services);
}

test.for(estates)('what 14a2f9b built is served and deleted: $name', async (estate) => {
  const { sim, state, ensure, remove, reach } = await setUp({ nodes: 2, ...estate.options });
  const before = sim.resources().length;
  const stored = replay(sim, estate);
  const adopted = estate.name === 'adopted with differences';

  for (const one of stored) {
    const served = await ensure(one);
    expect([addressOf(served), idOf(served), served.steps]).toEqual([addressOf(one), idOf(one), []]);
    expect(served.reasons.filter((reason) => reason !== 'warning AdoptedDifference')).toEqual([]);
    if (adopted) expect(served.reasons).toHaveLength(5);
  }
  sim.addNode();
  for (const one of stored) {
    await ensure(one);
    const { port } = one.spec.ports[0];
    expect(reach(one, port, estate.name === 'internal' ? '10.0.0.10' : undefined)).toHaveLength(3);
    if (one.spec.loadBalancerSourceRanges) expect(reach(one, port, OUTSIDE)).toEqual([]);
  }

  for (const one of stored) await remove(one);
  expect(sim.resources()).toHaveLength(before + estate.staying);
  expect(state.floatingIps.all().map((ip) => ip.floating_ip_address)).toEqual(
    estate.staying ? [addressOf(stored[0])] : [],
  );
});
