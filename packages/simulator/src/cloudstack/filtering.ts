import { readyAddress } from './addresses.ts';
import { checkPortIsFree } from './balancing.ts';
import type { AclItem, FirewallRule, ForwardingRule } from './records.ts';
import { fail, type Parameters } from './wire.ts';
import { matches, rulesOn, shownState, type Commands, type World } from './world.ts';

function showOnAddress(world: World, rule: FirewallRule | ForwardingRule, type: string) {
  const { protocol, networkid, address } = rule;
  return {
    ...world.ownership(rule, type),
    protocol,
    networkid,
    state: shownState(rule),
    ipaddressid: address.id,
    ipaddress: address.ipaddress,
  };
}

function showFirewall(world: World, rule: FirewallRule) {
  const { startport, endport, cidrs } = rule;
  return { ...showOnAddress(world, rule, 'FirewallRule'), startport, endport, cidrlist: cidrs.join() };
}

function showForwarding(world: World, rule: ForwardingRule) {
  const port = String(rule.publicport);
  return { ...showOnAddress(world, rule, 'PortForwardingRule'), publicport: port, publicendport: port };
}

function showAcl(world: World, { owner, ...item }: AclItem) {
  return { ...item, ...world.ownership({ owner, ...item }, 'NetworkACL'), state: 'Active' };
}

/** Newest first. */
function listed<T extends FirewallRule | ForwardingRule>(
  world: World,
  table: Map<string, T>,
  parameters: Parameters,
) {
  const [address, network] = [parameters.text('ipaddressid'), world.checkId(parameters.text('networkid'))];
  if (address !== undefined && world.find(world.addresses, address, 'ip address').state !== 'Allocated') {
    fail(431, `Ip address id=${address} not ready for firewall rules yet`);
  }
  return world
    .visible(table.values(), parameters)
    .filter((rule) => matches(address, rule.address.id) && matches(network, rule.networkid))
    .reverse();
}

/** Ranges that merely overlap pass; only the same text collides. */
function collide(
  a: Pick<FirewallRule, 'protocol' | 'startport' | 'endport' | 'cidrs'>,
  b: FirewallRule,
): boolean {
  if (b.state === 'Revoke' || a.protocol !== b.protocol || !a.cidrs.some((cidr) => b.cidrs.includes(cidr)))
    return false;
  if (a.startport === undefined || b.startport === undefined) return a.startport === b.startport;
  return a.startport <= (b.endport ?? 0) && b.startport <= (a.endport ?? 0);
}

function aclListOf(world: World, parameters: Parameters): string | undefined {
  const network = parameters.text('networkid');
  return network
    ? world.find(world.networks, network, 'network').aclid
    : world.checkId(parameters.text('aclid'));
}

function aclCommand(world: World, aclid: string, name: string) {
  const tier = [...world.networks.values()].find((network) => network.aclid === aclid);
  return tier ? [{ networkid: tier.id, name }] : [];
}

