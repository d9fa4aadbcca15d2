import { parseReply, type Call } from '@fairlead/core';
import * as z from 'zod';
import { leaseOf } from './election.ts';
import type { KubernetesClient } from './kubernetes/client.ts';
import { NODE_LEASE_NAMESPACE } from './kubernetes/kinds.ts';
import { needsClusterId, wantedControllers, type ControllerName, type ControllerOptions } from './options.ts';
import { CLIENT_CA_MAP } from './serving/options.ts';

export interface Permission {
  group: string;
  resource: string;
  subresource?: string | undefined;
  verb: string;
  namespace?: string | undefined;
  name?: string | undefined;
  /** Completes "needed to …". */
  purpose: string;
  /** The controllers run without it; only its purpose is lost. */
  optional?: boolean | undefined;
}

type Needs = Pick<
  ControllerOptions,
  | 'controllers'
  | 'loadBalancerClass'
  | 'routes'
  | 'podRanges'
  | 'leaderElection'
  | 'useServiceAccountCredentials'
> & { serving?: unknown };

function rule(
  target: string,
  verbs: string[],
  purpose: string,
  rest: Partial<Permission> = {},
): Permission[] {
  const [resource = '', subresource] = target.split('/');
  return verbs.map((verb) => ({ group: '', resource, subresource, verb, purpose, ...rest }));
}

const WRITES: Record<ControllerName, Permission[]> = {
  service: rule('services/status', ['patch'], 'write the status, finalizer and annotations of Services'),
  'cloud-node': [
    ...rule('nodes', ['get', 'patch'], 'initialise Nodes'),
    ...rule('nodes/status', ['patch'], 'write the addresses of Nodes'),
  ],
  'cloud-node-lifecycle': [
    ...rule('nodes', ['get', 'patch'], 'taint Nodes whose machine is shut down'),
    ...rule('nodes', ['delete'], 'delete Nodes whose machine is gone'),
  ],
  route: rule('nodes/status', ['patch'], 'write the NetworkUnavailable condition'),
  'node-ipam': rule('nodes', ['get', 'patch'], 'give Nodes their pod ranges'),
};

const SERVICE_ACCOUNTS = ['serviceaccounts', 'serviceaccounts/token'].flatMap((target) =>
  rule(target, ['create'], "act as each controller's service account", { namespace: 'kube-system' }),
);

const SERVING = [
  ...rule('tokenreviews', ['create'], 'know who asks for /metrics', { group: 'authentication.k8s.io' }),
  ...rule('subjectaccessreviews', ['create'], 'authorise /metrics', { group: 'authorization.k8s.io' }),
  ...rule('configmaps', ['get'], 'accept client certificates for /metrics', CLIENT_CA_MAP),
].map((permission) => ({ ...permission, optional: true }));

const PODS = [
  ...rule(
    'endpointslices',
    ['list', 'watch'],
    'send the traffic of a Local Service only to nodes that have its pods, and serve fairlead/targets: pods',
    { group: 'discovery.k8s.io' },
  ),
  ...rule('pods', ['list', 'watch'], 'find pods with the readiness gate fairlead/in-service'),
  ...rule('pods/status', ['patch'], 'open the readiness gate fairlead/in-service'),
].map((permission) => ({ ...permission, optional: true }));

const HEARTBEATS = rule(
  'leases',
  ['get', 'list', 'watch'],
  'take a dead node out of a pool that no monitor watches after 15 s, not 50 s',
  { group: 'coordination.k8s.io', namespace: NODE_LEASE_NAMESPACE, optional: true },
);

function electionRules({ leaderElection, loadBalancerClass }: Needs): Permission[] {
  if (leaderElection === false) return [];
  const { namespace, name } = leaseOf(leaderElection, loadBalancerClass);
  const scope = { group: 'coordination.k8s.io', namespace };
  return [
    ...rule('leases', ['get', 'update'], 'elect a leader', { ...scope, name }),
    ...rule('leases', ['create'], 'elect a leader', scope),
  ];
}

/** What the controller's own identity must be allowed, with these options. */
export function requiredPermissions(needs: Needs = {}): Permission[] {
  const controllers = wantedControllers(needs);
  const writes = [
    ...controllers.flatMap((name) => WRITES[name]),
    ...rule('events', ['create', 'patch'], 'record Events'),
  ];
  const all = [
    ...(controllers.includes('service') ? rule('services', ['list', 'watch'], 'follow Services') : []),
    ...(needsClusterId(needs)
      ? rule('services', ['list'], "find the cluster's id", { namespace: 'default' })
      : []),
    ...rule('nodes', ['list', 'watch'], 'follow Nodes'),
    ...(needs.useServiceAccountCredentials ? SERVICE_ACCOUNTS : writes),
    ...(controllers.includes('service') ? [...PODS, ...HEARTBEATS] : []),
    ...electionRules(needs),
    ...(needs.serving ? SERVING : []),
  ];
  const covers = (a: Permission, b: Permission) =>
    a.resource === b.resource &&
    a.subresource === b.subresource &&
    a.verb === b.verb &&
    (a.namespace === undefined || a.namespace === b.namespace);
  return all.filter((permission, index) => all.findIndex((other) => covers(other, permission)) === index);
}

export const accessReviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

/** Asks the API server whether the client's own identity has the permission. It changes nothing. */
export async function isAllowed(
  client: KubernetesClient,
  permission: Permission,
  call?: Call,
): Promise<boolean> {
  const { purpose, optional, ...resourceAttributes } = permission;
  const reply = await client.request({
    ...call,
    method: 'POST',
    path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
    operation: 'selfsubjectaccessreview_create',
    effect: 'read',
    json: { spec: { resourceAttributes } },
  });
  return parseReply(reply, accessReviewSchema).status.allowed;
}
