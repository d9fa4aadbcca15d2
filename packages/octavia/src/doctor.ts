import { isOwned, explain, FairleadError, HttpError, isKind, parseReply, path } from '@fairlead/core';
import { errorOf, isPublished } from '@fairlead/core/internal';
import type { Call, Finding, Node, Quota, Service } from '@fairlead/core';
import {
  checkNetworkQuotas,
  checkRouting,
  checkTags,
  clusterTag,
  finding,
  findFloatingSource,
  networkQuotaKinds,
  quotaFinding,
  quotaOf,
  readNetworkQuotas,
  unlessHidden,
} from '@fairlead/openstack/internal';
import * as z from 'zod';
import type { Context } from './api/context.ts';
import { featuresOf } from './features.ts';
import { locateService } from './inspect.ts';
import { foreignness } from './balancer-use.ts';

const quotaReply = z.object({ quota: z.object({ load_balancer: z.number().nullish() }) });
const providersReply = z.object({ providers: z.array(z.object({ name: z.string() })) });

export async function check(context: Context, nodes: readonly Node[], call: Call): Promise<Finding[]> {
  const { openstack, config } = context;
  const findings = await Promise.all([
    checkVersion(context, call),
    checkProvider(context, call),
    checkNetworks(context, nodes, call),
    checkBalancerQuota(context, call),
    checkMarks(context, call),
    checkGroups(context, call),
    checkNetworkQuotas(openstack, networkQuotaKinds(config.manageSecurityGroups), call),
  ]);
  return findings.flat();
}

function checkVersion({ openstack, config }: Context, call: Call): Promise<Finding> {
  return finding('endpoints', async () => {
    const features = featuresOf(await openstack.octaviaVersion(call), config.lbProvider);
    const found = `Octavia 2.${features.minor} at ${openstack.endpoint('load-balancer')}`;
    if (features.allowedCidrs || (features.ovn && config.manageSecurityGroups))
      return { level: 'ok', message: found };
    const fix = features.ovn
      ? 'Set manage-security-groups in the config.'
      : 'Upgrade Octavia to API 2.12 or newer.';
    return {
      level: 'warning',
      message: `${found} cannot enforce source ranges, so Services that set them are refused`,
      fix,
    };
  });
}

async function checkProvider({ openstack, config: { lbProvider } }: Context, call: Call): Promise<Finding[]> {
  const request = { ...call, method: 'GET', path: '/lbaas/providers', operation: 'provider_list' } as const;
  // Policy may hide the list, and then there is nothing to say.
  const reply = lbProvider && (await openstack.request('load-balancer', request).catch(() => undefined));
  if (!reply) return [];
  const names = parseReply(reply, providersReply).providers.map(({ name }) => name);
  if (names.includes(lbProvider))
    return [{ check: 'provider', level: 'ok', message: `provider ${lbProvider} is enabled` }];
  return [
    {
      check: 'provider',
      level: 'error',
      message: `Octavia has no provider ${lbProvider}`,
      fix: `Set lb-provider to one of: ${names.join(', ')}.`,
    },
  ];
}

async function checkNetworks(context: Context, nodes: readonly Node[], call: Call): Promise<Finding[]> {
  const { openstack, config, topology } = context;
  let routing: Finding[] = [];
  const networks = await finding('networks', async () => {
    if (config.memberSubnetId) await topology.subnet(config.memberSubnetId, call);
    const onNetwork = config.networkId ? (await topology.subnetsOf(config.networkId, call))[0] : undefined;
    const subnet = config.subnetId
      ? await topology.subnet(config.subnetId, call)
      : (onNetwork ?? (await topology.subnetOfNodes(nodes, 'IPv4', call)));
    if (!subnet) {
      return {
        level: 'warning',
        message: "no subnet is configured, and none was found from the nodes' servers",
        fix: 'Set subnet-id in the config.',
      };
    }
    const placed = `load balancers go on subnet ${subnet.name || subnet.id} (${subnet.cidr})`;
    routing = await checkOvnProbes(context, subnet.id, call);
    if (config.internalLb || subnet.ip_version === 6) return { level: 'ok', message: placed };
    const [source] = await findFloatingSource(topology, config, subnet.id, call);
    if (!source)
      return {
        level: 'warning',
        message: `${placed}, and there is no external network`,
        fix: 'Set floating-network-id, or internal-lb.',
      };
    if (!(await topology.externalNetworks(call)).some(({ id }) => id === source.networkId)) {
      return {
        level: 'error',
        message: `${source.networkId} is not an external network`,
        fix: 'Correct floating-network-id in the config.',
      };
    }
    routing.push(await checkRouting(openstack, subnet, source.networkId, call));
    // Every public Service needs this list.
    await openstack.network.floatingIps.select('id').all({ floating_network_id: source.networkId }, call);
    return { level: 'ok', message: `${placed}, with floating IPs from network ${source.networkId}` };
  });
  return [networks, ...routing];
}

