import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';
import { addressOf, annotated, edited, OFFICE, PARTNER, start, STRANGER, tcp } from './support.ts';

const NOT_UPSTREAMS = [
  'createTags',
  'deleteTags',
  'listPortForwardingRules',
  'listCapabilities',
  'listApis',
  'listAccounts',
];
const restricted = (...ips: string[]) => ({ loadBalancerSourceRanges: ips.map((ip) => `${ip}/32`) });

describe.for(['isolated', 'vpc'] as const)('on %s', (network) => {
  test.for([...NOT_UPSTREAMS.map((command) => [command]), NOT_UPSTREAMS])(
    'a role that denies %s serves, edits and deletes a Service',
    async (denied) => {
      const { sim, connect, ensure, reach } = await start({ network, denied });
      const web = await ensure(
        testService('web', { ...restricted(OFFICE, STRANGER), ports: [tcp(80), tcp(81)] }),
      );
      expect(web.reasons).toEqual(
        denied.some((command) => command.endsWith('Tags')) ? ['MarksUnavailable'] : [],
      );
      sim.addNode();
      const next = await ensure(edited(web, { ...restricted(OFFICE, PARTNER), ports: [tcp(80), tcp(443)] }));
      const reached = (port: number) =>
        [OFFICE, PARTNER, STRANGER].map((from) => reach(addressOf(web), port, from).length);
      expect([80, 443, 81].map(reached)).toEqual([
        [4, 4, 0],
        [4, 4, 0],
        [0, 0, 0],
      ]);
      expect((await ensure(next)).outcome.applied).toEqual([]);

      const { lb } = await connect();
      expect((await lb.ensureLoadBalancer(next, sim.nodes())).status).toEqual(web.outcome.status);
      await (await connect()).lb.ensureLoadBalancerDeleted(next);
      expect(sim.resources()).toEqual([]);
    },
  );
});

test('a user who cannot see the version gets a restricted Service on an isolated network, and deletes it', async () => {
  const { sim, lb, ensure, reach } = await start({ role: 'user', denied: ['listCapabilities'] });
  const web = await ensure(testService('web', restricted(OFFICE)));
  expect([OFFICE, STRANGER].map((from) => reach(addressOf(web), 80, from).length)).toEqual([3, 0]);
  await lb.ensureLoadBalancerDeleted(web);
  expect(sim.resources()).toEqual([]);
});

describe('without tags', () => {
  const denied = ['createTags', 'deleteTags'];

  test('a borrowed or kept address stays, and one that was allocated for a pin goes', async () => {
    const { sim, lb, ensure, held } = await start({ denied });
    const borrowed = await ensure(testService('borrowed', { loadBalancerIP: sim.meddle.reserveAddress() }));
    const kept = await ensure(testService('kept', {}, annotated({ 'keep-ip': 'true' })));
    const named = await ensure(await ensure(testService('named', { loadBalancerIP: '198.18.0.9' })));
    for (const service of [borrowed, kept, named]) await lb.ensureLoadBalancerDeleted(service);
    expect([held(), sim.state.rules.size, sim.state.firewall.size]).toEqual([
      [borrowed, kept].map(addressOf),
      0,
      0,
    ]);
  });

  test('retries before the first rule take one address', async () => {
    const { sim, ensure, held } = await start({ denied: [...denied, 'createLoadBalancerRule'] });
    const web = testService('web');
    for (let retry = 0; retry < 3; retry++)
      await expect(ensure(web)).rejects.toThrow('createLoadBalancerRule');
    sim.behaviour.denied = denied;
    expect([addressOf(await ensure(web))]).toEqual(held());
  });

  test('an address that somebody forwards a port on is not released', async () => {
    const { sim, lb, ensure, call, record } = await start({ denied });
    const web = await ensure(testService('web'));
    call('createPortForwardingRule', {
      ipaddressid: record(addressOf(web)).id,
      publicport: 22,
      protocol: 'tcp',
    });
    await lb.ensureLoadBalancerDeleted(web);
    expect(sim.resources().map(({ kind }) => kind)).toEqual(['address', 'forwarding rule']);
  });
});

describe('doctor', () => {
  const complaints = async ({ sim, lb }: Awaited<ReturnType<typeof start>>) => {
    const findings = await lb.check!(sim.nodes());
    expect(sim.stats().writes).toBe(0);
    return findings
      .filter(({ level }) => level !== 'ok')
      .map(({ check, level, message }) => `${check} ${level}: ${message}`);
  };

  test.for([
    [undefined, undefined],
    ['createTags', /^role warning: .*createTags.*gc/],
    ['deleteTags', /^role warning: .*deleteTags/],
    ['listPortForwardingRules', /^role warning: .*is deleted when/],
    ['listApis', /^role warning: .*cannot be checked/],
    ['listCapabilities', /^version warning: .*4\.17 is assumed/],
    ['listAccounts', /^quota warning: .*listAccounts/],
    ['deleteFirewallRule', /^role error: .*deleteFirewallRule/],
  ] as const)('with %s denied says what is lost', async ([command, complaint]) => {
    const context = await start({ role: 'user', denied: command ? [command] : [] });
    expect(await complaints(context)).toEqual(complaint ? [expect.stringMatching(complaint)] : []);
  });

  test('names a spent quota, and ranges that cannot be enforced', async () => {
    const context = await start({ network: 'vpc', version: '4.17', role: 'user', project: true });
    context.sim.meddle.limitAddresses(0);
    expect(await complaints(context)).toEqual([
      expect.stringMatching(/^source ranges warning/),
      expect.stringMatching(/^quota warning/),
    ]);
  });

  test('names a network that does not balance', async () => {
    const context = await start();
    context.sim.network.balances = false;
    expect(await complaints(context)).toEqual([
      expect.stringMatching(/^network error: .*no load balancing service/),
    ]);
  });
});

describe('gc', () => {
  test("with admin keys suspects no system VM's address, nor another account's", async () => {
    const { sim, lb, call } = await start({ role: 'admin' });
    call('associateIpAddress', { networkid: sim.addNetwork({ name: 'theirs', owner: 'other' }).id });
    const idle = sim.meddle.reserveAddress();
    expect(call('listPublicIpAddresses', { listall: true }).publicipaddress).toContainEqual(
      expect.objectContaining({ issystem: true }),
    );
    // With no name, it cannot be taken for a look-alike of the cluster's name.
    expect(await lb.listOwned()).toEqual([
      {
        resource: 'address',
        id: expect.any(String),
        address: idle,
        standing: 'suspect',
        marks: [],
        note: expect.any(String),
      },
    ]);
  });

  test('before the swap from upstream lists nothing that a live Service uses or names', async () => {
    const { sim, lb, buildAsUpstream } = await start();
    const services = [
      buildAsUpstream(testService('web')),
      testService('waiting', { loadBalancerIP: sim.meddle.reserveAddress() }),
    ];
    expect(await lb.listOwned({ services: () => services })).toEqual([]);
  });
});
