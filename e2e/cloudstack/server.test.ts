import { randomUUID } from 'node:crypto';
import { connect as connectLibrary, createCloudStackCloud } from '@fairlead/cloudstack';
import { systemClock, type Node, type Service } from '@fairlead/core';
import { connectTo, testNode, testService, withOutcome } from '@fairlead/simulator';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { command, hasRealServer, realServer, simulatedServer, type Server } from './server.ts';

const PREFIX = 'service.beta.kubernetes.io/cloudstack-load-balancer-';
const [OFFICES, PARTNERS] = ['198.51.100.0/24', '203.0.113.0/24'];
const tcp = (port: number, nodePort = 30000 + (port % 1000)) => ({ port, nodePort });
const ipOf = ({ status }: Service) => status!.loadBalancer!.ingress![0]!.ip!;

function edited(service: Service, spec: Service['spec'], annotations: Record<string, string> = {}): Service {
  const added = Object.fromEntries(Object.entries(annotations).map(([key, value]) => [PREFIX + key, value]));
  const metadata = { ...service.metadata, annotations: { ...service.metadata.annotations, ...added } };
  return { ...service, metadata, spec: { ...service.spec, ...spec } };
}

// The same expectations hold the simulator to what the real server does. No test dials an address.
describe('the simulator, isolated', () => suite(() => simulatedServer('isolated')));
describe('the simulator, VPC', () => suite(() => simulatedServer('vpc')));
describe.skipIf(!hasRealServer)('a real server', { timeout: 900_000 }, () => suite(realServer));

