// Follows docs/runbooks/move.md with two API servers, while a client sends requests.
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { eventually, useKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { FAIRLEAD, startController, type Program } from '../support/program.ts';
import { PROVIDERS, useTrafficCluster, type TrafficCluster } from './cluster.ts';
import { lossesDuring, ON_A_BUSY_RIG } from './measure.ts';
import { inside, podNetworkAddress, sharePort } from './namespaces.ts';
import { Nodes } from './nodes.ts';
import { POD_PORT } from './pods.ts';

const SLICES = '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices';

let blue: TrafficCluster;
let green: { kubernetes: Kubernetes; nodes: Nodes };
let controllers: Program[] = [];

const idOf = ({ kubectl }: Kubernetes) =>
  kubectl('get', 'service', 'kubernetes', '--namespace', 'default', '--output', 'jsonpath={.metadata.uid}');

const annotate = ({ kubectl }: Kubernetes, ...changes: string[]) =>
  kubectl('annotate', 'service', 'web', ...changes);

const says = (kubernetes: Kubernetes, text: RegExp) =>
  eventually(`the condition to match ${text}`, async () => {
    const { conditions = [] } = (await kubernetes.getService('web')).status;
    return conditions.some(({ reason, message }) => text.test(`${reason}: ${message}`));
  });

async function expectServedBy(address: string, nodes: Nodes) {
  const peers = new Set((await blue.serving(address, { count: 40 })).map(({ peer }) => peer));
  expect([...peers].sort()).toEqual(nodes.running.map(podNetworkAddress).sort());
}

beforeAll(async () => {
  const starting = useKubernetes('second-kubernetes');
  blue = await useTrafficCluster();
  const kubernetes = await starting;
  const ports = [blue.kubernetes, kubernetes].map(({ server }) => new URL(server).port);
  await Promise.all([kubernetes.reset(), sharePort(...ports)]);
  green = { kubernetes, nodes: new Nodes(kubernetes, blue.env) };
  await Promise.all(blue.nodes.spare.slice(0, 2).map((node) => green.nodes.join(node)));
});

afterEach(async ({ task }) => {
  if (task.result?.state === 'fail') console.log(controllers.map((one) => one.output()).join('\n'));
  await Promise.all(controllers.map((one) => one.stop()));
});

afterAll(async () => {
  await green?.nodes.close();
  await blue?.close();
});

test.each(PROVIDERS)(
  'an address moves to another cluster and back with no failed request, on %s',
  { ...ON_A_BUSY_RIG, timeout: 600_000 },
  async (provider) => {
    const { kubernetes } = green;
    controllers = [await blue.startController(provider)];
    controllers.push(
      startController({
        provider: 'openstack',
        cloudConfig: `${blue.env.RIG_DIR}.${provider}.conf`,
        kubeconfig: kubernetes.kubeconfig,
        command: inside('cloud', ...FAIRLEAD),
        flags: ['--leader-elect=false', '--controllers=service'],
      }),
    );
    const [blueId, greenId] = [await idOf(blue.kubernetes), await idOf(kubernetes)];
    await blue.createService('web');
    const address = await blue.kubernetes.addressOf('web');
    await blue.atRest('web');
    await blue.serving(address);

    async function thereAndBack() {
      const ports = [{ port: 80, targetPort: POD_PORT }];
      await kubernetes.createService('web', { ports }, { annotations: { 'fairlead/move-from': blueId } });
      await says(kubernetes, /^MovePending: .* offer/);
      await annotate(blue.kubernetes, `fairlead/move-to=${greenId}`);
      await says(kubernetes, /^MovePending: .* pod/);
      const { metadata, ...slice } = await blue.kubernetes.api('GET', `${SLICES}/web`);
      await kubernetes.api('POST', SLICES, { ...slice, metadata: { name: 'web', labels: metadata.labels } });
      await kubernetes.kubectl(
        'wait',
        'service',
        'web',
        '--for',
        'condition=LoadBalancerReady',
        '--timeout',
        '3m',
      );
      expect(await kubernetes.addressOf('web')).toBe(address);
      await expectServedBy(address, green.nodes);
      await says(blue.kubernetes, /^LoadBalancerMoved/);

      await annotate(kubernetes, `fairlead/move-to=${blueId}`);
      await annotate(blue.kubernetes, 'fairlead/move-to-', `fairlead/move-from=${greenId}`);
      await says(blue.kubernetes, /^Ready/);
      await expectServedBy(address, blue.nodes);
      await kubernetes.deleteService('web');
      await kubernetes.api('DELETE', `${SLICES}/web`);
    }

    const { requests, failed, held, cut } = await lossesDuring(blue, address, thereAndBack, { timeout: 10 });
    await blue.deleteService('web');
    expect({ failed, cut }).toEqual({ failed: [], cut: [] });
    expect(Math.min(requests, held)).toBeGreaterThan(0);

    const { octavia, network } = blue.cloud;
    const groups = (await network.securityGroups.all()).filter(({ name }) => name.startsWith('lb-sg-'));
    expect([...(await octavia.loadBalancers.all()), ...(await network.floatingIps.all()), ...groups]).toEqual(
      [],
    );
  },
);
