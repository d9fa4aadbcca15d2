import { accept, adminState, fixed, is, isObject, named, optional, required } from '../fields.ts';
import type { Dialect, Fields, Json } from '../fields.ts';
import { refuse, type Call } from '../http.ts';
import { repeatsInDatabase } from '../lists.ts';
import type { World } from '../world.ts';

export const minorVersion = (world: World) => Number(world.behaviour.octaviaVersion.split('.')[1]);

export const invalid = (detail: string): never => refuse(400, `Validation failure: ${detail}`);

const VALUES_SINCE: Record<string, number> = { SOURCE_IP_PORT: 13, PROXYV2: 22, SCTP: 23, PROMETHEUS: 25 };

const common = { ...adminState, name: named.name, tags: optional(is.listOf(is.text), [], 5) };
const described = { ...common, description: named.description };
const owner = { project_id: fixed(optional(is.text)) };
const port = is.integer(1, 65535);
const timeout = (initial: number) => optional(is.integer(0, 2_073_600_000), initial, 1);
const nested = fixed(optional(is.object));
const nestedList = fixed(optional(is.listOf(is.object)));
const isPersistence = (value: unknown) =>
  isObject(value) && is.oneOf('SOURCE_IP', 'HTTP_COOKIE', 'APP_COOKIE')(value.type);

export const LOAD_BALANCER: Fields = {
  ...described,
  ...owner,
  provider: fixed(optional(is.text)),
  vip_address: fixed(optional(is.ip)),
  vip_port_id: fixed(optional(is.uuid)),
  vip_subnet_id: fixed(optional(is.uuid)),
  vip_network_id: fixed(optional(is.uuid)),
  vip_qos_policy_id: optional(is.uuid, null),
  vip_sg_ids: optional(is.listOf(is.uuid), [], 29),
  flavor_id: fixed(optional(is.uuid, null, 6)),
  availability_zone: fixed(optional(is.text, null, 14)),
  additional_vips: fixed(
    optional(
      is.listOf((vip) => isObject(vip) && is.uuid(vip.subnet_id) && is.ip(vip.ip_address ?? '::')),
      [],
      26,
    ),
  ),
  listeners: nestedList,
  pools: nestedList,
};

export const LISTENER: Fields = {
  ...described,
  protocol: fixed(
    required(is.oneOf('TCP', 'UDP', 'SCTP', 'HTTP', 'HTTPS', 'TERMINATED_HTTPS', 'PROMETHEUS')),
  ),
  protocol_port: fixed(required(port)),
  connection_limit: optional(is.integer(-1), -1),
  default_pool_id: optional(is.uuid, null),
  default_pool: nested,
  default_tls_container_ref: optional(is.text, null),
  sni_container_refs: optional(is.listOf(is.text), []),
  insert_headers: optional((value) => isObject(value) && Object.values(value).every(is.text), {}),
  l7policies: fixed(optional(is.listOf(is.object), [])),
  timeout_client_data: timeout(50_000),
  timeout_member_connect: timeout(5000),
  timeout_member_data: timeout(50_000),
  timeout_tcp_inspect: timeout(0),
  allowed_cidrs: optional(is.listOf(is.range), null, 12),
  tls_ciphers: optional(is.text, null, 15),
  tls_versions: optional(is.listOf(is.text), null, 17),
  alpn_protocols: optional(is.listOf(is.text), null, 20),
};

export const POOL: Fields = {
  ...described,
  protocol: fixed(required(is.oneOf('TCP', 'UDP', 'SCTP', 'HTTP', 'HTTPS', 'PROXY', 'PROXYV2'))),
  lb_algorithm: required(is.oneOf('ROUND_ROBIN', 'LEAST_CONNECTIONS', 'SOURCE_IP', 'SOURCE_IP_PORT')),
  session_persistence: optional(isPersistence, null),
  tls_enabled: optional(is.boolean, false, 8),
  members: nestedList,
  healthmonitor: nested,
};

export const MEMBER: Fields = {
  ...common,
  address: fixed(required(is.ip)),
  protocol_port: fixed(required(port)),
  subnet_id: fixed(optional(is.uuid, null)),
  weight: optional(is.integer(0, 256), 1),
  backup: optional(is.boolean, false, 1),
  monitor_address: optional(is.ip, null),
  monitor_port: optional(port, null),
};

export const MONITOR: Fields = {
  ...common,
  type: fixed(required(is.oneOf('HTTP', 'HTTPS', 'PING', 'TCP', 'TLS-HELLO', 'UDP-CONNECT', 'SCTP'))),
  delay: required(is.integer(0)),
  timeout: required(is.integer(0)),
  max_retries: required(is.integer(1, 10)),
  max_retries_down: optional(is.integer(1, 10), 3),
  http_method: optional(
    is.oneOf('GET', 'HEAD', 'POST', 'PUT', 'DELETE', 'TRACE', 'OPTIONS', 'PATCH', 'CONNECT'),
    null,
  ),
  url_path: optional((value) => typeof value === 'string' && /^\/\S*$/.test(value), null),
  expected_codes: optional(
    (value) => typeof value === 'string' && /^\d{3}((\s*,\s*\d{3})*|-\d{3})$/.test(value),
    null,
  ),
  http_version: optional(is.oneOf(1, 1.1), null, 10),
  domain_name: optional(is.text, null, 10),
};

/** The fields of a child that is created by a call of its own, and so names its parent. */
export const standalone = (fields: Fields, parents: Fields = {}): Fields => ({
  ...fields,
  ...owner,
  ...parents,
});

export function check<T>(world: World, input: Json, fields: Fields, mode: 'create' | 'update'): T {
  const version = minorVersion(world);
  const unknown = (key: string) => refuse(400, `Unknown attribute for argument body: ${key}`);
  const badValue = (key: string, value: unknown, why = 'Value is not valid') =>
    refuse(400, `Invalid input for field/attribute ${key}. Value: '${String(value)}'. ${why}`);
  const dialect: Dialect = {
    version,
    nullResets: true,
    unknown,
    misplaced: unknown,
    missing: (key) => badValue(key, 'None', 'Mandatory field missing.'),
    invalid: badValue,
  };
  for (const key of ['protocol', 'lb_algorithm', 'type'])
    if ((VALUES_SINCE[String(input[key])] ?? 0) > version) badValue(key, input[key]);
  const result = accept<T & { tags?: string[] }>(input, fields, mode, dialect);
  if (!result.tags?.length) return result;
  if (repeatsInDatabase(result.tags))
    refuse(500, "(pymysql.err.IntegrityError) (1062, Duplicate entry for key 'PRIMARY')");
  return { ...result, tags: result.tags.toSorted() };
}

export function readBody<T>(
  world: World,
  { body, project }: Call,
  key: string,
  fields: Fields,
  mode: 'create' | 'update',
): T {
  const input = isObject(body) ? body[key] : undefined;
  if (!isObject(input)) return refuse(400, `Invalid input for field/attribute ${key}.`);
  if (mode === 'create' && key === 'loadbalancer' && (input.project_id ?? project) !== project) forbidden();
  return check<T>(world, input, fields, mode);
}

export const forbidden = (): never => refuse(403, 'Policy does not allow this request to be performed.');
