import { fail, timestamp, type Parameters } from './wire.ts';
import { matches, rulesOn, type Address, type Commands, type Network, type World } from './world.ts';

const POOL_SIZE = 60_000;
const SPARE = 16;

/** The pool grows as it is used, so that small tests stay small. */
function freeAddresses(world: World): Address[] {
  const free = [...world.addresses.values()].filter(({ state }) => state === 'Free');
  while (free.length < SPARE && world.addresses.size < POOL_SIZE) {
    const index = world.addresses.size;
    const ipaddress = `198.18.${Math.floor(index / 250)}.${(index % 250) + 1}`;
    free.push(world.add(world.addresses, { ipaddress, state: 'Free', owner: '' }));
  }
  return free;
}

export function allocate(world: World, network: Network, wanted?: string): Address {
  const address = freeAddresses(world).find(({ ipaddress }) => matches(wanted, ipaddress));
  if (!address)
    fail(533, `Insufficient address capacity${wanted ? `: requested ip ${wanted} is not available` : ''}`);
  const place = network.vpcid ? { vpcid: network.vpcid } : { networkid: network.id };
  return Object.assign(address, place, { owner: network.owner, state: 'Allocated', allocated: timestamp() });
}

function free(world: World, address: Address): void {
  for (const table of [world.rules, world.firewall, world.forwarding]) {
    for (const { id } of rulesOn<{ id: string; address: Address }>(table, address)) table.delete(id);
  }
  const { id, ipaddress } = address;
  // Until 4.17.1 the next holder of an address gets its tags too.
  const tags = world.atLeast('4.18') ? {} : address.tags;
  world.addresses.set(id, { id, ipaddress, tags, owner: '', state: 'Free' });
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
    ...{ ipaddress, state, allocated, vpcid, issourcenat, isstaticnat, issystem: false },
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
    if (world.addressLimit === 0)
      fail(535, "Maximum amount of resources of Type = 'public_ip' for Account is exceeded");
    const address = allocate(world, network, parameters.text('ipaddress'));
    if (world.addressLimit !== undefined) world.addressLimit--;
    address.state = 'Allocating';
    return world.job('AssociateIPAddrCmd', {
      id: address.id,
      // A VPC's router hears of an address only when it gets its first rule.
      start: () => (network.vpcid ? [] : [{ networkid: network.id, name: 'associate address' }]),
      finish() {
        if (address.state === 'Allocating') address.state = 'Allocated';
        return { ipaddress: show(world, address) };
      },
      undo: () => free(world, address),
    });
  },

  disassociateIpAddress(world, parameters) {
    const address = world.find(world.addresses, parameters.required('id'), 'ip address');
    const before = address.state;
    return world.job('DisassociateIPAddrCmd', {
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
        if (world.addressLimit !== undefined) world.addressLimit++;
      },
      undo: () => void (address.state = before),
    });
  },

  listPublicIpAddresses(world, parameters) {
    const filter = (name: string) => world.checkId(parameters.text(name), name);
    const [network, vpc, id] = [filter('associatednetworkid'), filter('vpcid'), filter('id')];
    const [ipaddress, state] = [parameters.text('ipaddress'), parameters.text('state')];
    const unallocated = parameters.flag('allocatedonly') === false ? freeAddresses(world) : [];
    const held = world.visible(world.addresses.values(), parameters).filter((one) => one.state !== 'Free');
    const found = [...held, ...unallocated].filter(
      (one) =>
        matches(id, one.id) &&
        matches(network, one.networkid) &&
        matches(vpc, one.vpcid) &&
        matches(ipaddress, one.ipaddress) &&
        matches(state, one.state),
    );
    const reply = world.page('publicipaddress', found, parameters, (address) => show(world, address));
    // This list counts its page, not the total.
    return { ...reply, count: (reply.publicipaddress as object[] | undefined)?.length };
  },
};
