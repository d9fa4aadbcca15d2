import { commonAnnotations, parseAnnotations } from './annotations.ts';
import { values } from './config/values.ts';
import { FairleadError } from './errors.ts';
import { anywhere, canonicalCidr, canonicalIp, familyOf, isIp, type IpFamily } from './ip.ts';
import type { Node, Service, ServiceObject } from './kubernetes.ts';
import { errorOf, problems, type Problem } from './rules/problems.ts';
import { printable } from './text.ts';

export type Protocol = 'TCP' | 'UDP' | 'SCTP';

export interface ServiceRef {
  uid: string;
  namespace: string;
  name: string;
}

export interface Port {
  /** The place in `spec.ports`, which some resource names hold. */
  index: number;
  name: string | undefined;
  protocol: Protocol;
  port: number;
  /** Absent with `allocateLoadBalancerNodePorts: false`. */
  nodePort: number | undefined;
  appProtocol: string | undefined;
}

export interface ParsedService extends ServiceRef {
  ports: Port[];
  families: [IpFamily, ...IpFamily[]];
  /** Canonical and sorted. Undefined admits everyone; otherwise a family with no range admits nobody. */
  sourceRanges: string[] | undefined;
  clientIpAffinity: boolean;
  /** `externalTrafficPolicy: Local`. */
  local: boolean;
  healthCheckNodePort: number | undefined;
  loadBalancerIP: string | undefined;
}

/** A Service's identity. Unlike `parseService` it works whatever the spec says, as deletion must. */
export function serviceRef({ metadata }: ServiceObject): ServiceRef {
  const { uid, namespace = 'default', name } = metadata ?? {};
  if (!name) throw new FairleadError('invalid', 'the Service has no metadata.name');
  if (!uid) {
    throw new FairleadError('invalid', `Service ${namespace}/${name} has no metadata.uid`, {
      fix: 'Pass the Service as the Kubernetes API returns it; its UID marks what it owns.',
    });
  }
  // It goes into tags, where = and , have a meaning.
  if (!/^[\w.-]{1,64}$/.test(uid)) {
    throw new FairleadError('invalid', `"${printable(uid, 80)}" cannot be the UID of a Service`, {
      fix: 'Use up to 64 letters, digits and dashes, and the same ones in every call.',
    });
  }
  return { uid, namespace, name };
}

export function serviceKey({
  namespace = 'default',
  name,
}: {
  namespace?: string | undefined;
  name: string;
}) {
  return `${namespace}/${name}`;
}

/** Never throws for the spec: a bad field is a problem, and reads as whatever admits least. */
export function parseSpec(service: Service): ParsedService & { problems: Problem[] } {
  // A generated client may leave out the spec. That reads as no ports.
  const { spec = {} } = service as ServiceObject;
  const found: Problem[] = [];
  function field<T>(name: string, read: () => T, concerns?: 'address' | 'sourceRanges'): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      found.push(problems.invalid(`${name}: ${error.message}`, error.fix ?? 'Correct the field.', concerns));
      return undefined;
    }
  }
  function sourceRanges() {
    const listed = spec.loadBalancerSourceRanges;
    if (listed?.length) {
      const read = () => listed.map((range) => canonicalCidr(range.trim()));
      return field('spec.loadBalancerSourceRanges', read, 'sourceRanges') ?? [];
    }
    const annotated = parseAnnotations(service, { ranges: commonAnnotations.sourceRanges });
    found.push(...annotated.problems);
    return annotated.problems.length > 0 ? [] : annotated.values.ranges;
  }

  const family = values.oneOf('IPv4', 'IPv6');
  const [first = 'IPv4', ...others] =
    field('spec.ipFamilies', () => spec.ipFamilies?.map((f) => family.parse(f))) ?? [];
  const local = spec.externalTrafficPolicy === 'Local';
  const wantedIp = spec.loadBalancerIP?.trim();
  const ports = field('spec.ports', () => parsePorts(service)) ?? [];
  const ranges = sourceRanges();
  return {
    ...serviceRef(service),
    ports,
    families: [first, ...others],
    sourceRanges: ranges && [...new Set(ranges)].sort(),
    clientIpAffinity: spec.sessionAffinity === 'ClientIP',
    local,
    healthCheckNodePort: (local && spec.healthCheckNodePort) || undefined,
    loadBalancerIP: wantedIp
      ? field('spec.loadBalancerIP', () => canonicalIp(wantedIp), 'address')
      : undefined,
    problems: found,
  };
}

/** Throws an `invalid` error that names the field. */
export function parseService(service: Service): ParsedService {
  const { problems: found, ...parsed } = parseSpec(service);
  if (found[0]) throw errorOf([found[0]]);
  return parsed;
}

/** Names a listener, such as `TCP:80`, in steps and problems. */
export const listenerKey = ({ protocol, port }: { protocol: string; port: number }) =>
  `${protocol.toUpperCase()}:${port}`;

function parsePorts({ spec }: Service): Port[] {
  if (!spec.ports?.length) throw new FairleadError('invalid', 'a load balancer needs at least one port');
  const number = (value: number) => values.integer(1, 65535).parse(String(value));
  const seen = new Set<string>();
  return spec.ports.map(({ name, protocol: given = 'TCP', port, nodePort, appProtocol }, index) => {
    const protocol = values.oneOf('TCP', 'UDP', 'SCTP').parse(given);
    const key = `${protocol} port ${port}`;
    if (seen.has(key)) throw new FairleadError('invalid', `${key} is listed twice`);
    seen.add(key);
    return {
      index,
      name,
      protocol,
      port: number(port),
      nodePort: nodePort ? number(nodePort) : undefined,
      appProtocol,
    };
  });
}

/** The sources that may connect in one family. Empty admits nobody, which many clouds read as everybody. */
export function rangesIn({ sourceRanges }: Pick<ParsedService, 'sourceRanges'>, family: IpFamily): string[] {
  return sourceRanges?.filter((range) => familyOf(range) === family) ?? [anywhere(family)];
}

/** The IP addresses that the Service's status gives out. */
export function publishedAddresses({ status }: Service): string[] {
  return (status?.loadBalancer?.ingress ?? []).flatMap(({ ip }) => (ip && isIp(ip) ? [canonicalIp(ip)] : []));
}

/** Whether clients may rely on the load balancer, by address or by host name. */
export function isPublished({ status }: Service): boolean {
  return Boolean(status?.loadBalancer?.ingress?.length);
}

/** A node's addresses in one family, the internal ones first. */
export function nodeAddresses(node: Node, family: IpFamily): string[] {
  return ['InternalIP', 'ExternalIP'].flatMap((wanted) =>
    (node.status?.addresses ?? [])
      .filter(({ type, address }) => type === wanted && isIp(address) && familyOf(address) === family)
      .map(({ address }) => canonicalIp(address)),
  );
}
