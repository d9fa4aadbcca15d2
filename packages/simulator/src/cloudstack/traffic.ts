import { cidrContains, isCidr } from '@fairlead/core';
import type { Packet } from '../cloud.ts';
import type { CloudModel } from '../serve.ts';
import type { BalancerRule } from './records.ts';
import { rulesOn, type World } from './world.ts';

/**
 * The router's HAProxy checks each member with its defaults: a connect every 2 s that may take 2 s, and three
 * failures. Nothing is assumed of an appliance's monitor.
 */
const MONITOR_DELAY_MS = 3 * (2000 + 2000);

/** The rule that takes a packet. A VPC has no firewall, and its ACLs do not filter what the load balancer takes in. */
function ruleFor(world: World, { from, to, port, protocol }: Packet): BalancerRule | undefined {
  const admits = (cidrs: string[]) =>
    cidrs.length === 0 || cidrs.some((cidr) => (isCidr(cidr) ? cidrContains(cidr, from) : cidr === from));
  const rule = [...world.rules.values()].find(
    (one) => one.live && one.publicport === port && one.address.ipaddress === to,
  );
  const transport = rule?.live?.protocol === 'udp' ? 'udp' : 'tcp';
  if (!rule?.live || transport !== protocol.toLowerCase()) return undefined;
  // Only the router's HAProxy reads a rule's own sources.
  if (isOnRouter(world, rule) && !admits(rule.live.cidrs)) return undefined;
  const isOpen = rulesOn(world.firewall, rule.address).some(
    ({ live, protocol: allowed, startport = 1, endport = 65535, cidrs }) =>
      live && allowed === transport && startport <= port && port <= endport && admits(cidrs),
  );
  return isOpen || rule.address.vpcid ? rule : undefined;
}

const isOnRouter = (world: World, rule: BalancerRule) => !world.networks.get(rule.networkid)?.appliance;

/** The addresses that these machines have on the rule's network, if they run. */
function runningAt(world: World, rule: BalancerRule, ids: Iterable<string>): string[] {
  return [...ids].flatMap((id) => {
    const machine = world.machines.get(id);
    const nic = machine?.nics.find(({ networkid }) => networkid === rule.networkid);
    return nic && machine?.state === 'Running' ? nic.ipaddress : [];
  });
}

export function traffic(world: World): Pick<CloudModel, 'reach' | 'keepsOpen' | 'monitorDelayMs'> {
  return {
    reach(packet, { dead = [] } = {}) {
      const rule = ruleFor(world, packet);
      if (!rule) return [];
      return runningAt(world, rule, rule.live?.members ?? [])
        .filter((ip) => !(isOnRouter(world, rule) && dead.includes(ip)))
        .map((ip) => `${ip}:${rule.privateport}`)
        .sort();
    },
    // A reload leaves the old HAProxy process with its connections, so the machine need not be a member any more.
    keepsOpen(packet, backend) {
      const rule = ruleFor(world, packet);
      return (
        rule !== undefined &&
        runningAt(world, rule, world.machines.keys()).some((ip) => backend.startsWith(`${ip}:`))
      );
    },
    monitorDelayMs(packet) {
      const rule = ruleFor(world, packet);
      return rule && isOnRouter(world, rule) ? MONITOR_DELAY_MS : undefined;
    },
  };
}
