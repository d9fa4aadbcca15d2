import * as z from 'zod';
import { related } from '../client/filter.ts';
import { joinTags } from '../client/long-tags.ts';
import { Resource, type Draft } from '../client/resource.ts';
import type { Definition, Requester } from '../client/definition.ts';
import {
  listOf,
  number,
  numberOrNull,
  offByDefault,
  onByDefault,
  orElse,
  standard,
  string,
  text,
  textOrNull,
  texts,
} from './fields.ts';

/** `revision_number` is undefined on a Neutron that knows no If-Match. */
const neutron = { ...standard, tags: texts.transform(joinTags), revision_number: number.optional() };

const routes = listOf(z.object({ destination: string, nexthop: string }));

const network = z.object({
  ...neutron,
  status: text,
  admin_state_up: onByDefault,
  subnets: texts,
  'router:external': offByDefault,
  availability_zone_hints: texts,
});

const subnet = z.object({
  ...neutron,
  network_id: string,
  cidr: string,
  ip_version: number,
  gateway_ip: textOrNull,
  enable_dhcp: onByDefault,
  dns_nameservers: texts,
  host_routes: routes,
});

const port = z.object({
  ...neutron,
  network_id: string,
  status: text,
  admin_state_up: onByDefault,
  mac_address: text,
  device_id: text,
  device_owner: text,
  fixed_ips: listOf(z.object({ subnet_id: string, ip_address: string })),
  security_groups: texts,
  port_security_enabled: onByDefault,
  allowed_address_pairs: listOf(z.object({ ip_address: string, mac_address: string.optional() })),
  trunk_details: z.object({ sub_ports: listOf(z.object({ port_id: string })) }).nullish(),
});

const router = z.object({
  ...neutron,
  status: text,
  admin_state_up: onByDefault,
  external_gateway_info: orElse(z.object({ network_id: string }), null),
  routes,
});

const floatingIp = z.object({
  ...neutron,
  status: text,
  floating_ip_address: string,
  floating_network_id: string,
  port_id: textOrNull,
  fixed_ip_address: textOrNull,
  router_id: textOrNull,
});

const securityGroupRule = z.object({
  id: string,
  security_group_id: string,
  description: text,
  direction: string,
  ethertype: string,
  protocol: orElse(z.union([string, number]).transform(String), null),
  port_range_min: numberOrNull,
  port_range_max: numberOrNull,
  remote_ip_prefix: textOrNull,
  remote_group_id: textOrNull,
  remote_address_group_id: textOrNull,
});

const securityGroup = z.object({ ...neutron, security_group_rules: listOf(securityGroupRule) });
const extension = z.object({ alias: string });

export type Network = z.infer<typeof network>;
export type Subnet = z.infer<typeof subnet>;
export type Port = z.infer<typeof port>;
export type Router = z.infer<typeof router>;
export type FloatingIp = z.infer<typeof floatingIp>;
export type SecurityGroup = z.infer<typeof securityGroup>;
export type SecurityGroupRule = z.infer<typeof securityGroupRule>;

export type PortDraft = Omit<Draft<Port, 'network_id'>, 'fixed_ips'> & {
  fixed_ips?: Partial<Port['fixed_ips'][number]>[];
};
export type FloatingIpDraft = Draft<FloatingIp, 'floating_network_id'> & { subnet_id?: string };
export type SecurityGroupRuleDraft = Draft<SecurityGroupRule, 'security_group_id' | 'direction'>;

function define<Item>(one: string, schema: Definition<Item>['schema'], label = one): Definition<Item> {
  return { service: 'network', path: `/${one.replaceAll('_', '-')}s`, one, many: `${one}s`, label, schema };
}

export function networkResources(api: Requester) {
  return {
    networks: new Resource<Network>(api, define('network', network)),
    subnets: new Resource<Subnet, Draft<Subnet, 'network_id' | 'cidr' | 'ip_version'>>(
      api,
      define('subnet', subnet),
    ),
    ports: new Resource<Port, PortDraft, Partial<PortDraft>, 'security_groups' | 'fixed_ips'>(api, {
      ...define('port', port),
      filters: {
        // Addresses repeat between networks, so ports are filtered by their subnet, never by address.
        fixed_ips: { ...related('fixed_ips', 'subnet_id'), send: (subnetId) => `subnet_id=${subnetId}` },
      },
    }),
    routers: new Resource<Router>(api, define('router', router)),
    floatingIps: new Resource<FloatingIp, FloatingIpDraft>(
      api,
      define('floatingip', floatingIp, 'floating_ip'),
    ),
    securityGroups: new Resource<SecurityGroup>(api, define('security_group', securityGroup)),
    securityGroupRules: new Resource<SecurityGroupRule, SecurityGroupRuleDraft, never>(
      api,
      define('security_group_rule', securityGroupRule),
    ),
    extensions: new Resource<{ alias: string }, never, never>(
      api,
      define('extension', extension, 'network_extension'),
    ),
  };
}

export type NetworkResources = ReturnType<typeof networkResources>;
