import type { Meddling } from '../cloud.ts';
import { LOCATION, resourceId, type Estate } from './estate.ts';
import type { Gate } from './gate.ts';
import { idsOf, SUBNET } from './machines.ts';
import { forgetMissingPools, nicsInPools } from './membership.ts';
import { destinationsOf } from './security-groups.ts';
import { frontendAddress, NODE_GROUP } from './traffic.ts';
import {
  lower,
  nameOf,
  parentOf,
  same,
  type Body,
  type Nic,
  type NicProfile,
  type SecurityGroup,
  type SecurityRule,
} from './wire.ts';

type Call = (method: string, id: string, body?: object) => unknown;

const ANY_PORT = { direction: 'Inbound', sourcePortRange: '*' };

function behind(estate: Estate, address: string) {
  for (const stored of estate.loadBalancers.values()) {
    const body = structuredClone(stored.body);
    const frontend = body.properties.frontendIPConfigurations.find(
      (candidate) => frontendAddress(estate, candidate) === address,
    );
    if (!frontend) continue;
    const rules = body.properties.loadBalancingRules.filter(({ properties }) =>
      same(nameOf(properties.frontendIPConfiguration.id), frontend.name),
    );
    return { id: stored.id, body, frontend, rules };
  }
  throw new Error(`no load balancer has the address ${address}`);
}

function deleteFrontend(estate: Estate, address: string): void {
  const { id, body, frontend, rules } = behind(estate, address);
  const balancer = body.properties;
  balancer.frontendIPConfigurations = balancer.frontendIPConfigurations.filter((other) => other !== frontend);
  balancer.loadBalancingRules = balancer.loadBalancingRules.filter((rule) => !rules.includes(rule));
  const inUse = new Set(
    balancer.loadBalancingRules.map(({ properties }) => lower(nameOf(properties.probe?.id ?? ''))),
  );
  balancer.probes = balancer.probes.filter(({ name }) => inUse.has(lower(name)));
  estate.place(estate.loadBalancers, id, body);
  if (balancer.frontendIPConfigurations.length > 0 || estate.scaleSets.size > 0) return;
  estate.loadBalancers.delete(lower(id));
  forgetMissingPools(estate);
}

function dropMember(estate: Estate, address: string): void {
  const { id, body, rules } = behind(estate, address);
  const poolId = lower(rules[0]?.properties.backendAddressPool?.id);
  body.properties.backendAddressPools
    .find(({ name }) => same(name, nameOf(poolId)))
    ?.properties.loadBalancerBackendAddresses?.pop();
  estate.place(estate.loadBalancers, id, body);
  const nic = estate.nics.byId(parentOf(nicsInPools(estate).get(poolId)?.at(-1)?.id ?? ''));
  const instance = estate.machines.byId(nic?.body.properties.virtualMachine?.id);
  const profiles =
    instance?.body.properties.networkProfileConfiguration?.networkInterfaceConfigurations ?? [];
  for (const holder of [nic?.body, ...profiles]) {
    for (const { properties } of holder?.properties.ipConfigurations ?? []) {
      properties.loadBalancerBackendAddressPools = properties.loadBalancerBackendAddressPools?.filter(
        (pool) => !same(pool.id, poolId),
      );
    }
  }
}

function editGroup(
  estate: Estate,
  call: Call,
  edit: (rules: SecurityGroup['securityRules'], freePriority: (from: number) => number) => void,
): void {
  const body = structuredClone(estate.securityGroups.byId(NODE_GROUP)?.body) as Body<SecurityGroup>;
  const rules = body.properties.securityRules;
  const freePriority = (from: number): number =>
    rules.some(({ properties }) => properties.priority === from) ? freePriority(from + 1) : from;
  edit(rules, freePriority);
  call('PUT', NODE_GROUP, body);
}

/** Moves the address out of each rule that it shares, into a copy that admits everyone; and out of the denials. */
function openToAll(estate: Estate, call: Call, address: string): void {
  editGroup(estate, call, (rules, freePriority) => {
    for (const rule of rules.filter(({ properties }) => destinationsOf(properties).includes(address))) {
      const others = destinationsOf(rule.properties).filter((destination) => destination !== address);
      const open = {
        ...rule.properties,
        sourceAddressPrefix: '*',
        sourceAddressPrefixes: [],
        destinationAddressPrefix: address,
        destinationAddressPrefixes: [],
      };
      rule.properties = {
        ...rule.properties,
        destinationAddressPrefix: undefined,
        destinationAddressPrefixes: others,
      };
      if (others.length === 0) rules.splice(rules.indexOf(rule), 1);
      if (same(open.access, 'Deny')) continue;
      const priority = freePriority(open.priority);
      rules.push({
        name: others.length === 0 ? rule.name : `${rule.name}.${priority}`,
        properties: { ...open, priority },
      });
    }
  });
}

