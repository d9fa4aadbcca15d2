import { hash } from 'node:crypto';
import { familyOf, isIp, parseAnnotations, printable, problems, unknownAnnotations } from '@fairlead/core';
import type { Capabilities, Intent, Node, Problem, Service, SettingValues } from '@fairlead/core';
import type { LoadBalancerClass, OpenStackConfig } from '@fairlead/openstack';
import type { FloatingChoice } from '@fairlead/openstack/internal';
import { annotations, PREFIX } from './annotations.ts';

export const capabilities: Capabilities = {
  protocols: ['TCP', 'UDP', 'SCTP'],
  families: ['IPv4', 'IPv6'],
  sourceRanges: true,
  pinnedAddress: true,
  podTargets: true,
  joining: 'balancer',
};

type Given = SettingValues<typeof annotations>;
export type Spec = ReturnType<typeof parse>;

/** The Go controller ignores these unless they are spelt exactly so. */
const EXACT_SPELLINGS = {
  [annotations.proxyProtocol.key]: /^(true|v1|v2|false|no|off|0|False)?$/,
  [annotations.xForwardedFor.key]: /^(true|false|no|off|0|False)?$/,
  [annotations.enableHealthMonitor.key]: /^(true|false)?$/,
};

/** Folds in the Service's annotations, its class and the config. */
export function parse(intent: Intent, cloudConfig: OpenStackConfig) {
  const spec = readSettings(intent, cloudConfig);
  return { ...spec, adoptionInputs: adoptionInputs(spec) };
}

function readSettings(intent: Intent, cloudConfig: OpenStackConfig) {
  const { LoadBalancer: config, LoadBalancerClass: classes } = cloudConfig;
  const { service, loadBalancerIP } = intent;
  const { values: given, problems: unreadable } = parseAnnotations(service, annotations);
  const chosen = given.class === undefined ? undefined : classes.get(given.class);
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
  const pin = loadBalancerIP === given.heldIp ? undefined : loadBalancerIP;
  const pinsVip = pin !== undefined && (internal || familyOf(pin) === 'IPv6');
  const prefixes = [PREFIX, 'service.beta.kubernetes.io/openstack-'];
  return {
    ...intent,
    ...readSpellings(service, given),
    published: publishedBy(intent, given),
    problems: [...intent.problems, ...unreadable, ...contradictions(given, classes)],
    notices: [...intent.notices, ...unknownAnnotations(service, annotations, prefixes)],
    config,
    given,
    internal,
    /** `loadBalancerIP` is the VIP where no floating IP can stand for it. One that adoption held is neither. */
    pinnedVip: pinsVip ? pin : undefined,
    pinnedFloatingIp: pinsVip ? undefined : pin,
    subnetId: own.subnetId ?? config.subnetId,
    networkId: own.networkId ?? config.networkId,
    memberSubnetId: memberSubnetId ?? own.subnetId,
    membersFollowVip: memberSubnetId === undefined,
    floating: floatingChoice([chosen, given, config]),
    /** What the Service itself asks for, as opposed to the config's defaults. */
    own,
    flavorId: given.flavorId ?? config.flavorId,
    availabilityZone: given.availabilityZone ?? config.availabilityZone,
    isSelected: selectorOf(given.nodeSelector ?? config.nodeSelector ?? ''),
    tlsRef: (given.tlsRef ?? config.defaultTlsContainerRef)?.trim() || undefined,
    monitorTimings: monitorTimings(given, cloudConfig),
  };
}

/** A status that holds only a host name hides the address; the written-back annotation still has it. */
function publishedBy({ published, isPublished }: Intent, { loadBalancerAddress: address = '' }: Given) {
  return isPublished && published.length === 0 && isIp(address) ? [address] : published;
}

/** The annotations that the Go controller ignored for their spelling, and the Service as it read it. */
function readSpellings(service: Service, given: Given) {
  const entries = Object.entries(service.metadata.annotations ?? {});
  const misspelt = entries.filter(([key, value]) => EXACT_SPELLINGS[key]?.test(value) === false).sort();
  const read = Object.fromEntries(entries.filter((entry) => !misspelt.includes(entry)));
  const without = { ...service, metadata: { ...service.metadata, annotations: read } };
  return {
    misspelt,
    givenUpstream: misspelt.length > 0 ? parseAnnotations(without, annotations).values : given,
  };
}

function contradictions(given: Given, classes: OpenStackConfig['LoadBalancerClass']): Problem[] {
  const names = [...classes.keys()].join(', ');
  return [
    given.class !== undefined &&
      !classes.has(given.class) &&
      problems.invalid(
        `annotation ${annotations.class.key}: the config has no class "${printable(given.class, 80)}"`,
        names ? `Use one of: ${names}.` : 'Remove the annotation, or add the class.',
      ),
    given.proxyProtocol &&
      given.xForwardedFor &&
      problems.invalid(
        `annotations ${annotations.proxyProtocol.key} and ${annotations.xForwardedFor.key} exclude each other`,
        'Remove one of them.',
      ),
  ].filter((problem) => problem !== false);
}

/** With any timing set, the others are the config's. With none, `chosen` is false and they are upstream's defaults. */
function monitorTimings(given: Given, cloudConfig: OpenStackConfig) {
  const config = cloudConfig.LoadBalancer;
  const keys = ['monitor-delay', 'monitor-timeout', 'monitor-max-retries', 'monitor-max-retries-down'];
  const annotated =
    given.monitorDelay ?? given.monitorTimeout ?? given.monitorMaxRetries ?? given.monitorMaxRetriesDown;
  return {
    chosen:
      annotated !== undefined || keys.some((key) => cloudConfig.lineOf('LoadBalancer', key) !== undefined),
    values: {
      delay: given.monitorDelay ?? Math.floor(config.monitorDelayMs / 1000),
      timeout: given.monitorTimeout ?? Math.floor(config.monitorTimeoutMs / 1000),
      max_retries: given.monitorMaxRetries ?? config.monitorMaxRetries,
      max_retries_down: given.monitorMaxRetriesDown ?? config.monitorMaxRetriesDown,
    },
  };
}

/** Undefined when neither the Service nor the config says. */
export const monitorAsked = ({ config, given }: { config: OpenStackConfig['LoadBalancer']; given: Given }) =>
  given.enableHealthMonitor ?? config.createMonitor;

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
function selectorOf(selector: string): (node: Node) => boolean {
  const terms = selector
    .split(',')
    .map((term) => term.split('=').map((part) => part.trim()))
    .filter(([key]) => key);
  return ({ metadata: { labels = {} } }) =>
    terms.every(([key = '', value]) => Object.hasOwn(labels, key) && (!value || labels[key] === value));
}

/** For each field that adoption can leave as it is: the input whose edit applies it. Tags hold their hashes. */
function adoptionInputs(spec: ReturnType<typeof readSettings>) {
  const { given, own } = spec;
  return {
    spelling: spec.misspelt,
    monitor: [spec.local, monitorAsked(spec)],
    affinity: spec.clientIpAffinity,
    members: spec.memberSubnetId,
    subnet: own.memberSubnetId,
    address: spec.loadBalancerIP,
    placement: [
      own.subnetId,
      own.networkId,
      given.portId,
      given.flavorId,
      given.availabilityZone,
      own.floatingNetworkId,
    ],
  };
}
