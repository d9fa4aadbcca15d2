import { expect, test } from 'vitest';
import { ports, service, setUp } from './support.ts';

const COUNT = 40;
const many = () =>
  Array.from({ length: COUNT }, (_, index) => service(`service-${index}`, { ports: ports(80, 443) }));
const writes = (labels: string[]) => labels.filter((label) => !label.startsWith('GET'));
/** Lists are shared, so how many there are depends on timing; what is read for one thing alone does not. */
const singleReads = (labels: string[]) =>
  labels.filter(
    (label) => label.startsWith('GET') && /\/(pools|healthmonitors|listeners)\/|status/.test(label),
  );

test('a create is three writes, a node change one a pool, a deletion two, and a sweep only shared lists', async () => {
  const { ensure, remove, sent, sim, connect } = await setUp({ config: { 'create-monitor': true } });
  let services = many();
  const all = (work: (one: any) => Promise<any>) => sent(() => Promise.all(services.map(work)));
  const created = await sent(async () => (services = await Promise.all(services.map((one) => ensure(one)))));
  expect([writes(created).length, singleReads(created).length]).toEqual([3 * COUNT, 0]);

  const restarted = await connect();
  const restart = await all((one) => restarted.ensure(one));
  expect([writes(restart).length, singleReads(restart).length]).toEqual([0, COUNT]);
  expect(restart.length).toBeLessThan(1.5 * COUNT);
  expect((await all((one) => restarted.ensure(one))).length).toBeLessThan(COUNT / 2);

  sim.addNode();
  const changed = await all((one) => restarted.ensure(one));
  expect([writes(changed).length, singleReads(changed).length]).toEqual([2 * COUNT, 0]);
  const deleted = await all(remove);
  expect(writes(deleted)).toHaveLength(2 * COUNT);
  expect(deleted.length).toBeLessThan(4 * COUNT);
});

test("a restart on the Go controller's untagged pools and monitors shares its lists too", async () => {
  const { ensure, seedUpstream, sent, connect } = await setUp({ config: { 'create-monitor': true } });
  const healthmonitor = { type: 'TCP', delay: 5, timeout: 3, max_retries: 1 };
  const services = many().map((one) => seedUpstream(one, { pool: { healthmonitor } }));
  await Promise.all(services.map((one) => ensure(one)));
  const restarted = await connect();
  expect((await sent(() => Promise.all(services.map((one) => restarted.ensure(one))))).length).toBeLessThan(
    1.6 * COUNT,
  );
});

test("a small cluster in a large project reads none of the project's other things", async () => {
  const { ensure, remove, sim } = await setUp({ closedNodePorts: true });
  for (let index = 0; index < 1000; index++) sim.addServer({ name: `other-${index}` });
  sim.meddle.addStrangers(50);
  const lists: string[] = [];
  sim.intercept(
    ({ method, path, label }) =>
      void (method === 'GET' && !/\{id\}|extensions|load-balancer\/?$/.test(label) && lists.push(path)),
  );
  await remove(await ensure(await ensure(service('web'))));
  expect(lists.length).toBeGreaterThan(0);
  expect(
    lists.filter(
      (path) =>
        !/[?&](tags-any|id|name|description|port_id|floating_ip_address|device_id|security_groups|router%3Aexternal)=/.test(
          path,
        ),
    ),
  ).toEqual([]);
});
