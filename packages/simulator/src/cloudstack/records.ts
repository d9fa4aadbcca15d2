export interface Owned {
  id: string;
  /** An account's name or a project's id. */
  owner: string;
  tags: Record<string, string>;
}

export interface Network extends Owned {
  name: string;
  cidr: string;
  vpcid?: string | undefined;
  aclid?: string | undefined;
  appliance: boolean;
  /** Its offering has the Lb service. */
  balances: boolean;
}

export interface Machine extends Owned {
  name: string;
  state: string;
  nics: { networkid: string; ipaddress: string; secondaryip?: { ipaddress: string }[] }[];
  publicip?: string | undefined;
}

/** The record, and so the id, outlives each allocation. */
export interface Address extends Owned {
  ipaddress: string;
  state: 'Free' | 'Reserved' | 'Allocating' | 'Allocated' | 'Releasing';
  allocated?: string | undefined;
  networkid?: string | undefined;
  vpcid?: string | undefined;
  issourcenat?: boolean | undefined;
  isstaticnat?: boolean | undefined;
  /** A system VM has it. */
  issystem?: boolean | undefined;
}

export interface AddressRule extends Owned {
  address: Address;
  networkid: string;
  state: 'Add' | 'Active' | 'Revoke';
}

export interface BalancerRule extends AddressRule {
  name: string;
  description?: string | undefined;
  algorithm: string;
  protocol?: string | undefined;
  publicport: number;
  privateport: number;
  cidrs: string[];
  members: Set<string>;
  /** A failed deletion leaves the members revoked. They are listed until the rule is next applied. */
  revoked?: string[] | undefined;
  /** What the router has been told, which lags behind the database. */
  live?: { cidrs: string[]; members: Set<string>; protocol?: string | undefined } | undefined;
}

export interface FirewallRule extends AddressRule {
  protocol: string;
  startport?: number | undefined;
  endport?: number | undefined;
  cidrs: string[];
  /** The load balancer rule whose `openfirewall` made it. */
  related?: string | undefined;
  live: boolean;
}

export interface ForwardingRule extends AddressRule {
  protocol: string;
  publicport: number;
}

export interface AclItem extends Owned {
  aclid: string;
  number: number;
  protocol: string;
  startport?: string | undefined;
  endport?: string | undefined;
  cidrlist: string;
  action: string;
  traffictype: string;
}
