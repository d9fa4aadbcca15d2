import { uidName } from '@fairlead/core';
import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import {
  addressOf,
  annotated,
  edited,
  OFFICE,
  PREFIX,
  start,
  startMisinformed,
  STRANGER,
  tcp,
} from './support.ts';

const BY_CONTROLLER = `${PREFIX}ip-associated-by-controller`;

describe('adoption', () => {
  test.for([{ network: 'isolated' }, { network: 'vpc' }, { version: '4.17' }] as const)(
    'with %o it writes only marks, and deletion leaves nothing',
    async (options) => {
      const { sim, lb, ensure, buildAsUpstream, writesOf } = await start(options);
      const web = buildAsUpstream(testService('web', { ports: [tcp(80), tcp(443)] }));
      expect(await writesOf(() => ensure(web))).toEqual(['createTags']);
      expect(await writesOf(() => ensure(web))).toEqual([]);
      await lb.ensureLoadBalancerDeleted({ metadata: web.metadata, spec: {} });
      expect(sim.resources()).toEqual([]);
    },
  );

  test("upstream's two kinds of restriction stay as it built them", async () => {
    const { ensure, buildAsUpstream, writesOf } = await start();
    const web = buildAsUpstream(
      testService(
        'web',
        { loadBalancerSourceRanges: ['198.51.100.5/24'] },
        annotated({ 'source-cidrs': `${OFFICE}/32` }),
      ),
    );
    expect(await writesOf(() => ensure(web))).toEqual(['createTags']);
  });

  test('it enforces the ranges that upstream ignored in a VPC', async () => {
    const { ensure, buildAsUpstream, reach } = await start({ network: 'vpc' });
    const web = await ensure(
      buildAsUpstream(testService('web', { loadBalancerSourceRanges: [`${OFFICE}/32`] })),
    );
    expect([OFFICE, STRANGER].map((ip) => reach(addressOf(web), 80, ip).length)).toEqual([3, 0]);
  });

  test.for([
    ['named by the user', {}, 1],
    ['named, and allocated by upstream', { [BY_CONTROLLER]: 'true' }, 0],
  ] as const)("upstream's release rule is applied once to an address %s", async ([, annotations, left]) => {
    const { sim, lb, ensure, buildAsUpstream, held } = await start();
    const ip = sim.meddle.reserveAddress();
    const web = await ensure(
      buildAsUpstream(testService('web', { loadBalancerIP: ip }, { annotations }), { ip }),
    );
    await lb.ensureLoadBalancerDeleted(await ensure(edited(web, { loadBalancerIP: undefined })));
    expect(held()).toHaveLength(left);
  });

  test('a Service that is deleted before it was ever adopted leaves nothing', async () => {
    const { sim, lb, buildAsUpstream } = await start();
    await lb.ensureLoadBalancerDeleted(buildAsUpstream(testService('web')));
    expect(sim.resources()).toEqual([]);
  });

  test('an address and a proxy setting that upstream ignored are only reported, until they are edited', async () => {
    const { sim, ensure, buildAsUpstream, writesOf, held } = await start();
    const [ignored, wanted] = [sim.meddle.reserveAddress(), sim.meddle.reserveAddress()];
    const web = buildAsUpstream(
      testService('web', { loadBalancerIP: ignored }, annotated({ 'proxy-protocol': 'True' })),
    );
    expect(await writesOf(() => ensure(web))).toEqual(['createTags']);
    expect(await ensure(web)).toMatchObject({
      status: web.status,
      reasons: ['AdoptedDifference', 'AdoptedDifference'],
      outcome: { applied: [] },
    });
    const moved = await ensure(edited(web, { loadBalancerIP: wanted }, { 'proxy-protocol': 'true' }));
    expect(moved).toMatchObject({
      status: { loadBalancer: { ingress: [{ ip: wanted, ipMode: 'Proxy' }] } },
      reasons: ['AddressChanged'],
    });
    expect(held()).toEqual([ignored, wanted]);
  });

  test("Leaseweb's name counts only when the status points to it", async () => {
    const { sim, lb, ensure, buildAsUpstream } = await start();
    const theirs = buildAsUpstream(testService('web'), { base: 'K8s_svc_kubernetes_default_web' });
    const namesake = await ensure(testService('web'));
    expect(addressOf(namesake)).not.toBe(addressOf(theirs));
    await lb.ensureLoadBalancerDeleted(namesake);
    const [rule] = sim.state.rules.keys();
    expect(addressOf(await ensure(theirs))).toBe(addressOf(theirs));
    expect([...sim.state.rules.keys()]).toEqual([rule]);
  });

  test("Leaseweb's name on the published address is not enough without a node port of the Service", async () => {
    const { lb, ensure, buildAsUpstream, writesOf } = await start();
    const theirs = buildAsUpstream(testService('web'), { base: 'K8s_svc_kubernetes_default_web' });
    const ours = { ...testService('web', { ports: [tcp(80, 31000)] }), status: theirs.status };
    const staysOut = async () => {
      await expect(ensure(ours)).rejects.toThrow('none of its node ports');
      await lb.ensureLoadBalancerDeleted(ours);
    };
    expect(await writesOf(staysOut)).toEqual([]);
  });

  test('--adopt-from takes a load balancer over without a router command', async () => {
    const { sim, ensure, connect } = await start();
    const old = await ensure(testService('web'));
    const commands = sim.operations().length;
    const { lb } = await connect({
      cluster: { name: 'kubernetes', id: 'restored', adoptFrom: ['test-cluster'] },
    });
    expect((await lb.ensureLoadBalancer(testService('web'), sim.nodes())).status).toEqual(old.outcome.status);
    expect(sim.operations()).toHaveLength(commands);
    expect(JSON.stringify(sim.resources())).not.toMatch(new RegExp(`test-cluster|${old.metadata.uid}`));
    await expect(ensure(old)).rejects.toThrow('of cluster restored');
  });

  test.for([
    ['holds a host name', true],
    ['was wiped', false],
  ] as const)('after --adopt-from the old owner stops, even if its status %s', async ([, published]) => {
    const { sim, lb, ensure, connect, writesOf } = await start();
    const named = () => testService('web', {}, annotated({ hostname: 'web.example.com' }));
    const served = await ensure(named());
    const old = published ? served : { ...served, status: {} };
    const restored = await connect({
      cluster: { name: 'kubernetes', id: 'restored', adoptFrom: ['test-cluster'] },
    });
    const heir = named();
    await restored.lb.ensureLoadBalancer(heir, sim.nodes());
    await restored.lb.ensureLoadBalancer(edited(heir, { ports: [tcp(443)] }), sim.nodes());
    const stops = async () => {
      await expect(ensure(old)).rejects.toThrow('of cluster restored');
      await lb.ensureLoadBalancerDeleted(old);
    };
    expect(await writesOf(stops)).toEqual([]);
    expect((await ensure(named())).reasons).toEqual([]);
  });

  test('a new cluster id never leaves the address unmarked', async () => {
    const { sim, ensure, connect, always, record } = await start();
    const web = await ensure(testService('web'));
    const { lb } = await connect({ cluster: { name: 'kubernetes', id: 'renamed' } });
    const verify = always(() =>
      Object.values(record(addressOf(web)).tags).some((value) => value.endsWith('/default/web')),
    );
    await lb.ensureLoadBalancer(web, sim.nodes());
    verify();
    expect(JSON.stringify(sim.resources())).not.toMatch(/test-cluster|rewriting/);
  });
});

