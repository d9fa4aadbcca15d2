import { leaveTier, readyAddress } from './addresses.ts';
import { showMachine } from './inventory.ts';
import type { Address, BalancerRule, Network } from './records.ts';
import { fail, stored, type Parameters } from './wire.ts';
import { like, matches, rulesOn, shownState, type Commands, type World } from './world.ts';

const HAPROXY_STATS_PORT = 8081;
const UNLISTED_STATES = ['Destroyed', 'Expunging', 'Error', 'Unknown'];

function show(world: World, rule: BalancerRule) {
  const { name, description, algorithm, protocol, networkid } = rule;
  return {
    ...world.ownership(rule, 'LoadBalancer'),
    ...{ name, description, algorithm, protocol, networkid, state: shownState(rule) },
    publicport: String(rule.publicport),
    privateport: String(rule.privateport),
    publicip: rule.address.ipaddress,
    publicipid: rule.address.id,
    cidrlist: rule.cidrs.join(' '),
    zoneid: world.zoneId,
  };
}

export function applyToRouter(rule: BalancerRule): void {
  for (const id of rule.revoked?.splice(0) ?? []) rule.members.delete(id);
  rule.live = { cidrs: rule.cidrs, members: new Set(rule.members), protocol: rule.protocol };
  if (rule.state !== 'Revoke') restoreState(rule);
}

export function removeRule(world: World, rule: BalancerRule): void {
  world.rules.delete(rule.id);
  for (const { id, related } of world.firewall.values()) if (related === rule.id) world.firewall.delete(id);
  leaveTier(world, rule.address);
}

export function checkPortIsFree(world: World, address: Address, port: number): void {
  if (address.isstaticnat) fail(537, `Can't do load balance on ip address: ${address.ipaddress}`);
  const holder = [...rulesOn(world.rules, address), ...rulesOn(world.forwarding, address)].find(
    ({ publicport, state }) => publicport === port && state !== 'Revoke',
  );
  if (holder)
    fail(
      537,
      `The range specified, ${port}-${port}, conflicts with rule ${holder.id} which has ${port}-${port}`,
    );
}

function checkSupport(
  network: Network,
  { algorithm, protocol, publicport }: Pick<BalancerRule, 'algorithm' | 'protocol' | 'publicport'>,
) {
  if (!network.balances) fail(431, 'LB service is not supported in specified network id');
  if (!['roundrobin', 'leastconn', 'source'].includes(algorithm))
    fail(431, `Invalid algorithm: ${algorithm}`);
  if (!['tcp', 'udp', 'tcp-proxy', 'ssl'].includes(protocol ?? 'tcp'))
    fail(431, `Invalid protocol: ${protocol}`);
  if (!network.appliance && (protocol === 'udp' || publicport === HAPROXY_STATS_PORT)) {
    fail(431, 'LB service provider cannot support this rule');
  }
}

/** A rule's sources are one text, which may be cut in the middle of a range. */
const sourcesOf = (parameters: Parameters) => {
  const cidrs = parameters.cidrs();
  return cidrs && stored(cidrs.join(' ')).split(' ').filter(Boolean);
};

function networkOf(world: World, address: Address, parameters: Parameters): Network {
  const id =
    parameters.text('networkid') ??
    address.networkid ??
    fail(431, `IP address ID=${address.id} is not associated with any Network`);
  const network = world.find(world.networks, id, 'network');
  if (address.networkid ? address.networkid === id : address.vpcid === network.vpcid) return network;
  return fail(537, `New rule is for a different network than ip address ${address.ipaddress}`);
}

function restoreState(rule: BalancerRule): void {
  rule.state = rule.members.size > 0 ? 'Active' : 'Add';
}

function reconfigure(rule: BalancerRule, verb: string) {
  if (rule.state === 'Active') rule.state = 'Add';
  return [{ networkid: rule.networkid, name: `${verb} ${rule.publicport}` }];
}

/** Only the id's form is checked at once; a rule that is gone fails the job. */
function ruleOf(world: World, parameters: Parameters): () => BalancerRule {
  const id = world.checkId(parameters.required('id'));
  let rule: BalancerRule | undefined;
  return () => (rule ??= world.find(world.rules, id, 'load balancer rule'));
}

function machineIds(world: World, parameters: Parameters): string[] {
  const ids = parameters.list('virtualmachineids') ?? [];
  if (ids.length === 0) fail(431, "Both instanceids and vmidipmap can't be null");
  return ids.map((id) => world.checkId(id, 'virtualmachineids'));
}

