import { createHash } from 'node:crypto';
import { diffFields } from '@fairlead/core';
import type { Monitor } from './model.ts';

/**
 * A v1 monitor has no name, so after a crash nothing would show whose it is. While it is off its pool, it is
 * therefore switched off, and its two times hold 58 bits of a hash of the load balancer's name.
 */
export function signature(name: string) {
  const hash = createHash('sha256').update(name).digest();
  return {
    admin_state_up: false,
    delay: 2 ** 30 + (hash.readUInt32BE(0) >>> 3),
    timeout: 2 ** 29 + (hash.readUInt32BE(4) >>> 3),
  };
}

export const isSigned = ({ probe, enabled }: Monitor, name: string) =>
  diffFields({ ...probe, admin_state_up: enabled }, signature(name)).length === 0;

/** What a VIP hands on to the one that replaces it. */
export interface FormerVip {
  address: string;
  enabled: boolean;
  connectionLimit: number;
  groupIds: string[];
  floatingIp: string | undefined;
}

/** Between the two VIPs, this lies at the end of the pool's description, so that a crash loses none of it. */
const NOTE = /\[fairlead-vip (\S+) (up|down) (-?\d+) (\S*)(?: (\S+))?\]$/;

export function readFormerVip(description = ''): FormerVip | undefined {
  const [, address, state, limit, groups, floatingIp] = NOTE.exec(description) ?? [];
  if (!address) return undefined;
  const groupIds = groups ? groups.split(',') : [];
  return { address, enabled: state === 'up', connectionLimit: Number(limit), groupIds, floatingIp };
}

export function withFormerVip(description: string, vip: FormerVip | undefined): string {
  const note = vip && [
    vip.address,
    vip.enabled ? 'up' : 'down',
    vip.connectionLimit,
    vip.groupIds.join(),
    ...(vip.floatingIp ? [vip.floatingIp] : []),
  ];
  return description.replace(NOTE, '') + (note ? `[fairlead-vip ${note.join(' ')}]` : '');
}
