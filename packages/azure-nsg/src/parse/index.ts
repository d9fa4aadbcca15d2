import {
  FairleadError,
  familyOf,
  listenerKey,
  parseAnnotations,
  problemFrom,
  problems,
} from '@fairlead/core';
import type { Capabilities, Intent, IpFamily, Port, Problem, SettingValues } from '@fairlead/core';
import { annotations, annotationsForPort, strayAnnotations, unsupportedAnnotations } from '../annotations.ts';
import type { Probe } from '../api/resources.ts';
import { isStack } from '../config/parse.ts';
import type { Layout, Side } from '../layout.ts';
import { namesFor } from '../names.ts';
import { privateLinkAnnotations } from '../private-link/annotations.ts';
import { parseLink, type LinkSpec } from '../private-link/parse.ts';
import { backendPort, readSecuritySpec, type SecuritySpec } from '../security/access.ts';
import { probeFor, type ProbeContext } from './probes.ts';

export const capabilities: Capabilities = {
  protocols: ['TCP', 'UDP'],
  families: ['IPv4', 'IPv6'],
  sourceRanges: true,
  pinnedAddress: true,
  podTargets: false,
  nodePortsOptional: true,
};

type Settings = SettingValues<typeof annotations>;

export interface DesiredRule {
  name: string;
  /** Such as `TCP:80`. */
  listener: string;
  properties: { protocol: string; frontendPort: number; backendPort: number; enableFloatingIP: boolean };
  probe: Probe | undefined;
}

/** An address that the Service asks for, by its value or by its public IP's name. */
export interface Pin {
  address: string | undefined;
  name: string | undefined;
}

/** What the Service wants in one IP family. */
export interface FamilySpec {
  family: IpFamily;
  ipName: string;
  frontendName: string;
  rules: DesiredRule[];
  pin: Pin | undefined;
}

export interface Spec extends Intent, Layout {
  settings: Settings;
  security: SecuritySpec;
  side: Side;
  link: LinkSpec;
  byFamily: FamilySpec[];
}

function pinFor({ loadBalancerIP, families }: Intent, settings: Settings, family: IpFamily): Pin | undefined {
  const address =
    settings[family] ?? (loadBalancerIP && familyOf(loadBalancerIP) === family ? loadBalancerIP : undefined);
  const nameV6 = settings.ipNameV6 ?? (families.length === 1 ? settings.ipName : undefined);
  const name = settings.internal ? undefined : family === 'IPv6' ? nameV6 : settings.ipName;
  return address || name ? { address, name } : undefined;
}

function serviceProblems(intent: Intent, settings: Settings, { config }: Layout): Problem[] {
  const stray = [intent.loadBalancerIP, settings.IPv4, settings.IPv6].find(
    (address) => address && !intent.families.includes(familyOf(address)),
  );
  const hasSubnet = config.vnetName && (settings.subnet ?? config.subnetName);
  return [
    isStack(config) &&
      intent.families.includes('IPv6') &&
      problems.unsupported('Azure Stack Hub has no IPv6', 'Use IPv4 alone.'),
    stray !== undefined &&
      problems.invalid(
        `the address ${stray} is not of a family in spec.ipFamilies`,
        'Change the one or the other.',
        'address',
      ),
    settings.internal &&
      !hasSubnet &&
      problems.internal('it needs a subnet', 'Set vnetName and subnetName in the cloud config.'),
  ].filter((problem) => problem !== false);
}

function ruleFor(port: Port, floating: boolean, context: ProbeContext): DesiredRule {
  const { intent, settings, ruleName } = context;
  if (port.port === 65535)
    throw new FairleadError('refused', 'an Azure frontend cannot listen on port 65535', {
      fix: 'Use a lower port.',
    });
  const properties = {
    protocol: port.protocol === 'TCP' ? 'Tcp' : 'Udp',
    frontendPort: port.port,
    backendPort: backendPort(port, floating),
    enableFloatingIP: floating,
    idleTimeoutInMinutes: settings.idleMinutes,
    enableTcpReset: port.protocol === 'TCP' ? !settings.noTcpReset : undefined,
    loadDistribution: intent.clientIpAffinity ? 'SourceIP' : 'Default',
  };
  const name = ruleName(port.protocol, port.port);
  return { name, listener: listenerKey(port), properties, probe: probeFor(port, context) };
}

/** Core refuses SCTP, but a port that is left out of the load balancer asks for nothing. */
function isAboutOmittedPort({ service }: Intent, { concerns }: Problem): boolean {
  const port = typeof concerns === 'string' ? undefined : /^\w+:(\d+)$/.exec(concerns.part)?.[1];
  return (
    port !== undefined &&
    parseAnnotations(service, { noRule: annotationsForPort(+port).noRule }).values.noRule
  );
}

export function parse(intent: Intent, layout: Layout): Spec {
  const { service, listeners } = intent;
  const { values: settings, problems: unreadable } = parseAnnotations(service, annotations);
  const security = readSecuritySpec(service, { ...intent, ports: listeners });
  const frontend = { internal: settings.internal, subnet: settings.subnet, floats: security.floats('IPv4') };
  const { link, problems: linkProblems } = parseLink(intent, layout, frontend);
  const found = [
    ...intent.problems.filter((problem) => !isAboutOmittedPort(intent, problem)),
    ...unsupportedAnnotations(service),
    ...unreadable,
    ...security.problems,
    ...linkProblems,
    ...serviceProblems(intent, settings, layout),
  ];
  const byFamily = intent.families.map((family) => {
    const names = namesFor(layout.cluster, intent, family, settings.internal ? settings.subnet : undefined);
    const context = { intent, settings, link, config: layout.config, ruleName: names.rule };
    const rules = security.ports.flatMap((port) => {
      try {
        return ruleFor(port, security.floats(family), context);
      } catch (error) {
        found.push(problemFrom(error, { part: listenerKey(port) }));
        return [];
      }
    });
    const pin = pinFor(intent, settings, family);
    return { family, ipName: names.publicIp, frontendName: names.frontend, rules, pin };
  });
  const side = settings.internal ? 'internal' : 'public';
  const notices = [...intent.notices, ...strayAnnotations(service, privateLinkAnnotations)];
  return { ...intent, ...layout, settings, security, side, link, byFamily, problems: found, notices };
}
