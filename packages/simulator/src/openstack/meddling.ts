import { familyOf } from '@fairlead/core';
import type { Meddling } from '../cloud.ts';
import type { Gateway } from './gateway.ts';
import { removePool, removeVip } from './lbaas/v1.ts';
import { addRule } from './neutron/security-groups.ts';
import type { FloatingIp, Port } from './records.ts';
import type { ClusterFixture } from './cluster-fixture.ts';
import { strangers } from './strangers.ts';
import { portAt } from './traffic.ts';
import type { World } from './world.ts';

/** A load balancer of any of the three APIs. */
interface Handle {
  remove(): void;
  dropMember(): void;
  open(): void;
}

/** Gives each matching rule of these groups a twin that admits anyone, except in the groups that the cloud began with. */
function widen(world: World, groupIds: string[], family: string, ports: number[]): void {
  for (const group of groupIds.flatMap((id) => world.securityGroups.get(id) ?? [])) {
    if (group.name === 'default' || group.name === 'nodes') continue;
    const rules = world.securityGroupRules
      .where('security_group_id', group.id)
      .filter((rule) => rule.ethertype === family);
    const matching = rules.filter(
      ({ port_range_min, protocol }) => !protocol?.includes('icmp') && ports.includes(port_range_min ?? -1),
    );
    for (const same of Map.groupBy(matching, (rule) => `${rule.protocol} ${rule.port_range_min}`).values()) {
      if (!same[0] || same.some((rule) => (rule.remote_ip_prefix ?? '/0').endsWith('/0'))) continue;
      const { protocol, port_range_min, port_range_max } = same[0];
      addRule(world, group, { ethertype: family, protocol, port_range_min, port_range_max });
    }
  }
}

function v1Handle(world: World, port: Port, family: string): Handle | undefined {
  const { vips, pools, members } = world.v1;
  const [vip] = vips.where('port_id', port.id);
  const pool = pools.get(vip?.pool_id);
  if (!vip || !pool) return undefined;
  return {
    remove() {
      removeVip(world, vip);
      removePool(world, pool);
      for (const monitor of pool.health_monitors.flatMap((id) => world.v1.monitors.get(id) ?? []))
        world.v1.monitors.delete(monitor);
    },
    dropMember: () =>
      members
        .where('pool_id', pool.id)
        .slice(0, 1)
        .forEach((member) => members.delete(member)),
    open: () => widen(world, port.security_groups, family, [vip.protocol_port]),
  };
}

function v2Handle(world: World, port: Port, family: string): Handle | undefined {
  const balancers = world.v2.loadBalancers.get(port.device_id) ? world.v2 : world.octavia;
  const [balancer] = balancers.loadBalancers.where('vip_port_id', port.id);
  if (!balancer) return undefined;
  const listeners = balancers.listeners.where('loadbalancer_id', balancer.id);
  const members = listeners.flatMap(({ default_pool_id }) =>
    balancers.members.where('pool_id', default_pool_id ?? ''),
  );
  return {
    remove: () => balancers.remove(balancer),
    dropMember: () => members.slice(0, 1).forEach((member) => balancers.members.delete(member)),
    open() {
      if (balancers === world.v2)
        widen(
          world,
          port.security_groups,
          family,
          listeners.map((listener) => listener.protocol_port),
        );
      else if (balancer.provider !== 'ovn') for (const listener of listeners) listener.allowed_cidrs = null;
      else {
        const groups = members.flatMap(({ address }) => portAt(world, address)?.security_groups ?? []);
        widen(
          world,
          [...new Set(groups)],
          family,
          members.map((member) => member.protocol_port),
        );
      }
    },
  };
}

export function meddling(world: World, gateway: Gateway, fixture: ClusterFixture): Meddling {
  const { project, externalNetwork } = fixture.ids;
  const behind = (address: string): Handle => {
    const port = portAt(world, address);
    const handle =
      port && (v1Handle(world, port, familyOf(address)) ?? v2Handle(world, port, familyOf(address)));
    if (!handle) throw new Error(`no load balancer is behind ${address}`);
    return handle;
  };
  return {
    deleteLoadBalancer: (address) => behind(address).remove(),
    dropMember: (address) => behind(address).dropMember(),
    openToAll: (address) => behind(address).open(),
    reserveAddress() {
      const body = { floatingip: { floating_network_id: externalNetwork } };
      const reply = gateway.call('POST', '/network/v2.0/floatingips', body, { project, admin: false });
      return (reply as { floatingip: FloatingIp }).floatingip.floating_ip_address;
    },
    addStrangers: strangers(world, gateway, fixture),
    limitAddresses(count) {
      const used = world.floatingIps.where('project_id', project).length;
      world.behaviour.quotas.floatingip = count === undefined ? -1 : used + count;
    },
    limitListeners(count) {
      const { octavia, v2, v1 } = world;
      const used = {
        listener: [...octavia.listeners.all(), ...v2.listeners.all()],
        pool: [...octavia.pools.all(), ...v2.pools.all(), ...v1.pools.all()],
        vip: v1.vips.all(),
      };
      for (const [name, records] of Object.entries(used)) {
        const own = records.filter(({ project_id }) => project_id === project).length;
        world.behaviour.quotas[name] = count === undefined ? -1 : own + count;
      }
    },
    releaseAddress(address) {
      const [floating] = world.floatingIps.where('floating_ip_address', address);
      if (!floating) throw new Error(`${address} is not a floating IP`);
      // Its subnet still counts the address as held, as if another project had taken it.
      world.floatingIps.delete(floating);
    },
    expireTokens: () => gateway.keystone.expireTokens(),
  };
}
