import type { Machine, Network, Owned } from './records.ts';
import { fail, stored, type Parameters } from './wire.ts';
import { like, matches, type Commands, type World } from './world.ts';

export const ZONE_NAME = 'zone-1';

export function showMachine(world: World, machine: Machine, details = ['all']) {
  const { name, state, publicip } = machine;
  const wants = (detail: string) => details.includes('all') || details.includes(detail);
  return {
    ...world.ownership(machine, 'UserVm'),
    ...{ name, displayname: name, state, publicip, zoneid: world.zoneId, zonename: ZONE_NAME },
    hostname: world.behaviour.role === 'admin' ? 'hypervisor-1' : undefined,
    serviceofferingname: wants('servoff') ? 'Medium Instance' : undefined,
    nic: wants('nics')
      ? machine.nics.map((nic, index) => ({ secondaryip: [], ...nic, isdefault: index === 0 }))
      : [],
  };
}

function showNetwork(world: World, network: Network) {
  const { name, cidr, vpcid, aclid } = network;
  const router = vpcid ? 'VpcVirtualRouter' : 'VirtualRouter';
  const service = (kind: string, provider = router) => ({
    name: kind,
    provider: [{ name: provider }],
  });
  const capability = [{ name: 'SupportedProtocols', value: 'tcp, udp, tcp-proxy' }];
  return {
    ...world.ownership(network, 'Network'),
    ...{ name, cidr, vpcid, aclid, type: 'Isolated', state: 'Implemented', zoneid: world.zoneId },
    service: [
      ...['SourceNat', 'Dns', 'PortForwarding', vpcid ? 'NetworkACL' : 'Firewall'].map((kind) =>
        service(kind),
      ),
      ...(network.balances
        ? [{ ...service('Lb', network.appliance ? 'Netscaler' : router), capability }]
        : []),
    ],
  };
}

function taggable(world: World): Record<string, Map<string, Owned>> {
  return {
    publicipaddress: world.addresses,
    loadbalancer: world.rules,
    firewallrule: world.firewall,
    networkacl: world.aclItems,
  };
}

function tagTargets(world: World, parameters: Parameters): () => Owned[] {
  const type = parameters.required('resourcetype');
  const table = taggable(world)[type.toLowerCase()] ?? fail(431, `Invalid resource type: ${type}`);
  const ids = parameters.list('resourceids') ?? [parameters.required('resourceids')];
  return () => ids.map((id) => world.find(table, id, 'resource by id'));
}

/** Addresses count against the limit from the moment that it is set. */
function addressQuota(world: World, parameters: Parameters, key: string) {
  const ipavailable = String(world.addressLimit ?? 'Unlimited');
  const id = world.checkId(parameters.text('id')) ?? world.zoneId;
  const iptotal = [...world.addresses.values()].filter(({ state }) => state !== 'Free').length;
  return { count: 1, [key]: [{ id, ipavailable, iptotal }] };
}

export const inventoryCommands: Commands = {
  listCapabilities({ behaviour: { version, throttle } }) {
    const limits = throttle && {
      apilimitmax: throttle.max,
      apilimitinterval: Math.ceil(throttle.intervalMs / 1000),
    };
    return { capability: { cloudstackversion: `${version}.0.0`, ...limits } };
  },

  listManagementServersMetrics: ({ behaviour }) => ({
    count: 1,
    managementserver: [{ name: 'management-1', state: 'Up', version: `${behaviour.version}.0.0` }],
  }),

  listAccounts: (world, parameters) => addressQuota(world, parameters, 'account'),
  listProjects: (world, parameters) => addressQuota(world, parameters, 'project'),

  listNetworks(world, parameters) {
    const found = world
      .visible(world.networks.values(), parameters)
      .filter(({ vpcid }) => matches(parameters.text('vpcid'), vpcid));
    return world.page('network', found, parameters, (network) => showNetwork(world, network));
  },

  listVirtualMachines(world, parameters) {
    const [name, state, network] = ['name', 'state', 'networkid'].map((key) => parameters.text(key));
    const [ids, details, keyword] = [
      parameters.list('ids'),
      parameters.list('details'),
      like(parameters.text('keyword')),
    ];
    const found = world
      .visible(world.machines.values(), parameters)
      .filter((one) => world.behaviour.role === 'admin' || !/Destroyed|Expunging/.test(one.state))
      .filter((one) => matches(name?.toLowerCase(), one.name.toLowerCase()) && keyword(one.name))
      .filter((one) => matches(state, one.state) && (ids?.includes(one.id) ?? true))
      .filter((one) => network === undefined || one.nics.some(({ networkid }) => networkid === network));
    return world.page('virtualmachine', found, parameters, (machine) => showMachine(world, machine, details));
  },

  createTags(world, parameters) {
    const [targets, tags] = [tagTargets(world, parameters), parameters.tags()];
    if (tags.length === 0) parameters.required('tags');
    return world.job('CreateTagsCmd', parameters, {
      finish() {
        for (const [key, value] of tags) {
          if (!value) fail(431, `Value for the key ${key} is either null or empty`);
          const holder = targets().find((target) => key in target.tags);
          if (holder) fail(530, `tag ${key} already on resource with id ${holder.id}`);
        }
        for (const target of targets())
          for (const [key, value = ''] of tags) target.tags[key] = stored(value);
      },
    });
  },

  /** Without tags it deletes them all. */
  deleteTags(world, parameters) {
    const [targets, tags] = [tagTargets(world, parameters), parameters.tags()];
    return world.job('DeleteTagsCmd', parameters, {
      finish() {
        const doomed = targets().flatMap((target) =>
          Object.entries(target.tags)
            .filter(
              ([key, value]) =>
                tags.length === 0 || tags.some((tag) => tag[0] === key && matches(tag[1], value)),
            )
            .map(([key]) => ({ target, key })),
        );
        if (doomed.length === 0) fail(530, 'Failed to delete tags');
        for (const { target, key } of doomed) delete target.tags[key];
      },
    });
  },

  listTags(world, parameters) {
    const [id, key, value] = ['resourceid', 'key', 'value'].map((name) => parameters.text(name));
    const found = Object.entries(taggable(world))
      .filter(([type]) => matches(parameters.text('resourcetype')?.toLowerCase(), type))
      .flatMap(([type, table]) =>
        world.visible(table.values(), parameters).flatMap((one) => world.ownership(one, type).tags),
      )
      .filter((tag) => matches(id, tag.resourceid) && matches(key, tag.key) && matches(value, tag.value));
    return world.page('tag', found, parameters, (tag) => tag);
  },

  queryAsyncJobResult(world, parameters) {
    const job =
      world.jobs.get(world.checkId(parameters.required('jobid'), 'jobid')) ??
      fail(431, 'Unable to find a job');
    return { ...job, jobprocstatus: 0, jobresulttype: job.jobresult && 'object' };
  },

  listAsyncJobs(world, parameters) {
    const pending = [...world.jobs.values()].filter(({ jobstatus }) => jobstatus === 0);
    return world.page('asyncjobs', pending, parameters, (job) => job);
  },
};