describe("other people's things", () => {
  test("a keyword match, and an operator's firewall rules on our very port, are untouched", async () => {
    const { sim, lb, ensure, call, record, open } = await start();
    const [ip, web] = [sim.meddle.reserveAddress(), testService('web')];
    const name = `copy-of-${uidName({ uid: web.metadata.uid! })}-tcp-81`;
    call('createLoadBalancerRule', {
      name,
      algorithm: 'source',
      publicport: 81,
      privateport: 81,
      publicipid: record(ip).id,
    });
    open(ip, '0.0.0.0/0');
    const before = sim.resources();
    const served = await ensure(await ensure(edited(web, { loadBalancerIP: ip })));
    const later = open(ip, `${OFFICE}/32`);
    await lb.ensureLoadBalancerDeleted(await ensure(served));
    expect(sim.resources()).toEqual([...before, expect.objectContaining({ id: later })]);
  });

  test("an operator's ACL entry is untouched, and none is made", async () => {
    const { sim, lb, ensure, call } = await start({ network: 'vpc' });
    call('createNetworkACL', { networkid: sim.network.id, protocol: 'tcp', startport: 80, endport: 80 });
    const before = sim.resources();
    await lb.ensureLoadBalancerDeleted(await ensure(testService('web')));
    expect(sim.resources()).toEqual(before);
  });

  test('our address is not released while somebody forwards a port on it', async () => {
    const { sim, lb, ensure, call, record } = await start();
    const web = await ensure(testService('web'));
    call('createPortForwardingRule', {
      ipaddressid: record(addressOf(web)).id,
      publicport: 22,
      protocol: 'tcp',
    });
    await lb.ensureLoadBalancerDeleted(web);
    expect(sim.resources().map(({ kind }) => kind)).toEqual(['address', 'forwarding rule']);
    expect(await lb.listOwned()).toEqual([]);
  });

  test('on 4.17.0 a released address does not carry our marks to its next holder', async () => {
    const { sim, lb, ensure, record } = await start({ version: '4.17' });
    const web = await ensure(testService('web'));
    await lb.ensureLoadBalancerDeleted(web);
    expect(record(addressOf(web)).tags).toEqual({});
    record(addressOf(web)).tags = { 'fairlead-cluster': 'old', 'fairlead-service-1': 'old/default/web' };
    expect(addressOf(await ensure(testService('web')))).toBe(addressOf(web));
    expect(JSON.stringify(sim.resources())).not.toContain('old');
  });

  test('on 4.17.0 the marks that a cut-off release leaves do not make the next holder’s address ours', async () => {
    const { sim, lb, ensure, record, held } = await start({ version: '4.17' });
    const web = await ensure(testService('web'));
    const isFree = () => record(addressOf(web)).state === 'Free';
    sim.intercept(({ kind }) => (kind === 'write' && isFree() ? { type: 'fail', status: 431 } : undefined));
    await lb.ensureLoadBalancerDeleted(web).catch(() => {});
    sim.intercept(undefined);
    expect(sim.meddle.reserveAddress()).toBe(addressOf(web));
    await lb.ensureLoadBalancerDeleted(web);
    expect(held()).toEqual([addressOf(web)]);
    expect(await lb.listOwned()).toMatchObject([{ marks: [], standing: 'suspect' }]);
  });
});