function suite(open: () => Promise<Server>) {
  let server: Server;
  let nodes: Node[];
  let place: { vpcid: string } | { networkid: string };
  let atFirst: unknown;
  const cleanUps: (() => Promise<unknown>)[] = [];
  const run = (name: string, values?: Record<string, unknown>) => command(server, name, values);
  const list = async (name: string, values?: Record<string, unknown>): Promise<any[]> =>
    Object.values<any>(await run(name, values)).find(Array.isArray) ?? [];
  const addresses = () => list('listPublicIpAddresses');
  const estate = async () =>
    (await addresses()).map(({ ipaddress, tags }) => [ipaddress, tags.length]).sort();
  const allocate = async (values = {}) =>
    (await run('associateIpAddress', { ...place, ...values })).ipaddress;
  const releaseLater = ({ id }: { id: string }) => cleanUps.push(() => run('disassociateIpAddress', { id }));

  /** What the server says of each port of an address. */
  async function portsOn(ip: string) {
    const { id } = (await addresses()).find(({ ipaddress }) => ipaddress === ip);
    const firewall = 'vpcid' in place ? undefined : await list('listFirewallRules', { ipaddressid: id });
    const describeRule = async (rule: any) => ({
      ...rule,
      port: Number(rule.publicport),
      members: (await list('listLoadBalancerRuleInstances', { id: rule.id })).length,
      sources: (firewall?.filter(({ startport }) => startport === Number(rule.publicport)) ?? [rule])
        .flatMap(({ cidrlist }) => cidrlist.split(/[ ,]/))
        .sort(),
    });
    const rules = await Promise.all(
      (await list('listLoadBalancerRules', { publicipid: id })).map(describeRule),
    );
    return rules.sort((a, b) => a.port - b.port);
  }

  async function connect(id = 'fairlead-test', adoptFrom: string[] = []) {
    const cloudConfig = `[Global]\napi-url = ${server.apiUrl}\napi-key = ${server.apiKey}\nsecret-key = ${server.secretKey}\n`;
    const options = { cluster: { name: 'kubernetes', id, adoptFrom }, runtime: { clock: systemClock } };
    const cloud = await connectTo({ cloudConfig, env: {} }, createCloudStackCloud, options);
    onTestFinished(() => cloud.close());
    const lb = cloud.loadBalancer!;
    async function ensure(service: Service, given = nodes) {
      cleanUps.push(() => lb.ensureLoadBalancerDeleted({ metadata: service.metadata, spec: {} }));
      const outcome = await lb.ensureLoadBalancer(service, given);
      return { ...withOutcome(service, outcome), outcome };
    }
    return { cloud, lb, ensure };
  }

  beforeAll(async () => {
    server = await open();
    const [{ vpcid }] = await list('listNetworks', { id: server.networkId });
    place = vpcid ? { vpcid } : { networkid: server.networkId };
    const machines = await list('listVirtualMachines', { networkid: server.networkId });
    nodes = machines
      .slice(0, 3)
      .map(({ id, name, nic }) => testNode(name, nic[0].ipaddress, `external-cloudstack://${id}`));
    atFirst = await estate();
  });
  afterEach(async () => {
    for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
    expect(await estate()).toEqual(atFirst);
  });
  afterAll(() => server?.close());

  test('doctor finds nothing, gc suspects only an idle address, and a Node gets its metadata', async () => {
    const { lb, cloud } = await connect();
    expect((await lb.check!(nodes)).filter(({ level }) => level !== 'ok')).toEqual([]);
    const idle = await allocate();
    releaseLater(idle);
    expect(await lb.listOwned()).toMatchObject([{ standing: 'suspect', address: idle.ipaddress }]);
    const { metadata, spec, status } = nodes[0]!;
    expect(await cloud.instances!.instanceMetadata({ metadata })).toMatchObject({
      providerID: spec!.providerID,
      addresses: status!.addresses,
    });
    expect(
      await cloud.instances!.instanceExists(testNode('gone', '10.9.9.9', `cloudstack:///${randomUUID()}`)),
    ).toBe(false);
  });

  test('a Service is created, edited in every way, and follows its nodes', async () => {
    const { lb, ensure } = await connect();
    let web = await ensure(
      testService('web', { loadBalancerSourceRanges: [OFFICES, PARTNERS] }),
      nodes.slice(0, 2),
    );
    const ip = ipOf(web);
    expect(await portsOn(ip)).toMatchObject([
      { port: 80, state: 'Active', members: 2, sources: [OFFICES, PARTNERS] },
    ]);

    const edit = { ports: [tcp(80, 31080), tcp(443), tcp(8081)], loadBalancerSourceRanges: [OFFICES] };
    web = await ensure(edited(web, edit));
    expect(web.outcome.notices).toMatchObject([{ reason: 'PortRefused' }]);
    expect(await portsOn(ip)).toMatchObject(
      ['31080', '30443'].map((privateport) => ({ privateport, members: 3, sources: [OFFICES] })),
    );

    const change = {
      ports: [tcp(443)],
      sessionAffinity: 'ClientIP',
      loadBalancerSourceRanges: [OFFICES, PARTNERS],
    };
    web = await ensure(edited(web, change, { 'proxy-protocol': 'true' }), nodes.slice(1));
    expect(await portsOn(ip)).toMatchObject([
      { port: 443, algorithm: 'source', protocol: 'tcp-proxy', members: 2, sources: [OFFICES, PARTNERS] },
    ]);
    expect((await ensure(web, nodes.slice(1))).outcome.applied).toEqual([]);
    expect(await lb.describeLoadBalancer!(web)).toMatchObject({ label: ip, health: 'healthy' });

    await ensure(edited(web, { loadBalancerSourceRanges: ['2001:db8::/32'] }));
    expect(await portsOn(ip)).toMatchObject([{ sources: 'vpcid' in place ? ['0.0.0.0/32'] : [] }]);
  });

  test('a Service moves to a borrowed address, which outlives it', async () => {
    const { lb, ensure } = await connect();
    const borrowed = await allocate();
    releaseLater(borrowed);
    const first = await ensure(testService('web'));
    const web = await ensure(edited(first, { loadBalancerIP: borrowed.ipaddress }));
    expect(await portsOn(borrowed.ipaddress)).toMatchObject([{ members: 3 }]);
    expect(await addresses()).not.toContainEqual(expect.objectContaining({ ipaddress: ipOf(first) }));
    await lb.ensureLoadBalancerDeleted(web);
    expect(await portsOn(borrowed.ipaddress)).toEqual([]);
  });

  test('a Service that is made again inherits a kept address, and another shares it', async () => {
    const { lb, ensure } = await connect();
    const first = await ensure(edited(testService('web'), {}, { 'keep-ip': 'true' }));
    cleanUps.unshift(async () =>
      run('disassociateIpAddress', {
        id: (await addresses()).find(({ ipaddress }) => ipaddress === ipOf(first)).id,
      }),
    );
    await lb.ensureLoadBalancerDeleted(first);
    expect(await lb.listOwned()).toMatchObject([{ standing: 'kept', address: ipOf(first) }]);
    expect(ipOf(await ensure(testService('web')))).toBe(ipOf(first));
    await ensure(testService('guest', { loadBalancerIP: ipOf(first), ports: [tcp(443)] }));
    expect(await portsOn(ipOf(first))).toMatchObject([{ port: 80 }, { port: 443 }]);
  });

  test('--adopt-from takes a load balancer over, unless the cluster has its own', async () => {
    const [blue, green] = [await connect('blue'), await connect('green')];
    const [web, blueDns, greenDns] = [
      await blue.ensure(testService('web')),
      await blue.ensure(testService('dns')),
      await green.ensure(testService('dns')),
    ];
    const adopting = await connect('green', ['blue']);
    expect(ipOf(await adopting.ensure(testService('web')))).toBe(ipOf(web));
    await expect(blue.ensure(web)).rejects.toThrow('of cluster green');
    expect((await adopting.ensure(greenDns)).outcome).toMatchObject({
      applied: [],
      notices: [{ reason: 'DuplicateLoadBalancer' }],
    });
    expect(await portsOn(ipOf(blueDns))).toMatchObject([{ members: 3 }]);
  });

  test("what upstream's requests built is adopted with tags alone", async () => {
    const { ensure } = await connect();
    const [{ id: publicipid, ipaddress: ip }, web] = [await allocate(), testService('web')];
    const name = `a${web.metadata.uid!.replaceAll('-', '').slice(0, 31)}-tcp-80`;
    const fields = {
      name,
      algorithm: 'roundrobin',
      protocol: 'tcp',
      publicport: 80,
      privateport: 30080,
      cidrlist: '0.0.0.0/0',
    };
    const { id } = (
      await run('createLoadBalancerRule', {
        ...fields,
        publicipid,
        networkid: server.networkId,
        openfirewall: false,
      })
    ).loadbalancer;
    await run('assignToLoadBalancerRule', {
      id,
      virtualmachineids: nodes.map(({ spec }) => spec!.providerID!.slice(-36)),
    });
    const firewall = run('createFirewallRule', {
      ipaddressid: publicipid,
      protocol: 'tcp',
      startport: 80,
      endport: 80,
      cidrlist: '0.0.0.0/0',
    });
    await ('vpcid' in place ? expect(firewall).rejects.toThrow(/^431/) : firewall);
    const { applied } = (await ensure({ ...web, status: { loadBalancer: { ingress: [{ ip }] } } })).outcome;
    expect(new Set(applied.map(({ summary }) => summary.split(' ')[0]))).toEqual(new Set(['mark']));
  });

  test('a claim leads to the address of an allocation that was cut short', async () => {
    const { ensure } = await connect();
    const [web, customjobid] = [testService('web'), randomUUID()];
    const sourceNat = (await addresses()).find(
      ({ issourcenat, vpcid, associatednetworkid }) =>
        issourcenat && ('vpcid' in place ? vpcid === place.vpcid : associatednetworkid === server.networkId),
    );
    const claim = {
      'tags[0].key': `fairlead-claim-${web.metadata.uid}.${Date.now()}`,
      'tags[0].value': customjobid,
    };
    await run('createTags', { resourcetype: 'PublicIpAddress', resourceids: sourceNat.id, ...claim });
    const { ipaddress } = await allocate({ customjobid });
    expect(ipOf(await ensure(web))).toBe(ipaddress);
  });

  test('an address that was released by hand is had back, and a free one can be named', async () => {
    const { lb, ensure } = await connect();
    const web = await ensure(testService('web'));
    await run('disassociateIpAddress', {
      id: (await addresses()).find(({ ipaddress }) => ipaddress === ipOf(web)).id,
    });
    expect(ipOf(await ensure(web))).toBe(ipOf(web));
    await lb.ensureLoadBalancerDeleted(web);
    expect(ipOf(await ensure(testService('named', { loadBalancerIP: ipOf(web) })))).toBe(ipOf(web));
    await expect(ensure(testService('elsewhere', { loadBalancerIP: '192.0.2.1' }))).rejects.toThrow(
      'cannot be allocated',
    );
  });

  test('a program with no Kubernetes runs twice, and writes once', async () => {
    const { apiUrl, apiKey, secretKey } = server;
    const targets = nodes.slice(0, 2).map(({ status }) => status!.addresses![0]!.address);
    async function program() {
      const cloud = await connectLibrary({
        owner: 'fairlead-test',
        config: { apiUrl, apiKey, secretKey },
        env: {},
      });
      const web = cloud.loadBalancer('web');
      cleanUps.push(() => web.delete().finally(() => cloud.close()));
      const plan = await web.plan({
        listeners: [{ port: 80, targetPort: 8080 }],
        targets,
        settings: { networkId: server.networkId },
      });
      return plan.apply();
    }
    const { address } = await program();
    expect(await portsOn(address)).toMatchObject([{ privateport: '8080', members: 2 }]);
    expect(await program()).toMatchObject({ address, applied: [] });
  });

  test('a load balancer moves to another cluster on the same rules, and a second Service joins it', async () => {
    const [blue, green] = [await connect('blue'), await connect('green')];
    const [blueNodes, greenNodes] = [nodes.slice(0, 2), nodes.slice(2)];
    const web = (annotations: Record<string, string>) =>
      testService('web', { ports: [tcp(80), tcp(443)] }, { annotations });
    const old = await blue.ensure(web({ 'fairlead/move-to': 'green' }), blueNodes);
    const ids = (await portsOn(ipOf(old))).map(({ id }) => id);
    const moved = await green.ensure(web({ 'fairlead/move-from': 'blue' }), greenNodes);
    const memberSteps = moved.outcome.applied.filter(({ resource }) => resource === 'members');
    expect(memberSteps.map(({ summary }) => summary.split(' of ')[0])).toEqual([
      'add 1',
      'add 1',
      'remove 2',
      'remove 2',
    ]);
    await blue.lb.ensureLoadBalancerDeleted(old);
    expect(await portsOn(ipOf(moved))).toMatchObject(ids.map((id) => ({ id, members: 1 })));

    const guest = testService('guest', { ports: [tcp(25)] }, { annotations: { 'fairlead/join': 'web' } });
    cleanUps.push(() => green.lb.ensureLoadBalancerDeleted(guest));
    const { status } = await green.lb.ensureLoadBalancer(guest, greenNodes, {
      services: () => [moved, guest],
    });
    expect(status).toEqual(old.status!.loadBalancer);
  });

  test('ten Services at once get ten addresses', async () => {
    const { lb, ensure } = await connect();
    const services = await Promise.all(
      Array.from({ length: 10 }, (_, index) => ensure(testService(`web-${index}`))),
    );
    expect(await addresses()).toHaveLength((atFirst as unknown[]).length + 10);
    for (const service of services)
      expect(await portsOn(ipOf(service))).toMatchObject([{ state: 'Active', members: 3 }]);
    await Promise.all(services.map((service) => lb.ensureLoadBalancerDeleted(service)));
  });

  test('a switch of proxy protocol that the router failed is sent to it again', async ({ skip }) => {
    const failRouterOnce = server.failRouterOnce ?? skip();
    const { ensure } = await connect();
    const web = edited(await ensure(testService('web')), {}, { 'proxy-protocol': 'true' });
    await failRouterOnce();
    await expect(ensure(web)).rejects.toThrow('updateLoadBalancerRule failed');
    expect(await portsOn(ipOf(web))).toMatchObject([
      { name: expect.stringMatching(/-tcp-80$/), protocol: 'tcp-proxy', state: 'Active' },
    ]);
    // The retry can fail only if it reaches the router.
    await failRouterOnce();
    await expect(ensure(web)).rejects.toThrow('updateLoadBalancerRule failed');
    await ensure(web);
    expect(await portsOn(ipOf(web))).toMatchObject([{ name: expect.stringMatching(/-tcp-proxy-80$/) }]);
  });

  test('a rule whose deletion the router failed is Active again, and serves if its port is wanted back', async ({
    skip,
  }) => {
    const failRouterOnce = server.failRouterOnce ?? skip();
    const { ensure } = await connect();
    const web = await ensure(testService('web', { ports: [tcp(80), tcp(443)] }));
    await failRouterOnce();
    await expect(ensure(edited(web, { ports: [tcp(80)] }))).rejects.toThrow('deleteLoadBalancerRule failed');
    expect(await portsOn(ipOf(web))).toMatchObject([{}, { state: 'Active' }]);
    await ensure(web);
    // Any update makes the server drop the members that it holds for revoked.
    await ensure(edited(web, { sessionAffinity: 'ClientIP' }));
    expect(await portsOn(ipOf(web))).toMatchObject(Array(2).fill({ state: 'Active', members: 3 }));
  });
}
