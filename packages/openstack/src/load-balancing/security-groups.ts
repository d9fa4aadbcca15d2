import { allFinished, Batcher, securityGroupName } from '@fairlead/core';
import type { Call, Cluster, Mark, OwnedResource, ServiceRef } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import { editWithRevision } from '../client/revision.ts';
import type { OpenStack } from '../connection.ts';
import type { Port, SecurityGroup } from '../resources/network.ts';
import type { GroupHolder, GroupOp, SeenGroups } from './group-diff.ts';
import { Lookup, oldestFirst, uniqueById } from './lookup.ts';
import { clusterTag, marksOn } from './tags.ts';

interface PortChange {
  portId: string;
  groupId: string;
  on: boolean;
}

/** One group for each Service. Its name holds the Service's UID, which proves it ours. */
export class SecurityGroups {
  readonly #openstack: OpenStack;
  readonly #cluster: Cluster;
  readonly #groupsBy: Record<'name' | 'id', Lookup<SecurityGroup>>;
  readonly #portsByGroup: Lookup<GroupHolder>;
  readonly #portChanges: Batcher<PortChange, undefined>;

  constructor(openstack: OpenStack, cluster: Cluster) {
    const { clock } = openstack.runtime;
    const { securityGroups, ports } = openstack.network;
    const by = (field: 'name' | 'id') =>
      new Lookup<SecurityGroup>({
        clock,
        list: (keys, call) => securityGroups.all({ [field]: keys }, call),
        keysOf: (group) => [group[field]],
      });
    this.#openstack = openstack;
    this.#cluster = cluster;
    this.#groupsBy = { name: by('name'), id: by('id') };
    this.#portsByGroup = new Lookup({
      clock,
      async list(ids, call) {
        // A Neutron without the extension fails on the filter.
        const filters = (await openstack.networkExtensions(call)).has('port-security-groups-filtering');
        return ports
          .select('id', 'security_groups', 'fixed_ips')
          .all(filters ? { security_groups: ids } : {}, call);
      },
      keysOf: (port) => port.security_groups,
    });
    this.#portChanges = new Batcher({
      clock,
      gatherMs: 20,
      run: (changes, call) => this.#changePorts(changes, call),
    });
  }

  withIds(ids: readonly string[], call: Call): Promise<SecurityGroup[]> {
    return this.#groupsBy.id.find(ids, call);
  }

  /** The ports that have any of these groups. */
  portsWith(groupIds: readonly string[], call: Call): Promise<GroupHolder[]> {
    return this.#portsByGroup.find(groupIds, call);
  }

  /**
   * The groups that are named after these Services, which are the Service itself and those whose place it takes.
   * `others` are further groups that become its own.
   */
  async observe(
    services: readonly ServiceRef[],
    call: Call,
    others: readonly SecurityGroup[] = [],
  ): Promise<SeenGroups> {
    const named = await this.#groupsBy.name.find(services.map(securityGroupName), call);
    const groups = oldestFirst(uniqueById([...named, ...others]));
    const [holders, taggable] = await Promise.all([
      this.portsWith(
        groups.map(({ id }) => id),
        call,
      ),
      this.#openstack.network.securityGroups.mayTag(call),
    ]);
    return { groups, holders, taggable };
  }

  /** The groups of the Service's namesake in another cluster. */
  async ofNamesake(service: ServiceRef, clusterId: string, call: Call): Promise<SecurityGroup[]> {
    const isNamesake = (mark: Mark) => mark.uid !== service.uid && serviceKey(mark) === serviceKey(service);
    const groups = await this.#openstack.network.securityGroups.all({ tags: [clusterTag(clusterId)] }, call);
    return groups.filter((group) => marksOn(group).some(isNamesake));
  }

  /** `made` carries a new group's id from the step that creates it to the later ones. */
  async execute(op: GroupOp, made: { groupId?: string | undefined }, call: Call): Promise<void> {
    const { securityGroups: groups, securityGroupRules: rules } = this.#openstack.network;
    const removeRules = (ids: string[]) => allFinished(ids.map((id) => rules.delete(id, call)));
    const groupId = op.groupId ?? made.groupId ?? '';
    if (op.do === 'create') {
      const group = await groups.create({ name: op.name, description: op.description }, call);
      made.groupId = group.id;
      // Neutron adds egress rules, which would let the ports send what their own groups forbid.
      if (!op.keepsEgress) await removeRules(group.security_group_rules.map(({ id }) => id));
    } else if (op.do === 'rename') await groups.update(groupId, { name: op.name }, call);
    else if (op.do === 'tag') await groups.trySetTags(groupId, op.tags, call);
    else if (op.do === 'remove-rules') await removeRules(op.ruleIds);
    else if (op.do === 'delete') await groups.delete(groupId, call);
    else if (op.do === 'add-rules')
      await rules.createMany(
        op.rules.map((rule) => ({ ...rule, security_group_id: groupId })),
        call,
      );
    else {
      const on = op.do === 'attach';
      await allFinished(op.portIds.map((portId) => this.#portChanges.submit({ portId, groupId, on }, call)));
    }
  }

  async listOwned(allClusters: boolean, call: Call): Promise<OwnedResource[]> {
    const groups = await this.#openstack.network.securityGroups
      .select('id', 'name', 'description', 'tags')
      .all({}, call);
    return groups.flatMap(({ id, name, description, tags }): OwnedResource[] => {
      const marks = marksOn({ tags });
      const resource = { resource: 'security group', id, name, marks };
      if (marks.some(({ clusterId }) => allClusters || clusterId === this.#cluster.id))
        return [{ ...resource, standing: 'owned' }];
      const alike =
        marks.length === 0 &&
        name.startsWith('lb-sg-') &&
        (allClusters || description.endsWith(` in cluster ${this.#cluster.name}`));
      return alike ? [{ ...resource, standing: 'suspect', note: "No mark, and a controller's name." }] : [];
    });
  }

  /** All pending changes to a port go in one PUT. */
  async #changePorts(changes: PortChange[], call: Call): Promise<(undefined | Error)[]> {
    const { ports } = this.#openstack.network;
    const byPort = Map.groupBy(changes, ({ portId }) => portId);
    const edit = (port: Port) => {
      const groups = new Set(port.security_groups);
      for (const { groupId, on } of byPort.get(port.id) ?? []) groups[on ? 'add' : 'delete'](groupId);
      return { security_groups: [...groups] };
    };
    // A port that has gone with its server needs no change.
    const present = await ports.all({ id: [...byPort.keys()] }, call);
    const results = new Map(
      present.map((port) => [
        port.id,
        editWithRevision(ports, port, edit, call).then(
          () => undefined,
          (error: Error) => error,
        ),
      ]),
    );
    return Promise.all(changes.map(async ({ portId }) => results.get(portId)));
  }
}
