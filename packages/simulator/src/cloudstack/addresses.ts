import { fail, type Parameters } from './wire.ts';
import type { Address, Network } from './records.ts';
import { matches, rulesOn, SYSTEM_ACCOUNT, type Commands, type World } from './world.ts';

const POOL_SIZE = 60_000;
const SPARE = 16;
/** Of the console proxy and the secondary storage VM. */
const SYSTEM_ADDRESSES = ['198.19.255.1', '198.19.255.2'];

export function addSystemAddresses(world: World): void {
  for (const ipaddress of SYSTEM_ADDRESSES)
    world.add(world.addresses, {
      ipaddress,
      state: 'Allocated',
      allocated: world.timestamp(),
      owner: SYSTEM_ACCOUNT,
      issystem: true,
    });
}

/** The pool grows as it is used, so that small tests stay small. */
function freeAddresses(world: World): Address[] {
  const free = [...world.addresses.values()].filter(({ state }) => state === 'Free');
  while (free.length < SPARE && world.addresses.size < POOL_SIZE) {
    const index = world.addresses.size - SYSTEM_ADDRESSES.length;
    const ipaddress = `198.18.${Math.floor(index / 250)}.${(index % 250) + 1}`;
    free.push(world.add(world.addresses, { ipaddress, state: 'Free', owner: '' }));
  }
  return free;
}

/** The request's part: the address is the account's, and on no network yet. */
function take(world: World, owner: string, wanted: string | undefined): Address {
  const address = freeAddresses(world).find(({ ipaddress }) => matches(wanted, ipaddress));
  if (!address) fail(533, 'Insufficient address capacity');
  return Object.assign(address, { owner, state: 'Allocating', allocated: world.timestamp() });
}

/** The job's part. */
function join(address: Address, { vpcid, id }: Network): Address {
  return Object.assign(address, vpcid ? { vpcid } : { networkid: id }, { state: 'Allocated' });
}

export const allocate = (world: World, network: Network) =>
  join(take(world, network.owner, undefined), network);

function free(world: World, address: Address): void {
  for (const table of [world.rules, world.firewall, world.forwarding]) {
    for (const { id } of rulesOn<{ id: string; address: Address }>(table, address)) table.delete(id);
  }
  const { id, ipaddress } = address;
  // Until 4.17.1 the next holder of an address gets its tags too.
  const tags = world.atLeast('4.18') ? {} : address.tags;
  world.addresses.set(id, { id, ipaddress, tags, owner: '', state: 'Free' });
  // Times are in whole seconds, and a real release does not fit in the second of its allocation.
  world.skippedMs += 1000;
}

/** Releases an address, which a system VM then takes. */
export function giveToSystem(world: World, ip: string): void {
  const address = [...world.addresses.values()].find(({ ipaddress }) => ipaddress === ip);
  if (!address) return;
  free(world, address);
  Object.assign(take(world, SYSTEM_ACCOUNT, ip), { state: 'Allocated', issystem: true, tags: {} });
}

export function readyAddress(world: World, id: string): Address {
  const address = world.find(world.addresses, id, 'ip address');
  return address.state === 'Allocated'
    ? address
    : fail(431, `Unable to create rule, invalid IP address ID ${id}`);
}

/** A VPC's address belongs to a tier only while it has rules. */
export function leaveTier(world: World, address: Address): void {
  const used = rulesOn(world.rules, address).length + rulesOn(world.forwarding, address).length > 0;
  if (address.vpcid && !used) address.networkid = undefined;
}

function show(world: World, address: Address) {
  const { ipaddress, state, allocated, vpcid, issourcenat = false, isstaticnat = false } = address;
  return {
    ...world.ownership(address, 'PublicIpAddress'),
    ...{ ipaddress, state, allocated, vpcid, issourcenat, isstaticnat, issystem: address.issystem ?? false },
    associatednetworkid: address.networkid,
    networkid: world.publicNetworkId,
    zoneid: world.zoneId,
    forvirtualnetwork: true,
  };
}