export const filteringCommands: Commands = {
  createFirewallRule(world, parameters) {
    const address = readyAddress(world, parameters.required('ipaddressid'));
    const { networkid, owner } = address;
    if (address.vpcid || !networkid)
      fail(
        431,
        'Unable to create firewall rule for the IP address as IP is not associated with any network and is in a VPC',
      );
    const protocol = parameters.required('protocol').toLowerCase();
    if (!['tcp', 'udp', 'icmp'].includes(protocol))
      fail(431, `Protocol ${protocol} is not supported in zone`);
    const startport = parameters.text('startport') ? parameters.port('startport') : undefined;
    const endport = parameters.text('endport') ? parameters.port('endport') : startport;
    if ((startport ?? 0) > (endport ?? 0)) fail(431, "Start port can't be bigger than end port");
    const given = parameters.cidrs();
    const fields = { protocol, startport, endport, cidrs: given?.length ? given : ['0.0.0.0/0'] };
    const other = rulesOn(world.firewall, address).find((rule) => collide(fields, rule));
    if (other)
      fail(
        537,
        `The range specified, ${startport}-${endport}, conflicts with rule ${other.id} which has ${other.startport}-${other.endport}`,
      );
    const rule = world.add(world.firewall, {
      ...fields,
      address,
      networkid,
      owner,
      state: 'Add',
      live: false,
    });
    return world.job('CreateFirewallRuleCmd', parameters, {
      id: rule.id,
      start: () => [{ networkid, name: `open ${startport}` }],
      finish() {
        if (rule.state === 'Add') Object.assign(rule, { state: 'Active', live: true });
        return { firewallrule: showFirewall(world, rule) };
      },
      undo: () => void world.firewall.delete(rule.id),
    });
  },

  deleteFirewallRule(world, parameters) {
    const rule = world.find(world.firewall, parameters.required('id'), 'firewall rule');
    return world.job('DeleteFirewallRuleCmd', parameters, {
      start() {
        rule.state = 'Revoke';
        return [{ networkid: rule.networkid, name: `close ${rule.startport}` }];
      },
      finish: () => void world.firewall.delete(rule.id),
    });
  },

  listFirewallRules: (world, parameters) =>
    world.page('firewallrule', listed(world, world.firewall, parameters), parameters, (rule) =>
      showFirewall(world, rule),
    ),

  createPortForwardingRule(world, parameters) {
    const address = readyAddress(world, parameters.required('ipaddressid'));
    const [publicport, protocol] = [parameters.port('publicport'), parameters.required('protocol')];
    checkPortIsFree(world, address, publicport);
    const networkid = (address.networkid ??= parameters.required('networkid'));
    const fields = { address, networkid, publicport, protocol, owner: address.owner };
    const rule = world.add(world.forwarding, { ...fields, state: 'Active' });
    return world.job('CreatePortForwardingRuleCmd', parameters, {
      id: rule.id,
      start: () => [{ networkid, name: `forward ${publicport}` }],
      finish: () => ({ portforwardingrule: showForwarding(world, rule) }),
    });
  },

  listPortForwardingRules: (world, parameters) =>
    world.page('portforwardingrule', listed(world, world.forwarding, parameters), parameters, (rule) =>
      showForwarding(world, rule),
    ),

  createNetworkACL(world, parameters) {
    const list =
      world.aclLists.get(aclListOf(world, parameters) ?? '') ??
      fail(431, 'Network ACL can be created just for networks that belong to a VPC');
    if (!list.vpcid) fail(431, 'Default ACL cannot be modified');
    const protocol = parameters.required('protocol').toLowerCase();
    if (!/^(tcp|udp|icmp|all|\d{1,3})$/.test(protocol)) fail(431, `Invalid protocol [${protocol}]`);
    const taken = [...world.aclItems.values()]
      .filter(({ aclid }) => aclid === list.id)
      .map(({ number }) => number);
    const number = parameters.integer('number') ?? Math.max(0, ...taken) + 1;
    if (taken.includes(number)) fail(431, `ACL item with number ${number} already exists in ACL`);
    const item = world.add(world.aclItems, {
      ...{ aclid: list.id, number, protocol },
      startport: parameters.text('startport'),
      endport: parameters.text('endport'),
      cidrlist: (parameters.cidrs() ?? ['0.0.0.0/0', '::/0']).join(),
      action: parameters.text('action') ?? 'Allow',
      traffictype: parameters.text('traffictype') ?? 'Ingress',
    });
    return world.job('CreateNetworkACLCmd', parameters, {
      id: item.id,
      start: () => aclCommand(world, list.id, `add acl item ${item.startport}`),
      finish: () => ({ networkacl: showAcl(world, item) }),
    });
  },

  deleteNetworkACL(world, parameters) {
    const item = world.find(world.aclItems, parameters.required('id'), 'network ACL item');
    return world.job('DeleteNetworkACLCmd', parameters, {
      start: () => aclCommand(world, item.aclid, `delete acl item ${item.startport}`),
      finish: () => void world.aclItems.delete(item.id),
    });
  },

  listNetworkACLs(world, parameters) {
    const aclid = aclListOf(world, parameters);
    const found = [...world.aclItems.values()].filter((item) => item.aclid === aclid).reverse();
    return world.page('networkacl', found, parameters, (item) => showAcl(world, item));
  },

  listNetworkACLLists(world, parameters) {
    const [id, name] = [world.checkId(parameters.text('id')), parameters.text('name')];
    const found = [...world.aclLists.values()].filter(
      (list) => matches(id, list.id) && matches(name, list.name),
    );
    return world.page('networkacllist', found, parameters, (list) => list);
  },
};
