import { FairleadError, type Call, type ListedBalancer } from '@fairlead/core';
import { isoTime, listedOwners } from '@fairlead/core/internal';
import * as z from 'zod';
import { collectionOf, lower, providerPath } from '../api/ids.ts';
import { ifAllowed } from '../api/lookup.ts';
import { loadBalancer, type Balancer, type Frontend, type PublicIp } from '../api/resources.ts';
import { networkSubscription } from '../connection.ts';
import { balancerId } from '../layout.ts';
import { baseIn } from '../names.ts';
import { frontendAddress, rulesOn } from '../observe/frontends.ts';
import { addressOf, listedOn, upstreamTag } from '../observe/public-ips.ts';
import type { NetworkState } from '../observe/state.ts';
import type { AzureResources } from '../resources/index.ts';
import { tagsOf } from '../tags.ts';
import { stateOf } from './describe.ts';
import { frontendMarks } from './inventory.ts';

/** Each cluster has its own. An identity with rights on one resource group alone gets those of that group. */
async function readBalancers(azure: AzureResources, call: Call): Promise<Balancer[]> {
  const list = (path: string) => azure.arm.list(path, loadBalancer, call);
  const all = await ifAllowed(
    list(`${providerPath('Network', networkSubscription(azure.config))}/loadBalancers`),
  );
  return all ?? list(collectionOf(balancerId(azure, 'public')));
}

const dated = z.object({ id: z.string(), createdTime: z.string().nullish() });

/** Only Resource Manager's own list says when a resource was made. The rows can do without. */
async function readAges(azure: AzureResources, call: Call): Promise<Map<string, string | undefined>> {
  const query = {
    $filter: "resourceType eq 'Microsoft.Network/publicIPAddresses'",
    $expand: 'createdTime',
  };
  const found = await azure.arm
    .list(`/subscriptions/${networkSubscription(azure.config)}/resources`, dated, call, query)
    .catch((error: unknown) => {
      if (!(error instanceof FairleadError)) throw error;
      return [];
    });
  return new Map(found.map(({ id, createdTime }) => [lower(id), isoTime(createdTime)]));
}

function addressRow(ip: PublicIp, createdAt: string | undefined): ListedBalancer {
  const { ipConfiguration, natGateway } = ip.properties;
  const namedFor = listedOn(ip);
  return {
    kind: 'address',
    id: ip.id,
    name: ip.name,
    addresses: [addressOf(ip) ?? []].flat(),
    ...listedOwners(tagsOf(ip)),
    namedFor: namedFor.length > 0 ? namedFor : undefined,
    // Upstream's tag goes with the last Service, and the name stays.
    madeByCluster: upstreamTag(ip, 'cluster') || /^(.+)-a[0-9a-f]{31}(-|$)/i.exec(ip.name)?.[1],
    flavor: ip.sku?.name ?? undefined,
    health: 'unknown',
    detail: (ipConfiguration ?? natGateway) ? 'in other use' : undefined,
    createdAt,
  };
}

/** Services share one Azure load balancer, so a frontend stands for each one's own. */
function frontendRow(
  ips: NetworkState['ips'],
  balancer: Balancer,
  frontend: Frontend,
  ip: ListedBalancer | undefined,
): ListedBalancer[] {
  const [marks, rules] = [frontendMarks(ips, balancer, frontend), rulesOn(balancer, frontend)];
  if (marks.length === 0 && ![frontend, ...rules].some(({ name }) => baseIn(name))) return [];
  const { health, detail } = stateOf(balancer);
  return [
    {
      ...ip,
      kind: 'load balancer',
      id: `${balancer.id}/frontendIPConfigurations/${frontend.name}`,
      name: frontend.name,
      addresses: [frontendAddress(frontend, ips) ?? []].flat(),
      marks,
      madeByCluster: ip?.madeByCluster ?? balancer.name.replace(/-internal$/, ''),
      ports: rules.length,
      flavor: balancer.sku?.name ?? undefined,
      health,
      detail,
    },
  ];
}

export async function listBalancers(azure: AzureResources, call: Call): Promise<ListedBalancer[]> {
  const [{ ips }, balancers, ages] = await Promise.all([
    azure.read(call, { everywhere: true }),
    readBalancers(azure, call),
    readAges(azure, call),
  ]);
  const loose = new Map([...ips].map(([id, ip]) => [id, addressRow(ip, ages.get(id))]));
  const frontends = balancers.flatMap((balancer) =>
    balancer.properties.frontendIPConfigurations.flatMap((frontend) => {
      const ipId = lower(frontend.properties.publicIPAddress?.id);
      const rows = frontendRow(ips, balancer, frontend, loose.get(ipId));
      if (rows.length > 0) loose.delete(ipId);
      return rows;
    }),
  );
  const addresses = [...loose.values()];
  return [
    ...frontends,
    ...addresses.filter(({ marks, kept, namedFor }) => marks.length > 0 || kept || namedFor),
  ];
}
