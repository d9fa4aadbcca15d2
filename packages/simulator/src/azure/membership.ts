/** Which network interfaces are in which pools, and when one may join. */
import type { Estate, Stored } from './estate.ts';
import { isInternal } from './frontends.ts';
import { checkMemberLimits, checkRulesOfNic, hasRoomFor } from './limits.ts';
import { demand, lower, nameOf, parentOf, poolsOf, same } from './wire.ts';
import type { IpConfiguration, LoadBalancer, Nic } from './wire.ts';

interface NicMember {
  /** The IP configuration's. */
  id: string;
  address: string;
}

/** The IP configurations in each pool, by the pool's id in lower case. */
export function nicsInPools(estate: Estate, view: 'body' | 'inForce' = 'body'): Map<string, NicMember[]> {
  const members = estate.nics.all().flatMap((nic) =>
    (nic[view]?.properties.ipConfigurations ?? []).flatMap(({ name, properties }) =>
      (properties.loadBalancerBackendAddressPools ?? []).map((pool) => ({
        pool: lower(pool.id),
        id: `${nic.id}/ipConfigurations/${name}`,
        address: properties.privateIPAddress ?? '',
      })),
    ),
  );
  return Map.groupBy(members, ({ pool }) => pool);
}

/** The ids, in lower case, of the pools that a scale set's model or one of its instances names. */
export function poolsOfScaleSets(estate: Estate): Set<string> {
  const profiles = [
    ...estate.scaleSets.all().map(({ body }) => body.properties.virtualMachineProfile.networkProfile),
    ...estate.machines.all().flatMap(({ body }) => body.properties.networkProfileConfiguration ?? []),
  ];
  const nics = profiles.flatMap((profile) => profile.networkInterfaceConfigurations);
  return new Set(nics.flatMap(({ properties }) => poolsOf(properties)).map(({ id }) => lower(id)));
}

function findPool(estate: Estate, id: string) {
  const balancer = estate.loadBalancers.byId(parentOf(id));
  const pool = balancer?.body.properties.backendAddressPools.find(({ name }) => same(name, nameOf(id)));
  return balancer && pool && { balancer, pool };
}

function joinableBalancer(estate: Estate, poolId: string): Stored<LoadBalancer> {
  const found = findPool(estate, poolId);
  demand(
    found && found.balancer.state !== 'Deleting',
    'InvalidResourceReference',
    `Resource ${poolId} was not found.`,
  );
  const byAddress = found.pool.properties.loadBalancerBackendAddresses?.length;
  demand(!byAddress, 'IpBasedAndNicBasedMembersCannotBeMixed', `${poolId} cannot mix members.`);
  return found.balancer;
}

function publicSkuOf(estate: Estate, { publicIPAddress, publicIPAddressConfiguration }: IpConfiguration) {
  if (publicIPAddressConfiguration) return publicIPAddressConfiguration.sku?.name ?? 'Basic';
  return estate.publicIps.byId(publicIPAddress?.id)?.body.sku?.name;
}

