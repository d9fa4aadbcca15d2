import { FairleadError, printable, publishedAddresses } from '@fairlead/core';
import { isLibraryOwned, isPublished, readIntent } from '@fairlead/core/internal';
import { serviceRef, uidName } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import type { Call, Finding, Node, OwnedResource, Service, ServiceCall } from '@fairlead/core';
import { checkNetworkQuotas, checkRouting, finding, marksOn } from '@fairlead/openstack/internal';
import { networkQuotaKinds, readNetworkQuotas, unlessHidden } from '@fairlead/openstack/internal';
import { isProviderName, type Balancer } from './api/model.ts';
import { listProviders } from './api/neutron.ts';
import { V1Api } from './api/v1.ts';
import type { Context } from './context.ts';
import { whyGroupsFail } from './diff/problems.ts';
import { checkNodeGroup, chooseVipSubnet } from './observe/index.ts';
import { observeOwnership } from './observe/ownership.ts';
import { capabilities, checkConfig, parse, providerOf } from './parse.ts';

const OCTAVIA_KEYS = [
  'node-selector',
  'flavor-id',
  'availability-zone',
  'enable-ingress-hostname',
  'default-tls-container-ref',
];

export async function findServing(context: Context, service: Service, call: ServiceCall) {
  const sources = {
    cluster: context.cluster,
    capabilities: capabilities[context.version],
    services: call.services?.(),
  };
  const spec = parse(context, readIntent(service, sources));
  const { owners, addresses } = await observeOwnership(context, spec, call, { withParts: false });
  const balancer = owners.balancer?.evidence.balancer;
  const address =
    addresses.find(({ attachedTo }) => attachedTo === balancer?.id)?.address ?? balancer?.vip?.address;
  return balancer && address ? { balancer, address } : undefined;
}

/** A name holds a UID and no cluster, so only the mark on the VIP's port makes a load balancer this cluster's. */
export async function listOwned(
  context: Context,
  allClusters: boolean,
  call: ServiceCall,
): Promise<OwnedResource[]> {
  const { cluster, api, floatingIps, groups } = context;
  const live = call.services?.() ?? [];
  const liveNames = new Set(live.map((service) => uidName(serviceRef(service))));
  const [all, ...others] = await Promise.all([
    api.all(call),
    api instanceof V1Api ? api.strayMonitors(liveNames, call) : [],
    floatingIps.listOwned(cluster, allClusters, call),
    groups.listOwned(allClusters, call),
  ]);
  const ports = await context.readPorts(
    all.map(({ vip }) => vip?.portId),
    call,
  );
  const marksByPort = new Map(ports.map((port) => [port.id, marksOn(port)]));
  const described = ({ description }: Balancer) => marksOn({ tags: [description] }).filter(isLibraryOwned);
  const portIds = all.filter((one) => described(one).length > 0).map(({ vip }) => vip?.portId ?? '');
  const floating = (await Promise.all(portIds.map((id) => floatingIps.onPort(id, call)))).flat();
  const balancers = all.flatMap((balancer): OwnedResource[] => {
    const { id, name, vip } = balancer;
    const tagged = marksByPort.get(vip?.portId ?? '') ?? [];
    const marks = tagged.length > 0 ? tagged : described(balancer);
    const address = floating.find((ip) => ip.port_id === vip?.portId)?.floating_ip_address ?? vip?.address;
    const resource = { resource: 'load balancer', id, name, address, marks };
    if (marks.some(({ clusterId }) => allClusters || clusterId === cluster.id))
      return [{ ...resource, standing: 'owned' }];
    if (marks.length > 0 || !isProviderName(name) || liveNames.has(name)) return [];
    return [
      {
        ...resource,
        standing: 'suspect',
        note: "No mark. Its name holds a Service's UID, which may be another cluster's.",
      },
    ];
  });
  // Without tags nothing has a mark, and what live Services use would all be suspect.
  const inUse = ({ standing, name, address = '' }: OwnedResource) =>
    standing === 'suspect' &&
    live.some(
      (service) =>
        publishedAddresses(service).includes(address) || name?.startsWith(`lb-sg-${service.metadata.uid}-`),
    );
  return [...balancers, ...others.flat().filter((resource) => !inUse(resource))];
}

/** The keys that the config sets and these APIs have no use for. */
export function idleKeys({ openstack: { config } }: Context): string[] {
  return OCTAVIA_KEYS.filter((key) => config.lineOf('LoadBalancer', key) !== undefined).map(
    (key) => `${key} has no effect on Neutron LBaaS`,
  );
}

const quotaKinds = ({ api, managesGroups }: Context) => ({
  ...api.quotas,
  ...networkQuotaKinds(managesGroups),
});

