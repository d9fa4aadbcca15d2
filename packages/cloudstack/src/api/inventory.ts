import { allFinished, Batcher, FairleadError, SharedRead, type Call } from '@fairlead/core';
import { cached } from '@fairlead/core/internal';
import type { Parameters } from './client.ts';
import { lists, type Address, type Machine, type Network, type FirewallRule, type Rule } from './records.ts';
import type { Session } from './session.ts';
import { isOn, type Fleet } from '../machines.ts';

/** A network's offering seldom changes. */
const NETWORK_FRESH_MS = 60_000;

/** A public address with everything on it, whoever made that. */
export interface AddressWithRules {
  address: Address;
  rules: Rule[];
  firewall: FirewallRule[];
}

interface MemberQuery {
  rule: Rule;
  fleet: Fleet;
}

/** The reads that all Services share. */
export class Inventory {
  readonly #session: Session;
  readonly #sites = new Map<string | undefined, SharedRead<AddressWithRules[]>>();
  readonly #networks = new Map<string, SharedRead<Network>>();
  readonly #members: Batcher<MemberQuery, string[]>;

  constructor(session: Session) {
    this.#session = session;
    this.#members = new Batcher({
      clock: session.runtime.clock,
      run: (queries, call) => this.#readMembers(queries, call),
    });
  }

  /** Those of one network, or else of the whole project. */
  sites(network: Network | undefined, call: Call): Promise<AddressWithRules[]> {
    const byAddress = network?.vpcid ? { vpcid: network.vpcid } : { associatednetworkid: network?.id };
    const byRule = { networkid: network?.id };
    // A list shows only Allocated addresses unless it names a state. One that is Allocating is on no network yet.
    const filters = network ? [byAddress] : [{ state: 'Allocating' }, {}];
    const addresses = async (shared: Call) => {
      const found = await allFinished(filters.map((one) => this.#session.list(lists.addresses, one, shared)));
      return [...new Map(found.flat().map((address) => [address.id, address])).values()];
    };
    const read = (shared: Call) => this.#withRules(() => addresses(shared), byRule, byRule, shared);
    return this.#shared(this.#sites, network?.id, read).get(call);
  }

  /** One address as it is right now, shared with nobody. */
  async site(id: string, call: Call): Promise<AddressWithRules | undefined> {
    const find = async (state?: string) =>
      (await this.#session.list(lists.addresses, { id, state }, call)).find(
        (found) => found.id === id && found.state !== 'Free',
      );
    const address = (await find()) ?? (await find('Allocating'));
    if (address?.state !== 'Allocated') return address && { address, rules: [], firewall: [] };
    return (await this.#withRules(() => [address], { publicipid: id }, { ipaddressid: id }, call))[0];
  }

  /** Whether the account holds the address through `reserveIpAddress`. */
  async isReserved(ipaddress: string, call: Call): Promise<boolean> {
    const found = await this.#session.list(lists.addresses, { ipaddress, state: 'Reserved' }, call);
    return found.some((address) => address.ipaddress === ipaddress && address.state === 'Reserved');
  }

  /** None, where the role does not show them. */
  async forwardings(addressId: string | undefined, call: Call) {
    return (await this.#session.listIfAllowed(lists.forwardings, { ipaddressid: addressId }, call)) ?? [];
  }

  /** Those of the account or project itself, without the others that an admin sees. */
  ownAddresses(call: Call): Promise<Address[]> {
    return this.#session.list(lists.addresses, { listall: undefined }, call);
  }

  network(id: string, call: Call): Promise<Network> {
    const read = async (shared: Call) => {
      const network = (await this.#session.list(lists.networks, { id }, shared)).find(
        (found) => found.id === id,
      );
      if (network) return network;
      throw new FairleadError('not-found', `the account cannot see the nodes' network ${id}`, {
        fix: 'Check project-id.',
      });
    };
    return this.#shared(this.#networks, id, read).get(
      call,
      this.#session.runtime.clock.now() - NETWORK_FRESH_MS,
    );
  }

  /** The ids of a rule's machines. */
  members(rule: Rule, fleet: Fleet, call: Call): Promise<string[]> {
    return this.#members.submit({ rule, fleet }, call);
  }

  #shared<Key, T>(reads: Map<Key, SharedRead<T>>, key: Key, read: (call: Call) => Promise<T>): SharedRead<T> {
    return cached(reads, key, () => new SharedRead({ clock: this.#session.runtime.clock, read }));
  }

  async #withRules(
    listAddresses: () => Address[] | Promise<Address[]>,
    byRule: Parameters,
    byFirewallRule: Parameters,
    call: Call,
  ): Promise<AddressWithRules[]> {
    const [listed, rules, firewall] = await Promise.all([
      listAddresses(),
      this.#session.list(lists.rules, byRule, call),
      this.#session.list(lists.firewall, byFirewallRule, call),
    ]);
    const rulesOn = Map.groupBy(rules, (rule) => rule.publicipid);
    // A rule on an address that is not listed shows that one of the lists is stale.
    const listsAll = new Set(listed.map(({ id }) => id)).isSupersetOf(rulesOn);
    const addresses = listsAll ? listed : await listAddresses();
    const firewallOn = Map.groupBy(firewall, (rule) => rule.ipaddressid);
    return addresses
      .filter(({ state }) => state !== 'Free')
      .map((address) => ({
        address,
        rules: rulesOn.get(address.id) ?? [],
        firewall: firewallOn.get(address.id) ?? [],
      }));
  }

  /** No list shows rules with their members, so this asks by rule or by machine, whichever takes fewer requests. */
  async #readMembers(queries: MemberQuery[], call: Call): Promise<(string[] | Error)[]> {
    const networks = [...new Set(queries.map(({ rule }) => rule.networkid))];
    const machines =
      queries.at(-1)?.fleet.machines.filter((machine) => networks.some((id) => isOn(machine, id))) ?? [];
    if (machines.length === 0 || queries.length <= machines.length) {
      return Promise.all(queries.map((query) => this.#membersOf(query, call).catch((error: Error) => error)));
    }
    const rulesOf = async ({ id }: Machine) => {
      const rules = await this.#session.list(lists.ruleIds, { virtualmachineid: id }, call);
      return { id, rules: new Set(rules.map((rule) => rule.id)) };
    };
    const found = await allFinished(machines.map(rulesOf));
    return queries.map(({ rule }) => found.filter(({ rules }) => rules.has(rule.id)).map(({ id }) => id));
  }

  /** This list is never cut, and takes neither a page nor a project. */
  async #membersOf({ rule: { id }, fleet }: MemberQuery, call: Call): Promise<string[]> {
    const { items } = await this.#session.client.send(
      lists.memberIds.command,
      { id },
      lists.memberIds.page,
      call,
    );
    return items.map((machine) => fleet.sharedId(machine.id));
  }
}
