import { isDeepStrictEqual } from 'node:util';
import { diffFields } from '@fairlead/core';
import { cutName } from '@fairlead/core/internal';
import type { Node, Port } from '@fairlead/core';
import type { ListenerDraft, MemberDraft, MonitorDraft, PoolDraft } from '@fairlead/openstack';
import type { TreePart } from '../api/tree.ts';
import { withCustomTags } from '../custom-tags.ts';
import { MONITOR_PORT_TAG, MONITORED_TAG, monitorPortOf } from '../observe/tree.ts';
import { monitorAsked, type Spec } from '../parse.ts';
import type { Design, ServedPort } from './design.ts';
import { wantedMembers } from './members.ts';

/** A dead node is out within about five seconds. docs/traffic.md has the measurements. */
const QUICK_TIMINGS = { delay: 2, timeout: 1, max_retries: 1, max_retries_down: 2 };
/** The least delay that Octavia takes for a UDP or SCTP monitor. */
const LEAST_UDP_DELAY = 3;
/** HAProxy then tries another member, before the client gives up. */
const QUICK_CONNECT_MS = 1000;
const UPSTREAM_CONNECT_MS = 5000;

/** One port as request bodies. Names and tags are sent at creation; later, `tagEdit` changes only the custom tags. */
export interface WantedPort extends ServedPort {
  members: MemberDraft[];
  /** Members that are no targets, and stay. */
  keptMembers: string[];
  /** Undefined for a frozen port. */
  drafts: { listener: ListenerDraft; pool: PoolDraft; monitor: MonitorDraft | undefined } | undefined;
}

/** `barred` are nodes that must not become members. */
export function wantedPort(design: Design, served: ServedPort, barred: ReadonlySet<Node>): WantedPort {
  const { frozen, pool } = served;
  const monitor = frozen ? undefined : wantedMonitor(design, served);
  const drafts = frozen
    ? undefined
    : { listener: wantedListener(design, served), pool: wantedPool(design, served), monitor };
  const presentPort = pool?.monitor
    ? (monitorPortOf(pool.monitor) ?? pool.members[0]?.monitor_port)
    : undefined;
  const probedPort = (frozen ? presentPort : monitor && healthCheckPort(design, served.port)) ?? null;
  const isSound = pool?.monitor?.provisioning_status !== 'ERROR' && design.features.monitorsCoverFloatingIp;
  // An unanswered UDP probe counts as healthy, so it cannot tell a dead node.
  const type = isSound ? (frozen ? pool?.monitor : monitor)?.type : undefined;
  const tells = !type || type === 'UDP-CONNECT' ? 'none' : probedPort ? 'healthCheck' : 'port';
  return { ...served, drafts, ...wantedMembers(design, served, { probedPort, tells, barred }) };
}

export function algorithmOf({ spec: { given, config }, features: { ovn } }: Design): string {
  // The config's algorithm is meant for the config's provider, which an older load balancer may not have.
  const meant = config.lbProvider === '' || (config.lbProvider === 'ovn') === ovn;
  return given.lbMethod ?? (meant ? config.lbMethod : undefined) ?? (ovn ? 'SOURCE_IP_PORT' : 'ROUND_ROBIN');
}

const customTags = ({ given }: Spec, part: TreePart) =>
  ({ listener: given.listenerTags, pool: given.poolTags, monitor: undefined })[part];

function naming({ spec, tag, features }: Design, part: TreePart, { index }: Port, ...moreTags: string[]) {
  const tags = withCustomTags([tag, ...moreTags], spec, customTags(spec, part));
  return { name: cutName(`${part}_${index}_${tag}`), tags: features.tags ? tags : undefined };
}

/** The part's tags, if its custom ones have to change. Upstream disowns a tagged listener that lacks the Service's. */
export function tagEdit({ spec, tag, features }: Design, part: TreePart, actual: { tags: string[] }) {
  const tags = withCustomTags(actual.tags, spec, customTags(spec, part));
  return features.tags && diffFields(actual, { tags }).length > 0 && { tags: [...new Set([tag, ...tags])] };
}

export function listenerProtocol({ tlsRef, given }: Spec, { protocol }: Port): string {
  if (protocol !== 'TCP') return protocol;
  return tlsRef ? 'TERMINATED_HTTPS' : given.xForwardedFor ? 'HTTP' : 'TCP';
}