function allocate(estate: Estate, call: Call, name: string, tags?: Record<string, string>) {
  const id = resourceId('publicIPAddresses', name);
  // The limit is for whoever is being tested.
  estate.addressLimit++;
  call('PUT', id, {
    location: LOCATION,
    tags,
    sku: { name: 'Standard' },
    properties: { publicIPAllocationMethod: 'Static' },
  });
  return { id, address: estate.publicIps.byId(id)?.body.properties.ipAddress ?? '' };
}

/** Another cluster of the same name under upstream's controller, and an administrator's own rules. */
function addStranger(estate: Estate, call: Call, serial: number): void {
  const base = `a${estate.engine.random.hex().slice(0, 31)}`;
  const tags = {
    'k8s-azure-service': `default/${serial === 0 ? 'web' : `web-${serial}`}`,
    'k8s-azure-cluster-name': 'kubernetes',
  };
  const ip = allocate(estate, call, `kubernetes-${base}`, tags);
  const id = resourceId('loadBalancers', `stranger-${serial}`);
  const rule = {
    protocol: 'Tcp',
    frontendPort: 80,
    backendPort: 80,
    frontendIPConfiguration: { id: `${id}/frontendIPConfigurations/${base}` },
  };
  call('PUT', id, {
    location: LOCATION,
    sku: { name: 'Standard' },
    properties: {
      frontendIPConfigurations: [
        {
          name: base,
          properties: serial % 4 === 3 ? { subnet: { id: SUBNET } } : { publicIPAddress: { id: ip.id } },
        },
      ],
      loadBalancingRules: [{ name: `${base}-TCP-80`, properties: rule }],
    },
  });
  editGroup(estate, call, (rules, freePriority) => {
    const add = (name: string, from: number, rest: Partial<SecurityRule>) =>
      rules.push({
        name,
        properties: { ...ANY_PORT, access: 'Allow', protocol: 'Tcp', priority: freePriority(from), ...rest },
      });
    const name = 'k8s-azure-lb_allow_IPv4_d39272f7f57ed937951650d93992ad77';
    const web = rules.find(
      (known) => known.name === name && known.properties.sourceAddressPrefix === 'Internet',
    )?.properties;
    if (web)
      Object.assign(web, {
        destinationAddressPrefixes: [...destinationsOf(web), ip.address],
        destinationAddressPrefix: undefined,
      });
    else if (rules.every((known) => known.name !== name))
      add(name, 500, {
        sourceAddressPrefix: 'Internet',
        destinationAddressPrefix: ip.address,
        destinationPortRanges: ['80'],
      });
    if (serial >= 100) return;
    add(`admin-${serial}`, serial % 2 === 0 ? 100 : 500, {
      description: 'SSH from the office',
      sourceAddressPrefix: '203.0.113.0/28',
      destinationApplicationSecurityGroups: [{ id: resourceId('applicationSecurityGroups', 'bastions') }],
      destinationPortRange: '22',
    });
  });
}

/** Puts a machine in the pool of someone else's load balancer, as a control plane's installer does. */
export function joinOtherBalancer(estate: Estate, call: Call, name: string, internal: boolean): void {
  const id = resourceId('loadBalancers', internal ? 'other-internal' : 'other');
  if (!estate.loadBalancers.byId(id)) {
    const properties = internal
      ? { subnet: { id: SUBNET } }
      : { publicIPAddress: { id: allocate(estate, call, 'other').id } };
    call('PUT', id, {
      location: LOCATION,
      sku: { name: 'Standard' },
      properties: {
        frontendIPConfigurations: [{ name: 'other', properties }],
        backendAddressPools: [{ name: 'other' }],
      },
    });
  }
  const { machine, nic } = idsOf(estate, name);
  const isInstance = estate.machines.byId(machine)?.body.properties.networkProfileConfiguration;
  const holder = isInstance ? machine : nic;
  const body = call('GET', holder) as Body<Nic & { networkProfileConfiguration?: NicProfile }>;
  const [profile = body] = body.properties.networkProfileConfiguration?.networkInterfaceConfigurations ?? [];
  for (const { properties } of profile.properties.ipConfigurations.slice(0, 1))
    (properties.loadBalancerBackendAddressPools ??= []).push({ id: `${id}/backendAddressPools/other` });
  call('PUT', holder, body);
}

export function createMeddling(estate: Estate, gate: Gate, call: Call): Meddling {
  const made = { reserved: 0, strangers: 0 };
  return {
    deleteLoadBalancer: (address) => deleteFrontend(estate, address),
    dropMember: (address) => dropMember(estate, address),
    openToAll: (address) => openToAll(estate, call, address),
    reserveAddress: () => allocate(estate, call, `reserved-${made.reserved++}`).address,
    addStrangers(count) {
      for (let added = 0; added < count; added++) addStranger(estate, call, made.strangers++);
    },
    limitAddresses: (count = Infinity) => void (estate.addressLimit = estate.publicIps.size + count),
    expireTokens: () => gate.expireTokens(),
  };
}
