import type { Meddling, SimulatedResource } from '../cloud.ts';
import { allocate, giveToSystem } from './addresses.ts';
import { applyToRouter, removeRule } from './balancing.ts';
import type { Network } from './records.ts';
import { OTHER_ACCOUNT, type World } from './world.ts';

export interface NetworkOptions {
  name: string;
  vpc?: boolean | undefined;
  appliance?: boolean | undefined;
  /** False for an offering without the Lb service. */
  balances?: boolean | undefined;
  owner?: string | undefined;
}

/** A running network, with its source NAT address. */
export function addNetwork(
  world: World,
  { name, vpc, appliance = false, balances = true, owner = world.owner }: NetworkOptions,
): Network {
  const [vpcid, aclid] = vpc ? [world.newId(), world.newId()] : [];
  if (aclid) world.aclLists.set(aclid, { id: aclid, name: `${name}-acl`, vpcid });
  const network = world.add(world.networks, {
    name,
    cidr: `10.${world.networks.size}.0.0/16`,
    vpcid,
    aclid,
    appliance,
    balances,
    owner,
  });
  allocate(world, network).issourcenat = true;
  return network;
}

export function resources(world: World): SimulatedResource[] {
  const resource = (kind: string, id: string, name: string, state: object) => ({ kind, id, name, state });
  return [
    ...[...world.addresses.values()]
      .filter(({ state, issourcenat, issystem }) => state !== 'Free' && !issourcenat && !issystem)
      .map(({ id, ipaddress, tags }) => resource('address', id, ipaddress, { ipaddress, tags: { ...tags } })),
    ...[...world.rules.values()].map(({ id, name, address, members, tags, state, live, revoked, ...rest }) =>
      resource('load balancer rule', id, name, {
        ...rest,
        name,
        address: address.ipaddress,
        members: [...members].sort(),
        tags: { ...tags },
      }),
    ),
    ...[...world.firewall.values()].map(({ id, address, tags, state, live, ...rest }) =>
      resource('firewall rule', id, `${rest.protocol} ${rest.startport}`, {
        ...rest,
        address: address.ipaddress,
        tags: { ...tags },
      }),
    ),
    ...[...world.forwarding.values()].map(({ id, address, protocol, publicport }) =>
      resource('forwarding rule', id, `${protocol} ${publicport}`, {
        address: address.ipaddress,
        protocol,
        publicport,
      }),
    ),
    ...[...world.aclItems.values()].map((item) =>
      resource('ACL item', item.id, `${item.protocol} ${item.startport}`, structuredClone(item)),
    ),
  ];
}

/** Some are on the cluster's own network, and some belong to another account. */
function addStranger(world: World, home: Network, index: number): void {
  const elsewhere = () =>
    [...world.networks.values()].find(({ owner }) => owner === OTHER_ACCOUNT) ??
    addNetwork(world, { name: 'other', owner: OTHER_ACCOUNT });
  const network = index % 3 === 2 ? elsewhere() : home;
  const address = Object.assign(allocate(world, network), { networkid: network.id });
  const place = { address, networkid: network.id, owner: network.owner, protocol: 'tcp' };
  const name =
    index % 2 === 0
      ? `a${world.engine.random.hex().slice(1)}-tcp-80`
      : 'K8s_svc_kubernetes_default_web-tcp-80';
  const ports = { publicport: 80, privateport: 8080 };
  world.add(world.rules, {
    ...place,
    ...ports,
    name,
    algorithm: 'roundrobin',
    cidrs: [],
    members: new Set(),
    state: 'Add',
  });
  if (!network.vpcid)
    world.add(world.firewall, {
      ...place,
      startport: 80,
      endport: 80,
      cidrs: ['0.0.0.0/0'],
      state: 'Active',
      live: true,
    });
}

export function meddling(world: World, home: Network): Meddling {
  const at = <T extends { address: { ipaddress: string } }>(table: Map<string, T>, ip: string) =>
    [...table.values()].filter(({ address }) => address.ipaddress === ip);
  const noticed =
    <Args extends unknown[]>(change: (...args: Args) => void) =>
    (...args: Args) => {
      change(...args);
      world.engine.changed();
    };
  let strangers = 0;
  return {
    deleteLoadBalancer: noticed((ip: string) =>
      at(world.rules, ip).forEach((rule) => removeRule(world, rule)),
    ),
    dropMember: noticed((ip: string) => {
      const [rule] = at(world.rules, ip);
      if (rule?.members.delete([...rule.members][0] ?? '')) applyToRouter(rule);
    }),
    openToAll: noticed((ip: string) => {
      const openings = at(world.firewall, ip);
      // The server refuses a range that another rule on the port has, so only one of each port's can be widened.
      const ports = Map.groupBy(openings, ({ protocol, startport }) => `${protocol} ${startport}`);
      for (const onPort of ports.values()) {
        const widened = onPort.find(({ cidrs }) => cidrs.includes('0.0.0.0/0')) ?? onPort[0];
        if (widened) widened.cidrs = ['0.0.0.0/0'];
      }
      if (openings.length === 0)
        for (const rule of at(world.rules, ip)) applyToRouter(Object.assign(rule, { cidrs: ['0.0.0.0/0'] }));
    }),
    releaseAddress: noticed((ip: string) => giveToSystem(world, ip)),
    reserveAddress: () => allocate(world, home).ipaddress,
    addStrangers(count) {
      for (let added = 0; added < count; added++) addStranger(world, home, strangers++);
    },
    limitAddresses: (count) => void (world.addressLimit = count),
    // Every request is signed, so there is no token to expire.
    expireTokens() {},
  };
}
