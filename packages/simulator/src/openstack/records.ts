import type { Protocol } from '@fairlead/core';

// Records are the objects of the wire, less what is derived from other records.
// Their arrays are replaced, never edited, so a shallow copy is a snapshot.

export interface Owned {
  id: string;
  name: string;
  description: string;
  project_id: string;
  tenant_id: string;
  tags: string[];
  created_at: string;
  updated_at: string | null;
}

export interface NeutronRecord extends Owned {
  revision_number: number;
}

export interface Network extends NeutronRecord {
  'router:external': boolean;
  shared: boolean;
  port_security_enabled: boolean;
  status: string;
}

export interface Subnet extends NeutronRecord {
  network_id: string;
  cidr: string;
  ip_version: number;
  gateway_ip: string | null;
  host_routes?: Route[];
}

export interface FixedIp {
  subnet_id: string;
  ip_address: string;
}

export interface Port extends NeutronRecord {
  network_id: string;
  fixed_ips: FixedIp[];
  mac_address: string;
  device_id: string;
  device_owner: string;
  admin_state_up: boolean;
  status: string;
  port_security_enabled: boolean;
  security_groups: string[];
  allowed_address_pairs: { ip_address: string; mac_address?: string }[];
}

export interface Trunk extends NeutronRecord {
  port_id: string;
  sub_ports: { port_id: string; segmentation_id: number; segmentation_type: string }[];
}

export interface Route {
  destination: string;
  nexthop: string;
}

export interface NeutronRouter extends NeutronRecord {
  external_gateway_info: { network_id: string } | null;
  routes: Route[];
  status: string;
}

export interface FloatingIp extends NeutronRecord {
  floating_network_id: string;
  floating_ip_address: string;
  port_id: string | null;
  fixed_ip_address: string | null;
  router_id: string | null;
  status: string;
}

export type SecurityGroup = NeutronRecord;

export interface SecurityGroupRule extends NeutronRecord {
  security_group_id: string;
  direction: string;
  ethertype: string;
  protocol: string | null;
  port_range_min: number | null;
  port_range_max: number | null;
  remote_ip_prefix: string | null;
  remote_group_id: string | null;
  normalized_cidr: string | null;
}

export interface Server {
  id: string;
  name: string;
  tenant_id: string;
  status: string;
  flavor: { id: string };
  metadata: Record<string, string>;
  accessIPv4: string;
  accessIPv6: string;
  'OS-EXT-AZ:availability_zone': string;
  created: string;
  updated: string;
}

export interface Flavor {
  id: string;
  name: string;
  vcpus: number;
  ram: number;
  disk: number;
}

/** A load balancer or one of its children, on Octavia or LBaaS v2. */
export interface Part extends Owned {
  admin_state_up: boolean;
  provisioning_status: string;
  operating_status: string;
}

export interface LoadBalancer extends Part {
  provider: string;
  vip_address: string;
  vip_port_id: string;
  vip_subnet_id: string;
  vip_network_id: string;
  additional_vips: FixedIp[];
  vip_sg_ids?: string[];
  flavor_id: string | null;
  availability_zone: string | null;
  /** What OVN really does, by protocol. The API never shows it. */
  ovnRows?: Record<string, { algorithm: string; affinity: boolean }>;
}

export interface Listener extends Part {
  loadbalancer_id: string;
  protocol: string;
  protocol_port: number;
  default_pool_id: string | null;
  connection_limit: number;
  default_tls_container_ref: string | null;
  allowed_cidrs?: string[] | null;
  insert_headers?: Record<string, string>;
}

export interface Persistence {
  type: string;
  cookie_name?: string | null;
}

export interface Pool extends Part {
  loadbalancer_id: string;
  protocol: string;
  lb_algorithm: string;
  session_persistence: Persistence | null;
}

/** Where a load balancer sends traffic. */
export interface Target {
  address: string;
  protocol_port: number;
  weight: number;
  admin_state_up: boolean;
  subnet_id?: string | null;
  backup?: boolean;
  monitor_address?: string | null;
  monitor_port?: number | null;
}

export interface Member extends Part, Target {
  pool_id: string;
}

export interface Probe {
  type: string;
  delay: number;
  timeout: number;
  max_retries: number;
  max_retries_down?: number;
  admin_state_up: boolean;
  http_method?: string | null;
  url_path?: string | null;
  expected_codes?: string | null;
}

/** A monitor as the data plane runs it. */
export interface RunningMonitor {
  type: string;
  /** The longest that it takes to give up on a member that has gone silent. Undefined if it never does. */
  noticeMs: number | undefined;
}

/** One port of a load balancer, as its data plane has it. */
export interface Frontend {
  protocol: Protocol;
  port: number;
  allowed?: string[] | undefined;
  targets: Target[];
  monitor?: RunningMonitor | undefined;
}

export interface Monitor extends Part, Probe {
  pool_id: string;
  /** OVN could not set it up, so it probes nothing whatever its status. The API never shows this. */
  inert?: boolean;
}

export interface V1Part extends Owned {
  admin_state_up: boolean;
  status: string;
}

export interface V1Pool extends V1Part {
  subnet_id: string;
  protocol: string;
  lb_method: string;
  health_monitors: string[];
}

export interface V1Vip extends V1Part {
  subnet_id: string;
  protocol: string;
  protocol_port: number;
  pool_id: string;
  address: string;
  port_id: string;
  session_persistence: Persistence | null;
}

export interface V1Member extends V1Part, Target {
  pool_id: string;
}

export interface V1Monitor extends V1Part, Probe {}
