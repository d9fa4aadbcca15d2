import { randomUUID } from 'node:crypto';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { annotated, INTERNAL, PREFIX, useEstate, writesBy, type Estate } from './support.ts';

let estate: Estate;
let before: string[];

beforeAll(async () => {
  estate = await useEstate();
  before = await estate.inventory();
  await estate.configure(['manage-security-groups=true']);
  estate.start();
});
afterEach(({ task }) => void (task.result?.state === 'fail' && console.log(estate.output())));
afterAll(() => estate?.close());

describe.concurrent('side by side', () => {
  test('a Service is created and edited, and a stranger with the address of its VIP is never touched', async () => {
    const { kubernetes, cloud, env, nodeAddresses } = estate;
    const { ports, floatingIps } = cloud.network;
    const vip = await ports.create({ network_id: env.RIG_NETWORK_ID, name: 'chosen-vip' });
    const twin = [{ subnet_id: env.RIG_TWIN_SUBNET_ID, ip_address: vip.fixed_ips[0].ip_address }];
    const stranger = await ports.create({
      network_id: env.RIG_TWIN_NETWORK_ID,
      name: 'stranger',
      fixed_ips: twin,
    });
    const spec = {
      ports: [
        { name: 'web', port: 80 },
        { name: 'dns', port: 53, protocol: 'UDP' },
      ],
      loadBalancerSourceRanges: ['192.0.2.7/24'],
    };
    await kubernetes.createService(
      'web',
      spec,
      annotated({ 'port-id': vip.id, 'enable-health-monitor': 'true' }),
    );
    const address = await kubernetes.addressOf('web');

    const made = await estate.treeOf('web');
    expect(made.balancer).toMatchObject({
      name: 'kube_service_kubernetes_default_web',
      vip_address: twin[0].ip_address,
    });
    expect(await floatingIps.all({ floating_ip_address: address })).toMatchObject([
      { port_id: made.balancer.vip_port_id },
    ]);
    expect(made.ports).toMatchObject({
      'TCP:80': {
        listener: { allowed_cidrs: ['192.0.2.0/24'] },
        members: nodeAddresses.slice(0, 2),
        state: { monitor: { type: 'TCP' } },
      },
      'UDP:53': { state: { monitor: { type: 'UDP-CONNECT' } } },
    });

    await kubernetes.patchService('web', {
      spec: {
        ports: [{ name: 'tls', port: 443 }],
        loadBalancerSourceRanges: null,
        sessionAffinity: 'ClientIP',
      },
    });
    const edited = await estate.shaped(
      'web',
      'only the new port',
      (tree) => Object.keys(tree.ports).join() === 'TCP:443',
    );
    expect(edited.ports['TCP:443']).toMatchObject({
      listener: { allowed_cidrs: [] },
      pool: { session_persistence: { type: 'SOURCE_IP' } },
    });
    expect(await kubernetes.addressOf('web')).toBe(address);

    await kubernetes.deleteService('web');
    expect(await ports.get(stranger.id)).toEqual(stranger);
    await ports.get(vip.id);
    await Promise.all([ports.delete(vip.id), ports.delete(stranger.id)]);
  });

  test('PROXY, X-Forwarded-For and the traffic policy are switched on a live Service', async () => {
    const { kubernetes, cloud } = estate;
    await kubernetes.createService(
      'switch',
      {},
      annotated({ [INTERNAL]: 'True', 'timeout-client-data': '7000' }),
    );
    const address = await kubernetes.addressOf('switch');
    const first = await estate.treeOf('switch');
    expect(address).toBe(first.balancer.vip_address);

    await kubernetes.patchService('switch', { metadata: annotated({ 'proxy-protocol': 'v2' }) });
    const proxied = await estate.shaped(
      'switch',
      'PROXY',
      (tree) => tree.ports['TCP:80']?.pool?.protocol === 'PROXYV2' && tree.poolCount === 1,
    );
    expect(proxied.ports['TCP:80'].listener).toMatchObject({
      id: first.ports['TCP:80'].listener.id,
      timeout_client_data: 7000,
    });

    await kubernetes.patchService('switch', {
      metadata: annotated({ 'proxy-protocol': 'false', 'x-forwarded-for': 'true' }),
      spec: { externalTrafficPolicy: 'Local' },
    });
    const http = await estate.shaped(
      'switch',
      'HTTP',
      (tree) => tree.ports['HTTP:80']?.state?.monitor && tree.poolCount === 1,
    );
    expect(http.ports['HTTP:80'].listener.insert_headers).toEqual({ 'X-Forwarded-For': 'true' });
    const { healthCheckNodePort } = (await kubernetes.getService('switch')).spec;
    const members = await cloud.octavia.members(http.ports['HTTP:80'].pool!.id).all();
    expect(members.map((member) => member.monitor_port)).toEqual([healthCheckNodePort, healthCheckNodePort]);
  });

  test('a guest keeps the address when the owner goes, and the last one releases it', async () => {
    const { kubernetes, cloud } = estate;
    await kubernetes.createService('owner');
    const address = await kubernetes.addressOf('owner');
    const { balancer } = await estate.treeOf('owner');
    await kubernetes.createService(
      'guest',
      { ports: [{ port: 81 }] },
      annotated({ 'load-balancer-id': balancer.id }),
    );
    expect(await kubernetes.addressOf('guest')).toBe(address);

    await kubernetes.deleteService('owner');
    expect(Object.keys((await estate.treeOf('guest')).ports)).toEqual(['TCP:81']);
    expect(await cloud.network.floatingIps.all({ floating_ip_address: address })).toMatchObject([
      { port_id: balancer.vip_port_id },
    ]);
    await kubernetes.deleteService('guest');
    expect(await cloud.network.floatingIps.all({ floating_ip_address: address })).toEqual([]);
  });

  test('loadBalancerIP moves a live Service, and a deleted load balancer comes back on it', async () => {
    const { kubernetes, cloud, env } = estate;
    const { floatingIps } = cloud.network;
    const reserved = await floatingIps.create({ floating_network_id: env.RIG_EXTERNAL_NETWORK_ID });
    await kubernetes.createService('pinned');
    const first = await kubernetes.addressOf('pinned');
    await kubernetes.patchService('pinned', { spec: { loadBalancerIP: reserved.floating_ip_address } });
    await eventually(
      'the pinned address',
      async () => (await kubernetes.addressOf('pinned')) === reserved.floating_ip_address,
    );
    expect(await floatingIps.all({ floating_ip_address: first })).toEqual([]);

    const { balancer } = await estate.treeOf('pinned');
    await cloud.octavia.loadBalancers.delete(balancer.id, { query: { cascade: true } });
    await kubernetes.patchService('pinned', { metadata: annotated({ 'connection-limit': '500' }) });
    const rebuilt = await estate.shaped(
      'pinned',
      'a new load balancer',
      (tree) => tree.balancer.id !== balancer.id,
    );
    expect((await floatingIps.get(reserved.id)).port_id).toBe(rebuilt.balancer.vip_port_id);

    await kubernetes.deleteService('pinned');
    expect(await floatingIps.get(reserved.id)).toMatchObject({ port_id: null, tags: [] });
    await floatingIps.delete(reserved.id);
  });
});

