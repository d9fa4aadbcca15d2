import type { Cluster } from '@fairlead/core';
import type { OpenStack, Port, SecurityGroupRule } from '@fairlead/openstack';
import { FloatingIps, Lookup, SecurityGroups, Topology, type LbaasApi } from '@fairlead/openstack/internal';
import type { BalancerApi } from './api/model.ts';
import { lookUpBy, readerOf } from './api/reads.ts';
import { V1Api } from './api/v1.ts';
import { V2Api } from './api/v2.ts';

export type Context = ReturnType<typeof createContext>;

export function createContext(openstack: OpenStack, cluster: Cluster, version: LbaasApi) {
  const { clock } = openstack.runtime;
  const { ports, securityGroupRules } = openstack.network;
  const config = openstack.config.LoadBalancer;
  const api: BalancerApi = version === 'lbaas-v2' ? new V2Api(openstack) : new V1Api(openstack);
  return {
    openstack,
    cluster,
    version,
    api,
    config,
    managesGroups: version === 'lbaas-v2' && config.manageSecurityGroups,
    topology: new Topology(openstack),
    floatingIps: new FloatingIps(openstack),
    groups: new SecurityGroups(openstack, cluster),
    readPorts: readerOf<Port>(clock, ports),
    portsByTag: new Lookup<Pick<Port, 'id' | 'tags'>>({
      clock,
      list: (tags, call) => ports.select('id', 'tags').all({ 'tags-any': tags }, call),
      keysOf: (port) => port.tags,
    }),
    rulesByPeer: lookUpBy<SecurityGroupRule>(clock, securityGroupRules, 'remote_group_id'),
    /** By the Service's UID: the load balancer last worked on. It is read by id if a lagging list lacks it. */
    lastSeen: new Map<string, string>(),
  };
}
