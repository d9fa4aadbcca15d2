import { readFileSync } from 'node:fs';
import type { Service } from '@fairlead/core';
import { expect, test } from 'vitest';
import { addressOf, ANYONE, INSIDE, useAzure } from './support.ts';

/** What release 14a2f9b built in the simulator. `~` stands for the path of the cluster's network resources. */
const stored = readFileSync(new URL('stored-estates.json', import.meta.url), 'utf8');

async function useEstate(name: string) {
  const azure = await useAzure(JSON.parse(stored)[name].options);
  const { sim } = azure;
  const estate = JSON.parse(stored.replaceAll('"~', `"${sim.id('type', 'name').replace('/type/name', '')}`))[
    name
  ];
  for (const ip of estate.publicIps) sim.call('PUT', ip.id, ip);
  for (const balancer of estate.loadBalancers) {
    sim.call('PUT', balancer.id, balancer);
    for (const pool of balancer.properties.backendAddressPools)
      if (pool.properties.virtualNetwork)
        sim.call('PUT', `${balancer.id}/backendAddressPools/${pool.name}`, pool);
  }
  for (const resource of estate.others) sim.call('PUT', resource.id, resource);
  return { ...azure, services: estate.services as Service[] };
}

test.for<[string, string[]]>([
  ['a pool of addresses', ['kept', 'pinned', 'reserved']],
  ['a pool of network interfaces, taken over from another cluster', []],
  ['packed tags', []],
])(
  '%s: it is served with no write, follows the nodes, and is deleted',
  async ([name, outliving]) => {
    const { sim, services, ensure, remove, reach, writesOf, balancer } = await useEstate(name);
    const traffic = () =>
      services.map((one) => [
        addressOf(one),
        ...[ANYONE, INSIDE, '198.51.100.7', '10.7.0.1'].map(
          (from) => reach(one, from, one.spec.ports![0].port) / sim.nodes().length,
        ),
      ]);
    const before = traffic();
    expect(before.every((row) => row.includes(1))).toBe(true);
    const reasons: string[] = [];
    const pass = async () => {
      for (const one of services)
        reasons.push(...(await ensure(one)).notices.map(({ reason }) => `${one.metadata.name} ${reason}`));
    };
    expect([await writesOf(pass), traffic()]).toEqual([0, before]);
    expect(reasons).toEqual(
      outliving.length > 0 ? ['adopted AdoptedDifference', 'adopted AdoptedDifference'] : [],
    );

    sim.addNode();
    await pass();
    expect(traffic()).toEqual(before);

    for (const { metadata } of services) await remove({ metadata, spec: {} });
    expect(sim.resources().map(({ kind }) => kind)).toEqual(outliving.map(() => 'public IP'));
    expect((await balancer.listOwned()).map(({ standing }) => standing)).toEqual(
      outliving.slice(1).map(() => 'kept'),
    );
  },
  60_000,
);

test('a spare frontend goes, with its address, when the next Service comes', async () => {
  const { sim, create, reach } = await useEstate('a spare frontend');
  expect(JSON.stringify(sim.resources())).toContain('fairlead-spare');
  expect(reach(await create('next'))).toBe(3);
  expect(sim.resources().filter(({ kind }) => kind === 'public IP' || kind === 'frontend')).toHaveLength(2);
  expect(JSON.stringify(sim.resources())).not.toContain('fairlead-spare');
});
