import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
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

test('a load balancer with a pool and no frontend has no witness', async () => {
  const id = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Network/loadBalancers/kubernetes';
  const body = { properties: { backendAddressPools: [{ name: 'kubernetes' }] } };
  const known = await witnessed();
  const shapes = shapesOf({ method: 'PUT', id, headers: {}, body, before: undefined, status: 201 });
  expect(shapes.filter((shape) => !known.has(shape))).toEqual([
    'PUT loadBalancers (new): holds backendAddressPools',
  ]);
});
