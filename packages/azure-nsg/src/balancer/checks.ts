import { explain, FairleadError, isPublished, serviceKey, serviceRef, uidName } from '@fairlead/core';
import type { Call, Finding, Node, Service } from '@fairlead/core';
import * as z from 'zod';
import { refuseUnsupported } from '../annotations.ts';
import { collectionOf, providerPath, same } from '../api/ids.ts';
import { hasFailed, loadBalancer } from '../api/resources.ts';
import { inRanges } from './addresses.ts';
import { coverageError, coverageOf } from './coverage.ts';
import { SIDES, type Estate } from './estate.ts';
import { baseIn, poolNames } from './names.ts';
import { checkPoolType, eligibleNodes, findPool, memberAddress } from './pools.ts';
import { checkSku, countRules, MAX_RULES } from './revise.ts';

/** Throws if what exists is of a layout that Fairlead cannot maintain. */
export async function checkEstate(estate: Estate, services: readonly Service[], call: Call): Promise<void> {
  const balancers = await estate.connection.arm.list(
    collectionOf(estate.balancerId('public')),
    loadBalancer,
    call,
  );
  const byBase = new Map(services.map((service) => [uidName(serviceRef(service)), service]));
  for (const balancer of balancers) {
    const side = SIDES.find((known) => same(estate.balancerId(known), balancer.id));
    const stray = balancer.properties.loadBalancingRules
      .map(({ name }) => byBase.get(baseIn(name) ?? ''))
      .find(Boolean);
    if (side) {
      checkSku(balancer);
      checkPoolType(estate, side, findPool(balancer, poolNames(estate.cluster, 'IPv4').usual));
    } else if (stray) {
      throw new FairleadError(
        'refused',
        `the Service ${serviceKey(stray.metadata)} is on the load balancer ${balancer.name}, and Fairlead keeps only one public and one internal one`,
        {
          fix: "Check --cluster-name and loadBalancerName. With multiple load balancers, move the Services to the cluster's first one before you switch.",
        },
      );
    }
  }
  // A Service that Fairlead has served and that was edited since must not keep the controller from starting.
  const inherited = services.filter(
    (service) =>
      isPublished(service) && !service.status?.conditions?.some(({ type }) => type === 'LoadBalancerReady'),
  );
  for (const service of inherited) {
    try {
      refuseUnsupported(service);
    } catch (error) {
      if (!(error instanceof FairleadError) || error.kind !== 'refused') continue;
      throw new FairleadError('refused', `the Service ${serviceKey(service.metadata)}: ${error.message}`, {
        fix: error.fix,
      });
    }
  }
}

type Verdict = Omit<Finding, 'check'>;
const ok = (message: string): Verdict => ({ level: 'ok', message });

function headroom(what: string, used: number, limit: number, fix: string): Verdict {
  const message = `${used} of ${limit} ${what} are in use`;
  return used < limit * 0.9 ? ok(message) : { level: used >= limit ? 'error' : 'warning', message, fix };
}

async function checkGroup(estate: Estate, nodes: readonly Node[], call: Call): Promise<Verdict> {
  const group = await estate.group.read(call);
  const gap = coverageError(group, await coverageOf(estate, group, call)(nodes));
  if (gap) throw gap;
  if (hasFailed(group))
    return {
      level: 'warning',
      message: `${group.name} is in the state Failed`,
      fix: 'The next pass writes it again.',
    };
  return headroom(
    `rules of ${group.name}`,
    group.properties.securityRules.length,
    1000,
    'Remove rules, or give Services the same source ranges.',
  );
}

