import { allFinished, type Call, type Node } from '@fairlead/core';
import type { Machines } from '../compute/machines.ts';
import type { OpenStack } from '../connection.ts';
import type { Server } from '../resources/compute.ts';
import { exactlyOne } from './look-up.ts';
import { clusterComputeResources } from './resources.ts';
import type { ClusterSpec, Wait } from './spec.ts';

export interface InstanceGroupSpec {
  /** Its server group is named `<cluster>-<name>`. */
  name: string;
  minSize: number;
  maxSize?: number | undefined;
  generation?: number | undefined;
}

export interface InstanceGroup extends InstanceGroupSpec {
  serverGroupId: string;
  targetSize: number;
  members: {
    server: Server;
    node: Node | undefined;
    /** Its `cluster_generation` or `ig_generation` metadata is not the present one. */
    needsUpdate: boolean;
  }[];
}

export interface GroupQuery extends Call {
  nodes?: readonly Node[] | undefined;
  clusterGeneration?: number | undefined;
}

export function groupOperations(
  openstack: OpenStack,
  spec: ClusterSpec,
  machines: Machines,
  deleteServer: (id: string, wait?: Wait) => Promise<void>,
) {
  const { serverGroups } = clusterComputeResources(openstack);
  const { ports, floatingIps } = openstack.network;
  /** Give these to a group's ports, so that one which never got its server is deleted with the group. */
  const groupPortTags = (name: string) => [`KubernetesCluster=${spec.name}`, `KopsInstanceGroup=${name}`];

  return {
    groupPortTags,

    /** A group with no server group is left out, and so is a member that has vanished. */
    async instanceGroups(
      wanted: readonly InstanceGroupSpec[],
      query: GroupQuery = {},
    ): Promise<InstanceGroup[]> {
      const { nodes = [], clusterGeneration = 0 } = query;
      const nodeOf = new Map(nodes.map((node) => [node.spec?.providerID?.split('/').at(-1), node]));
      const byName = Map.groupBy(await serverGroups.all({}, query), ({ name }) => name);
      const groups = wanted.map(async (group): Promise<InstanceGroup[]> => {
        const name = `${spec.name}-${group.name}`;
        if (!byName.has(name)) return [];
        const { id, members: ids } = exactlyOne(byName.get(name) ?? [], `server group named "${name}"`);
        const servers = await Promise.all(
          ids.map((one) => machines.findById(one, query, nodeOf.get(one)?.metadata.name)),
        );
        const isStale = ({ metadata }: Server) =>
          metadata.cluster_generation !== String(clusterGeneration) ||
          metadata.ig_generation !== String(group.generation ?? 0);
        const members = servers
          .filter((server) => server !== undefined)
          .map((server) => ({ server, node: nodeOf.get(server.id), needsUpdate: isStale(server) }));
        return [{ ...group, serverGroupId: id, targetSize: group.minSize, members }];
      });
      return (await Promise.all(groups)).flat();
    },

    /** Deletes the group's floating IPs, servers and ports, and last the group. It can be repeated after a failure. */
    async deleteGroup(
      { name, serverGroupId }: Pick<InstanceGroup, 'name' | 'serverGroupId'>,
      wait: Wait & { keepFloatingIps?: boolean } = {},
    ): Promise<void> {
      const tags = groupPortTags(name);
      const members = (await serverGroups.find(serverGroupId, wait))?.members ?? [];
      const [attached, tagged] = await Promise.all([
        ports.all({ device_id: members }, wait),
        openstack
          .networkExtensions(wait)
          .then((known) => (known.has('standard-attr-tag') ? ports.all({ tags }, wait) : [])),
      ]);
      const own = [...attached, ...tagged.filter(({ device_id }) => device_id === '')];
      // Once its server is gone, only the tags would lead a second try to a port.
      const untagged = attached.filter((port) => tags.some((tag) => !port.tags.includes(tag)));
      await allFinished(untagged.map((port) => ports.trySetTags(port.id, [...port.tags, ...tags], wait)));
      const addresses = wait.keepFloatingIps
        ? []
        : await floatingIps.all({ port_id: own.map(({ id }) => id) }, wait);
      await allFinished(addresses.map(({ id }) => floatingIps.delete(id, wait)));
      await allFinished(members.map((id) => deleteServer(id, wait)));
      await allFinished(own.map(({ id }) => ports.delete(id, wait)));
      await serverGroups.delete(serverGroupId, wait);
    },
  };
}