export const readQuotas = (context: Context, call: Call) =>
  unlessHidden(readNetworkQuotas(context.openstack, quotaKinds(context), call));

export async function check(context: Context, nodes: readonly Node[], call: Call): Promise<Finding[]> {
  const provider = findProvider(context, call);
  const findings = await Promise.all([
    finding('endpoints', () => checkEndpoint(context, call)),
    finding('provider', async () => ({
      level: 'ok',
      message: `load balancers are made by ${(await provider) ?? 'the default provider'}`,
    })),
    finding('source ranges', async () => checkRanges(context, await provider.catch(() => undefined), call)),
    checkNetworks(context, nodes, call),
    checkNetworkQuotas(context.openstack, quotaKinds(context), call),
  ]);
  const idle = idleKeys(context).map((message) => ({ message, fix: 'Remove the key.' }));
  return [...findings.flat(), ...idle.map((one): Finding => ({ check: 'config', level: 'warning', ...one }))];
}

type Verdict = Omit<Finding, 'check'>;

async function checkEndpoint({ openstack, api, version }: Context, call: Call): Promise<Verdict> {
  const message = `${version} at ${openstack.endpoint('lbaas')} has ${(await api.all(call)).length} load balancers`;
  if (await openstack.network.ports.mayTag(call)) return { level: 'ok', message };
  const fix = 'Delete Services while the controller runs.';
  return { level: 'warning', message: `${message}, and no tags, so gc can only list suspects`, fix };
}

/** The provider of new load balancers. Undefined where neither the config nor the cloud says. */
async function findProvider(context: Context, call: Call): Promise<string | undefined> {
  const [wanted, offered] = [providerOf(context), await listProviders(context.openstack, call)];
  const found = offered?.find((one) => (wanted ? one.name === wanted.toLowerCase() : one.default));
  if (found || !offered) return found?.name ?? wanted;
  const cause = wanted
    ? `Neutron has no provider "${printable(wanted, 80)}"`
    : 'Neutron has no default provider';
  const fix = `Set lb-provider to one of: ${offered.map(({ name }) => name).join(', ')}.`;
  throw new FairleadError('config', `lb-provider: ${cause}`, { fix });
}

async function checkRanges(context: Context, provider: string | undefined, call: Call): Promise<Verdict> {
  const refused = (fix?: string) =>
    ({ level: 'warning', message: 'Services that set source ranges are refused', fix }) as const;
  if (context.version === 'lbaas-v1') return refused('Use LBaaS v2 or Octavia for them.');
  if (!context.managesGroups) return refused('Set manage-security-groups and node-security-group.');
  await checkNodeGroup(context, call);
  if (whyGroupsFail(provider)) return refused('Set lb-provider = haproxy, or use Octavia.');
  return { level: 'ok', message: "a security group on each VIP's port enforces them" };
}

async function checkNetworks(context: Context, nodes: readonly Node[], call: Call): Promise<Finding[]> {
  const { floatingNetworkId: external, internalLb } = context.config;
  const routing: Finding[] = [];
  const networks = await finding('networks', async () => {
    const subnet = await chooseVipSubnet(
      context,
      { subnetId: undefined, families: ['IPv4', 'IPv6'] },
      nodes,
      call,
    );
    const placed = `VIPs go on subnet ${subnet.cidr}`;
    if (!external || internalLb || subnet.ip_version === 6)
      return { level: 'ok', message: `${placed}, without floating IPs` };
    if (!(await context.topology.externalNetworks(call)).some(({ id }) => id === external))
      throw new FairleadError('config', `floating-network-id: ${external} is not an external network`, {
        fix: 'Correct the id.',
      });
    routing.push(await checkRouting(context.openstack, subnet, external, call));
    return { level: 'ok', message: `${placed}, with floating IPs from network ${external}` };
  });
  return [networks, ...routing];
}

/** When every published address leads to a load balancer that is not ours, the API or the cluster is the wrong one. */
export async function checkEstate(context: Context, services: readonly Service[], call: Call): Promise<void> {
  const published = services.filter(isPublished);
  const [first] = published;
  if (!first) return;
  checkConfig(context);
  if (context.managesGroups) await checkNodeGroup(context, call);
  const isAstray = async (service: Service) =>
    !(await findServing(context, service, call)) &&
    (await context.floatingIps.withAddress(publishedAddresses(service), call)).some(
      (ip) => ip.port_id !== null,
    );
  if ((await Promise.all(published.map(isAstray))).includes(false)) return;
  throw new FairleadError(
    'config',
    `every published address, such as that of ${serviceKey(first.metadata)}, leads to something other than its Service's ${context.version} load balancer`,
    { fix: 'Check use-octavia, lb-version and --adopt-from.' },
  );
}