/** The ranges are not here, since they change by rules of their own. */
function wantedListener(design: Design, { port, listener }: ServedPort): ListenerDraft {
  const { spec, features } = design;
  const { given } = spec;
  const protocol = listenerProtocol(spec, port);
  const present = listener?.protocol === protocol ? listener : undefined;
  const { 'X-Forwarded-For': forwards, ...headers } = present?.insert_headers ?? {};
  const usualConnectMs =
    listener?.timeout_member_connect === UPSTREAM_CONNECT_MS ? UPSTREAM_CONNECT_MS : QUICK_CONNECT_MS;
  return {
    ...naming(design, 'listener', port),
    protocol,
    protocol_port: port.port,
    connection_limit: present || given.connectionLimit >= 0 ? given.connectionLimit : undefined,
    ...(protocol !== port.protocol &&
      (given.xForwardedFor || forwards) && {
        insert_headers: given.xForwardedFor ? { ...headers, 'X-Forwarded-For': 'true' } : headers,
      }),
    ...(protocol === 'TERMINATED_HTTPS' && { default_tls_container_ref: spec.tlsRef }),
    // An operator can change Octavia's defaults for these, so the documented ones are sent.
    ...(features.timeouts && {
      timeout_client_data: given.timeoutClientData,
      timeout_member_connect: given.timeoutMemberConnect ?? usualConnectMs,
      timeout_member_data: given.timeoutMemberData,
      timeout_tcp_inspect: given.timeoutTcpInspect,
    }),
  };
}

function wantedPool(design: Design, { port, pool }: ServedPort): PoolDraft {
  const { spec, features } = design;
  const plain = listenerProtocol(spec, port) === port.protocol ? port.protocol : 'HTTP';
  const persistence = spec.clientIpAffinity
    ? { type: 'SOURCE_IP' }
    : pool?.session_persistence
      ? null
      : undefined;
  return {
    ...naming(design, 'pool', port, ...(!pool || pool.tags.includes(MONITORED_TAG) ? [MONITORED_TAG] : [])),
    protocol: (port.protocol === 'TCP' && spec.given.proxyProtocol) || plain,
    lb_algorithm: algorithmOf(design),
    session_persistence: design.defers('affinity') && pool ? undefined : persistence,
    // OVN puts a pool in ERROR if an update has the persistence and lacks this.
    admin_state_up: features.ovn ? pool?.admin_state_up : undefined,
  };
}

/** kube-proxy's health check, where this provider can use it. */
function healthCheckPort({ spec, features }: Design, { protocol }: Port): number | undefined {
  const usable =
    !features.ovn && spec.targetKind === 'nodes' && (protocol === 'TCP' || features.httpMonitorOnUdp);
  return usable ? spec.healthCheckNodePort : undefined;
}

export const canMonitor = ({ features }: Design, { protocol }: Port) =>
  features.monitors && !(features.ovn && protocol === 'SCTP');

/** Whether a pool that lost its monitor would get the same one again, even after a crash. */
export const regainsMonitor = (design: Design, served: ServedPort) =>
  served.pool?.monitor !== undefined &&
  isDeepStrictEqual(
    wantedMonitor(design, served),
    wantedMonitor(design, { ...served, pool: { ...served.pool, monitor: undefined } }),
  );

function wantedMonitor(design: Design, { port, pool }: ServedPort): MonitorDraft | undefined {
  const { spec, features } = design;
  const present = pool?.monitor;
  const isNewKind =
    !pool ||
    pool.tags.includes(MONITORED_TAG) ||
    (!features.tags && design.decided.balancer?.ownership === 'ours');
  const byDefault = spec.local
    ? !(pool && design.defers('monitor'))
    : (isNewKind && features.monitorsByDefault) || present;
  if (!canMonitor(design, port) || !(monitorAsked(spec) ?? byDefault)) return undefined;

  const { chosen, values } = spec.monitorTimings;
  const quick = { ...QUICK_TIMINGS, ...(port.protocol !== 'TCP' && { delay: LEAST_UDP_DELAY }) };
  const timings = chosen || (present && diffFields(present, values).length === 0) ? values : quick;
  const probed = healthCheckPort(design, port);
  if (probed === undefined)
    return {
      ...naming(design, 'monitor', port),
      ...timings,
      type: port.protocol === 'UDP' ? 'UDP-CONNECT' : port.protocol,
    };
  const request = {
    url_path: '/healthz',
    ...(present?.type === 'HTTP' && { http_method: 'GET', expected_codes: '200' }),
  };
  return {
    ...naming(design, 'monitor', port, `${MONITOR_PORT_TAG}${probed}`),
    ...timings,
    type: 'HTTP',
    ...request,
  };
}
