import { cidrContains, isCidr, type Protocol, type Service } from '@fairlead/core';
import type { Backend } from './backend.ts';

export interface Port {
  protocol: Protocol;
  port: number;
  nodePort: number;
}

/** What a Service asks for. The suite judges traffic by this, and never by a backend's reading of it. */
export interface Spec {
  ports: Port[];
  ranges?: string[] | undefined;
  internal?: boolean | undefined;
  pinned?: string | undefined;
  keep?: boolean | undefined;
  affinity?: boolean | undefined;
  local?: boolean | undefined;
  /** Added last, so they can override the annotation that a field above stands for. */
  annotations?: Record<string, string> | undefined;
}

export const HTTP: Port = { protocol: 'TCP', port: 80, nodePort: 30080 };
export const HTTPS: Port = { protocol: 'TCP', port: 443, nodePort: 30443 };
export const SYSLOG: Port = { protocol: 'UDP', port: 514, nodePort: 30514 };
export const MOVED_HTTP: Port = { ...HTTP, nodePort: 31080 };
export const PORTS = [HTTP, HTTPS, SYSLOG];

export const OFFICE = '198.51.100.0/25';
export const PARTNER = '192.0.2.0/24';
/** One in each range above, and one in neither. */
export const INTERNET_SOURCES = ['198.51.100.10', '192.0.2.10', '198.51.100.200'];

export const isPrivate = (address: string) => /^(10|172\.(1[6-9]|2\d|3[01])|192\.168)\./.test(address);

export function admits({ internal, ranges }: Spec, source: string): boolean {
  if (internal && !isPrivate(source)) return false;
  return ranges?.some((range) => isRangeOf(range, source)) ?? true;
}

/** The referee asks the same few questions after every write, and parsing addresses is slow. */
const answers = new Map<string, boolean>();

/** An invalid range admits nobody. */
function isRangeOf(range: string, source: string): boolean {
  const question = `${range} ${source}`;
  const answer = answers.get(question) ?? (isCidr(range) && cidrContains(range, source));
  answers.set(question, answer);
  return answer;
}

export function portOf({ ports }: Spec, { protocol, port }: Port): Port | undefined {
  return ports.find((own) => own.protocol === protocol && own.port === port);
}

/** The `spec` and annotations that ask for it. Node ports are moved by `offset`, as no two Services share one. */
export function render(spec: Spec, offset: number, { internal, keepAddress }: Backend['annotations']) {
  const fields: Service['spec'] = {
    type: 'LoadBalancer',
    ipFamilies: ['IPv4'],
    ports: spec.ports.map((port) => ({ ...port, name: `p${port.port}`, nodePort: port.nodePort + offset })),
    sessionAffinity: spec.affinity ? 'ClientIP' : 'None',
    externalTrafficPolicy: spec.local ? 'Local' : 'Cluster',
    healthCheckNodePort: spec.local ? 32000 + offset : undefined,
    loadBalancerIP: spec.pinned,
    loadBalancerSourceRanges: spec.ranges,
  };
  const annotations: Record<string, string> = {
    ...(spec.internal && internal && { [internal]: 'true' }),
    ...(spec.keep && keepAddress && { [keepAddress]: 'true' }),
    ...spec.annotations,
  };
  return { fields, annotations };
}
