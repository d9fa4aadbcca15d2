import {
  FairleadError,
  printable,
  type Call,
  type Instances,
  type Node,
  type NodeAddress,
} from '@fairlead/core';
import type { Machine } from './api/records.ts';
import type { Session } from './api/session.ts';
import { machineIdOf, nicsOf, type Machines } from './machines.ts';

/** A name that is already a valid label value stays as it is. */
function labelValue(name: string | undefined): string | undefined {
  return (
    name
      ?.replace(/[^\w.-]/g, '_')
      .slice(0, 63)
      .replace(/^[_.-]+|[_.-]+$/g, '') || undefined
  );
}

function addressesOf(machine: Machine): NodeAddress[] {
  const [nic] = nicsOf(machine);
  if (!nic?.ipaddress && !nic?.ip6address)
    throw new FairleadError('unavailable', `machine ${printable(machine.name)} has no NIC with an address`);
  const all = [
    ['InternalIP', nic.ipaddress],
    ['InternalIP', nic.ip6address],
    ['ExternalIP', machine.publicip],
  ] as const;
  return all.flatMap(([type, address]) => (address ? [{ type, address }] : []));
}

/** The kubelet's `--node-ip` may name any address of any NIC. */
function otherAddressesOf(machine: Machine): NodeAddress[] {
  const all = nicsOf(machine).flatMap(({ ipaddress, ip6address, secondaryip }, index) => [
    ...(index > 0 ? [ipaddress, ip6address] : []),
    ...secondaryip.map((secondary) => secondary.ipaddress),
  ]);
  return all.flatMap((address) => (address ? [{ type: 'InternalIP', address }] : []));
}

export function createInstances(session: Session, machines: Machines): Instances {
  async function find(node: Node, call: Call = {}): Promise<Machine | undefined> {
    const { name } = node.metadata;
    const id = machineIdOf(node);
    if (node.spec?.providerID && !id) {
      throw new FairleadError(
        'invalid',
        `Node ${name} has the provider id "${printable(node.spec.providerID, 120)}", which is not CloudStack's`,
      );
    }
    const fleet = await machines.fleet(call);
    // Absence gets a Node deleted, so the list alone is not believed.
    if (id) return fleet.identify(node) ?? machines.byId(id, call);
    const namesakes = fleet.namesakes(node);
    const machine = fleet.identify(node) ?? (namesakes.length === 1 ? namesakes[0] : undefined);
    if (machine || namesakes.length === 0) return machine;
    throw new FairleadError('refused', `${namesakes.length} machines are named ${name}`, {
      fix: "Give the kubelet --provider-id or --node-ip, so that the Node's machine can be told from the others.",
    });
  }

  async function get(node: Node, call?: Call): Promise<Machine> {
    const machine = await find(node, call);
    if (machine) return machine;
    throw new FairleadError('not-found', `no machine matches Node ${node.metadata.name}`, {
      fix: 'Check project-id, and that the Node is named after its machine.',
    });
  }

  return {
    instanceExists: async (node, call) => (await find(node, call)) !== undefined,
    instanceShutdown: async (node, call) => (await get(node, call)).state === 'Stopped',
    async instanceMetadata(node, call) {
      const machine = await get(node, call);
      return {
        providerID: node.spec?.providerID || `external-cloudstack://${machine.id}`,
        addresses: addressesOf(machine),
        otherAddresses: otherAddressesOf(machine),
        // Upstream's spelling, which node selectors rely on.
        instanceType: labelValue(machine.serviceofferingname?.replace(/[^a-z\d]/gi, '')),
        zone: labelValue(machine.zonename),
        region: labelValue(session.client.config.region ?? machine.zonename),
      };
    },
  };
}
