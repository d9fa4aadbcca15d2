import {
  FairleadError,
  familyOf,
  printable,
  parseAnnotations,
  problems,
  unknownAnnotations,
  values,
} from '@fairlead/core';
import type { IpFamily, Notice, Problem, Service, Setting, Settings, ValueType } from '@fairlead/core';
import { OWNERSHIP_TAG } from './tags.ts';

const PREFIX = 'service.beta.kubernetes.io/';
export const AZURE = `${PREFIX}azure-`;
const BALANCER = `${AZURE}load-balancer-`;

export function matching(name: string, pattern: RegExp): ValueType<string> {
  return {
    name,
    parse(text) {
      if (pattern.test(text.trim())) return text.trim();
      throw new FairleadError('invalid', `"${printable(text, 80)}" is not a valid ${name}`);
    },
  };
}

export function address(family: IpFamily): ValueType<string> {
  return {
    name: `${family} address`,
    parse(text) {
      const ip = values.ip.parse(text);
      if (familyOf(ip) === family) return ip;
      throw new FairleadError('invalid', `${ip} is not an ${family} address`);
    },
  };
}

export const resourceName = matching('resource name', /^[a-z0-9]([\w.-]{0,78}\w)?$/i);
export const groupName = matching('resource group name', /^[\p{L}\p{N}_().-]{0,89}[\p{L}\p{N}_()-]$/u);

const notATag = (text: string) =>
  new FairleadError('invalid', `"${printable(text, 80)}" is not a tag of the form key=value`, {
    fix: 'A key has up to 512 characters, none of them < > % & \\ ? or /, and a value up to 256.',
  });

export function checkedTag(key: string, value: string): [string, string] {
  if (!/^[^<>%&\\?/]{1,512}$/.test(key) || value.length > 256) throw notATag(`${key}=${value}`);
  if (OWNERSHIP_TAG.test(key))
    throw new FairleadError('invalid', `the tag ${printable(key, 80)} is reserved: it records ownership`);
  return [key, value];
}

export const tagList: ValueType<Record<string, string>> = {
  name: 'list of key=value',
  format: (tags) =>
    Object.entries(tags)
      .map((pair) => pair.join('='))
      .join(),
  parse(text) {
    const pairs = text.split(',').filter((pair) => pair.trim() !== '');
    return Object.fromEntries(
      pairs.map((pair) => {
        const at = pair.indexOf('=');
        if (at < 0) throw notATag(pair);
        return checkedTag(pair.slice(0, at).trim(), pair.slice(at + 1).trim());
      }),
    );
  },
};

const flag = { type: values.boolean, default: 'false' };
const prefixId = matching(
  'public IP prefix id',
  /^\/subscriptions\/[\w-]+\/resourceGroups\/[^/]+\/providers\/Microsoft\.Network\/publicIPPrefixes\/\w[\w.-]*$/i,
);
const probeProtocol = values.oneOf('Tcp', 'Http', 'Https');
const requestPath = matching('path', /^\/?[!-~]{0,1000}$/);
const [interval, threshold] = [values.integer(5, 59), values.integer(2, 23)];

/** Those that decide the security rules. */
export const securityAnnotations = {
  internal: {
    key: `${BALANCER}internal`,
    ...flag,
    doc: 'A private address in the virtual network, instead of a public one.',
  },
  allowedRanges: {
    key: `${AZURE}allowed-ip-ranges`,
    concerns: 'sourceRanges',
    type: values.list(values.cidr),
    doc: 'The sources that may connect. It cannot be combined with `spec.loadBalancerSourceRanges`.',
  },
  serviceTags: {
    key: `${AZURE}allowed-service-tags`,
    concerns: 'sourceRanges',
    type: values.list(matching('service tag', /^[a-z][a-z0-9.]{0,99}$/i)),
    doc: 'Service tags that may connect, besides any ranges. With tags alone, nobody else may.',
  },
  denyAll: {
    key: `${AZURE}deny-all-except-load-balancer-source-ranges`,
    concerns: 'sourceRanges',
    type: values.boolean,
    doc: 'Whether a restriction binds the virtual network too. It does by default, except on an adopted Service until its restriction is edited.',
  },
  noFloatingIp: {
    key: `${AZURE}disable-load-balancer-floating-ip`,
    ...flag,
    doc: "Traffic goes to each node's own address and the node port.",
  },
  noSecurityRules: {
    key: `${AZURE}disable-load-balancer-nsg-rule`,
    concerns: 'sourceRanges',
    ...flag,
    doc: 'Leaves the security rules to you. Refused together with a restriction, which nothing would enforce.',
  },
} satisfies Settings;

