import { Batcher, type Call, type Instances } from '@fairlead/core';
import { unlessForbidden } from '../client/failures.ts';
import type { OpenStack } from '../connection.ts';
import type { Port } from '../resources/network.ts';
import { nodeAddresses, unpublishedAddresses, type NamedAddress } from './addresses.ts';
import type { Machines } from './machines.ts';
import { formatProviderId } from './provider-id.ts';

const LABEL_VALUE = /^[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/;
/** Powered off, and able to come back. */
const STOPPED = new Set(['SHUTOFF', 'SHELVED', 'SHELVED_OFFLOADED', 'SOFT_DELETED']);

export function createInstances(openstack: OpenStack, machines: Machines): Instances {
  const { config, env } = openstack;
  const instanceTypes = instanceTypeReader(openstack);
  const networkNames = new Batcher<string, string>({
    clock: openstack.runtime.clock,
    async run(ids, call) {
      const networks = await openstack.network.networks.select('id', 'name').all({ id: ids }, call);
      return ids.map((id) => networks.find((network) => network.id === id)?.name ?? '');
    },
  });
  const addressesOf = async (port: Port, call?: Call): Promise<NamedAddress[]> => {
    const network = await networkNames.submit(port.network_id, call);
    return port.fixed_ips.map(({ ip_address }) => ({ network, address: ip_address, floating: false }));
  };

  return {
    instanceExists: async (node, call) => (await machines.find(node, call)) !== undefined,
    instanceShutdown: async (node, call) => STOPPED.has((await machines.get(node, call)).status),

    async instanceMetadata(node, call) {
      const server = await machines.get(node, call);
      const [ports, instanceType] = await Promise.all([
        machines.portsOfServer(server.id, call),
        server.flavor?.id ? instanceTypes.submit(server.flavor.id, call) : undefined,
      ]);
      const trunked = await Promise.all(ports.trunked.map((port) => addressesOf(port, call)));
      const region = env.OS_CCM_REGIONAL === 'true' ? (config.region ?? '') : '';
      const addresses = nodeAddresses(server, ports.attached, trunked.flat(), config.Networking);
      return {
        providerID: formatProviderId({ region, serverId: server.id }),
        addresses,
        otherAddresses: unpublishedAddresses(server, [...ports.attached, ...ports.trunked], addresses),
        ordered: Boolean(config.Networking.addressSortOrder),
        instanceType,
        zone: toLabelValue(server['OS-EXT-AZ:availability_zone']) || undefined,
        region: toLabelValue(config.region ?? '') || undefined,
      };
    },
  };
}

/** A flavor's name never changes, so each is read once. A deleted flavor goes by its id. */
function instanceTypeReader({
  compute: { flavors },
  runtime: { clock },
}: OpenStack): Batcher<string, string> {
  const names = new Map<string, string>();
  return new Batcher({
    clock,
    async run(ids, call) {
      const unknown = () => [...new Set(ids)].filter((id) => !names.has(id));
      const listed = unknown().length > 1 ? await unlessForbidden(flavors.all({}, call)) : undefined;
      for (const { id, name } of listed ?? []) names.set(id, name);
      await Promise.all(
        unknown().map(async (id) => names.set(id, (await flavors.find(id, call))?.name ?? '')),
      );
      return ids.map((id) => LABEL_VALUE.exec(names.get(id) ?? '')?.[0] ?? toLabelValue(id));
    },
  });
}

function toLabelValue(text: string): string {
  const trim = (value: string) => value.replace(/^[-_.]+|[-_.]+$/g, '');
  return trim(trim(text.replace(/[^\w.-]+/g, '-')).slice(0, 63));
}
