import { Batcher, canonicalCidr, canonicalIp, cidrContains, type Call } from '@fairlead/core';
import { asRange } from '@fairlead/core/internal';
import { inUrlSizedRuns } from '../client/filter.ts';
import type { OpenStack } from '../connection.ts';
import type { Port } from '../resources/network.ts';
import type { RouteTable } from './route-table.ts';

/** Leaves half of a URL for the router's networks. */
const ADDRESS_LIST_CHARS = 2500;

export function holds(port: Pick<Port, 'fixed_ips'>, address: string): boolean {
  return port.fixed_ips.some(({ ip_address }) => canonicalIp(ip_address) === address);
}

/** What is behind the next hops of one router. An address is unique among that router's networks. */
export class NextHops {
  readonly #network: OpenStack['network'];
  readonly #table: RouteTable;
  readonly #existence: Batcher<string, boolean>;

  constructor({ network, runtime: { clock } }: OpenStack, table: RouteTable) {
    this.#network = network;
    this.#table = table;
    this.#existence = new Batcher({ clock, run: (addresses, call) => this.#readExistence(addresses, call) });
  }

  /** False only where this project can see that nothing has the address. */
  exists(address: string, call?: Call): Promise<boolean> {
    return this.#existence.submit(canonicalIp(address), call);
  }

  async portsAt(addresses: string[], networkIds: Set<string>, call: Call): Promise<Port[]> {
    const filters = [...new Set(addresses)].map((address) => `ip_address=${address}`);
    const lists = inUrlSizedRuns('fixed_ips', filters, ADDRESS_LIST_CHARS).map((fixed_ips) =>
      this.#network.ports.all({ network_id: [...networkIds] }, { ...call, query: { fixed_ips } }),
    );
    return (await Promise.all(lists)).flat();
  }

  async #readExistence(addresses: string[], call: Call): Promise<boolean[]> {
    const { networkIds, gatewayNetworkId } = await this.#table.read(call);
    const ports = await this.portsAt(addresses, networkIds, call);
    const hasPort = (address: string) => ports.some((port) => holds(port, address));
    if (addresses.every(hasPort)) return addresses.map(() => true);

    // Beyond the gateway are machines that Neutron does not show us, so only the inner networks give evidence.
    const inner = { network_id: [...networkIds].filter((id) => id !== gatewayNetworkId) };
    const [subnets, others] = await Promise.all([
      this.#network.subnets.select('cidr').all(inner, call),
      this.#network.ports.select('allowed_address_pairs').all(inner, call),
    ]);
    // A virtual address, as keepalived moves between appliances, may exist only as an address pair.
    const virtual = new Set(
      others.flatMap((port) =>
        port.allowed_address_pairs.map(({ ip_address }) => canonicalCidr(asRange(ip_address))),
      ),
    );
    return addresses.map(
      (address) =>
        hasPort(address) ||
        virtual.has(asRange(address)) ||
        !subnets.some(({ cidr }) => cidrContains(cidr, address)),
    );
  }
}
