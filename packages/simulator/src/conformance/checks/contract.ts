import assert from 'node:assert/strict';
import { publishedAddresses, type Description, type Step } from '@fairlead/core';
import { has } from '../backend.ts';
import { bareService, type Check, type Checks } from '../check.ts';
import { HTTP, HTTPS, MOVED_HTTP, OFFICE, SYSLOG } from '../spec.ts';
import type { Subject } from '../subject.ts';
import type { World } from '../world.ts';

export const contract: Checks = (check, backend) => {
  lifeCycle(check);
  readOnlyMethods(check);
  company(check);
  if (has(backend, 'udp')) {
    check('UDP is served, alone and beside TCP', async (world) => {
      const web = await world.create({ ports: [SYSLOG] });
      if (world.has('severalPorts')) await world.apply(web.edit({ ports: [HTTP, SYSLOG] }));
    });
  }
};

function lifeCycle(check: Check): void {
  check(
    'a Service serves once it is ensured, and a second pass or a restart writes nothing',
    async (world) => {
      const web = await world.create();
      const [again] = await world.expectNoWrite('a second pass', () => world.apply(web));
      assert.deepEqual(again?.outcome?.applied, []);
      await world.restart();
      await world.expectNoWrite('a pass after a restart', () => world.apply(web));
    },
  );

  check('a library user needs only the Service and the nodes', async (world) => {
    const { loadBalancer } = world.main;
    const neighbour = await world.create();
    const web = world.declare();
    web.record(await loadBalancer.ensureLoadBalancer(web.service, world.nodes));
    world.expectRest([web]);
    world.nodes = world.machines.slice(1);
    for (const each of [web, neighbour])
      each.record(await loadBalancer.updateLoadBalancer(each.service, world.nodes));
    world.expectRest([web, neighbour]);
    await loadBalancer.ensureLoadBalancerDeleted(bareService(web.delete().ref));
    await world.expectNoWrite('a repeated deletion', () =>
      loadBalancer.ensureLoadBalancerDeleted(web.service),
    );
  });

  check('an aborted call ends without a write', async (world) => {
    const [{ loadBalancer }, { service }] = [world.main, world.declare()];
    const signal = AbortSignal.abort();
    await world.expectNoWrite('an aborted call', () =>
      assert.rejects(loadBalancer.ensureLoadBalancer(service, world.nodes, { signal })),
    );
  });
}

function readOnlyMethods(check: Check): void {
  check('getLoadBalancer gives the same status as ensure, and the name never changes', async (world) => {
    const [{ loadBalancer }, web] = [world.main, world.declare()];
    const get = () => world.expectNoWrite('getLoadBalancer', () => loadBalancer.getLoadBalancer(web.service));
    const name = loadBalancer.getLoadBalancerName(web.service);
    assert.equal(await get(), undefined);
    await world.apply(web);
    assert.deepEqual(await get(), web.service.status?.loadBalancer);
    assert.equal(loadBalancer.getLoadBalancerName(bareService(web.ref)), name);
    assert.notEqual(loadBalancer.getLoadBalancerName(world.declare().service), name);
    await world.apply(web.delete());
    assert.equal(await get(), undefined);
  });

  check('a dry run writes nothing, and lists what is then applied', async (world) => {
    const web = world.declare();
    await expectTruePlan(world, web);
    await expectTruePlan(world, web.edit({ ports: [MOVED_HTTP] }));
    if (world.has('severalPorts')) await expectTruePlan(world, web.edit({ ports: [MOVED_HTTP, HTTPS] }));
    if (world.has('sourceRanges')) await expectTruePlan(world, web.edit({ ranges: [OFFICE] }));
    world.nodes = world.machines.slice(1);
    await expectTruePlan(world, web);
    await expectTruePlan(world, web);

    const planDeletion = () =>
      world.expectNoWrite('a dry run', () =>
        world.main.loadBalancer.planLoadBalancerDeletion(web.service, world.callFor()),
      );
    assert.notDeepEqual((await planDeletion()).steps, []);
    await world.apply(web.delete());
    assert.deepEqual((await planDeletion()).steps, []);
  });

  check("the operators' methods describe a healthy Service, and write nothing", async (world) => {
    const [{ loadBalancer }, web, absent] = [world.main, await world.create(), world.declare()];
    const flatten = (tree: Description): Description[] => [tree, ...(tree.children ?? []).flatMap(flatten)];
    await world.expectNoWrite('a read-only method', async () => {
      await loadBalancer.checkEstate?.([web.service]);
      const findings = (await loadBalancer.check?.(world.nodes)) ?? [];
      assert.deepEqual(
        findings.filter(({ level }) => level === 'error'),
        [],
      );
      if (!loadBalancer.describeLoadBalancer) return;
      assert.equal(await loadBalancer.describeLoadBalancer(absent.service), undefined);
      const tree = await loadBalancer.describeLoadBalancer(web.service);
      assert.ok(
        tree && JSON.stringify(tree).includes(publishedAddresses(web.service).join()),
        'no address in the tree',
      );
      assert.deepEqual(
        flatten(tree).filter(({ health }) => health === 'failed'),
        [],
      );
    });
  });
}

async function expectTruePlan(world: World, subject: Subject): Promise<void> {
  const outline = (steps: Step[] = []) => steps.map(({ action, resource }) => `${action} ${resource}`).sort();
  const plan = await world.expectNoWrite('a dry run', () => world.planOf(subject));
  const { writes } = world.simulator.stats();
  const [result] = await world.apply(subject);
  assert.deepEqual(outline(result?.outcome?.applied), outline(plan.steps));
  assert.equal(
    world.simulator.stats().writes > writes,
    plan.steps.length > 0,
    'steps and writes go together',
  );
}

function company(check: Check): void {
  check('many Services at once each get an address of their own', async (world) => {
    world.simulator.tune({ delayMs: 2 });
    const many = Array.from({ length: 12 }, () => world.declare());
    await world.apply(...many);
    assert.equal(new Set(many.map(({ address }) => address)).size, many.length);
    world.nodes = world.machines.slice(1, 3);
    for (const subject of many.slice(0, 4)) subject.delete();
    await world.apply(...many);
    await world.restart();
    await world.expectNoWrite('a pass after a restart', () => world.apply(...world.subjects));
  });

  check('the longest names, and names that run into each other, stay apart', async (world) => {
    const namespace = 'n'.repeat(63);
    const names = [
      { namespace, name: `${'a'.repeat(62)}1` },
      { namespace, name: `${'a'.repeat(62)}2` },
      { namespace: 'a-b', name: 'c' },
      { namespace: 'a', name: 'b-c' },
      { namespace: 'a', name: 'b' },
    ];
    const subjects = names.map((name) => world.declare({}, name));
    await world.apply(...subjects);
    for (const subject of subjects.reverse()) await world.apply(subject.delete());
  });

  check("a Service's text stays text in URLs, filters and patterns", async (world) => {
    const neighbour = await world.create();
    for (const name of ['.*', '%', `../x?a=1&name=${neighbour.ref.name}#`, `é "'(,; 😀`]) {
      const odd = world.declare({}, { name });
      // Kubernetes would not store such a name, so a clear refusal will do.
      const [result] = await world.pass([odd]);
      if (result?.outcome) world.expectRest([odd]);
      await world.apply(odd.delete());
    }
  });
}
