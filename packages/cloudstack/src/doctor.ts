import { explain, FairleadError, allFinished } from '@fairlead/core';
import type { Call, Finding, Node, Quota } from '@fairlead/core';
import { standingOf } from '@fairlead/core/internal';
import * as z from 'zod';
import { listing } from './api/client.ts';
import { grantedCommands } from './api/role.ts';
import { networkProblem, nodeNotices } from './diff/refusals.ts';
import { serverOf, type Readers } from './observe.ts';
import { firewallFilters, whyUnfiltered } from './ranges.ts';

const ok = (check: string, message: string): Finding => ({ check, level: 'ok', message });
const warn = (check: string, message: string, fix: string): Finding => ({
  check,
  level: 'warning',
  message,
  fix,
});

/** Upstream needs these too. */
const NEEDED_COMMANDS = [
  ...['listVirtualMachines', 'listNetworks', 'queryAsyncJobResult'],
  ...['listPublicIpAddresses', 'associateIpAddress', 'disassociateIpAddress'],
  ...['listLoadBalancerRules', 'createLoadBalancerRule', 'updateLoadBalancerRule', 'deleteLoadBalancerRule'],
  ...['listLoadBalancerRuleInstances', 'assignToLoadBalancerRule', 'removeFromLoadBalancerRule'],
  ...['listFirewallRules', 'createFirewallRule', 'deleteFirewallRule'],
];

const WITHOUT_TAGS =
  "Nothing is marked, so ownership follows upstream's rules: gc, --adopt-from and the recovery of an address after a crash do not work, and every firewall rule on a Service's port counts as the Service's.";

/** Upstream does without these, and so does Fairlead. Each has what is lost. */
const OPTIONAL_COMMANDS = {
  createTags: WITHOUT_TAGS,
  deleteTags: WITHOUT_TAGS,
  listPortForwardingRules:
    'A port forwarding rule on an address of Fairlead is not seen, and is deleted when the address is released.',
};

async function checkRole({ session: { client } }: Readers, call: Call): Promise<Finding[]> {
  const granted = await grantedCommands(client, call);
  if (!granted)
    return [
      warn(
        'role',
        "The role's commands cannot be checked, since the server does not list them.",
        'Grant listApis.',
      ),
    ];
  const lacking = NEEDED_COMMANDS.filter((command) => !granted.has(command)).join(', ');
  const findings = Object.entries(OPTIONAL_COMMANDS)
    .filter(([command]) => !granted.has(command))
    .map(([command, loss]) => warn('role', `The role denies ${command}. ${loss}`, `Grant ${command}.`));
  if (lacking)
    findings.unshift({
      check: 'role',
      level: 'error',
      message: `The role denies ${lacking}.`,
      fix: `Grant ${lacking}.`,
    });
  return findings.length > 0 ? findings : [ok('role', 'The role grants every command that Fairlead uses.')];
}

async function checkNetwork(
  { machines, inventory, session }: Readers,
  listed: readonly Node[],
  call: Call,
): Promise<Finding[]> {
  if (listed.length === 0)
    return [warn('nodes', 'No node is eligible, so the network is unknown.', 'Add a node.')];
  const [fleet, nodes] = [await machines.fleet(call), listed.map(standingOf)];
  const shared = await allFinished(fleet.sharedNetworks(nodes).map((id) => inventory.network(id, call)));
  const network = shared.find(({ balances }) => balances) ?? shared[0];
  const problem = networkProblem(nodes, { fleet, network });
  if (problem || !network) throw new FairleadError('refused', problem?.cause ?? '', { fix: problem?.fix });
  const unfiltered = whyUnfiltered(serverOf(session), network);
  return [
    ok(
      'network',
      `The nodes share ${network.vpcid ? 'VPC tier' : 'network'} ${network.name}, which balances load.`,
    ),
    unfiltered === undefined
      ? ok(
          'source ranges',
          `They are enforced by ${firewallFilters(network) ? 'firewall rules' : "each rule's cidrlist"}.`,
        )
      : warn(
          'source ranges',
          `Restricted Services are refused: ${unfiltered}.`,
          'Use the virtual router of CloudStack 4.18 or later, or an isolated network.',
        ),
    ...nodeNotices(nodes, { fleet, network }).map(({ message }) =>
      warn('nodes', message, 'Give each Node a provider id, or the name of its machine.'),
    ),
  ];
}

const amount = z.union([z.string(), z.number()]).optional();
const holder = z.object({ id: z.string(), ipavailable: amount, iptotal: amount });
const quotaLists = {
  accounts: listing('listAccounts', 'account', holder),
  projects: listing('listProjects', 'project', holder),
};

/** The limit is taken from what is left, since a domain's limit can be the tighter one. */
export async function readQuotas({ session }: Readers, call: Call): Promise<Quota[]> {
  const id = session.client.config.projectId;
  const [found] = await (id
    ? session.client.list(quotaLists.projects, { id, listall: true }, call)
    : session.client.list(quotaLists.accounts, {}, call));
  if (found?.ipavailable === undefined) return [];
  const [used, left] = [Number(found.iptotal ?? 0), Number(found.ipavailable)];
  return [{ resource: 'public addresses', used, limit: Number.isNaN(left) ? Infinity : used + left }];
}

async function checkQuota(readers: Readers, call: Call): Promise<Finding[]> {
  const [quota] = await readQuotas(readers, call);
  if (!quota)
    return [warn('quota', 'The server does not show the limit of public addresses.', 'Ask its operator.')];
  const left = quota.limit - quota.used;
  if (left > 0) return [ok('quota', `Public addresses left: ${left === Infinity ? 'unlimited' : left}.`)];
  const fix = "Have the account's limit raised, or release an address.";
  return [warn('quota', 'No public address is left for a new Service.', fix)];
}

async function checkEndpoint({ session: { client }, inventory }: Readers, call: Call): Promise<Finding[]> {
  await inventory.sites(undefined, call);
  const { origin, protocol, hostname } = new URL(client.config.apiUrl);
  const isLocal = ['127.0.0.1', '[::1]', 'localhost'].includes(hostname);
  const isExposed = protocol === 'http:' ? !isLocal : client.config.sslNoVerify;
  return [
    ok(
      'credentials',
      `CloudStack ${client.version ?? 'of an unknown version'} at ${origin} accepts the keys.`,
    ),
    isExposed &&
      warn(
        'endpoint',
        `Nothing proves that ${origin} is the real server.`,
        'Use an https:// api-url, without ssl-no-verify.',
      ),
    client.version === undefined &&
      warn(
        'version',
        'The role does not show the version, so 4.17 is assumed: a VPC takes no source ranges, and more edits replace a rule.',
        'Grant listCapabilities.',
      ),
  ].filter((finding) => finding !== false);
}

export async function check(readers: Readers, nodes: readonly Node[], call: Call): Promise<Finding[]> {
  const attempt = (name: string, level: Finding['level'], findings: Promise<Finding[]>) =>
    findings.catch((error: unknown): Finding[] => {
      call.signal?.throwIfAborted();
      const fix = (error instanceof FairleadError && error.fix) || "Check the API and the account's role.";
      return [{ check: name, level, message: error instanceof Error ? error.message : explain(error), fix }];
    });
  const groups = await Promise.all([
    attempt('credentials', 'error', checkEndpoint(readers, call)),
    attempt('role', 'error', checkRole(readers, call)),
    attempt('network', 'error', checkNetwork(readers, nodes, call)),
    attempt('quota', 'warning', checkQuota(readers, call)),
  ]);
  return groups.flat();
}
