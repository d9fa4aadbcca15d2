import { parseReply, type Call, type ListedBalancer } from '@fairlead/core';
import { isoTime, listedOwners, serviceKey, tagsFromStrings } from '@fairlead/core/internal';
import type { Balancer, OpenStack } from '@fairlead/openstack';
import { healthOf, listWithFloatingIps, readDescription } from '@fairlead/openstack/internal';
import * as z from 'zod';
import { isControllerMade, parseServiceTag, userTags, vipsOf, warmClusterOf } from './balancer-use.ts';

const flavorsReply = z.object({ flavors: z.array(z.object({ id: z.string(), name: z.string() })) });

/** By id. Policy may hide the list, and then the id has to do. */
async function flavorNames(openstack: OpenStack, call: Call): Promise<Map<string, string>> {
  const request = { ...call, method: 'GET', path: '/lbaas/flavors', operation: 'flavor_list' } as const;
  const reply = await openstack.request('load-balancer', request).catch(() => undefined);
  return new Map(reply && parseReply(reply, flavorsReply).flavors.map(({ id, name }) => [id, name]));
}

function rowOf(balancer: Balancer, flavors: ReadonlyMap<string, string>): ListedBalancer {
  const { id, name, flavor_id: flavorId } = balancer;
  const users = [name, ...userTags(balancer)].flatMap((tag) => parseServiceTag(tag) ?? []);
  const { health, detail } = healthOf(balancer);
  return {
    kind: 'load balancer',
    id,
    name,
    addresses: vipsOf(balancer).map(({ address }) => address),
    ...listedOwners(tagsFromStrings(balancer.tags)),
    ...readDescription(balancer.description),
    ...(users[0] && { namedFor: [...new Set(users.map(serviceKey))], madeByCluster: users[0].clusterName }),
    warmFor: warmClusterOf(balancer),
    ports: balancer.listeners.length,
    flavor: flavorId ? (flavors.get(flavorId) ?? flavorId) : balancer.provider,
    health,
    detail,
    createdAt: isoTime(balancer.created_at),
  };
}

export function listBalancers(openstack: OpenStack, call: Call): Promise<ListedBalancer[]> {
  async function list() {
    const all = await openstack.octavia.loadBalancers.all({}, call);
    const flavors = all.some(({ flavor_id }) => flavor_id)
      ? await flavorNames(openstack, call)
      : new Map<string, string>();
    return all
      .filter(({ provisioning_status }) => provisioning_status !== 'DELETED')
      .map((balancer) => ({
        row: rowOf(balancer, flavors),
        vipPortId: balancer.vip_port_id,
        isControllerMade: isControllerMade(balancer) || warmClusterOf(balancer) !== undefined,
      }));
  }
  return listWithFloatingIps(openstack, list(), call);
}
