import type { Call, Description } from '@fairlead/core';

export interface Vip {
  address: string;
  portId: string;
}

/** A v2 load balancer, or a v1 pool with its VIP. */
export interface Balancer {
  id: string;
  name: string;
  description: string;
  subnetId: string;
  provider: string;
  status: string;
  /** Only v2 says whether it serves. */
  operatingStatus?: string | undefined;
  /** How many ports it listens on. */
  ports: number;
  /** A v1 pool exists before its VIP does. */
  vip: Vip | undefined;
  /** It listens on no port, and holds no record of having done so. */
  isEmpty: boolean;
  /** On v1, while its VIP is being replaced: the floating IP that the old one had. */
  formerFloatingIp?: string | undefined;
}

/** `failed` is ERROR: the agent could not load the part, and another write makes it try again. */
interface Part {
  id: string;
  failed: boolean;
}

export interface Member extends Part {
  address: string;
  protocol_port: number;
}

export interface Probe {
  type: string;
  delay: number;
  timeout: number;
  max_retries: number;
  max_retries_down?: number | undefined;
}

export interface Monitor extends Part {
  probe: Probe;
  enabled: boolean;
  /** On v1 a monitor is on any number of pools. */
  poolIds: string[];
}

export type Affinity = { type: string; cookie_name?: string | undefined } | null;

export interface Pool extends Part {
  name: string;
  description: string;
  /** Undefined for a pool that nothing listens for. */
  port: number | undefined;
  method: string;
  affinity: Affinity;
  members: Member[];
  monitors: Monitor[];
}

/** A v2 listener, or a v1 VIP. */
export interface Listener extends Part {
  port: number;
  enabled: boolean;
  connectionLimit: number;
}

export interface Parts {
  listeners: Listener[];
  pools: Pool[];
  /** What someone else added. */
  others: { id: string; name: string; port?: number | undefined }[];
}

export const NO_PARTS: Parts = { listeners: [], pools: [], others: [] };

/** The reads that both versions of the API answer. */
export interface BalancerApi<B extends Balancer = Balancer> {
  /** The kinds that count against Neutron's quotas, with the words to show. */
  quotas: Record<string, string>;
  named(name: string, call: Call): Promise<B[]>;
  /** Undefined only on the API's own 404. */
  withId(id: string, call: Call): Promise<B | undefined>;
  /** A port's `device_id` leads nowhere, since the agent overwrites it. */
  onPort(portId: string, call: Call): Promise<B[]>;
  all(call: Call): Promise<B[]>;
  /** `name` is the one that the Service gives its parts. */
  partsOf(balancer: B, call: Call, name: string): Promise<Parts>;
  /** Waits until it is no longer pending. */
  settle(balancer: B, call: Call): Promise<unknown>;
  describe(balancer: B, address: string, call: Call): Promise<Description>;
}

/** The in-tree provider's names: `a` and a UID, alone or within `listener_…_0` and `pool_…_0`. */
export const isProviderName = (name: string) => /^(listener_|pool_)?a[0-9a-f]{31}(_\d+)?$/.test(name);

/** The reference driver, whose source we can read. An operator may have given it a longer name. */
export const isHaproxy = (provider: string) => provider.toLowerCase().includes('haproxy');

/** Neutron shows a null cookie name, and refuses one. */
export function affinityOf(
  shown: { type: string; cookie_name?: string | null | undefined } | null,
): Affinity {
  return shown && { type: shown.type, ...(shown.cookie_name && { cookie_name: shown.cookie_name }) };
}