function networkToJoin(world: World, parameters: Parameters): Network {
  const vpcid = world.checkId(parameters.text('vpcid'), 'vpcid');
  const tier = [...world.networks.values()].find((network) => vpcid && network.vpcid === vpcid);
  const network = world.find(world.networks, tier?.id ?? parameters.required('networkid'), 'network');
  if (network.vpcid && !tier)
    fail(
      431,
      "Can't assign ip to the network directly when network belongs to VPC. Specify vpcId to associate ip address to VPC",
    );
  if (network.owner === world.projectId && parameters.text('projectid') !== world.projectId) {
    fail(431, 'The owner of the network is not the same as owner of the IP');
  }
  return network;
}

export const addressCommands: Commands = {
  associateIpAddress(world, parameters) {
    const network = networkToJoin(world, parameters);
    const wanted = parameters.text('ipaddress');
    const reserved = [...world.addresses.values()].find(
      ({ state, owner, ipaddress }) =>
        state === 'Reserved' && owner === network.owner && ipaddress === wanted,
    );
    if (!reserved && world.addressLimit === 0)
      fail(532, 'Maximum number of public IP addresses for account has been exceeded.');
    const address = reserved ?? take(world, network.owner, wanted);
    return world.job('AssociateIPAddrCmd', parameters, {
      id: address.id,
      // A VPC's router hears of an address only when it gets its first rule.
      start: () => (network.vpcid ? [] : [{ networkid: network.id, name: 'associate address' }]),
      finish() {
        if (world.addresses.get(address.id) !== address || address.state === 'Releasing')
          fail(530, 'Failed to assign IP address');
        // The address counts only from here. A job that loses the race for the last one leaves it Allocating.
        if (!reserved && world.addressLimit === 0) fail(530, 'Failed to associate IP address');
        if (!reserved && world.addressLimit !== undefined) world.addressLimit--;
        return { ipaddress: show(world, join(address, network)) };
      },
      undo: () => free(world, address),
    });
  },

  reserveIpAddress(world, parameters) {
    const { ipaddress } = world.find(world.addresses, parameters.required('id'), 'ip address');
    const address = Object.assign(take(world, world.owner, ipaddress), { state: 'Reserved' });
    return { ipaddress: show(world, address) };
  },

  disassociateIpAddress(world, parameters) {
    const address = world.find(world.addresses, parameters.required('id'), 'ip address');
    const before = address.state;
    return world.job('DisassociateIPAddrCmd', parameters, {
      start() {
        if (address.issourcenat)
          fail(530, 'ip address is used for source nat purposes and can not be disassociated.');
        const { networkid } = address;
        if (before !== 'Free') address.state = 'Releasing';
        if (!networkid) return [];
        const names = [
          ...(rulesOn(world.firewall, address).length > 0 ? ['revoke firewall rules'] : []),
          ...rulesOn(world.rules, address).map(({ publicport }) => `delete rule ${publicport}`),
          'release address',
        ];
        return names.map((name) => ({ networkid, name }));
      },
      finish() {
        if (before === 'Free' || world.addresses.get(address.id) !== address) return;
        free(world, address);
        if (world.addressLimit !== undefined && before !== 'Allocating') world.addressLimit++;
      },
      undo: () => void (address.state = before),
    });
  },

  listPublicIpAddresses(world, parameters) {
    const filter = (name: string) => world.checkId(parameters.text(name), name);
    const [network, vpc, id] = [filter('associatednetworkid'), filter('vpcid'), filter('id')];
    const [ipaddress, asked] = [parameters.text('ipaddress'), parameters.text('state')];
    const allocatedOnly = parameters.flag('allocatedonly') ?? asked !== 'Free';
    // So an address that is Allocating, Releasing or Reserved shows only to those who ask for it.
    const state = asked ?? (allocatedOnly ? 'Allocated' : undefined);
    const unallocated = allocatedOnly ? [] : freeAddresses(world);
    const held = world.visible(world.addresses.values(), parameters).filter((one) => one.state !== 'Free');
    const found = [...held, ...unallocated].filter(
      (one) =>
        matches(id, one.id) &&
        matches(network, one.networkid) &&
        matches(vpc, one.vpcid) &&
        matches(ipaddress, one.ipaddress) &&
        matches(state, one.state),
    );
    return world.page('publicipaddress', found, parameters, (address) => show(world, address));
  },
};
