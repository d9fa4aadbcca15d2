import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { addressOf, OFFICE, start, STRANGER } from './support.ts';

/** Each line is a Service with its status, or an address with all that commit 14a2f9b left on it. */
async function load(network: 'isolated' | 'vpc') {
  const context = await start({ network, role: 'user' });
  const { sim, call } = context;
  const text = await readFile(new URL(`estates/14a2f9b-${network}.jsonl`, import.meta.url), 'utf8');
  const lines = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const stored = lines.filter(({ address }) => address);
  const place = sim.network.vpcid ? { vpcid: sim.network.vpcid } : { networkid: sim.network.id };
  for (const { address } of stored) {
    const { id } = call('associateIpAddress', { ...place, ipaddress: address.ipaddress }).ipaddress;
    sim.state.addresses.get(id)!.tags = address.tags;
    let rules = JSON.stringify(address.rules);
    for (const { id: storedId, tags, ...fields } of address.firewall) {
      const made = call('createFirewallRule', { ...fields, ipaddressid: id }).firewallrule;
      sim.state.firewall.get(made.id)!.tags = tags;
      rules = rules.replaceAll(storedId, made.id);
    }
    for (const { tags, ...fields } of JSON.parse(rules)) {
      const where = { publicipid: id, networkid: sim.network.id, openfirewall: false };
      const made = call('createLoadBalancerRule', { ...fields, ...where }).loadbalancer;
      call('assignToLoadBalancerRule', {
        id: made.id,
        virtualmachineids: [...sim.state.machines.keys()].join(),
      });
      sim.state.rules.get(made.id)!.tags = tags;
    }
  }
  return {
    ...context,
    services: lines.flatMap(({ service }) => service ?? []),
    outliving: stored.filter((line) => line.outlivesServices).map(({ address }) => address.ipaddress),
  };
}

test.for(['isolated', 'vpc'] as const)(
  'what 14a2f9b built is served with the same addresses, and deleted: %s',
  async (network) => {
    const { sim, lb, ensure, reach, held, services, outliving } = await load(network);
    const ids = () => sim.resources().map(({ id }) => id);
    const before = ids();
    for (const service of services) {
      const { status, metadata, reasons } = await ensure(service);
      expect([status, metadata]).toEqual([service.status, service.metadata]);
      expect(reasons).toEqual(
        metadata.name === 'adopted-with-holds' ? Array(2).fill('AdoptedDifference') : [],
      );
    }
    expect([ids(), sim.operations()]).toEqual([before, []]);

    sim.addNode();
    for (const service of services) {
      await ensure(service);
      const reached = [OFFICE, STRANGER].map(
        (from) => reach(addressOf(service), service.spec.ports[0].port, from).length,
      );
      expect(reached).toEqual([4, service.metadata.name === 'restricted' ? 0 : 4]);
    }
    for (const { metadata } of services) await lb.ensureLoadBalancerDeleted({ metadata, spec: {} });
    expect([held(), sim.state.rules.size]).toEqual([outliving, 0]);
    expect([...sim.state.firewall.values()].map(({ cidrs }) => cidrs)).toEqual(
      network === 'vpc' ? [] : [['192.0.2.0/24']],
    );
  },
);

test.for(['isolated', 'vpc'] as const)(
  'what 14a2f9b built is deleted from its marks alone, with no pass before: %s',
  async (network) => {
    const { sim, lb, held, services, outliving } = await load(network);
    for (const {
      metadata: { uid, namespace, name },
    } of services)
      await lb.ensureLoadBalancerDeleted({ metadata: { uid, namespace, name }, spec: {} });
    expect([held(), sim.state.rules.size]).toEqual([outliving, 0]);
  },
);

test('a claim in the form that 14a2f9b wrote leads to its address', async () => {
  const { sim, ensure, call, held, services } = await load('vpc');
  const service = { ...services[0], metadata: { name: 'lost', uid: crypto.randomUUID() }, status: {} };
  const [customjobid, sourceNat] = [
    crypto.randomUUID(),
    [...sim.state.addresses.values()].find((one) => one.issourcenat)!,
  ];
  sourceNat.tags[`fairlead-claim-${service.metadata.uid}`] = customjobid;
  const { ipaddress } = call('associateIpAddress', { vpcid: sim.network.vpcid, customjobid }).ipaddress;
  const before = held();
  expect([addressOf(await ensure(service)), held(), sourceNat.tags]).toEqual([ipaddress, before, {}]);
});
