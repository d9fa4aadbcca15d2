import { setTimeout as sleep } from 'node:timers/promises';
import { testNode } from '@fairlead/simulator';
import { expect, onTestFailed, onTestFinished, test } from 'vitest';
import { eventually } from '../support/kubernetes.ts';
import { useEstate } from './support.ts';

const NODES = 850;
/** How many of the added Nodes have a Neutron port. Each takes real Neutron about half a second, three times over. */
const PORTS = Number(process.env.FAIRLEAD_NODE_PORTS ?? 10);
const PATIENCE_MS = 900_000;

test(
  'a public Service with managed groups is created, edited, follows 850 nodes and leaves nothing',
  { timeout: 4 * PATIENCE_MS },
  async () => {
    const estate = await useEstate();
    const { kubernetes, cloud, env } = estate;
    const names = Array.from({ length: NODES - 2 }, (_, n) => `worker-${String(n).padStart(26, '0')}`);
    const addressOf = (n: number) => `10.0.${12 + (n >> 8)}.${n & 255}`;
    const ports = await cloud.network.ports.createMany(
      names.slice(0, PORTS).map((name, n) => ({
        network_id: env.RIG_NETWORK_ID,
        name,
        device_owner: 'compute:test',
        fixed_ips: [{ subnet_id: env.RIG_SUBNET_ID, ip_address: addressOf(n) }],
      })),
    );
    onTestFailed(() => console.log(estate.output()));
    onTestFinished(async () => {
      // The newest Neutron lets only Nova or an administrator delete a machine's port.
      await Promise.all(ports.map(({ id }) => estate.admin.network.ports.delete(id))).finally(() =>
        estate.close(),
      );
    }, PATIENCE_MS);
    const before = await estate.inventory();
    await estate.configure(['manage-security-groups=true']);

    estate.start();
    const { metadata } = await kubernetes.createService('large');
    const address = await kubernetes.addressOf('large');
    await kubernetes.patchService('large', { spec: { loadBalancerSourceRanges: ['192.0.2.0/24'] } });
    const { balancer, ports: listeners } = await estate.shaped(
      'large',
      'the ranges',
      (tree) => tree.ports['TCP:80'].listener.allowed_cidrs.length > 0,
    );
    const [group] = await cloud.network.securityGroups.all({ name: `lb-sg-${metadata.uid}-default-large` });
    const follows = (members: number, holders: number) =>
      eventually(
        `${members} members, and the group on ${holders} ports`,
        async () =>
          // The worker shares its process with the API, so every look slows it.
          (await sleep(2000, true)) &&
          (await cloud.octavia.loadBalancers.get(balancer.id)).provisioning_status === 'ACTIVE' &&
          (await cloud.octavia.pools.get(listeners['TCP:80'].pool!.id)).members.length === members &&
          (await cloud.network.ports.all({ security_groups: group.id })).length === holders,
        PATIENCE_MS,
      );

    // With the controller stopped, the Nodes arrive as one change, which does not fit one request.
    await estate.stopAll();
    for (const [n, name] of names.entries()) await kubernetes.createNode(testNode(name, addressOf(n)));
    estate.start();
    await follows(NODES, PORTS + 2);
    await Promise.all(names.slice(0, 2).map((name) => kubernetes.api('DELETE', `/api/v1/nodes/${name}`)));
    await follows(NODES - 2, PORTS);
    expect(await kubernetes.addressOf('large')).toBe(address);

    await kubernetes.api('DELETE', '/api/v1/namespaces/default/services/large');
    await eventually(
      'nothing to be left',
      async () => (await estate.inventory()).join() === before.join(),
      PATIENCE_MS,
    );
  },
);