test('members and the managed group follow the nodes, and a drained member stays drained', async () => {
  const { kubernetes, cloud, env, nodeAddresses } = estate;
  const members = cloud.octavia.members((await estate.treeOf('switch')).ports['HTTP:80'].pool!.id);
  const [drained] = await members.all({ address: nodeAddresses[0] });
  await members.update(drained.id, { weight: 0 });
  await Promise.all([estate.addNode(2), kubernetes.api('DELETE', '/api/v1/nodes/node-1')]);

  await estate.shaped(
    'switch',
    'the new nodes',
    (tree) => tree.ports['HTTP:80'].members?.join() === [nodeAddresses[0], nodeAddresses[2]].join(),
  );
  expect((await members.get(drained.id)).weight).toBe(0);
  const { uid } = (await kubernetes.getService('switch')).metadata;
  const [group] = await cloud.network.securityGroups.all({ name: `lb-sg-${uid}-default-switch` });
  expect(group.security_group_rules.map((rule) => `${rule.direction} ${rule.remote_ip_prefix}`)).toEqual(
    Array(2).fill('ingress 10.0.0.0/20'),
  );
  const [zero, , two] = env.RIG_NODE_PORT_IDS.split(',');
  await eventually('the group to move', async () => {
    const holders = await cloud.network.ports.all({ security_groups: group.id });
    return (
      holders
        .map(({ id }) => id)
        .sort()
        .join() === [zero, two].sort().join()
    );
  });
});

test('a restart writes nothing, a Service made again inherits, and deletion leaves nothing', async () => {
  const { kubernetes } = estate;
  await estate.stopAll();
  const revisions = async () => (await estate.networkState()).map((item) => item.revision_number);
  const untouched = await revisions();
  await kubernetes.patchService('switch', {
    metadata: { annotations: { [`${PREFIX}load-balancer-address`]: null } },
  });
  const agent = randomUUID();
  estate.start({ flags: [`--user-agent=${agent}`] });
  await eventually(
    'a pass',
    async () =>
      (await kubernetes.getService('switch')).metadata.annotations[`${PREFIX}load-balancer-address`],
  );
  expect(await writesBy(agent)).toEqual([]);
  expect(await revisions()).toEqual(untouched);

  const address = await kubernetes.addressOf('switch');
  await estate.stopAll();
  await kubernetes.patchService('switch', { metadata: { finalizers: null } });
  await kubernetes.deleteService('switch');
  const { metadata } = await kubernetes.createService(
    'switch',
    { externalTrafficPolicy: 'Local' },
    annotated({ [INTERNAL]: 'true', 'x-forwarded-for': 'true' }),
  );
  estate.start({ flags: [`--user-agent=${agent}`] });
  expect(await kubernetes.addressOf('switch')).toBe(address);
  const groups = (await estate.networkState()).filter(({ name }) => name.endsWith('-default-switch'));
  expect(groups).toMatchObject([{ name: `lb-sg-${metadata.uid}-default-switch` }]);

  await kubernetes.deleteService('switch');
  expect(await writesBy(agent)).toContainEqual(expect.stringMatching(/^DELETE /));
  expect(await estate.inventory()).toEqual(before);
});
