import { adminState, fixed, is, isObject, optional, required, type Fields } from '../fields.ts';
import { ok, type Call, type Router } from '../http.ts';
import * as kinds from '../neutron/kinds.ts';
import { createPort } from '../neutron/ports.ts';
import { badRequest, find } from '../neutron/resource.ts';
import type { Persistence } from '../records.ts';
import type { World } from '../world.ts';

export const PROTOCOLS = ['TCP', 'HTTP', 'HTTPS'];
export const method = required(is.oneOf('ROUND_ROBIN', 'LEAST_CONNECTIONS', 'SOURCE_IP'));
export const portNumber = fixed(required(is.integer(1, 65535)));
export const connectionLimit = optional(is.integer(-1), -1);
export const persistence = optional(
  is.nullOr((value) => isObject(value) && is.oneOf('SOURCE_IP', 'HTTP_COOKIE', 'APP_COOKIE')(value.type)),
  null,
);

export const TARGET: Fields = {
  ...adminState,
  address: fixed(required(is.ip)),
  protocol_port: portNumber,
  weight: optional(is.integer(0, 256), 1),
};

export const PROBE: Fields = {
  ...adminState,
  type: fixed(required(is.oneOf(...PROTOCOLS, 'PING'))),
  delay: required(is.integer(0)),
  timeout: required(is.integer(0)),
  max_retries: required(is.integer(1, 10)),
  http_method: optional(is.text, 'GET'),
  url_path: optional(is.text, '/'),
  expected_codes: optional(is.text, '200'),
};

/** What the shared records have, and these APIs do not. */
export const ABSENT = ['tags', 'project_id', 'created_at', 'updated_at', 'revision_number'];

export function checkPersistence(given: Persistence | null | undefined): void {
  if (given && (given.type === 'APP_COOKIE' ? !given.cookie_name : 'cookie_name' in given))
    badRequest(
      "'cookie_name' should be specified for the APP_COOKIE type of session persistence, and no other.",
    );
}

interface Vip {
  deviceId: string;
  subnetId: string;
  address: string | undefined;
  name: string;
  owner: string;
}

/** The port starts with the project's default group, and traffic does pass through it. */
export function createVipPort(world: World, call: Call, { deviceId, subnetId, address, name, owner }: Vip) {
  const { network_id } = find(kinds.subnets(world), subnetId, call);
  const fixed_ips = [{ subnet_id: subnetId, ip_address: address }];
  const port = createPort(world, call.project, {
    name,
    network_id,
    fixed_ips,
    device_id: deviceId,
    device_owner: owner,
    status: 'ACTIVE',
  });
  return { port, address: port.fixed_ips[0]?.ip_address ?? '' };
}

/** Any tenant may read this list. The first provider is the default. */
export function serveProviders(router: Router, service_type: string, names: string[]): void {
  const service_providers = names.map((name, index) => ({ service_type, name, default: index === 0 }));
  router.on('GET', '/v2.0/service-providers', () => ok({ service_providers }));
}
