import { canonicalCidr, cidrContains, isCidr, KeyedLock, unlessMissing, type Call } from '@fairlead/core';
import { asRange } from '@fairlead/core/internal';
import { editWithRevision } from '../client/revision.ts';
import type { OpenStack } from '../connection.ts';
import type { Port } from '../resources/network.ts';

type Pair = Port['allowed_address_pairs'][number];

const isFor = (range: string, { ip_address }: Pair) =>
  isCidr(ip_address) && canonicalCidr(ip_address) === range;

/** A wider pair counts too. Where only an admin may set pairs, one often covers the whole cluster's range. */
export function admits(port: Port, range: string): boolean {
  const covers = ({ ip_address, mac_address = port.mac_address }: Pair) =>
    mac_address === port.mac_address && cidrContains(asRange(ip_address), range);
  return !port.port_security_enabled || port.allowed_address_pairs.some(covers);
}

/** Port security drops a pod's packets unless the node's port has a pair for the pod range. */
export class AddressPairs {
  readonly #openstack: OpenStack;
  readonly #lock = new KeyedLock();

  constructor(openstack: OpenStack) {
    this.#openstack = openstack;
  }

  async available(call?: Call): Promise<boolean> {
    return (await this.#openstack.networkExtensions(call)).has('allowed-address-pairs');
  }

  async add(port: Port, range: string, call?: Call): Promise<void> {
    const withPair = (current: Port) =>
      admits(current, range) ? undefined : [...current.allowed_address_pairs, { ip_address: range }];
    if (await this.available(call)) await this.#edit(port, withPair, call);
  }

  async remove(port: Port, range: string, call?: Call): Promise<void> {
    const withoutPair = ({ allowed_address_pairs: pairs }: Port) => {
      const others = pairs.filter((pair) => !isFor(range, pair));
      return others.length < pairs.length ? others : undefined;
    };
    await unlessMissing(this.#edit(port, withoutPair, call));
  }

  #edit(port: Port, edit: (current: Port) => Pair[] | undefined, call?: Call): Promise<void> {
    const { ports } = this.#openstack.network;
    const changes = (current: Port) => {
      const pairs = edit(current);
      return pairs && { allowed_address_pairs: pairs };
    };
    const work = async () => {
      // Without If-Match, only a fresh read under the lock keeps one of two ranges from being lost.
      const guarded = (await this.#openstack.networkExtensions(call)).has('revision-if-match');
      await editWithRevision(ports, guarded ? port : await ports.get(port.id, call), changes, call);
    };
    return this.#lock.run(port.id, work, call?.signal);
  }
}