export const annotations = {
  ...securityAnnotations,
  subnet: {
    key: `${BALANCER}internal-subnet`,
    concerns: 'address',
    type: resourceName,
    doc: "The subnet of an internal address. The default is the config's `subnetName`.",
  },
  IPv4: {
    key: `${BALANCER}ipv4`,
    concerns: 'address',
    type: address('IPv4'),
    doc: 'The address to use; it beats `spec.loadBalancerIP`. A public one must exist.',
  },
  IPv6: { key: `${BALANCER}ipv6`, concerns: 'address', type: address('IPv6'), doc: 'The same for IPv6.' },
  ipName: {
    key: `${AZURE}pip-name`,
    concerns: 'address',
    type: resourceName,
    doc: 'The name of an existing public IP to use.',
  },
  ipNameV6: {
    key: `${AZURE}pip-name-ipv6`,
    concerns: 'address',
    type: resourceName,
    doc: 'The same for the IPv6 half of a dual-stack Service.',
  },
  ipGroup: {
    key: `${BALANCER}resource-group`,
    concerns: 'address',
    type: groupName,
    doc: "The resource group of the public IP. The default is the config's `resourceGroup`.",
  },
  ipTags: { key: `${AZURE}pip-tags`, type: tagList, doc: 'Tags for a public IP that Fairlead allocates.' },
  prefix: {
    key: `${AZURE}pip-prefix-id`,
    type: prefixId,
    concerns: 'address',
    doc: 'The public IP comes from this prefix. Another prefix means another address. `azure-pip-name` beats it, and it beats a named address.',
  },
  prefixV6: {
    key: `${AZURE}pip-prefix-id-ipv6`,
    type: prefixId,
    concerns: 'address',
    doc: 'The same for the IPv6 half of a dual-stack Service.',
  },
  routingTags: {
    key: `${AZURE}pip-ip-tags`,
    type: tagList,
    concerns: 'address',
    doc: "A new public IP's IP tags, such as `RoutingPreference=Internet`. Azure fixes them, so a later edit is refused.",
  },
  moreAddresses: {
    key: `${AZURE}additional-public-ips`,
    type: values.list(values.ip),
    concerns: 'sourceRanges',
    doc: 'Addresses that something else routes to the Service. They get its security rules, and go into its status.',
  },
  allPorts: {
    key: `${BALANCER}enable-high-availability-ports`,
    ...flag,
    doc: 'One rule carries every port and protocol of an internal Service. It needs floating IP.',
  },
  dnsLabel: {
    key: `${AZURE}dns-label-name`,
    type: { ...matching('DNS label', /^([a-z][a-z0-9-]{1,61}[a-z0-9])?$/i), keepsBlank: true },
    doc: "The public IP's DNS label. Blank removes it.",
  },
  idleMinutes: {
    key: `${BALANCER}tcp-idle-timeout`,
    type: values.integer(4, 100),
    default: '4',
    doc: 'Minutes before an idle connection ends.',
  },
  noTcpReset: {
    key: `${BALANCER}disable-tcp-reset`,
    ...flag,
    doc: 'Drops an idle connection without a reset.',
  },
  probeProtocol: {
    key: `${BALANCER}health-probe-protocol`,
    type: probeProtocol,
    default: 'Tcp',
    doc: 'For ports that have no `appProtocol`.',
  },
  probePath: {
    key: `${BALANCER}health-probe-request-path`,
    type: requestPath,
    default: '/',
    doc: 'For HTTP and HTTPS probes.',
  },
  probeInterval: {
    key: `${BALANCER}health-probe-interval`,
    type: interval,
    default: '5',
    doc: 'Seconds between probes.',
  },
  probeThreshold: {
    key: `${BALANCER}health-probe-num-of-probe`,
    type: threshold,
    default: '2',
    doc: 'Failed probes before a node is taken out. Times the interval, it must be under 120.',
  },
} satisfies Settings;

