import { explain, FairleadError, type Call, type Finding, type Node } from '@fairlead/core';
import { lists } from '../api/records.ts';
import { deniedCommands, EXTRA_COMMANDS } from '../api/role.ts';
import { Backends, noMachines } from './members.ts';
import { firewallFilters, whyUnfiltered } from './plan-port.ts';
import type { Parts } from './planner.ts';

async function checkNetwork(
  { machines, inventory, session: { client } }: Parts,
  nodes: readonly Node[],
  call: Call,
): Promise<Finding[]> {
  const fleet = await machines.fleet(call);
  if (nodes.length === 0)
    return [
      {
        check: 'nodes',
        level: 'warning',
        message: 'No node is eligible, so the network is unknown.',
        fix: 'Add a node.',
      },
    ];
  const networkId = fleet.networkOf(nodes, undefined);
  if (networkId === undefined) throw noMachines('any node');
  const [network, { notices }] = [
    await inventory.network(networkId, call),
    new Backends(fleet, networkId, nodes),
  ];
  const where = `${network.vpcid ? 'VPC tier' : 'network'} ${network.name}`;
  const unfiltered = whyUnfiltered({ server: client, network });
  return [
    network.balances
      ? { check: 'network', level: 'ok', message: `The nodes share ${where}, which balances load.` }
      : {
          check: 'network',
          level: 'error',
          message: `The nodes' ${where} has no load balancing service.`,
          fix: 'Give it a network offering with the Lb service.',
        },
    unfiltered === undefined
      ? {
          check: 'source ranges',
          level: 'ok',
          message: `They are enforced by ${firewallFilters(network) ? 'firewall rules' : "each rule's cidrlist"}.`,
        }
      : {
          check: 'source ranges',
          level: 'warning',
          message: `Restricted Services are refused: ${unfiltered}.`,
          fix: 'Use the virtual router of CloudStack 4.18 or later, or an isolated network.',
        },
    ...notices.map(({ message }): Finding => ({
      check: 'nodes',
      level: 'warning',
      message,
      fix: 'Give each Node a provider id, or the name of its machine.',
    })),
  ];
}

async function checkQuota({ session: { client } }: Parts, call: Call): Promise<Finding[]> {
  const id = client.config.projectId;
  const [holder] = await (id
    ? client.list(lists.projects, { id, listall: true }, call)
    : client.list(lists.accounts, {}, call));
  const left = holder?.ipavailable;
  if (left === undefined)
    return [
      {
        check: 'quota',
        level: 'warning',
        message: 'The server does not show the limit of public addresses.',
        fix: 'Ask its operator.',
      },
    ];
  if (!(Number(left) <= 0))
    return [{ check: 'quota', level: 'ok', message: `Public addresses left: ${left.toLowerCase()}.` }];
  return [
    {
      check: 'quota',
      level: 'warning',
      message: 'No public address is left for a new Service.',
      fix: "Release an address, or have the account's limit raised.",
    },
  ];
}

function checkEndpoint({ session: { client } }: Parts): Finding[] {
  const { origin, protocol, hostname } = new URL(client.config.apiUrl);
  const local = ['127.0.0.1', '[::1]', 'localhost'].includes(hostname);
  const exposed = protocol === 'http:' ? !local : client.config.sslNoVerify;
  const reached: Finding = {
    check: 'credentials',
    level: 'ok',
    message: `CloudStack ${client.version} at ${origin} accepts the keys.`,
  };
  const unverified: Finding = {
    check: 'endpoint',
    level: 'warning',
    message: `Nothing proves that ${origin} is the real server.`,
    fix: 'Use an https:// api-url, without ssl-no-verify.',
  };
  return exposed ? [reached, unverified] : [reached];
}

async function requireCommands({ session }: Parts, commands: string[], call: Call): Promise<void> {
  const denied = await deniedCommands(session.client, commands, call);
  if (denied.length === 0) return;
  throw new FairleadError('config', `the account's role does not grant ${denied.join(', ')}`, {
    fix: `Grant ${EXTRA_COMMANDS.join(', ')}: Fairlead records what it owns in tags.`,
  });
}

/** Without tags no load balancer could be adopted or built. */
export const checkEstate = (parts: Parts, call: Call) => requireCommands(parts, ['createTags'], call);

async function checkRole(parts: Parts, call: Call): Promise<Finding[]> {
  await requireCommands(parts, EXTRA_COMMANDS, call);
  return [];
}

export async function check(parts: Parts, nodes: readonly Node[], call: Call): Promise<Finding[]> {
  const attempt = (name: string, level: Finding['level'], findings: Promise<Finding[]>) =>
    findings.catch((error: unknown): Finding[] => {
      call.signal?.throwIfAborted();
      const fix = error instanceof FairleadError ? error.fix : undefined;
      return [
        {
          check: name,
          level,
          message: error instanceof Error ? error.message : explain(error),
          fix: fix ?? "Check the API and the account's role.",
        },
      ];
    });
  const groups = await Promise.all([
    attempt(
      'credentials',
      'error',
      parts.inventory.sites(undefined, call).then(() => checkEndpoint(parts)),
    ),
    attempt('role', 'error', checkRole(parts, call)),
    attempt('network', 'error', checkNetwork(parts, nodes, call)),
    attempt('quota', 'warning', checkQuota(parts, call)),
  ]);
  return groups.flat();
}
