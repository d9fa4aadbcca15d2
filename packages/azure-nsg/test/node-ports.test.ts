import { expect, test } from 'vitest';
import { useAzure } from './support.ts';

const NO_FLOATING_IP = { 'azure-disable-load-balancer-floating-ip': 'true' };
const onNodePort = (nodePort: number) => ({ ports: [{ protocol: 'TCP', port: 80, nodePort }] });

test.for([
  ['a new node port', {}, 31080, {}, ['probe']],
  ['a new node port with floating IP off', NO_FLOATING_IP, 31080, {}, ['probe', 'rule']],
  ['turning floating IP off', {}, 30080, NO_FLOATING_IP, []],
])('%s flags only what asks a closed port', async ([, before, nodePort, after, flagged]) => {
  const { create, ensure } = await useAzure();
  const web = await create('web', onNodePort(30080), before);
  const { applied } = await ensure(web, onNodePort(nodePort), { ...before, ...after });
  expect(applied.map(({ resource }) => resource)).toContain(flagged[0] ?? 'rule');
  expect(applied.filter((step) => step.breaksTraffic).map(({ resource }) => resource)).toEqual(flagged);
});
