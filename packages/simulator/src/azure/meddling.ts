import type { Meddling } from '../cloud.ts';
import { LOCATION, resourceId, type Estate } from './estate.ts';
import type { Gate } from './gate.ts';
import { SUBNET } from './machines.ts';
import {
  addMember,
  allocate,
  deleteFrontend,
  dropMember,
  findBehind,
  type Call,
} from './meddling-with-pools.ts';
import { destinationsOf } from './security-groups.ts';
import { NODE_GROUP } from './traffic.ts';
import { lower, same, type Body, type SecurityGroup, type SecurityRule } from './wire.ts';

const ANY_PORT = { direction: 'Inbound', sourcePortRange: '*' };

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
  // The quota is for whoever is being tested.
  estate.rulesLeft++;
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

function releaseAddress(estate: Estate, call: Call, address: string): void {
  if (findBehind(estate, address)) deleteFrontend(estate, address);
  const released = estate.publicIps.all().find(({ body }) => body.properties.ipAddress === address);
  if (!released) throw new Error(`there is no public IP ${address}`);
  estate.publicIps.delete(lower(released.id));
  const { id } = allocate(estate, call, `taken-${estate.engine.random.hex()}`);
  estate.publicIps.existing(id).body.properties.ipAddress = address;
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
    limitListeners: (count = Infinity) => void (estate.rulesLeft = count),
    releaseAddress: (address) => releaseAddress(estate, call, address),
    addMember: (address, machine) => addMember(estate, call, address, machine),
    expireTokens: () => gate.expireTokens(),
  };
}
