import { describe, expect, test } from 'vitest';
import { edit, idOf, LBAAS, OUTSIDE, ports, RESTRICTED, service, setUp } from './support.ts';

type Tagged = { tags: string[] };
const custom = ({ tags }: Tagged) => tags.filter((tag) => !/^(fairlead-|kube_service_)/.test(tag)).sort();
const everywhere = (tags?: string) => ({
  'load-balancer-tags': tags,
  'listener-tags': tags,
  'pool-tags': tags,
});

async function setUpTags(options?: Parameters<typeof setUp>[0]) {
  const world = await setUp(options);
  const all = (kind: string): (Tagged & { id: string })[] =>
    world.sim.call('GET', `${LBAAS}/${kind}s`)[`${kind}s`];
  const kinds = ['loadbalancer', 'listener', 'pool'];
  return {
    ...world,
    all,
    tags: () => kinds.flatMap((kind) => all(kind).map(custom)),
    /** As a person or upstream does it. */
    addEverywhere(...added: string[]) {
      for (const kind of kinds)
        for (const { id, tags } of all(kind))
          world.sim.call('PUT', `${LBAAS}/${kind}s/${id}`, { [kind]: { tags: [...tags, ...added] } });
    },
  };
}

describe.each(['amphora', 'ovn'] as const)('%s', (lbProvider) => {
  test('each annotation tags its own kind, split as upstream splits it, and a second pass writes nothing', async () => {
    const { ensure, tags } = await setUpTags({ lbProvider });
    const asked = { 'load-balancer-tags': 'env=prod, a b,,A', 'listener-tags': 'l', 'pool-tags': 'p' };
    const web = await ensure(service('web', { ports: ports(80, 443) }, asked));
    expect(tags()).toEqual([['a', 'b', 'env=prod'], ['l'], ['l'], ['p'], ['p']]);
    expect([web.reasons, (await ensure(web)).steps]).toEqual([[], []]);
  });

  test('an edit removes only the tags that we added, also after a restart', async () => {
    const { ensure, tags, addEverywhere, connect, all } = await setUpTags({ lbProvider });
    let web = await ensure(service('web', {}, everywhere('old,stays')));
    addEverywhere('theirs', 'both');
    web = await (await connect()).ensure(edit(web, {}, everywhere('stays,new,both')));
    expect(tags()).toEqual(Array(3).fill(['both', 'new', 'stays', 'theirs']));
    await (await connect()).ensure(edit(web, {}, everywhere(undefined)));
    expect(tags()).toEqual(Array(3).fill(['both', 'theirs']));
    expect(all('loadbalancer')[0].tags.filter((tag) => tag.startsWith('fairlead-added'))).toEqual([]);
  });
});

test('tags that upstream added cost no write at adoption, and outlast an edit', async () => {
  const { ensure, tags, addEverywhere, seedUpstream } = await setUpTags();
  const seeded = seedUpstream(service('web', {}, everywhere('team=a')));
  addEverywhere('team=a');
  const web = await ensure(seeded);
  expect(web.steps.filter((step) => /^(tag load|update)/.test(step))).toEqual([]);
  await ensure(edit(web, {}, everywhere('team=b')));
  expect(tags()).toEqual(Array(3).fill(['team=a', 'team=b']));
});

test('on a shared load balancer a tag stays while any Service asks for it', async () => {
  const { ensure, remove, all } = await setUpTags();
  const host = await ensure(service('host', {}, { 'load-balancer-tags': 'common,host' }));
  const asked = { 'load-balancer-id': idOf(host), 'load-balancer-tags': 'common,guest', 'pool-tags': 'p' };
  const guest = await ensure(service('guest', { ports: ports(81) }, asked));
  expect(custom(all('loadbalancer')[0])).toEqual(['common', 'guest', 'host']);
  expect(all('pool').flatMap(custom)).toEqual(['p']);
  await ensure(edit(host, {}, { 'load-balancer-tags': 'host' }));
  expect(custom(all('loadbalancer')[0])).toEqual(['common', 'guest', 'host']);
  await remove(guest);
  expect(custom(all('loadbalancer')[0])).toEqual(['host']);
});

test('a guest that is refused tags nothing', async () => {
  const { ensure, all } = await setUpTags();
  const asked = { 'load-balancer-id': idOf(await ensure(service('host'))), 'load-balancer-tags': 'guest' };
  await expect(ensure(service('guest', { ports: ports(81) }, asked, 'other'))).rejects.toThrow(/namespace/);
  expect(custom(all('loadbalancer')[0])).toEqual([]);
});

test('a Service that takes a load balancer over removes the tags that only its namesake asked for', async () => {
  const { ensure, connect, tags } = await setUpTags();
  await ensure(service('web', {}, everywhere('old')));
  const next = await connect({ id: 'next', adoptFrom: ['ours'] });
  await next.ensure(service('web', {}, everywhere('new')));
  expect(tags()).toEqual(Array(3).fill(['new']));
});

test.each([
  ['kube_service_kubernetes_default_other', /mark of ownership/],
  ['KUBE_SERVICE_x', /mark of ownership/],
  ['fairlead-service-1=ours/default/other', /mark of ownership/],
  ['ok fäirlead-cluster=ours', /mark of ownership/],
  ['x'.repeat(256), /over 255/],
  ['🚀', /cannot store/],
])('the tag %s is refused, and holds up no narrowing', async (tag, cause) => {
  const { ensure, tags, reach } = await setUpTags();
  const web = await ensure(service('web', {}, everywhere('stays')));
  for (const key of Object.keys(everywhere()))
    await expect(ensure(edit(web, RESTRICTED, { [key]: tag }))).rejects.toThrow(cause);
  expect([tags(), reach(web, 80, OUTSIDE)]).toEqual([Array(3).fill(['stays']), []]);
});

test('a tag that differs from a present one only in case is not sent, since Octavia would fail on it', async () => {
  const { ensure, addEverywhere } = await setUpTags();
  const web = await ensure(service('web', {}, everywhere('ours')));
  addEverywhere('Prod');
  expect((await ensure(edit(web, {}, everywhere('OURS,prod')))).steps).toEqual([]);
});

test('an Octavia without tags serves the Service, with a warning', async () => {
  const { ensure } = await setUp({ octaviaVersion: '2.4' });
  const web = await ensure(service('web', {}, everywhere('a')));
  expect(web.reasons).toEqual([expect.stringMatching(/^warning .*Ignored/)]);
  expect((await ensure(web)).steps).toEqual([]);
});
