import { cidrContains, isIp } from '@fairlead/core';
import { provisioningState, type Estate } from './estate.ts';
import { acceptFrontends, rangesOf } from './frontends.ts';
import { checkMemberLimits, checkRuleLimits, spendRuleQuota } from './limits.ts';
import { nicsInPools, poolSizes, poolsOfScaleSets } from './membership.ts';
import { checkLinksKeepFrontends } from './private-links.ts';
import { acceptRules } from './rules.ts';
import { checkChildNames, demand, lower, nameOf, parentOf, poolsOf, repeated, same } from './wire.ts';
import type { Body, Child, LoadBalancer, Member, Pool } from './wire.ts';

const CHILDREN = [
  'frontendIPConfigurations',
  'backendAddressPools',
  'loadBalancingRules',
  'probes',
  'outboundRules',
  'inboundNatRules',
] as const;

/** Members inside the parent's body are not applied. Whether leaving them out clears them is unknown, so it does. */
function keepMembers({ name, properties }: Child<Pool>, before: Child<Pool>[]): Child<Pool> {
  const old =
    properties.loadBalancerBackendAddresses && before.find((pool) => same(pool.name, name))?.properties;
  const { loadBalancerBackendAddresses, nicAdminStates } = old ?? {};
  return { name, properties: { ...properties, loadBalancerBackendAddresses, nicAdminStates } };
}

function checkHasFrontend(id: string, balancer: LoadBalancer): void {
  demand(
    balancer.frontendIPConfigurations.length > 0 || CHILDREN.every((kind) => balancer[kind].length === 0),
    'LoadBalancerWithoutFrontendIPCantHaveChildResources',
    `Load balancer ${id} has no frontend, so it can have no other child.`,
  );
}

function checkNoFailedMember(estate: Estate, id: string): void {
  const failed = estate.nics
    .all()
    .find(
      (nic) =>
        provisioningState(nic) === 'Failed' &&
        poolsOf(nic.body.properties).some((pool) => same(parentOf(pool.id), id)),
    );
  demand(
    !failed,
    'ReferencedResourceNotProvisioned',
    `Resource ${failed?.id}, which ${id} uses, is in Failed state.`,
  );
}

export function checkNoScaleSetUses(estate: Estate, id: string, pools: Child<Pool>[]): void {
  const named = pools.length > 0 ? poolsOfScaleSets(estate) : undefined;
  demand(
    !pools.some(({ name }) => named?.has(lower(`${id}/backendAddressPools/${name}`))),
    'LoadBalancerInUseByVirtualMachineScaleSet',
    `${id} is in use by a virtual machine scale set.`,
  );
}

export function acceptLoadBalancer(
  estate: Estate,
  id: string,
  given: Body<Partial<LoadBalancer>>,
): Body<LoadBalancer> {
  const lists = CHILDREN.map((kind) => {
    const children = given.properties[kind] ?? [];
    checkChildNames(children);
    return [kind, children.map((child) => ({ ...child, properties: { ...child.properties } }))];
  });
  const balancer = { ...given.properties, ...Object.fromEntries(lists) } as LoadBalancer;
  const body = { ...given, sku: { name: 'Basic', tier: 'Regional', ...given.sku }, properties: balancer };
  const old = estate.loadBalancers.byId(id)?.body;
  demand(
    !old || same(old.sku?.name, body.sku.name),
    'SkuCannotBeChangedOnUpdate',
    `The SKU of ${id} cannot change.`,
  );
  acceptFrontends(estate, id, body);
  checkHasFrontend(id, balancer);
  acceptRules(estate, id, balancer);
  checkLinksKeepFrontends(estate, id, balancer);
  checkNoFailedMember(estate, id);

  const before = old?.properties.backendAddressPools ?? [];
  balancer.backendAddressPools = balancer.backendAddressPools.map((pool) => keepMembers(pool, before));
  checkRuleLimits(estate, id, balancer);
  checkMemberLimits(id, balancer, poolSizes(estate, balancer));
  const dropped = before.filter(
    (pool) => !balancer.backendAddressPools.some(({ name }) => same(name, pool.name)),
  );
  checkNoScaleSetUses(estate, id, dropped);
  spendRuleQuota(estate, old?.properties, balancer);
  return body;
}

