import { canonicalCidr, isCidr, type Tags } from '@fairlead/core';
import { asRange } from '@fairlead/core/internal';
import * as z from 'zod';
import { listing } from './client.ts';

export const ANYWHERE = '0.0.0.0/0';

const id = z.string();
const optional = z.string().optional();
/** Some commands and versions send numbers as strings. */
const port = z.coerce.number();
const flag = z.union([z.boolean(), z.stringbool()]).default(false);

export const tags = z
  .array(z.object({ key: z.string(), value: z.string().default('') }))
  .default([])
  .transform((pairs): Tags => Object.fromEntries(pairs.map(({ key, value }) => [key, value])));

/** Spaces or commas separate them, by command. Blank admits everyone, and a rule also takes bare addresses. */
const cidrs = optional.transform((text = '') => {
  const listed = text
    .split(/[\s,]+/)
    .map(asRange)
    .filter(isCidr)
    .map(canonicalCidr);
  return text.trim() === '' ? [ANYWHERE] : [...new Set(listed)].sort();
});

const protocol = z.string().toLowerCase().default('tcp');

const storedAddress = z.object({
  ...{ id, ipaddress: z.string(), state: z.string(), allocated: optional, tags },
  ...{ associatednetworkid: optional, vpcid: optional, issourcenat: flag, isstaticnat: flag, issystem: flag },
  ...{ account: optional, domainid: optional },
});

/**
 * On an address that is about to be released by a server that leaves its tags to the next holder. The value is the time
 * of the allocation that the tags speak of, so they count for no later one.
 */
export const RELEASING_TAG = 'fairlead-releasing';

const address = storedAddress.transform((one) => {
  const isOutdated = RELEASING_TAG in one.tags && one.tags[RELEASING_TAG] !== one.allocated;
  return { ...one, tags: isOutdated ? {} : one.tags, storedTags: one.tags };
});

/**
 * On a rule whose deletion the router failed. The server shows it as Active with all its members, but holds those
 * for revoked, and leaves them out of the router's next config. So such a rule is read as one that is being deleted.
 */
export const REVOKED_TAG = 'fairlead-revoked';

const storedRule = z.object({
  ...{ id, name: z.string(), algorithm: z.string(), protocol, state: z.string(), tags },
  ...{
    publicport: port,
    privateport: port,
    publicip: z.string(),
    publicipid: id,
    networkid: id,
    cidrlist: cidrs,
  },
});

const rule = storedRule.transform((one) => (REVOKED_TAG in one.tags ? { ...one, state: 'Deleting' } : one));

const firewallRule = z.object({
  ...{ id, ipaddressid: id, ipaddress: optional, protocol, state: z.string(), tags },
  ...{ startport: port.optional(), endport: port.optional(), cidrlist: cidrs },
});

const forwarding = z.object({ id, ipaddressid: id, publicport: port, publicendport: port.optional() });

const machine = z.object({
  ...{
    id,
    name: z.string(),
    state: z.string(),
    zonename: optional,
    publicip: optional,
    serviceofferingname: optional,
  },
  nic: z
    .array(
      z.object({
        networkid: id,
        ipaddress: optional,
        ip6address: optional,
        isdefault: flag,
        secondaryip: z.array(z.object({ ipaddress: z.string() })).default([]),
      }),
    )
    .default([]),
});

const network = z
  .object({
    ...{ id, name: z.string(), zoneid: optional, vpcid: optional },
    service: z
      .array(z.object({ name: z.string(), provider: z.array(z.object({ name: z.string() })).default([]) }))
      .default([]),
  })
  .transform(({ service, ...rest }) => {
    const balancing = service.find(({ name }) => name === 'Lb');
    const provider = balancing?.provider[0]?.name;
    return {
      ...rest,
      balances: balancing !== undefined,
      hasFirewall: service.some(({ name }) => name === 'Firewall'),
      hasDns: service.some(({ name }) => name === 'Dns'),
      /** Undefined where the server does not say. */
      onRouter: provider?.endsWith('VirtualRouter'),
    };
  });

export type Address = z.infer<typeof address>;
/** A load balancer rule. */
export type Rule = z.infer<typeof rule>;
export type FirewallRule = z.infer<typeof firewallRule>;
export type Forwarding = z.infer<typeof forwarding>;
export type Machine = z.infer<typeof machine>;
export type Network = z.infer<typeof network>;

const onlyId = z.object({ id });

export const lists = {
  addresses: listing('listPublicIpAddresses', 'publicipaddress', address),
  rules: listing('listLoadBalancerRules', 'loadbalancerrule', rule),
  ruleIds: listing('listLoadBalancerRules', 'loadbalancerrule', onlyId),
  memberIds: listing('listLoadBalancerRuleInstances', 'loadbalancerruleinstance', onlyId),
  firewall: listing('listFirewallRules', 'firewallrule', firewallRule),
  forwardings: listing('listPortForwardingRules', 'portforwardingrule', forwarding),
  machines: listing('listVirtualMachines', 'virtualmachine', machine),
  networks: listing('listNetworks', 'network', network),
  apis: listing('listApis', 'api', z.object({ name: z.string() })),
};