/** Validates the pools that an interface names. A scale set's model or instance gets other error codes. */
export function checkPoolReferences(estate: Estate, nic: Nic, holder: 'nic' | 'scale set'): void {
  const ofSet = holder === 'scale set';
  const byType = new Map<string, string>();
  const skus = new Set(
    nic.ipConfigurations.flatMap(({ properties }) => publicSkuOf(estate, properties) ?? []),
  );
  for (const { properties: configuration } of nic.ipConfigurations) {
    for (const pool of configuration.loadBalancerBackendAddressPools ?? []) {
      const { id, body } = joinableBalancer(estate, pool.id);
      const internal = isInternal(body.properties);
      // Each IP family may have a public load balancer of its own.
      const type = internal ? 'internal' : (configuration.privateIPAddressVersion ?? 'IPv4');
      const ofNic = internal
        ? 'AnotherInternalLoadBalancerExists'
        : 'NetworkInterfaceUsesMultipleLoadBalancersOfSameType';
      demand(
        (byType.get(type) ?? id) === id,
        ofSet ? 'VMScaleSetCannotUseMultipleLoadBalancersOfSameType' : ofNic,
        `${id} and ${byType.get(type)} are of the same type, and a machine can use one of each.`,
      );
      byType.set(type, id);
      demand(
        !ofSet || !same(body.sku?.name, 'Basic'),
        'VMScaleSetCannotReferenceLoadbalancerWhenLargeScaleOrCrossAZ',
        `A scale set that spans zones cannot use the Basic load balancer ${id}.`,
      );
      demand(
        skus.add(body.sku?.name ?? '').size === 1,
        ofSet
          ? 'DifferentSkuLoadBalancerAndPublicIPAddressNotAllowedInVMSS'
          : 'DifferentSkuLoadBalancersAndPublicIPAddressNotAllowed',
        "A machine's load balancers and public IPs must all have one SKU.",
      );
    }
  }
  checkRulesOfNic(estate, nic);
}

/** Gives the size of a pool of `balancer`, by its id in lower case. */
export function poolSizes(estate: Estate, balancer: LoadBalancer): (pool: string) => number {
  const onNics = nicsInPools(estate);
  const listed = new Map(
    balancer.backendAddressPools.map(({ name, properties }) => [lower(name), properties]),
  );
  return (pool) =>
    onNics.get(pool)?.length ?? listed.get(nameOf(pool))?.loadBalancerBackendAddresses?.length ?? 0;
}

/** Throws if a pool that the interface joins has no room for one more member. */
export function checkRoomInPools(estate: Estate, before: Nic | undefined, after: Nic): void {
  const had = new Set(before && poolsOf(before).map(({ id }) => lower(id)));
  for (const joined of poolsOf(after).filter(({ id }) => !had.has(lower(id)))) {
    const { id, body } = joinableBalancer(estate, joined.id);
    if (hasRoomFor(body.properties, estate.nics.size)) continue;
    const sizeOf = poolSizes(estate, body.properties);
    checkMemberLimits(id, body.properties, (pool) => sizeOf(pool) + Number(same(pool, joined.id)));
  }
}

/** A pool shows its interfaces, so a move changes its load balancer's ETag. One that leaves loses its admin state. */
export function recordMove(estate: Estate, nic: Stored<Nic>, after: Nic | undefined): void {
  const [had, has] = [poolsOf(nic.body.properties), after ? poolsOf(after) : []];
  for (const { id } of [...had, ...has]) estate.touch(estate.loadBalancers.byId(parentOf(id)));
  for (const left of had.filter(({ id }) => !has.some((kept) => same(kept.id, id)))) {
    const pool = findPool(estate, left.id)?.pool.properties;
    if (pool?.nicAdminStates)
      pool.nicAdminStates = pool.nicAdminStates.filter(({ id }) => !same(parentOf(id), nic.id));
  }
}

/** Whatever names a pool that is deleted lets it go. */
export function forgetMissingPools(estate: Estate): void {
  const forget = (holder: Stored, nics: { properties: Nic }[] = []) => {
    for (const { properties } of nics.flatMap((nic) => nic.properties.ipConfigurations)) {
      const pools = properties.loadBalancerBackendAddressPools ?? [];
      if (pools.every(({ id }) => findPool(estate, id))) continue;
      properties.loadBalancerBackendAddressPools = pools.filter(({ id }) => findPool(estate, id));
      estate.touch(holder);
    }
  };
  for (const nic of estate.nics.values()) forget(nic, [nic.body]);
  for (const machine of estate.machines.values())
    forget(machine, machine.body.properties.networkProfileConfiguration?.networkInterfaceConfigurations);
  for (const set of estate.scaleSets.values())
    forget(set, set.body.properties.virtualMachineProfile.networkProfile.networkInterfaceConfigurations);
}
