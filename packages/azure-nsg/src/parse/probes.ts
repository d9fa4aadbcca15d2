import { FairleadError, printable, readAnnotations } from '@fairlead/core';
import type { Intent, Port, SettingValues } from '@fairlead/core';
import { annotationsForPort, type annotations } from '../annotations.ts';
import { same } from '../api/ids.ts';
import type { Probe } from '../api/resources.ts';
import { isStack, type AzureConfig } from '../config/parse.ts';
import { SHARED_PROBE } from '../names.ts';
import type { LinkSpec } from '../private-link/parse.ts';
import { nodePortOf } from '../security/access.ts';

const PORTS_CLOSED_TO_HTTP_PROBES = [19, 21, 25, 70, 110, 119, 143, 220, 993];

export interface ProbeContext {
  intent: Intent;
  settings: SettingValues<typeof annotations>;
  link: LinkSpec;
  config: AzureConfig;
  ruleName: (protocol: string, port: number) => string;
}

function timing(config: AzureConfig, intervalInSeconds: number, probeThreshold: number) {
  const field = isStack(config) ? 'numberOfProbes' : 'probeThreshold';
  if (intervalInSeconds * probeThreshold < 120) return { intervalInSeconds, [field]: probeThreshold };
  throw new FairleadError(
    'invalid',
    `a probe every ${intervalInSeconds} s that may fail ${probeThreshold} times takes 120 s or more`,
    { fix: 'Lower the health-probe interval or num-of-probe annotation.' },
  );
}

function probedPort({ listeners }: Intent, text: string, key: string): number {
  const named = listeners.find(({ name, port }) => same(name, text) || String(port) === text);
  if (named) return nodePortOf(named, 'its probe');
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= 65535) return Number(text);
  throw new FairleadError(
    'invalid',
    `annotation ${key}: "${printable(text, 80)}" is neither a port number nor the name of one of the Service's ports`,
  );
}

function sharedProbe(config: AzureConfig): Probe {
  const port = config.clusterServiceSharedLoadBalancerHealthProbePort || 10256;
  const requestPath = config.clusterServiceSharedLoadBalancerHealthProbePath;
  return { name: SHARED_PROBE, properties: { protocol: 'Http', port, requestPath, ...timing(config, 5, 2) } };
}

/** The probe that upstream gives a port, if any. It throws to refuse the port. */
export function probeFor(
  port: Port,
  { intent, settings, link, config, ruleName }: ProbeContext,
): Probe | undefined {
  const declared = annotationsForPort(port.port);
  const own = readAnnotations(intent.service, declared);
  if (own.noProbe) return undefined;
  if (!intent.local && config.clusterServiceLoadBalancerHealthProbeMode === 'shared')
    return sharedProbe(config);
  // With Private Link's proxy protocol the probes begin with the PROXY header, which kube-proxy cannot read.
  const health = link.create && link.proxyProtocol ? undefined : intent.healthCheckNodePort;
  if (health && !(own.probePort && port.protocol === 'TCP')) {
    const pace = timing(config, settings.probeInterval, settings.probeThreshold);
    const properties = { protocol: 'Http', port: health, requestPath: '/healthz', ...pace };
    return { name: ruleName('TCP', health), properties };
  }
  if (port.protocol !== 'TCP') return undefined;
  const fromApplication =
    port.appProtocol && (['Http', 'Https'].find((known) => same(known, port.appProtocol)) ?? 'Tcp');
  const protocol = own.probeProtocol ?? (fromApplication || settings.probeProtocol);
  const properties = {
    protocol,
    port: own.probePort
      ? probedPort(intent, own.probePort.trim(), declared.probePort.key)
      : nodePortOf(port, 'its probe'),
    requestPath: protocol === 'Tcp' ? null : (own.probePath ?? settings.probePath),
    ...timing(
      config,
      own.probeInterval ?? settings.probeInterval,
      own.probeThreshold ?? settings.probeThreshold,
    ),
  };
  if (protocol === 'Http' && PORTS_CLOSED_TO_HTTP_PROBES.includes(properties.port)) {
    throw new FairleadError('refused', `Azure sends no HTTP probe to port ${properties.port}`, {
      fix: 'Probe it with Tcp, or probe another port.',
    });
  }
  return { name: ruleName('TCP', port.port), properties };
}