function checkAddressMembers(estate: Estate, pool: Pool, members: Child<Member>[]): void {
  checkChildNames(members);
  const twice = repeated(members, ({ properties }) => properties.ipAddress ?? '');
  demand(!twice, 'DuplicateBackendAddress', `${twice?.properties.ipAddress} is in the pool twice.`);
  for (const { name, properties } of members) {
    const address = properties.ipAddress ?? '';
    demand(isIp(address), 'InvalidRequestFormat', `Member ${name} has an invalid address.`);
    const own = properties.virtualNetwork?.id ?? (properties.subnet && parentOf(properties.subnet.id));
    demand(
      Boolean(pool.virtualNetwork) !== Boolean(own),
      'IpBasedLbShouldHaveVnetPropertyEitherOnPoolOrBackendAddressLevel',
      `Member ${name} needs one network.`,
    );
    const network = own ?? pool.virtualNetwork?.id;
    const ranges = rangesOf(estate, network);
    demand(ranges.length > 0, 'InvalidResourceReference', `Resource ${network} was not found.`);
    demand(
      ranges.some((range) => cidrContains(range, address)),
      'BackendAddressNotInVirtualNetwork',
      `${address} is not in ${network}.`,
    );
  }
}

/** A pool's own PUT must repeat its interfaces exactly, and can change only their admin state. */
function nicAdminStates(estate: Estate, id: string, given: Child<Member>[]): Pool['nicAdminStates'] {
  const sent = given.map(({ properties }) => ({
    id: lower(properties.networkInterfaceIPConfiguration?.id),
    adminState: properties.adminState ?? 'None',
  }));
  const present = new Set(
    nicsInPools(estate)
      .get(lower(id))
      ?.map((member) => lower(member.id)),
  );
  demand(
    sent.length === present.size && sent.every((member) => present.delete(member.id)),
    'ModificationOfNICIpConfigBackendPoolNotSupported',
    `Operation on ${id} would add, modify or delete members that are network interfaces.`,
  );
  return sent.filter(({ adminState }) => !same(adminState, 'None'));
}

/** The load balancer after a PUT of one pool. */
export function acceptPool(
  estate: Estate,
  id: string,
  parent: Body<LoadBalancer>,
  pool: Pool,
): Body<LoadBalancer> {
  const name = nameOf(id);
  checkChildNames([{ name }]);
  const given = pool.loadBalancerBackendAddresses ?? [];
  const odd = given.find(({ properties }) => !/^(none|up|down)$/i.test(properties.adminState ?? 'None'));
  demand(!odd, 'InvalidRequestFormat', `Member ${odd?.name} has an invalid admin state.`);
  const members = given.filter(({ properties }) => properties.ipAddress);
  const onNics = given.filter(({ properties }) => !properties.ipAddress);
  const properties = {
    ...pool,
    loadBalancerBackendAddresses: members,
    nicAdminStates: nicAdminStates(estate, id, onNics),
  };
  demand(
    onNics.length === 0 || members.length === 0,
    'IpBasedAndNicBasedMembersCannotBeMixed',
    `${id} cannot mix members.`,
  );
  demand(
    members.length === 0 || same(parent.sku?.name, 'Standard'),
    'IpBasedPoolNeedsStandardSku',
    'Only a Standard load balancer takes addresses as members.',
  );
  const others = parent.properties.backendAddressPools.filter((other) => !same(other.name, name));
  const balancer = { ...parent.properties, backendAddressPools: [...others, { name, properties }] };
  checkHasFrontend(parentOf(id), balancer);
  checkMemberLimits(parentOf(id), balancer, poolSizes(estate, balancer));
  checkAddressMembers(estate, pool, members);
  return { ...parent, properties: balancer };
}
