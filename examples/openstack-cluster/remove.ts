import { allFinished } from '@fairlead/core';
import type { ClusterClient } from '@fairlead/openstack/cluster';
import { GROUPS } from './build.ts';

/** Finds each part by its name, so it also cleans up after a build that failed. */
export async function remove(cloud: ClusterClient, name: string): Promise<void> {
  const { floatingIps, routers, networks, ports, securityGroups } = cloud.network;
  const { loadBalancers, deleteWithParts } = cloud.loadBalancing();
  for (const { id } of await floatingIps.all({ description: `api.${name}` })) await floatingIps.delete(id);
  for (const { id } of await loadBalancers.all({ name: `api.${name}` })) await deleteWithParts(id);
  await allFinished((await cloud.instanceGroups(GROUPS)).map((group) => cloud.deleteGroup(group)));

  const own = await networks.all({ name });
  for (const router of await routers.all({ name })) {
    for (const subnetId of own.flatMap(({ subnets }) => subnets))
      await cloud.removeRouterInterface(router.id, subnetId);
    await routers.delete(router.id);
  }
  // A build that stopped between creating a port and tagging it leaves one that no group knows.
  const unused = (await ports.all({ network_id: own.map(({ id }) => id) })).filter(
    (port) => !port.device_owner,
  );
  for (const { id } of unused) await ports.delete(id);
  for (const { id } of own) await networks.delete(id);
  for (const { id } of await securityGroups.all({ name })) await securityGroups.delete(id);
}