export const balancingCommands: Commands = {
  createLoadBalancerRule(world, parameters) {
    const address = readyAddress(world, parameters.required('publicipid'));
    const network = networkOf(world, address, parameters);
    const fields = {
      name: parameters.required('name'),
      description: parameters.text('description', 4096),
      algorithm: parameters.required('algorithm'),
      protocol: parameters.text('protocol')?.toLowerCase(),
      publicport: parameters.port('publicport'),
      privateport: parameters.port('privateport'),
    };
    const [cidrs, port] = [sourcesOf(parameters), fields.publicport];
    const opens = parameters.flag('openfirewall') ?? !address.vpcid;
    if (cidrs && !world.atLeast('4.18'))
      fail(
        431,
        'Parameter cidrList is deprecated; if you need to open firewall rule for the specific CIDR, please refer to createFirewallRule command',
      );
    if (opens && address.vpcid) fail(431, "Can't have openFirewall=true when IP address belongs to VPC");
    if (port === 53 && address.issourcenat)
      fail(
        431,
        'Error adding load balancer rule, cannot add port 53 with network service offering having DNS service and Source NAT.',
      );
    checkSupport(network, fields);
    checkPortIsFree(world, address, port);

    const names = [...(address.networkid ? [] : ['associate address']), ...(opens ? [`open ${port}`] : [])];
    address.networkid = network.id;
    const place = { address, networkid: network.id, owner: address.owner, state: 'Add' as const };
    const rule = world.add(world.rules, { ...fields, ...place, cidrs: cidrs ?? [], members: new Set() });
    const opening = { protocol: 'tcp', startport: port, endport: port, cidrs: ['0.0.0.0/0'], live: false };
    const opened = opens ? world.add(world.firewall, { ...opening, ...place, related: rule.id }) : {};
    return world.job('CreateLoadBalancerRuleCmd', parameters, {
      id: rule.id,
      // The rule itself stays in the database until it gets members.
      start: () => names.map((name) => ({ networkid: network.id, name })),
      finish() {
        Object.assign(opened, { state: 'Active', live: true });
        return { loadbalancer: show(world, rule) };
      },
      undo: () => removeRule(world, rule),
    });
  },

  updateLoadBalancerRule(world, parameters) {
    const rule = ruleOf(world, parameters);
    const cidrs = world.atLeast('4.22') ? sourcesOf(parameters) : undefined;
    let reapplies = false;
    let before: Partial<BalancerRule> = {};
    return world.job('UpdateLoadBalancerRuleCmd', parameters, {
      start() {
        const old = rule();
        const { name, description, algorithm, state } = old;
        before = { name, description, algorithm, state, cidrs: old.cidrs };
        const next = {
          algorithm: parameters.text('algorithm') ?? old.algorithm,
          protocol: (world.atLeast('4.18') ? parameters.text('protocol') : undefined) ?? old.protocol,
          cidrs: cidrs ?? old.cidrs,
        };
        checkSupport(world.find(world.networks, old.networkid, 'network'), { ...old, ...next });
        // From 4.22 a field that is left out counts as changed. Before, only the algorithm reaches the router.
        reapplies = world.atLeast('4.22')
          ? parameters.text('algorithm') !== old.algorithm ||
            parameters.text('protocol') !== old.protocol ||
            String(next.cidrs) !== String(old.cidrs)
          : next.algorithm !== old.algorithm;
        old.name = parameters.text('name') ?? old.name;
        old.description = parameters.text('description', 4096) ?? old.description;
        Object.assign(old, next);
        return reapplies ? reconfigure(old, 'update rule') : [];
      },
      finish() {
        if (reapplies) applyToRouter(rule());
        return { loadbalancer: show(world, rule()) };
      },
      // The server rolls back all but the protocol.
      undo: () => void Object.assign(rule(), before),
    });
  },

  deleteLoadBalancerRule(world, parameters) {
    const rule = ruleOf(world, parameters);
    return world.job('DeleteLoadBalancerRuleCmd', parameters, {
      start() {
        rule().state = 'Revoke';
        return reconfigure(rule(), 'delete rule');
      },
      finish: () => removeRule(world, rule()),
      undo: () => restoreState(Object.assign(rule(), { revoked: [...rule().members] })),
    });
  },

  assignToLoadBalancerRule(world, parameters) {
    const [rule, ids] = [ruleOf(world, parameters), machineIds(world, parameters)];
    const fits = (id: string) => {
      const machine = world.machines.get(id);
      if (machine?.owner !== rule().owner || /Destroyed|Expunging/.test(machine.state)) return false;
      return !rule().members.has(id) && machine.nics.some(({ networkid }) => networkid === rule().networkid);
    };
    return world.job('AssignToLoadBalancerRuleCmd', parameters, {
      start() {
        if (!ids.every(fits)) fail(530, 'Failed to assign load balancer rule');
        for (const id of ids) rule().members.add(id);
        return reconfigure(rule(), 'assign');
      },
      finish: () => applyToRouter(rule()),
      undo() {
        for (const id of ids) rule().members.delete(id);
        restoreState(rule());
      },
    });
  },

  removeFromLoadBalancerRule(world, parameters) {
    const [rule, ids] = [ruleOf(world, parameters), machineIds(world, parameters)];
    return world.job('RemoveFromLoadBalancerRuleCmd', parameters, {
      start: () => reconfigure(rule(), 'remove from'),
      finish() {
        for (const id of ids) rule().members.delete(id);
        applyToRouter(rule());
      },
      undo: () => restoreState(rule()),
    });
  },

  listLoadBalancerRules(world, parameters) {
    const filter = (name: string) => world.checkId(parameters.text(name), name);
    const [address, network, machine] = [
      filter('publicipid'),
      filter('networkid'),
      filter('virtualmachineid'),
    ];
    const [name, keyword] = [parameters.text('name'), like(parameters.text('keyword'))];
    const found = world
      .visible(world.rules.values(), parameters)
      .filter((rule) => matches(address, rule.address.id) && matches(network, rule.networkid))
      .filter((rule) => matches(name, rule.name) && keyword(rule.name, rule.description))
      .filter((rule) => machine === undefined || rule.members.has(machine));
    return world.page('loadbalancerrule', found, parameters, (rule) => show(world, rule));
  },

  /** It ignores paging. */
  listLoadBalancerRuleInstances(world, parameters) {
    const rule = world.rules.get(world.checkId(parameters.required('id')));
    if (!rule) fail(530, 'Internal error executing command, please contact your system administrator');
    const applied = parameters.flag('applied') ?? true;
    const found = [...world.machines.values()]
      .filter(({ nics }) => nics.some(({ networkid }) => networkid === rule.networkid))
      .filter(({ id, state }) => rule.members.has(id) === applied && !UNLISTED_STATES.includes(state));
    const shown = world.engine.unordered(world.engine.listed(found)).map((one) => showMachine(world, one));
    return shown.length > 0 ? { count: shown.length, loadbalancerruleinstance: shown } : {};
  },
};
