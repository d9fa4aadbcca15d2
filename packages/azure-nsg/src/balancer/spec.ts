import { FairleadError, familyOf, parseService, printable, readAnnotations } from '@fairlead/core';
import type { IpFamily, ParsedService, Port, Service, SettingValues } from '@fairlead/core';
import { same } from '../api/ids.ts';
import type { Probe } from '../api/resources.ts';
import { annotations, annotationsForPort, refuseUnsupported } from '../annotations.ts';
import { isStack, type AzureConfig } from '../config/parse.ts';
import { backendPort, nodePortOf, readSecuritySpec } from '../security/access.ts';
import { namesFor, SHARED_PROBE } from './names.ts';

type Settings = SettingValues<typeof annotations>;

export interface WantedRule {
  name: string;
  properties: { protocol: string; frontendPort: number; backendPort: number; enableFloatingIP: boolean };
  probe: Probe | undefined;
}

/** An address that the Service asks for, by its value or by its public IP's name. */
export interface Pin {
  address: string | undefined;
  name: string | undefined;
}

export type Spec = ReturnType<typeof readSpec>;
/** What the Service wants in one IP family. */
export type Half = Spec['halves'][number];

function timing(config: AzureConfig, intervalInSeconds: number, probeThreshold: number) {
  const field = isStack(config) ? 'numberOfProbes' : 'probeThreshold';
  if (intervalInSeconds * probeThreshold < 120) return { intervalInSeconds, [field]: probeThreshold };
  throw new FairleadError(
    'invalid',
    `a probe every ${intervalInSeconds} s that may fail ${probeThreshold} times takes 120 s or more`,
    {
      fix: 'Lower the health-probe interval or num-of-probe annotation.',
    },
  );
}

function probedPort(parsed: ParsedService, text: string, key: string): number {
  const named = parsed.ports.find(({ name, port }) => same(name, text) || String(port) === text);
  if (named) return nodePortOf(named, 'its probe');
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 65535) return Number(text);
  throw new FairleadError(
    'invalid',
    `annotation ${key}: "${printable(text, 80)}" is neither a port number nor the name of one of the Service's ports`,
  );
}

function probeFor(
  service: Service,
  parsed: ParsedService,
  port: Port,
  context: { settings: Settings; config: AzureConfig; nameOf: (protocol: string, port: number) => string },
): Probe | undefined {
  const { settings, config, nameOf } = context;
  const declared = annotationsForPort(port.port);
  const own = readAnnotations(service, declared);
  if (own.noProbe) return undefined;
  if (!parsed.local && config.clusterServiceLoadBalancerHealthProbeMode === 'shared') {
    const {
      clusterServiceSharedLoadBalancerHealthProbePort: shared,
      clusterServiceSharedLoadBalancerHealthProbePath: requestPath,
    } = config;
    return {
      name: SHARED_PROBE,
      properties: { protocol: 'Http', port: shared || 10256, requestPath, ...timing(config, 5, 2) },
    };
  }
  const health = parsed.healthCheckNodePort;
  if (health && !(own.probePort && port.protocol === 'TCP')) {
    const properties = {
      protocol: 'Http',
      port: health,
      requestPath: '/healthz',
      ...timing(config, settings.probeInterval, settings.probeThreshold),
    };
    return { name: nameOf('TCP', health), properties };
  }
  if (port.protocol !== 'TCP') return undefined;
  const fromApplication =
    port.appProtocol && (['Http', 'Https'].find((known) => same(known, port.appProtocol)) ?? 'Tcp');
  const protocol = own.probeProtocol ?? (fromApplication || settings.probeProtocol);
  const properties = {
    protocol,
    port: own.probePort
      ? probedPort(parsed, own.probePort.trim(), declared.probePort.key)
      : nodePortOf(port, 'its probe'),
    requestPath: protocol === 'Tcp' ? null : (own.probePath ?? settings.probePath),
    ...timing(
      config,
      own.probeInterval ?? settings.probeInterval,
      own.probeThreshold ?? settings.probeThreshold,
    ),
  };
  return { name: nameOf('TCP', port.port), properties };
}

function pinFor(parsed: ParsedService, settings: Settings, family: IpFamily): Pin | undefined {
  const { loadBalancerIP, families } = parsed;
  const address =
    settings[family] ?? (loadBalancerIP && familyOf(loadBalancerIP) === family ? loadBalancerIP : undefined);
  const nameV6 = settings.ipNameV6 ?? (families.length === 1 ? settings.ipName : undefined);
  const name = settings.internal ? undefined : family === 'IPv6' ? nameV6 : settings.ipName;
  return address || name ? { address, name } : undefined;
}

function check(parsed: ParsedService, served: Port[], settings: Settings, config: AzureConfig): void {
  if (served.some(({ protocol }) => protocol === 'SCTP')) {
    throw new FairleadError('refused', 'an Azure load balancing rule cannot carry SCTP', {
      fix: 'Use TCP or UDP.',
    });
  }
  if (served.some(({ port }) => port === 65535))
    throw new FairleadError('refused', 'an Azure frontend cannot listen on port 65535', {
      fix: 'Use a lower port.',
    });
  if (isStack(config) && parsed.families.includes('IPv6'))
    throw new FairleadError('refused', 'Azure Stack Hub has no IPv6', { fix: 'Use IPv4 alone.' });
  const stray = [parsed.loadBalancerIP, settings.IPv4, settings.IPv6].find(
    (address) => address && !parsed.families.includes(familyOf(address)),
  );
  if (stray)
    throw new FairleadError('invalid', `the address ${stray} is not of a family in spec.ipFamilies`, {
      fix: 'Change the one or the other.',
    });
  if (settings.internal && !(config.vnetName && (settings.subnet ?? config.subnetName))) {
    throw new FairleadError('refused', 'an internal Service needs a subnet', {
      fix: 'Set vnetName and subnetName in the cloud config.',
    });
  }
}

/** Everything that the Service asks for. It throws before anything is read or written. */
export function readSpec(service: Service, config: AzureConfig) {
  refuseUnsupported(service);
  const parsed = parseService(service);
  const settings = readAnnotations(service, annotations);
  const security = readSecuritySpec(service, parsed);
  check(parsed, security.ports, settings, config);
  const halves = parsed.families.map((family) => {
    const names = namesFor(parsed, family, settings.internal ? settings.subnet : undefined);
    const nameOf = (protocol: string, port: number) => names.rule(protocol, port);
    const floating = security.floats(family);
    const rules: WantedRule[] = security.ports.map((port) => ({
      name: nameOf(port.protocol, port.port),
      probe: probeFor(service, parsed, port, { settings, config, nameOf }),
      properties: {
        protocol: port.protocol === 'TCP' ? 'Tcp' : 'Udp',
        frontendPort: port.port,
        backendPort: backendPort(port, floating),
        enableFloatingIP: floating,
        idleTimeoutInMinutes: settings.idleMinutes,
        enableTcpReset: port.protocol === 'TCP' ? !settings.noTcpReset : undefined,
        loadDistribution: parsed.clientIpAffinity ? 'SourceIP' : 'Default',
      },
    }));
    return { family, names, rules, pin: pinFor(parsed, settings, family) };
  });
  return {
    parsed,
    settings,
    security,
    halves,
    side: settings.internal ? ('internal' as const) : ('public' as const),
  };
}
