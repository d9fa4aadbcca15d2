import type { Decisions, Evidence, Problem } from '@fairlead/core';
import type { Port, SecurityGroup, SecurityGroupRule, Subnet } from '@fairlead/openstack';
import type { FloatingIpEvidence, FloatingSource, SeenGroups } from '@fairlead/openstack/internal';
import type { Balancer, Monitor, Parts } from './api/model.ts';

/** A load balancer that may be the Service's. These APIs have no tags, so its marks are on its VIP's port. */
export interface Found extends Evidence {
  balancer: Balancer;
  port: Port | undefined;
  parts: Parts;
}

export interface SeenAccess {
  own: SeenGroups;
  /** Named as the in-tree provider named them, and used by a namesake in another namespace too. */
  shared: SecurityGroup[];
  /** The remaining groups on the VIPs' ports. */
  others: SecurityGroup[];
  /** The rules that admit the Service's group, in any group. */
  peerRules: SecurityGroupRule[];
}

/** Where the load balancer stands. A deletion needs none of it. */
export interface Placement {
  subnet: Subnet;
  /** Undefined while `member-subnet-id` leads nowhere. The members then stay as they are. */
  memberSubnet: Subnet | undefined;
  source: FloatingSource;
}

export interface Seen {
  found: Found[];
  addresses: FloatingIpEvidence[];
  /** Empty where Neutron has no descriptions. */
  descriptions: string[];
  /** `forbidden` means that Neutron has tags, and its policy refuses ours. */
  tags: 'allowed' | 'forbidden' | 'absent';
  addressesTaggable: boolean;
  /** Monitors have `max_retries_down`. */
  countsFailures: boolean;
  looseMonitors: Monitor[];
  access: SeenAccess;
  placement: Placement | undefined;
  problems: Problem[];
}

export type Decided = Decisions<Found, FloatingIpEvidence>;
