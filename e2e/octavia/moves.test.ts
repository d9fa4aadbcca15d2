import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { eventually, useKubernetes, type Kubernetes } from '../support/kubernetes.ts';
import { annotated, useEstate, type Estate } from './support.ts';

/** Its cluster is blue. */
let estate: Estate;
let green: Kubernetes;
let before: string[];

const SLICES = '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices';

beforeAll(async () => {
  [estate, green] = await Promise.all([useEstate(), useKubernetes('second-kubernetes')]);
  // This cloud reports no health, so a move would wait for ever for a monitor's word.
  await Promise.all([green.reset(), estate.configure(['create-monitor=false'])]);
  before = await estate.inventory();
  await estate.addNode(2, green);
  estate.start({ flags: ['--cluster-id=blue'] });
  estate.start({ flags: ['--cluster-id=green', '--cluster-name=second'], cluster: green });
});
beforeEach(({ onTestFailed }) => onTestFailed(() => console.log(estate.output())));
afterAll(() => Promise.all([estate.close(), green.reset(), green.api('DELETE', `${SLICES}/web`)]));

test("a Service joins another's load balancer by name, and leaves it", async () => {
  const { kubernetes } = estate;
  await kubernetes.createService('guest', { ports: [{ port: 81 }] }, annotated({ 'fairlead/join': 'web' }));
  await kubernetes.createService('web');
  expect(await kubernetes.addressOf('guest')).toBe(await kubernetes.addressOf('web'));
  expect(Object.keys((await estate.treeOf('web')).ports).sort()).toEqual(['TCP:80', 'TCP:81']);
  await kubernetes.deleteService('guest');
  expect(Object.keys((await estate.treeOf('web')).ports)).toEqual(['TCP:80']);
});

test('a load balancer moves to a live cluster with its address, and goes with the Service there', async () => {
  const blue = estate.kubernetes;
  await green.api('POST', SLICES, {
    metadata: { name: 'web', labels: { 'kubernetes.io/service-name': 'web' } },
    addressType: 'IPv4',
    ports: [{ name: '', port: 8080 }],
    endpoints: [{ addresses: ['10.244.0.5'], nodeName: 'node-2', conditions: { ready: true } }],
  });
  await blue.patchService('web', { metadata: annotated({ 'fairlead/move-to': 'green' }) });
  await estate.shaped('web', 'the offer', ({ balancer }) => balancer.tags.join().includes('=to/green'));
  await green.createService('web', {}, annotated({ 'fairlead/move-from': 'blue' }));
  expect(await green.addressOf('web')).toBe(await blue.addressOf('web'));
  const { balancer } = await estate.shaped(
    'web',
    "green's node alone",
    ({ ports }) => ports['TCP:80'].members?.join() === estate.nodeAddresses[2],
  );
  await eventually(
    'blue to hear of it',
    async () => (await blue.getService('web')).status.conditions[0].reason === 'LoadBalancerMoved',
  );

  await blue.deleteService('web');
  expect(await estate.cloud.octavia.loadBalancers.find(balancer.id)).toBeDefined();
  await green.deleteService('web');
  expect(await estate.inventory()).toEqual(before);
});