async function checkNetwork(estate: Estate, nodes: readonly Node[], call: Call): Promise<Verdict> {
  const { vnetName, subnetName } = estate.connection.config;
  const fix = 'Check vnetName, subnetName and vnetResourceGroup in the cloud config.';
  if (!vnetName || !subnetName)
    return { level: 'warning', message: 'no subnet is configured, so internal Services are refused', fix };
  const subnet = (await estate.readSubnet(undefined, call))?.properties;
  if (!subnet) return { level: 'error', message: `${estate.subnetId()} does not exist`, fix };
  const ranges = subnet.addressPrefix ? [subnet.addressPrefix] : (subnet.addressPrefixes ?? []);
  const inside = nodes.filter((node) =>
    [memberAddress(node, 'IPv4'), memberAddress(node, 'IPv6')].some(
      (address) => address && inRanges(address, ranges),
    ),
  );
  return ok(
    `the subnet ${subnetName} (${ranges.join(', ')}) holds ${inside.length} of ${nodes.length} nodes`,
  );
}

async function checkMachines(estate: Estate, nodes: readonly Node[], call: Call): Promise<Verdict> {
  const found = await Promise.all(nodes.map((node) => estate.machines.find(node, call)));
  const missing = nodes.filter((_, at) => !found[at]).map(({ metadata }) => metadata.name);
  if (missing.length === 0) return ok(`each of the ${nodes.length} eligible nodes has its machine`);
  return {
    level: 'warning',
    message: `no machine matches ${missing.slice(0, 10).join(', ')}`,
    fix: "Check the Nodes' provider ids, and resourceGroup in the cloud config.",
  };
}

async function checkBalancers(estate: Estate, services: readonly Service[], call: Call): Promise<Verdict> {
  const [balancers] = await Promise.all([
    Promise.all(SIDES.map((side) => estate.balancers[side].read(call))),
    checkEstate(estate, services, call),
  ]);
  return headroom(
    'load balancing rules',
    balancers.reduce((count, balancer) => count + countRules(balancer), 0),
    MAX_RULES,
    'Put several ports behind an ingress controller.',
  );
}

const usage = z.object({
  name: z.object({ value: z.string() }),
  currentValue: z.number(),
  limit: z.number(),
});

async function checkQuota({ connection: { arm, config } }: Estate, call: Call): Promise<Verdict> {
  const network = providerPath('Network', config.networkResourceSubscriptionID ?? config.subscriptionId);
  const usages = await arm.list(
    `${network}/locations/${config.location.replaceAll(' ', '')}/usages`,
    usage,
    call,
  );
  const [tightest] = usages
    .filter(({ name }) => /^(Static|IPv4StandardSku)?PublicIPAddresses$/i.test(name.value))
    .sort((a, b) => a.limit - a.currentValue - (b.limit - b.currentValue));
  return tightest
    ? headroom(
        'public IPs',
        tightest.currentValue,
        tightest.limit,
        'Ask for a higher quota, or release addresses.',
      )
    : ok('the region reports no limit on public IPs');
}

export function check(
  estate: Estate,
  allNodes: readonly Node[],
  services: readonly Service[],
  call: Call,
): Promise<Finding[]> {
  const nodes = eligibleNodes(estate, allNodes);
  const checks: Record<string, Promise<Verdict>> = {
    endpoints: estate
      .zones(call)
      .then(() => ok(`${estate.connection.endpoints.resourceManager} accepts the credentials`)),
    'security group': checkGroup(estate, nodes, call),
    network: checkNetwork(estate, nodes, call),
    machines: checkMachines(estate, nodes, call),
    'load balancers': checkBalancers(estate, services, call),
    quota: checkQuota(estate, call),
  };
  return Promise.all(
    Object.entries(checks).map(async ([name, verdict]): Promise<Finding> => {
      try {
        return { check: name, ...(await verdict) };
      } catch (error) {
        if (!(error instanceof FairleadError)) throw error;
        // An identity with rights on one resource group cannot see the subscription's quota, and works all the same.
        const level = name === 'quota' && error.kind === 'auth' ? 'warning' : 'error';
        return {
          check: name,
          level,
          message: error.fix ? error.message : explain(error),
          fix: error.fix ?? 'Check that Azure can be reached, and run this again.',
        };
      }
    }),
  );
}
