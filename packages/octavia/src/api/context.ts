import type { Cluster } from '@fairlead/core';
import { AdaptiveLimit } from '@fairlead/core/internal';
import type { OpenStack } from '@fairlead/openstack';
import { FloatingIps, SecurityGroups, Topology, type ActualMember } from '@fairlead/openstack/internal';
import { Inventory } from './inventory.ts';
import { createOfferCheck } from './offers.ts';

/** By pool. A member's address and port never change, so these hold while the pool lists the same ids. */
export type KnownMembers = Map<string, readonly ActualMember[]>;

/** On the wall clock. */
export interface TimeSpan {
  from: number;
  to: number;
}

/** What this process has learnt about one Service. Losing it costs requests, and nothing else. */
interface Memory {
  balancerId?: string | undefined;
  /** A call has returned this load balancer's address. */
  servedBy?: string | undefined;
  /** When Octavia rejected its single-call create. */
  rejected?: TimeSpan | undefined;
  /** Deletion has seen this one go, so its second look need not ask for it. */
  deletedId?: string | undefined;
  members?: KnownMembers | undefined;
}

export type Context = ReturnType<typeof createContext>;

export function createContext(openstack: OpenStack, cluster: Cluster) {
  return {
    openstack,
    cluster,
    config: openstack.config.LoadBalancer,
    inventory: new Inventory(openstack, cluster),
    checkOffers: createOfferCheck(openstack),
    topology: new Topology(openstack),
    floatingIps: new FloatingIps(openstack),
    groups: new SecurityGroups(openstack, cluster),
    /** Octavia locks the project for each create, and answers 503 to one that waits 50 s for the lock. */
    creates: new AdaptiveLimit(openstack.runtime.clock, { first: 4, fewest: 2, most: 32, growth: 1 }),
    /**
     * A node change makes every Service read its members. If those reads filled the client's queue, the writes that
     * follow would wait behind them, and all the pools would be in memory at once.
     */
    memberReads: new AdaptiveLimit(openstack.runtime.clock, { first: 12 }),
    /** What a create that names no provider and no flavor was seen to get. */
    defaults: {} as { provider?: string },
    warm: {
      /** The pool that new Services take from. Undefined until one is asked for. */
      pool: undefined as string | undefined,
      /** The ids of those that this process is taking or deleting. */
      busy: new Set<string>(),
      /** Until then, none is built. */
      yieldsUntil: -Infinity,
      claimsForbidden: false,
    },
    /** By the Service's UID. */
    memories: new Map<string, Memory>(),
  };
}

export function remember({ memories }: Context, uid: string, facts: Memory): void {
  memories.set(uid, { ...memories.get(uid), ...facts });
}
