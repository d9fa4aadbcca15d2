import { randomUUID } from 'node:crypto';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { annotated, INTERNAL, PREFIX, useEstate, writesBy } from './support.ts';

const upstream = process.env.FAIRLEAD_UPSTREAM_OPENSTACK;

test.skipIf(!upstream)(
  'the Go controller builds an estate, Fairlead takes it over, and gives it back',
  { timeout: 1_800_000 },
  async () => {
    const estate = await useEstate();
    const { kubernetes, cloud, env } = estate;
    onTestFailed(() => console.log(estate.output()));
    onTestFinished(() => estate.close());
    const before = await estate.inventory();
    await estate.configure(['manage-security-groups=true']);
    const startUpstream = (agent: string) =>
      estate.start({
        command: [upstream!],
        flags: ['--webhook-secure-port=0', '--concurrent-service-syncs=4', `--user-agent=${agent}`],
      });
    const idOf = async (name: string) =>
      (await kubernetes.getService(name)).metadata.annotations[`${PREFIX}load-balancer-id`];
    // The Go controller backs off between its polls, which takes minutes on a busy machine.
    const patiently = (what: string, names: string[], read: (service: any) => unknown) =>
      Promise.all(
        names.map((name) =>
          eventually(`${name}: ${what}`, async () => read(await kubernetes.getService(name)), 600_000),
        ),
      );
    const survey = async (names: string[]) => {
      const addresses = await patiently(
        'an address',
        names,
        ({ status }) => status.loadBalancer.ingress?.[0].ip,
      );
      return Promise.all(names.map(async (name, index) => [name, addresses[index], await idOf(name)]));
    };
    const ports = (...numbers: number[]) => numbers.map((port) => ({ name: `p${port}`, port }));

    const reserved = await cloud.network.floatingIps.create({
      floating_network_id: env.RIG_EXTERNAL_NETWORK_ID,
    });
    await kubernetes.createService('plain', { ports: ports(80, 443) });
    await kubernetes.createService(
      'restricted',
      {
        ports: [{ port: 53, protocol: 'UDP' }],
        loadBalancerSourceRanges: ['192.0.2.0/24'],
        sessionAffinity: 'ClientIP',
      },
      annotated({ 'enable-health-monitor': 'true' }),
    );
    await kubernetes.createService(
      'internal',
      { externalTrafficPolicy: 'Local' },
      annotated({ [INTERNAL]: 'true' }),
    );
    await kubernetes.createService(
      'proxied',
      { externalTrafficPolicy: 'Local' },
      annotated({ 'proxy-protocol': 'true', 'enable-health-monitor': 'true' }),
    );
    await kubernetes.createService(
      'pinned',
      { loadBalancerIP: reserved.floating_ip_address },
      annotated({ 'x-forwarded-for': 'true' }),
    );
    const legacy = await kubernetes.createService('legacy');
    const { id: legacyId } = await cloud.octavia.loadBalancers.create({
      name: `a${legacy.metadata.uid.replaceAll('-', '')}`.slice(0, 32),
      vip_subnet_id: env.RIG_SUBNET_ID,
    });
    await eventually(
      'the legacy load balancer',
      async () => (await cloud.octavia.loadBalancers.get(legacyId)).provisioning_status === 'ACTIVE',
    );
    const names = ['plain', 'restricted', 'internal', 'proxied', 'pinned', 'legacy'];

    startUpstream('first');
    await survey(names);
    // The listener of port 443 keeps the index 1 in its name.
    await kubernetes.patchService('plain', {
      spec: { ports: (await kubernetes.getService('plain')).spec.ports.slice(1) },
    });
    await estate.shaped('plain', 'one port', (tree) => Object.keys(tree.ports).length === 1);
    await kubernetes.createService(
      'guest',
      { ports: ports(8080) },
      annotated({ 'load-balancer-id': await idOf('plain') }),
    );
    names.push('guest');
    const built = await survey(names);
    await estate.stopAll();

    const untagged = async () =>
      (await estate.networkState()).map(({ tags, revision_number, ...rest }: any) => ({
        ...rest,
        // Neutron lists a group's rules in any order.
        security_group_rules: rest.security_group_rules?.toSorted((a, b) => a.id.localeCompare(b.id)),
      }));
    const network = await untagged();
    const ours = randomUUID();
    estate.start({ flags: [`--user-agent=${ours}`] });
    await patiently('ready', names, ({ status }) => status.conditions?.[0]?.status === 'True');
    expect(await survey(names)).toEqual(built);
    expect((await writesBy(ours)).sort()).toEqual(
      built.map(([, , id]) => `PUT /v2.0/lbaas/loadbalancers/${id}`).sort(),
    );
    expect(await untagged()).toEqual(network);

    await kubernetes.createService(
      'newer',
      { ports: ports(80, 443), externalTrafficPolicy: 'Local' },
      annotated({ 'enable-health-monitor': 'true' }),
    );
    names.push('newer');
    const handed = await survey(names);
    await estate.stopAll();

    // The Go controller writes the address annotation again in each pass, which shows that it has made one.
    const address = `${PREFIX}load-balancer-address`;
    await Promise.all(
      names.map((name) => kubernetes.patchService(name, { metadata: { annotations: { [address]: null } } })),
    );
    const theirs = randomUUID();
    startUpstream(theirs);
    await patiently('a pass', names, ({ metadata }) => metadata.annotations[address]);
    expect(await survey(names)).toEqual(handed);
    // It gives the two listeners and monitors that Fairlead made its own defaults.
    expect((await writesBy(theirs)).map((write) => write.replace(/\/[^/]+$/, '')).sort()).toEqual(
      ['healthmonitors', 'healthmonitors', 'listeners', 'listeners'].map((kind) => `PUT /v2.0/lbaas/${kind}`),
    );

    await kubernetes.deleteService('newer');
    expect(await writesBy(theirs)).toContainEqual(expect.stringMatching(/^DELETE /));
    await estate.stopAll();
    estate.start();
    await Promise.all(names.map((name) => kubernetes.deleteService(name)));
    await cloud.network.floatingIps.get(reserved.id);
    await cloud.network.floatingIps.delete(reserved.id);
    expect(await estate.inventory()).toEqual(before);
  },
);
