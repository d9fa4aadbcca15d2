import { explain, FairleadError, serviceRef, uidName } from '@fairlead/core';
import { serviceKey, standingOf } from '@fairlead/core/internal';
import type { Call, Finding, Node, Quota, Service } from '@fairlead/core';
import * as z from 'zod';
import { collectionOf, providerPath, same } from '../api/ids.ts';
import { ifAllowed } from '../api/lookup.ts';
import { hasFailed, loadBalancer } from '../api/resources.ts';
import { holdersIn } from '../compute/holders.ts';
import { networkSubscription } from '../connection.ts';
import { checkSku } from '../edits/balancer.ts';
import { balancerId, isPreconfigured, joinsByInterface, poolId, SIDES, subnetId } from '../layout.ts';
import { baseIn, poolNames } from '../names.ts';
import { COVERAGE_FIX, coverageGap, findUncovered, inRanges, rangesOf } from '../observe/coverage.ts';
import { mayJoin } from '../observe/members.ts';
import {
  addressesIn,
  checkPoolType,
  fillsPool,
  findPool,
  memberAddress,
  memberAddresses,
} from '../observe/pools.ts';
import { countRules, MAX_RULES } from '../resources/capacity.ts';
import type { AzureResources } from '../resources/index.ts';
import { LIMITS, totalsOf } from '../security/rule-table.ts';

