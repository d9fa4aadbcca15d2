import { configError, FairleadError, parseService, readAnnotations } from '@fairlead/core';
import type { Call, ParsedService, Service } from '@fairlead/core';
import { annotations } from './annotations.ts';
import type { Context } from './context.ts';
import type { Tuning } from './driver.ts';

export interface Spec extends ParsedService {
  internal: boolean;
  /** From the annotations alone. */
  subnetId: string | undefined;
  floatingNetworkId: string | undefined;
  tuning: Tuning;
}

const seconds = (ms: number) => Math.floor(ms / 1000);

/** Refuses what would otherwise fail halfway through a build. */
export function checkConfig({ openstack: { config: file }, config, driver }: Context): void {
  const refuse = (key: string, cause: string, fix: string) =>
    configError(file.file, file.lineOf('LoadBalancer', key), `${key}: ${cause}`, fix);
  if (config.lbMethod === 'SOURCE_IP_PORT')
    throw refuse(
      'lb-method',
      'Neutron LBaaS has no SOURCE_IP_PORT',
      'Use ROUND_ROBIN, LEAST_CONNECTIONS or SOURCE_IP.',
    );
  if (driver.version === 'v2' && config.manageSecurityGroups && !config.nodeSecurityGroup)
    throw refuse(
      'manage-security-groups',
      'LBaaS v2 also needs node-security-group',
      "Set it to the id of the nodes' security group.",
    );
  if (
    driver.version === 'v1' &&
    config.createMonitor !== false &&
    seconds(config.monitorDelayMs) < seconds(config.monitorTimeoutMs)
  ) {
    const key = file.lineOf('LoadBalancer', 'monitor-delay') ? 'monitor-delay' : 'monitor-timeout';
    throw refuse(
      key,
      'LBaaS v1 needs a monitor-delay of at least monitor-timeout',
      'Correct one of the two.',
    );
  }
}

export async function readSpec(context: Context, service: Service, call: Call): Promise<Spec> {
  checkConfig(context);
  const { config, openstack } = context;
  const parsed = parseService(service);
  const { internal, subnetId, floatingNetworkId } = readAnnotations(service, annotations);
  const bare = parsed.ports.find(({ nodePort }) => nodePort === undefined);
  if (bare) {
    throw new FairleadError('invalid', `port ${bare.port} has no node port to send traffic to`, {
      fix: 'Set spec.allocateLoadBalancerNodePorts to true, or give the port a nodePort.',
    });
  }
  const countsFailures = (await openstack.networkExtensions(call)).has('hm_max_retries_down');
  const monitor = {
    type: 'TCP',
    delay: seconds(config.monitorDelayMs),
    timeout: seconds(config.monitorTimeoutMs),
    max_retries: config.monitorMaxRetries,
    ...(countsFailures && { max_retries_down: config.monitorMaxRetriesDown }),
  };
  const tuning = {
    method: config.lbMethod ?? 'ROUND_ROBIN',
    affinity: parsed.clientIpAffinity ? { type: 'SOURCE_IP' } : null,
    // Under the Local policy a node without a pod drops connections, which a TCP monitor notices.
    monitor: (config.createMonitor ?? parsed.local) ? monitor : undefined,
  };
  return {
    ...parsed,
    internal: internal || config.internalLb,
    subnetId: subnetId?.trim(),
    floatingNetworkId: floatingNetworkId?.trim(),
    tuning,
  };
}