/** Up to Zed the OVN provider probes from the network's metadata port, and fails a monitor where there is none. */
async function checkOvnProbes(
  { openstack, config }: Context,
  subnetId: string,
  call: Call,
): Promise<Finding[]> {
  if (config.lbProvider !== 'ovn' || config.createMonitor === false) return [];
  if (!featuresOf(await openstack.octaviaVersion(call), 'ovn').probesFromMetadataPort) return [];
  const filter = { fixed_ips: config.memberSubnetId ?? subnetId, device_owner: 'network:distributed' };
  if ((await openstack.network.ports.all(filter, call)).length > 0) return [];
  const message =
    "the members' subnet has no network:distributed port that this project can see, so OVN may fail health monitors";
  return [
    {
      check: 'monitors',
      level: 'warning',
      message,
      fix: "Ask the cloud's operator to enable OVN's metadata port.",
    },
  ];
}

async function checkMarks({ openstack, cluster }: Context, call: Call): Promise<Finding[]> {
  const marked = await openstack.octavia.loadBalancers
    .all({ tags: [clusterTag(cluster.id)] }, call)
    .catch(() => []);
  // An API that fails is another check's finding.
  return checkTags(
    openstack,
    marked.map((balancer) => balancer.vip_port_id),
    call,
  ).catch(() => []);
}

async function checkGroups({ openstack, config }: Context, call: Call): Promise<Finding[]> {
  if (!config.manageSecurityGroups) return [];
  const found = await finding('security groups', async () => {
    await openstack.network.securityGroups.select('id').all({ name: 'default' }, call);
    return { level: 'ok', message: 'security groups can be read' };
  });
  return [found];
}

async function readBalancerQuota({ openstack }: Context, call: Call): Promise<Quota[]> {
  const request = {
    ...call,
    method: 'GET',
    path: path`/lbaas/quotas/${openstack.projectId}`,
    operation: 'quota_get',
  } as const;
  const [reply, used] = await Promise.all([
    openstack.request('load-balancer', request),
    openstack.octavia.loadBalancers.select('id').all({}, call),
  ]);
  return [quotaOf('load balancers', used.length, parseReply(reply, quotaReply).quota.load_balancer ?? -1)];
}

export async function readQuotas(context: Context, call: Call): Promise<Quota[]> {
  const kinds = networkQuotaKinds(context.config.manageSecurityGroups);
  const reads = [readBalancerQuota(context, call), readNetworkQuotas(context.openstack, kinds, call)];
  return (await Promise.all(reads.map(unlessHidden))).flat();
}

function checkBalancerQuota(context: Context, call: Call): Promise<Finding> {
  return finding('quota', async () => {
    const [quota] = await unlessHidden(readBalancerQuota(context, call));
    const fix = "Ask the cloud's operator for them.";
    return quota
      ? quotaFinding(quota)
      : { level: 'warning', message: "Octavia's quotas cannot be read", fix };
  });
}

/**
 * One Service that points astray is that Service's problem. When every published one does, the cluster name
 * or the project is wrong, and taking the Lease would leave them all without a controller.
 */
export async function checkEstate(context: Context, services: readonly Service[], call: Call): Promise<void> {
  await context.openstack.octaviaVersion(call);
  const problemOf = async (service: Service) => {
    try {
      const { spec, ownerships } = await locateService(context, service, call);
      const named = ownerships.balancers.find(({ evidence }) => evidence.pointedTo);
      const problem = named && !ownerships.balancers.some(isOwned) && foreignness(named.evidence, spec);
      return problem ? errorOf([problem]) : undefined;
    } catch (error) {
      if (isKind(error, 'refused') || (error instanceof HttpError && error.status === 403)) return error;
      throw error;
    }
  };
  const problems = await Promise.all(services.filter(isPublished).map(problemOf));
  if (problems.length === 0 || problems.includes(undefined)) return;
  throw new FairleadError(
    'config',
    `none of the ${problems.length} load balancers that Services already have can be maintained: ${explain(problems[0])}`,
    {
      fix: "Check --cluster-name, --adopt-from and the credentials' project.",
    },
  );
}
