import { hash } from 'node:crypto';
import {
  FairleadError,
  parseService,
  printable,
  readAnnotations,
  type Node,
  type Service,
} from '@fairlead/core';
import type { LoadBalancerClass, OpenStackConfig } from '@fairlead/openstack';
import type { FloatingChoice } from '@fairlead/openstack/load-balancing';
import { annotations } from './annotations.ts';

export type Spec = ReturnType<typeof readSpec>;

/** The Service with its annotations, its class and the config folded in. Throws `invalid` for a bad one. */
export function readSpec(
  service: Service,
  { LoadBalancer: config, LoadBalancerClass: classes }: OpenStackConfig,
) {
  const parsed = parseService(service);
  const given = readAnnotations(service, annotations);
  const chosen = given.class === undefined ? undefined : classes.get(given.class);
  if (given.class !== undefined && !chosen) {
    throw new FairleadError(
      'invalid',
      `annotation ${annotations.class.key}: the config has no class "${printable(given.class, 80)}"`,
      {
        fix:
          classes.size > 0
            ? `Use one of: ${[...classes.keys()].join(', ')}.`
            : 'Remove the annotation, or add the class.',
      },
    );
  }
  if (given.proxyProtocol && given.xForwardedFor) {
    const both = `annotations ${annotations.proxyProtocol.key} and ${annotations.xForwardedFor.key} exclude each other`;
    throw new FairleadError('invalid', both, { fix: 'Remove one of them.' });
  }
  const internal = config.internalLb || given.internal;
  const placed = (key: 'subnetId' | 'networkId') =>
    internal ? (given[key] ?? chosen?.[key]) : (chosen?.[key] ?? given[key]);
  const own = {
    subnetId: placed('subnetId'),
    networkId: placed('networkId'),
    memberSubnetId: given.memberSubnetId ?? chosen?.memberSubnetId,
    ...floatingChoice([chosen, given]),
  };
  const memberSubnetId = own.memberSubnetId ?? config.memberSubnetId ?? config.subnetId;
  const monitor = {
    delay: given.monitorDelay ?? Math.floor(config.monitorDelayMs / 1000),
    timeout: given.monitorTimeout ?? Math.floor(config.monitorTimeoutMs / 1000),
    max_retries: given.monitorMaxRetries ?? config.monitorMaxRetries,
    max_retries_down: given.monitorMaxRetriesDown ?? config.monitorMaxRetriesDown,
  };
  const monitorAsked = given.enableHealthMonitor ?? config.createMonitor;
  return {
    ...parsed,
    given,
    internal,
    subnetId: own.subnetId ?? config.subnetId,
    networkId: own.networkId ?? config.networkId,
    memberSubnetId: memberSubnetId ?? own.subnetId,
    membersFollowVip: memberSubnetId === undefined,
    floating: floatingChoice([chosen, given, config]),
    /** What the Service itself asks for, as opposed to the config's defaults. */
    own,
    flavorId: given.flavorId ?? config.flavorId,
    availabilityZone: given.availabilityZone ?? config.availabilityZone,
    nodeSelector: given.nodeSelector ?? config.nodeSelector ?? '',
    tlsRef: (given.tlsRef ?? config.defaultTlsContainerRef)?.trim() || undefined,
    monitor: (monitorAsked ?? parsed.local) ? monitor : undefined,
    monitorAsked,
  };
}

/** The three subnet keys come together, from the first level that sets any. */
function floatingChoice(levels: (Partial<LoadBalancerClass> | undefined)[]): FloatingChoice {
  const { floatingSubnetId, floatingSubnet, floatingSubnetTags } =
    levels.find((level) => level?.floatingSubnetId ?? level?.floatingSubnet ?? level?.floatingSubnetTags) ??
    {};
  const floatingNetworkId = levels
    .map((level) => level?.floatingNetworkId?.trim())
    .find((id) => id !== undefined);
  return { floatingNetworkId, floatingSubnetId, floatingSubnet, floatingSubnetTags };
}

/** Fits a tag, and is the same for the same choice. */
export function subnetChoiceOf({ own }: Spec): string | undefined {
  const keys = [own.floatingSubnetId, own.floatingSubnet, own.floatingSubnetTags];
  return keys.some(Boolean) ? hash('sha256', JSON.stringify(keys)).slice(0, 8) : undefined;
}

/** Every term must hold. A term without a value asks only for the label. */
export function selectNodes(nodes: readonly Node[], selector: string): readonly Node[] {
  const terms = selector
    .split(',')
    .map((term) => term.split('=').map((part) => part.trim()))
    .filter(([key]) => key);
  return nodes.filter(({ metadata: { labels = {} } }) =>
    terms.every(([key = '', value]) => Object.hasOwn(labels, key) && (!value || labels[key] === value)),
  );
}
