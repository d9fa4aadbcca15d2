import type { Call, ListedBalancer } from '@fairlead/core';
import { isoTime, listedOwners, tagsFromStrings } from '@fairlead/core/internal';
import { healthOf, listWithFloatingIps, readDescription } from '@fairlead/openstack/internal';
import { isProviderName } from './api/model.ts';
import type { Context } from './context.ts';

/** A load balancer has neither tags nor an age, so both come from its VIP's port. */
export function listBalancers({ openstack, api }: Context, call: Call): Promise<ListedBalancer[]> {
  async function list() {
    const [balancers, ports] = await Promise.all([
      api.all(call),
      openstack.network.ports.select('id', 'tags', 'created_at').all({}, call),
    ]);
    const portsById = new Map(ports.map((port) => [port.id, port]));
    return balancers.map((balancer) => {
      const { id, name, description, vip, status, operatingStatus } = balancer;
      const port = portsById.get(vip?.portId ?? '');
      const { health, detail } = healthOf({
        provisioning_status: status,
        operating_status: operatingStatus ?? '',
      });
      const row: ListedBalancer = {
        kind: 'load balancer',
        id,
        name,
        addresses: vip ? [vip.address] : [],
        // A program's load balancer has its mark as its description too.
        ...listedOwners(tagsFromStrings([description, ...(port?.tags ?? [])])),
        ...readDescription(description),
        ports: balancer.ports,
        flavor: balancer.provider,
        health: operatingStatus === undefined && status === 'ACTIVE' ? 'healthy' : health,
        detail,
        createdAt: isoTime(port?.created_at),
      };
      return { row, vipPortId: vip?.portId, isControllerMade: isProviderName(name) };
    });
  }
  return listWithFloatingIps(openstack, list(), call);
}