/** Carries the `monitor` option of `connect`. On a Service it is not read. */
export const monitorSwitch = {
  key: 'azure.fairlead/monitor',
  type: values.boolean,
  default: 'true',
  doc: 'Whether the targets are probed.',
} satisfies Setting<boolean>;

/** Each is for one port of the Service, whose number replaces `<port>`. */
export const portAnnotations = {
  noRule: {
    key: `${PREFIX}port_<port>_no_lb_rule`,
    ...flag,
    doc: 'Leaves the port out of the load balancer and the security group.',
  },
  noProbe: { key: `${PREFIX}port_<port>_no_probe_rule`, ...flag, doc: 'Makes no probe for the port.' },
  probePort: {
    key: `${PREFIX}port_<port>_health-probe_port`,
    type: values.text,
    doc: "The name or number of the Service's port whose node port is probed; any other number is probed as it is.",
  },
  probeProtocol: {
    key: `${PREFIX}port_<port>_health-probe_protocol`,
    type: probeProtocol,
    doc: "Beats `appProtocol` and the Service's setting.",
  },
  probePath: {
    key: `${PREFIX}port_<port>_health-probe_request-path`,
    type: requestPath,
    doc: "Beats the Service's setting.",
  },
  probeInterval: {
    key: `${PREFIX}port_<port>_health-probe_interval`,
    type: interval,
    doc: "Beats the Service's setting.",
  },
  probeThreshold: {
    key: `${PREFIX}port_<port>_health-probe_num-of-probe`,
    type: threshold,
    doc: "Beats the Service's setting.",
  },
} satisfies Settings;

export function annotationsForPort(port: number): typeof portAnnotations {
  const entries = Object.entries(portAnnotations).map(([name, setting]) => [
    name,
    { ...setting, key: setting.key.replace('<port>', String(port)) },
  ]);
  return Object.fromEntries(entries) as typeof portAnnotations;
}

const unsupported = <T>(key: string, type: ValueType<T>, doc: string): Setting<T> => ({ key, type, doc });

/** Ignoring one of these would build something else than was asked for. */
export const refusedAnnotations = {
  balancers: unsupported(
    `${BALANCER}configurations`,
    values.text,
    'Fairlead keeps one public and one internal load balancer; remove the annotation.',
  ),
} satisfies Settings;

export function unsupportedAnnotations(service: Service): Problem[] {
  const parsed = parseAnnotations(service, refusedAnnotations);
  const given: Record<string, unknown> = parsed.values;
  const refused = Object.entries(refusedAnnotations).flatMap(([name, { key, doc }]) =>
    given[name] ? problems.unsupported(`annotation ${key} is not supported`, doc) : [],
  );
  return [...parsed.problems, ...refused];
}

export function strayAnnotations(service: Service, more: Settings): Notice[] {
  const perPort = (service.spec.ports ?? []).flatMap(({ port }) => Object.values(annotationsForPort(port)));
  const known = [
    ...Object.values(annotations),
    ...Object.values(refusedAnnotations),
    ...Object.values(more),
    ...perPort,
  ];
  return unknownAnnotations(service, Object.fromEntries(known.map((setting) => [setting.key, setting])), [
    AZURE,
    `${PREFIX}port_`,
  ]);
}