describe('shared addresses', () => {
  test.for(['owner', 'guest', 'both'])(
    'when %s goes first, the other keeps serving and the last one releases',
    async (first) => {
      const { sim, lb, ensure, reach } = await start();
      const owner = await ensure(testService('owner'));
      const guest = await ensure(
        testService('guest', { loadBalancerIP: addressOf(owner), ports: [tcp(443)] }),
      );
      if (first !== 'both') {
        await lb.ensureLoadBalancerDeleted(first === 'owner' ? owner : guest);
        expect(reach(addressOf(owner), first === 'owner' ? 443 : 80)).toHaveLength(3);
      }
      await Promise.all(
        [owner, guest].map(({ metadata }) => lb.ensureLoadBalancerDeleted({ metadata, spec: {} })),
      );
      expect(sim.resources()).toEqual([]);
    },
  );

  test("another namespace joins only with the owner's fairlead/share-with, and then stays", async () => {
    const { sim, ensure, reach } = await start();
    const owner = await ensure(testService('owner'));
    const guest = testService(
      'guest',
      { loadBalancerIP: addressOf(owner), ports: [tcp(443)] },
      { namespace: 'shop' },
    );
    await expect(ensure(guest, sim.nodes(), { services: () => [owner, guest] })).rejects.toThrow(
      'in use by Service default/owner',
    );
    const inviting = edited(owner, {}, { 'fairlead/share-with': 'shop' });
    await ensure(await ensure(guest, sim.nodes(), { services: () => [inviting, guest] }));
    expect(reach(addressOf(owner), 443)).toHaveLength(3);
    const friend = testService(
      'friend',
      { loadBalancerIP: addressOf(owner), ports: [tcp(8080)] },
      { namespace: 'shop' },
    );
    await expect(ensure(friend, sim.nodes(), { services: () => [owner, guest, friend] })).rejects.toThrow(
      'default/owner',
    );
  });

  test("a guest cannot take the owner's port", async () => {
    const { ensure, writesOf } = await start();
    const owner = await ensure(testService('owner'));
    const guest = testService('guest', { loadBalancerIP: addressOf(owner) });
    expect(await writesOf(() => expect(ensure(guest)).rejects.toThrow('has that port'))).toEqual([]);
  });

  test('two Services that name one free address at once share it, and it goes with the last', async () => {
    const { sim, lb, ensure } = await start();
    const both = await Promise.all(
      [80, 443].map((port) =>
        ensure(testService(`on-${port}`, { loadBalancerIP: '198.18.0.9', ports: [tcp(port)] })),
      ),
    );
    expect(both.map(({ metadata }) => metadata.annotations)).toEqual(
      Array(2).fill({ [BY_CONTROLLER]: 'true' }),
    );
    await Promise.all(both.map((service) => lb.ensureLoadBalancerDeleted(service)));
    expect(sim.resources()).toEqual([]);
  });
});

