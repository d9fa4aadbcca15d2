import { FairleadError, printable, values, type Settings, type ValueType } from '@fairlead/core';
import { tagList } from './custom-tags.ts';

export const PREFIX = 'loadbalancer.openstack.org/';

const proxyProtocol: ValueType<'PROXY' | 'PROXYV2' | false> = {
  name: 'boolean, v1, v2',
  format: (value) => (value === 'PROXYV2' ? 'v2' : String(value !== false)),
  parse(text) {
    const word = text.trim().toLowerCase();
    if (word === 'v2') return 'PROXYV2';
    try {
      return (word === 'v1' || values.boolean.parse(text)) && 'PROXY';
    } catch {
      throw new FairleadError('invalid', `"${printable(text, 80)}" is not true, false, v1 or v2`);
    }
  },
};

const id: ValueType<string> = { name: 'id', parse: (text) => text.trim() };
/** Octavia's longest timeout is 24 days. */
const milliseconds = values.integer(0, 24 * 86_400_000);
const retries = values.integer(1, 10);

/** One without a default falls back to the `[LoadBalancer]` key of the same name. */
export const annotations = {
  internal: {
    key: 'service.beta.kubernetes.io/openstack-internal-load-balancer',
    type: values.boolean,
    default: 'false',
    doc: 'No floating IP. `internal-lb` in the config makes every Service internal.',
  },
  class: {
    key: `${PREFIX}class`,
    type: values.text,
    doc: 'Selects a `[LoadBalancerClass]` of the config.',
  },
  floatingNetworkId: {
    key: `${PREFIX}floating-network-id`,
    type: values.textOrBlank,
    doc: "The network of a new floating IP. Blank takes the one that the VIP's router leads to.",
  },
  floatingSubnetId: {
    key: `${PREFIX}floating-subnet-id`,
    type: id,
    doc: 'The subnet of a new floating IP.',
  },
  floatingSubnet: {
    key: `${PREFIX}floating-subnet`,
    type: values.text,
    doc: 'That subnet by name: a glob, or `~` and a regular expression. A leading `!` negates.',
  },
  floatingSubnetTags: {
    key: `${PREFIX}floating-subnet-tags`,
    type: values.text,
    doc: 'That subnet by tags: `a,b` any of them, `&a,b` all, `!a,b` not all, `!&a,b` none.',
  },
  keepFloatingIp: {
    key: `${PREFIX}keep-floatingip`,
    type: values.boolean,
    default: 'false',
    whenUnreadable: 'true',
    concerns: 'address',
    doc: 'The floating IP outlives the Service.',
  },
  subnetId: { key: `${PREFIX}subnet-id`, type: id, doc: 'The subnet of the VIP. Fixed at creation.' },
  networkId: { key: `${PREFIX}network-id`, type: id, doc: 'The network of the VIP. Fixed at creation.' },
  portId: {
    key: `${PREFIX}port-id`,
    type: id,
    doc: 'An existing port to use as the VIP. Fixed at creation.',
  },
  memberSubnetId: {
    key: `${PREFIX}member-subnet-id`,
    type: id,
    doc: "The members' subnet. A node with several addresses joins with the one on this subnet.",
  },
  flavorId: { key: `${PREFIX}flavor-id`, type: values.textOrBlank, doc: 'The flavor. Fixed at creation.' },
  availabilityZone: {
    key: `${PREFIX}availability-zone`,
    type: values.textOrBlank,
    doc: "Octavia's availability zone. Fixed at creation.",
  },
  nodeSelector: {
    key: `${PREFIX}node-selector`,
    type: values.textOrBlank,
    doc: 'Only nodes with all these labels are members: `key=value,key`.',
  },
  lbMethod: {
    key: `${PREFIX}lb-method`,
    type: values.oneOf('ROUND_ROBIN', 'LEAST_CONNECTIONS', 'SOURCE_IP', 'SOURCE_IP_PORT'),
    doc: "The pools' algorithm.",
  },
  connectionLimit: {
    key: `${PREFIX}connection-limit`,
    type: values.integer(-1),
    default: '-1',
    doc: 'The most connections to a listener; -1 is no limit.',
  },
  timeoutClientData: {
    key: `${PREFIX}timeout-client-data`,
    type: milliseconds,
    default: '50000',
    doc: 'Milliseconds that a client may be idle.',
  },
  timeoutMemberData: {
    key: `${PREFIX}timeout-member-data`,
    type: milliseconds,
    default: '50000',
    doc: 'Milliseconds that a member may be idle.',
  },
  timeoutMemberConnect: {
    key: `${PREFIX}timeout-member-connect`,
    type: milliseconds,
    doc: 'Milliseconds to connect to a member, before another is tried. Unset, 1000 on a new listener.',
  },
  timeoutTcpInspect: {
    key: `${PREFIX}timeout-tcp-inspect`,
    type: milliseconds,
    default: '0',
    doc: 'Milliseconds to wait for more packets to inspect.',
  },
  proxyProtocol: {
    key: `${PREFIX}proxy-protocol`,
    type: proxyProtocol,
    default: 'false',
    doc: 'Sends the PROXY header to the members of TCP ports. The status gets `ipMode: Proxy`.',
  },
  xForwardedFor: {
    key: `${PREFIX}x-forwarded-for`,
    type: values.boolean,
    default: 'false',
    doc: 'Makes TCP ports HTTP, and adds the `X-Forwarded-For` header.',
  },
  tlsRef: {
    key: `${PREFIX}default-tls-container-ref`,
    type: values.textOrBlank,
    doc: "Ends TLS on TCP ports with this Barbican container or secret. Blank turns the config's off.",
  },
  enableHealthMonitor: {
    key: `${PREFIX}enable-health-monitor`,
    type: values.boolean,
    doc: 'A monitor on each pool. Unset, `create-monitor` decides; if that is unset too, a new pool gets one.',
  },
  monitorDelay: {
    key: `${PREFIX}health-monitor-delay`,
    type: values.integer(1),
    doc: 'Seconds between checks.',
  },
  monitorTimeout: {
    key: `${PREFIX}health-monitor-timeout`,
    type: values.integer(1),
    doc: 'Seconds that a check may take.',
  },
  monitorMaxRetries: {
    key: `${PREFIX}health-monitor-max-retries`,
    type: retries,
    doc: 'Passed checks before a member is up.',
  },
  monitorMaxRetriesDown: {
    key: `${PREFIX}health-monitor-max-retries-down`,
    type: retries,
    doc: 'Failed checks before a member is down.',
  },
  loadBalancerTags: {
    key: `${PREFIX}load-balancer-tags`,
    type: tagList,
    doc: 'Tags for the load balancer, such as `env=prod,team=web`.',
  },
  listenerTags: { key: `${PREFIX}listener-tags`, type: tagList, doc: "Tags for the Service's listeners." },
  poolTags: { key: `${PREFIX}pool-tags`, type: tagList, doc: "Tags for the Service's pools." },
  hostname: { key: `${PREFIX}hostname`, type: values.hostname, doc: 'The status holds only this name.' },
  loadBalancerId: {
    key: `${PREFIX}load-balancer-id`,
    type: id,
    doc: 'Written back. Set it on a new Service to share that load balancer.',
  },
  loadBalancerAddress: {
    key: `${PREFIX}load-balancer-address`,
    type: values.text,
    doc: 'Written back: the floating IP, else the VIP.',
  },
  guest: {
    key: 'octavia.fairlead/guest',
    type: values.text,
    doc: 'Written back on a Service that shares a load balancer, so that it never rebuilds one.',
  },
  heldIp: {
    key: 'octavia.fairlead/held-ip',
    type: values.text,
    doc: 'Written back: a `loadBalancerIP` that adoption did not apply, so that a rebuild keeps the address in use.',
  },
} satisfies Settings;