/** Throws if what exists is of a layout that Fairlead cannot maintain. */
export async function checkEstate(
  azure: AzureResources,
  services: readonly Service[],
  call: Call,
): Promise<void> {
  const [balancers] = await Promise.all([
    azure.arm.list(collectionOf(balancerId(azure, 'public')), loadBalancer, call),
    azure.connection.checkGroup(call),
  ]);
  const byBase = new Map(services.map((service) => [uidName(serviceRef(service)), service]));
  for (const balancer of balancers) {
    const side = SIDES.find((known) => same(balancerId(azure, known), balancer.id));
    const stray = balancer.properties.loadBalancingRules
      .map(({ name }) => byBase.get(baseIn(name) ?? ''))
      .find(Boolean);
    if (side) {
      checkSku(balancer);
      checkPoolType(azure, side, balancer, poolNames(azure.cluster, 'IPv4').usual);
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
}

type Verdict = Omit<Finding, 'check'>;
const ok = (message: string): Verdict => ({ level: 'ok', message });

function headroom({ resource, used, limit }: Quota, fix: string): Verdict {
  const message = `${used} of ${limit} ${resource} are in use`;
  return used < limit * 0.9 ? ok(message) : { level: used >= limit ? 'error' : 'warning', message, fix };
}

async function checkGroup(azure: AzureResources, nodes: readonly Node[], call: Call): Promise<Verdict> {
  const group = await azure.group.read(call);
  const gap = coverageGap(group, await findUncovered(azure, group, nodes, call));
  if (gap) return { level: 'error', message: `${gap}, so it enforces nothing there`, fix: COVERAGE_FIX };
  if (hasFailed(group))
    return {
      level: 'warning',
      message: `${group.name} is in the state Failed`,
      fix: 'The next pass writes it again.',
    };
  const totals = totalsOf(group.properties.securityRules);
  const [fullest = 'rules'] = (Object.keys(LIMITS) as (keyof typeof LIMITS)[]).sort(
    (a, b) => totals[b] / LIMITS[b] - totals[a] / LIMITS[a],
  );
  const fix = 'Remove rules, give Services the same source ranges, or turn floating IP on.';
  return headroom(
    { resource: `${fullest} of ${group.name}`, used: totals[fullest], limit: LIMITS[fullest] },
    fix,
  );
}

async function checkNetwork(azure: AzureResources, nodes: readonly Node[], call: Call): Promise<Verdict> {
  const { vnetName, subnetName } = azure.config;
  const fix = 'Check vnetName, subnetName and vnetResourceGroup in the cloud config.';
  if (!vnetName || !subnetName)
    return { level: 'warning', message: 'no subnet is configured, so internal Services are refused', fix };
  const subnet = await azure.readSubnet(undefined, call);
  if (!subnet) return { level: 'error', message: `${subnetId(azure)} does not exist`, fix };
  const ranges = rangesOf(subnet);
  const inside = nodes.filter((node) => memberAddresses(node).some((address) => inRanges(address, ranges)));
  return ok(
    `the subnet ${subnetName} (${ranges.join(', ')}) holds ${inside.length} of ${nodes.length} nodes`,
  );
}

async function readRuleQuota(azure: AzureResources, call: Call): Promise<Quota> {
  const [outer, inner] = await Promise.all(SIDES.map((side) => azure.balancers[side].read(call)));
  return { resource: 'load balancing rules', used: countRules(outer) + countRules(inner), limit: MAX_RULES };
}

async function checkBalancers(azure: AzureResources, services: readonly Service[], call: Call) {
  const [quota] = await Promise.all([readRuleQuota(azure, call), checkEstate(azure, services, call)]);
  return headroom(quota, 'Put several ports behind an ingress controller.');
}

/** What would keep nodes out of the pools, or dead members in them. */
async function checkPools(azure: AzureResources, nodes: readonly Node[], call: Call): Promise<Verdict[]> {
  const name = poolNames(azure.cluster, 'IPv4').usual;
  const verdicts: Verdict[] = [];
  for (const side of SIDES.filter((one) => isPreconfigured(azure, one))) {
    const balancer = await azure.balancers[side].read(call);
    const pool = findPool(balancer, name);
    const label = `the pre-configured pool ${name} of the ${side} load balancer`;
    if (!pool)
      verdicts.push({
        level: 'warning',
        message: `${label} is missing`,
        fix: 'Create it, or Fairlead makes and fills it for the first Service.',
      });
    else if (!fillsPool(azure, side, balancer, name) && addressesIn(pool).length + holdersIn(pool).size === 0)
      verdicts.push({
        level: 'error',
        message: `${label} is empty`,
        fix: 'Fill it, or unset preConfiguredBackendPoolLoadBalancerTypes.',
      });
  }
  const [address] = nodes.flatMap((node) => memberAddress(node, 'IPv4') ?? []);
  if (!joinsByInterface(azure) && address && (await azure.isAddressFree(address, call)) === undefined) {
    verdicts.push({
      level: 'warning',
      message:
        'Azure does not say which addresses are in use, so a node that goes while the controller is stopped stays in the pool',
      fix: 'Allow Microsoft.Network/virtualNetworks/checkIpAddressAvailability/read on the virtual network.',
    });
  }
  return verdicts.length > 0 ? verdicts : [ok('the pools can follow the nodes')];
}

const usage = z.object({
  name: z.object({ value: z.string() }),
  currentValue: z.number(),
  limit: z.number(),
});

/** The tightest of the region's limits on public IPs. */
async function readAddressQuota({ arm, config }: AzureResources, call: Call): Promise<Quota[]> {
  const network = providerPath('Network', networkSubscription(config));
  const usages = await arm.list(
    `${network}/locations/${config.location.replaceAll(' ', '')}/usages`,
    usage,
    call,
  );
  const [tightest] = usages
    .filter(({ name }) => /^(Static|IPv4StandardSku)?PublicIPAddresses$/i.test(name.value))
    .sort((a, b) => a.limit - a.currentValue - (b.limit - b.currentValue));
  return tightest ? [{ resource: 'public IPs', used: tightest.currentValue, limit: tightest.limit }] : [];
}

async function checkQuota(azure: AzureResources, call: Call): Promise<Verdict> {
  const [quota] = await readAddressQuota(azure, call);
  return quota
    ? headroom(quota, 'Ask for a higher quota, or release addresses.')
    : ok('the region reports no limit on public IPs');
}

export async function readQuotas(azure: AzureResources, call: Call): Promise<Quota[]> {
  const [addresses = [], group, rules] = await Promise.all([
    ifAllowed(readAddressQuota(azure, call)),
    azure.group.read(call),
    readRuleQuota(azure, call),
  ]);
  return [
    ...addresses,
    rules,
    { resource: 'security rules', used: totalsOf(group.properties.securityRules).rules, limit: LIMITS.rules },
  ];
}

export async function check(
  azure: AzureResources,
  allNodes: readonly Node[],
  services: readonly Service[],
  call: Call,
): Promise<Finding[]> {
  const nodes = allNodes.filter((node) => mayJoin(azure, node) && standingOf(node).state !== 'leaving');
  const poolIds = SIDES.map((side) => poolId(azure, side, poolNames(azure.cluster, 'IPv4').usual));
  const checks: Record<string, Promise<Verdict | Verdict[]>> = {
    endpoints: azure
      .zones(call)
      .then(() => ok(`${azure.connection.endpoints.resourceManager} accepts the credentials`)),
    'security group': checkGroup(azure, nodes, call),
    network: checkNetwork(azure, nodes, call),
    machines: azure.membership.check(nodes, joinsByInterface(azure) ? poolIds : [], call),
    'load balancers': checkBalancers(azure, services, call),
    pools: checkPools(azure, nodes, call),
    quota: checkQuota(azure, call),
  };
  const findings = Object.entries(checks).map(async ([name, verdicts]): Promise<Finding[]> => {
    try {
      return [await verdicts].flat().map((verdict) => ({ check: name, ...verdict }));
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      // An identity may be unable to see the quota or the subnet. Only internal Services need the second.
      const level = ['quota', 'network'].includes(name) && error.kind === 'auth' ? 'warning' : 'error';
      const fix = error.fix ?? 'Check that Azure can be reached, and run this again.';
      return [{ check: name, level, message: error.fix ? error.message : explain(error), fix }];
    }
  });
  return (await Promise.all(findings)).flat();
}