describe('allocation', () => {
  test('an address that is not free, or is on another network, is refused', async () => {
    const { sim, ensure, call } = await start();
    const { ipaddress } = call('associateIpAddress', {
      networkid: sim.addNetwork({ name: 'elsewhere' }).id,
    }).ipaddress;
    await expect(ensure(testService('web', { loadBalancerIP: ipaddress }))).rejects.toThrow(
      "not associated with the nodes' network",
    );
    await expect(ensure(testService('web', { loadBalancerIP: '192.0.2.1' }))).rejects.toThrow(
      '192.0.2.1 cannot be allocated',
    );
  });

  test('a Service with keep-ip whose every port is rejected does not take an address for each retry', async () => {
    const { ensure, held } = await startMisinformed();
    const web = testService('web', { ports: [tcp(8081)] }, annotated({ 'keep-ip': 'true' }));
    for (let retry = 0; retry < 3; retry++) await expect(ensure(web)).rejects.toThrow('TCP:8081');
    expect(held()).toHaveLength(1);
  });

  test('after a crash before its first rule, the address is recovered by its mark', async () => {
    const { sim, ensure, connect, held } = await start({ denied: ['createLoadBalancerRule'] });
    const web = testService('web');
    await expect(ensure(web)).rejects.toThrow('createLoadBalancerRule');
    sim.behaviour.denied = [];
    const { status } = await (await connect()).lb.ensureLoadBalancer(web, sim.nodes());
    expect(held()).toEqual([status.ingress![0]!.ip]);
  });

  test('behind a host name, an address that was released by hand is reported', async () => {
    const { ensure, call, record, held } = await start();
    const web = await ensure(testService('web', {}, annotated({ hostname: 'web.example.com' })));
    call('disassociateIpAddress', { id: record(held()[0]!).id });
    expect((await ensure(web)).reasons).toEqual(['AddressChanged']);
  });

  test('an address that was released by hand is allocated again; if it has gone to another, that is reported', async () => {
    const { sim, ensure, call, record } = await start();
    const web = await ensure(testService('web'));
    const release = () => call('disassociateIpAddress', { id: record(addressOf(web)).id });
    release();
    expect(await ensure(web)).toMatchObject({ status: web.status, reasons: [] });
    release();
    sim.addNetwork({ name: 'theirs', owner: 'other' });
    const rebuilt = await ensure(web);
    expect(rebuilt.reasons).toEqual(['AddressChanged']);
    expect(addressOf(rebuilt)).not.toBe(addressOf(web));
  });
});

test("a pass goes on when another cluster's namesake releases its address in mid-read", async () => {
  const { sim, connect, ensure, reach } = await start();
  const other = await connect({ cluster: { name: 'kubernetes', id: 'other' } });
  const { status } = await other.lb.ensureLoadBalancer(
    testService('web', { ports: [tcp(443)] }),
    sim.nodes(),
  );
  let released = 0;
  sim.intercept(({ label }) => {
    if (label === 'listPortForwardingRules' && released++ === 0)
      sim.meddle.releaseAddress!(status.ingress![0]!.ip!);
    return undefined;
  });
  expect(reach(addressOf(await ensure(testService('web'))))).toHaveLength(3);
  expect(released).toBeGreaterThan(0);
});

test('an address is not released while another Service waits for it by annotation', async () => {
  const { sim, lb, ensure } = await start();
  const web = await ensure(testService('web'));
  const next = edited(testService('next'), {}, { address: addressOf(web) });
  await lb.ensureLoadBalancerDeleted(web, { services: () => [next] });
  expect(sim.resources()).toHaveLength(1);
  expect(addressOf(await ensure(next))).toBe(addressOf(web));
});
