import { canonicalCidr, canonicalIp, cidrContains, familyOf } from '@fairlead/core';
import ipaddr from 'ipaddr.js';
import { refuse } from './http.ts';
import type { Subnet } from './records.ts';

const answers = new Map<string, Map<string, boolean>>();

/** `cidrContains`, remembered: the same few questions are asked for each member of each pool. */
export function within(range: string, inner: string): boolean {
  let known = answers.get(range);
  if (!known) {
    if (answers.size > 10_000) answers.clear();
    answers.set(range, (known = new Map<string, boolean>()));
  }
  let answer = known.get(inner);
  if (answer === undefined) known.set(inner, (answer = cidrContains(range, inner)));
  return answer;
}

export const asCidr = (text: string) =>
  text.includes('/') ? text : `${text}/${familyOf(text) === 'IPv4' ? 32 : 128}`;

export const normalCidr = (text: string) => canonicalCidr(asCidr(text));

export function addressAt(cidr: string, offset: number): string {
  const bytes = ipaddr[familyOf(cidr)].parseCIDR(cidr)[0].toByteArray();
  for (let at = bytes.length - 1, carry = offset; carry > 0 && at >= 0; at--) {
    carry += bytes[at] ?? 0;
    bytes[at] = carry % 256;
    carry = Math.floor(carry / 256);
  }
  return ipaddr.fromByteArray(bytes).toString();
}

/** Who holds which address of each subnet. */
export class Addresses {
  readonly #holders = new Map<string, Map<string, string>>();
  readonly #turns = new Map<string, number>();

  holder(subnetId: string, address: string): string | undefined {
    return this.#holders.get(subnetId)?.get(address);
  }

  /** Free addresses, in the order in which they will be given: from the middle up, and round again. */
  *upcoming({ id, cidr }: Subnet): Generator<{ address: string; turn: number }> {
    const hostBits = (familyOf(cidr) === 'IPv4' ? 32 : 128) - Number(cidr.split('/')[1]);
    const size = 2 ** Math.min(hostBits, 24);
    const last = this.#turns.get(id) ?? 0;
    for (let turn = last + 1; turn <= last + size; turn++) {
      const offset = (size / 2 + turn) % size;
      if (offset < 2 || offset === size - 1) continue;
      const address = addressAt(cidr, offset);
      if (!this.holder(id, address)) yield { address, turn };
    }
  }

  /** The address that is asked for if it is free, else the next one. Nothing is held until `hold`. */
  choose(subnet: Subnet, wanted?: string): string {
    if (wanted === undefined) {
      const [next] = this.upcoming(subnet);
      if (!next)
        refuse(
          409,
          `No more IP addresses available on network ${subnet.network_id}.`,
          'IpAddressGenerationFailure',
        );
      this.#turns.set(subnet.id, next.turn);
      return next.address;
    }
    const address = canonicalIp(wanted);
    if (!within(subnet.cidr, address))
      refuse(400, `IP address ${address} is not a valid IP for the specified subnet.`, 'InvalidIpForSubnet');
    if (this.holder(subnet.id, address))
      refuse(
        409,
        `IP address ${address} already allocated in subnet ${subnet.id}`,
        'IpAddressAlreadyAllocated',
      );
    return address;
  }

  hold(subnetId: string, address: string, holder: string): void {
    this.#holders.set(
      subnetId,
      (this.#holders.get(subnetId) ?? new Map<string, string>()).set(address, holder),
    );
  }

  release(subnetId: string, address: string): void {
    this.#holders.get(subnetId)?.delete(address);
  }
}
