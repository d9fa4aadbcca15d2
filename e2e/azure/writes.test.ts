import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { addressOf, INTERNAL, ports, service, useAzure } from '../../packages/azure-nsg/test/support.ts';
import { shapesOf } from './shapes.ts';
import { CLUSTERS, tour, upstreamShapesFile } from './tour.ts';

const FACTS = new URL('../../docs/cloud-facts/azure.md', import.meta.url);

/** The shapes that upstream's controller sends, and those in the first column of a table row that names a witness. */
async function witnessed(): Promise<Set<string>> {
  const upstream = await Promise.all(CLUSTERS.map(([name]) => readFile(upstreamShapesFile(name), 'utf8')));
  const rows = (await readFile(FACTS, 'utf8'))
    .split('\n')
    .map((line) => line.split('|').map((cell) => cell.trim()));
  const documented = rows.flatMap(([, shapes = '', , witness]) =>
    witness ? (shapes.match(/(?<=`)(PUT|DELETE) [^`]+: [^`]+(?=`)/g) ?? []) : [],
  );
  return new Set([...upstream.join('\n').split('\n'), ...documented]);
}

test.for(CLUSTERS)('with a pool of %s, every shape of our writes has a witness', async ([, options]) => {
  const [shapes, known] = [await tour(options), await witnessed()];
  expect(shapes).toContain('DELETE loadBalancers (Succeeded): is sent');
  expect(shapes.filter((shape) => !known.has(shape))).toEqual([]);
});

const MOVES = CLUSTERS.flatMap(([pool, options]) => [
  { pool, options, where: 'on one load balancer', name: 'kubernetes', internal: 'false' },
  { pool, options, where: 'on one internal load balancer', name: 'kubernetes', internal: 'true' },
  { pool, options, where: 'between two load balancers', name: 'other', internal: 'false' },
]);

test.for(MOVES)('with a pool of $pool, a move $where and a join have witnesses', async (move) => {
  const { sim, start } = await useAzure(move.options);
  const shapes = new Set<string>();
  sim.onWrite((write) => shapesOf(write).forEach((shape) => shapes.add(shape)));
  const nodes = sim.nodes();
  const blue = await start({ cluster: { name: 'kubernetes', id: 'blue' } }, () => nodes.slice(0, 2));
  const green = await start({ cluster: { name: move.name, id: 'green' } }, () => nodes.slice(2));
  const side = { [INTERNAL]: move.internal };
  const leaving = await blue.create('dns', {}, { ...side });
  await blue.ensure(leaving, {}, { 'fairlead/move-to': 'green' });
  const arriving = service(
    'dns',
    {},
    { ...side, 'fairlead/move-from': 'blue', 'fairlead/move-with-break': 'true' },
  );
  await green.ensure(arriving);
  await green.ensure(arriving);
  await blue.remove(leaving);
  const guest = await green.create('guest', { ports: ports(81) }, { ...side, 'fairlead/join': 'dns' });
  expect([addressOf(arriving), addressOf(guest)]).toEqual([addressOf(leaving), addressOf(leaving)]);
  await green.remove(arriving);
  await green.remove(guest);
  const known = await witnessed();
  expect([[...shapes].filter((shape) => !known.has(shape)), sim.resources()]).toEqual([[], []]);
});

test('a load balancer with a pool and no frontend has no witness', async () => {
  const id = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/loadBalancers/kubernetes';
  const body = { properties: { backendAddressPools: [{ name: 'kubernetes' }] } };
  const known = await witnessed();
  const shapes = shapesOf({ method: 'PUT', id, headers: {}, body, before: undefined, status: 201 });
  expect(shapes.filter((shape) => !known.has(shape))).toEqual([
    'PUT loadBalancers (new): holds backendAddressPools',
  ]);
});
