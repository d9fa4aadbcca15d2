import type { Cluster } from '@fairlead/core';
import type { OpenStack, Port, SecurityGroupRule } from '@fairlead/openstack';
import { FloatingIps, Lookup, SecurityGroups, Topology } from '@fairlead/openstack/load-balancing';
import type { Driver } from './driver.ts';
import { lookUpBy, readerOf } from './reads.ts';

export type Context = ReturnType<typeof createContext>;

export function createContext(openstack: OpenStack, cluster: Cluster, driver: Driver) {
  const { clock } = openstack.runtime;
  const { ports, securityGroupRules } = openstack.network;
  return {
    openstack,
    cluster,
    driver,
    config: openstack.config.LoadBalancer,
    topology: new Topology(openstack),
    floatingIps: new FloatingIps(openstack),
    groups: new SecurityGroups(openstack, cluster),
    readPorts: readerOf<Port>(clock, ports),
    portsByTag: new Lookup<Port>({
      clock,
      list: (tags, call) => ports.all({ 'tags-any': tags }, call),
      keysOf: (port) => port.tags,
    }),
    rulesByPeer: lookUpBy<SecurityGroupRule>(clock, securityGroupRules, 'remote_group_id'),
    /** By the Service's UID: the load balancer last worked on, and the one whose address a call last returned. */
    lastSeen: new Map<string, string>(),
    lastServed: new Map<string, string>(),
  };
}
