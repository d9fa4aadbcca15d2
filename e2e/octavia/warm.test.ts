import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { annotated, PREFIX, useEstate, writesBy, type Estate } from './support.ts';

const upstream = process.env.FAIRLEAD_UPSTREAM_OPENSTACK;
let estate: Estate;
let before: string[];

beforeAll(async () => {
  estate = await useEstate();
  before = await estate.inventory();
  await estate.configure(['create-monitor=true']);
});
beforeEach(({ onTestFailed }) => onTestFailed(() => console.log(estate.output())));
afterAll(() => estate.close());

const waiting = async () =>
  (await estate.cloud.octavia.loadBalancers.all()).filter(({ name }) => name.startsWith('fairlead_warm_'));
const poolOf = (count: number) =>
  eventually(`${count} warm load balancers`, async () => {
    const all = await waiting();
    return all.length === count && all.every((one) => one.provisioning_status === 'ACTIVE') ? all : undefined;
  });
const tagged = (tags: string) =>
  annotated({ 'load-balancer-tags': tags, 'listener-tags': tags, 'pool-tags': tags });

/** Waits until the load balancer, its listener and its pool each have these custom tags. */
const hasTags = (...wanted: string[]) =>
  estate.shaped('web', `the tags ${wanted.join()}`, ({ balancer, ports }) =>
    [balancer, ports['TCP:80'].listener, ports['TCP:80'].pool!].every(
      ({ tags }) =>
        tags
          .filter((tag) => !/^(fairlead-|kube_service_)/.test(tag))
          .sort()
          .join() === wanted.join(),
    ),
  );

test('a new Service takes a warm load balancer, and the pool refills', async () => {
  estate.start({ flags: ['--warm-load-balancers=1'] });
  const [warm] = await poolOf(1);
  const { metadata } = await estate.kubernetes.createService('web', {}, tagged('env=prod, old'));
  await estate.kubernetes.addressOf('web');
  const { balancer, ports } = await hasTags('env=prod', 'old');
  expect(balancer).toMatchObject({ id: warm.id, name: 'kube_service_kubernetes_default_web' });
  expect(ports['TCP:80'].members).toHaveLength(2);
  const { description } = await estate.cloud.network.ports.get(warm.vip_port_id);
  expect(description).toBe(`fairlead-claim=${metadata.uid}`);
  expect((await poolOf(1))[0].id).not.toBe(warm.id);
});

test('list and gc show the waiting one, and doctor reads the quotas', async () => {
  const [{ id }] = await waiting();
  const [{ rows }, { warm }, { findings }] = await Promise.all([
    estate.command('list'),
    estate.command('gc'),
    estate.command('doctor', '--warm-load-balancers=1'),
  ]);
  expect(rows).toContainEqual(expect.objectContaining({ id, standing: 'warm' }));
  expect(warm).toMatchObject([{ id }]);
  const quotas = findings.filter(({ check }: any) => check === 'quota').map(({ message }: any) => message);
  expect(quotas.join()).toMatch(/load balancers: \d+ .*floating IPs: \d+ /);
});

test('an edit of the tag annotations removes only the tags that Fairlead added', async () => {
  const { loadBalancers, listeners, pools } = estate.cloud.octavia;
  const { balancer, ports } = await estate.treeOf('web');
  const { listener, pool } = ports['TCP:80'];
  for (const [kind, { id, tags }] of [
    [loadBalancers, balancer],
    [listeners, listener],
    [pools, pool!],
  ] as const) {
    await kind.update(id, { tags: [...tags, 'theirs'] });
    await estate.shaped('web', 'at rest', () => true);
  }
  await estate.kubernetes.patchService('web', { metadata: tagged('env=prod,new,THEIRS') });
  await hasTags('env=prod', 'new', 'theirs');
});

test('a missing flavor or zone is refused without a create', async () => {
  await estate.kubernetes.createService('flavor', {}, annotated({ 'flavor-id': randomUUID() }));
  await estate.kubernetes.createService('zone', {}, annotated({ 'availability-zone': 'nowhere' }));
  await estate.told('flavor', /Octavia has no flavor/);
  await estate.told('zone', /Octavia has no availability zone/);
  await Promise.all(['flavor', 'zone'].map((name) => estate.kubernetes.deleteService(name)));
});

test.skipIf(!upstream)('the Go controller maintains and deletes a taken one', async () => {
  const { kubernetes } = estate;
  await estate.stopAll();
  const [address, agent] = [`${PREFIX}load-balancer-address`, randomUUID()];
  const [warm, ip] = [await waiting(), await kubernetes.addressOf('web')];
  await kubernetes.patchService('web', { metadata: { annotations: { [address]: null } } });
  estate.start({ command: [upstream!], flags: ['--webhook-secure-port=0', `--user-agent=${agent}`] });
  const written = async () => (await kubernetes.getService('web')).metadata.annotations[address];
  expect(await eventually('a pass', written)).toBe(ip);
  // It gives the listener and the monitor its own defaults, as on any that Fairlead built.
  expect((await writesBy(agent)).filter((write) => !/^PUT .*(listeners|healthmonitors)/.test(write))).toEqual(
    [],
  );
  await kubernetes.deleteService('web');
  expect(
    await estate.cloud.octavia.loadBalancers.all({ name: 'kube_service_kubernetes_default_web' }),
  ).toEqual([]);
  expect(await waiting()).toEqual(warm);
});

test('without the flag, the pool is emptied and nothing is left', async () => {
  await estate.stopAll();
  estate.start();
  if (!upstream) await estate.kubernetes.deleteService('web');
  await poolOf(0);
  expect(await estate.inventory()).toEqual(before);
});
