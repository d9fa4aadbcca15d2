import { READY_CONDITION } from '@fairlead/controller';
import { explain, FairleadError, isKind } from '@fairlead/core';
import type { Description, Plan, Service } from '@fairlead/core';
import { isPublished } from '@fairlead/core/internal';
import {
  byKey,
  dryRunner,
  goalOf,
  keyOf,
  together,
  toProblem,
  type Problem,
  type Inquiry,
} from './inquiry.ts';

export interface ServiceStatus {
  /** `namespace/name`. */
  service: string;
  /** `pending` has no address yet. `unsettled` has one, but the cloud or the controller is not as the spec says. */
  state: 'ready' | 'pending' | 'unsettled' | 'moved' | 'deleting' | 'unknown';
  /** IP addresses and host names, as the Service publishes them. */
  addresses: string[];
  /** Why it is not ready, or not healthy. */
  reason?: string | undefined;
  /**
   * Where to look: the cloud, the Service's `spec`, the controller's `config`, the `controller` itself, or the
   * `members`, which are nodes or pods. A Service with no problem has none.
   */
  cause?: 'cloud' | 'spec' | 'config' | 'controller' | 'members' | undefined;
  tree?: Description | undefined;
  /** The cloud could not be read. */
  error?: Problem;
}

/** Every Service that the controller serves, or the one called `only` (`namespace/name`). */
export function describeServices(inquiry: Inquiry, only?: string): Promise<ServiceStatus[]> {
  const { loadBalancer, loadBalancerClass, services, signal } = inquiry;
  const call = { signal, services: () => services };
  const dryRun = dryRunner(inquiry, call);

  return together(choose(inquiry, only), inquiry, async (service): Promise<ServiceStatus> => {
    const addresses = (service.status?.loadBalancer?.ingress ?? []).flatMap(
      ({ ip, hostname }) => ip ?? hostname ?? [],
    );
    const known = { service: keyOf(service), addresses };
    const [tree, plan] = await Promise.allSettled([
      loadBalancer.describeLoadBalancer?.(service, call),
      dryRun(service),
    ]);
    if (tree.status === 'rejected') {
      const { cause } = fromError(tree.reason);
      return {
        ...known,
        state: 'unknown',
        cause,
        reason: complaint(service)?.reason,
        error: toProblem(tree.reason),
      };
    }

    const found = { ...known, tree: tree.value };
    const parts = tree.value ? partsOf(tree.value) : [];
    const planned = plan.status === 'fulfilled' ? outstanding(plan.value) : fromError(plan.reason);
    const moved =
      plan.status === 'fulfilled' && plan.value.notices.find(({ reason }) => reason === 'LoadBalancerMoved');
    const said = complaint(service);
    // While the cloud holds things up, the controller can only wait. A mistake in the spec needs an edit all the same.
    const why =
      [said, planned].find((one) => one?.cause === 'spec') ?? stuckInCloud(parts) ?? said ?? planned;
    if (goalOf(service, loadBalancerClass) === 'absent')
      return { ...found, state: 'deleting', ...(why ?? UNSEEN) };
    if (moved) return { ...found, state: 'moved', reason: moved.message };
    if (!isPublished(service)) return { ...found, state: 'pending', ...(why ?? UNSEEN) };
    return why ? { ...found, state: 'unsettled', ...why } : { ...found, state: 'ready', ...unhealthy(parts) };
  });
}

type Why = Pick<ServiceStatus, 'reason' | 'cause'>;

const UNSEEN: Why = {
  cause: 'controller',
  reason:
    'The cloud needs no change, and the controller has not updated the Service yet. Check that it is running.',
};

/** From the top down. */
const partsOf = (part: Description): Description[] => [part, ...(part.children ?? []).flatMap(partsOf)];

function stuckInCloud(parts: Description[]): Why | undefined {
  const failed = parts.find(({ provisioning }) => provisioning === 'failed');
  const part = failed ?? parts.find(({ provisioning }) => provisioning === 'busy');
  if (!part) return undefined;
  const what = `${part.resource} ${part.label}, which is ${part.detail}`;
  const reason = failed
    ? `The cloud has failed to set up ${what}. If this lasts, ask the cloud's operator.`
    : `The cloud is still working on ${what}. If this lasts, ask the cloud's operator.`;
  return { cause: 'cloud', reason };
}

/** For a load balancer that matches its Service. A member that only drains is no problem. */
function unhealthy(parts: Description[]): Why | undefined {
  const members = parts.filter(({ resource }) => resource === 'member');
  const down = members.filter(({ health }) => health === 'failed');
  if (down.length > 0) {
    const reason = `${down.length} of ${members.length} members are down. Check the Service's pods, and that the load balancer can reach the nodes.`;
    return { cause: 'members', reason };
  }
  const failed = parts.findLast(({ health }) => health === 'failed');
  return (
    failed && {
      cause: 'cloud',
      reason: `The cloud reports ${failed.resource} ${failed.label} as ${failed.detail ?? 'failed'}.`,
    }
  );
}

function fromError(error: unknown): Why {
  const cause = isKind(error, 'invalid', 'refused')
    ? 'spec'
    : isKind(error, 'config', 'auth', 'held')
      ? 'config'
      : 'cloud';
  return { cause, reason: explain(error) };
}

function choose({ services, loadBalancerClass }: Inquiry, only: string | undefined): Service[] {
  const ours = services.filter((service) => goalOf(service, loadBalancerClass)).sort(byKey);
  if (only === undefined) return ours;
  const named = (service: Service) => keyOf(service) === only;
  if (ours.some(named)) return ours.filter(named);
  const other = services.find(named);
  if (!other) throw new FairleadError('not-found', `there is no Service ${only} of type LoadBalancer`);
  const theirs = other.spec.loadBalancerClass;
  throw new FairleadError('not-found', `Service ${only} belongs to another controller`, {
    fix: theirs ? `If Fairlead serves it, pass --load-balancer-class=${theirs}.` : undefined,
  });
}

/** By the reason of the controller's condition. Any other is a refusal of the spec. */
const CAUSES: Record<string, Why['cause']> = {
  CloudUnavailable: 'cloud',
  Conflict: 'cloud',
  Failed: 'cloud',
  NoAddress: 'cloud',
  NotFound: 'cloud',
  QuotaExceeded: 'cloud',
  Throttled: 'cloud',
  Timeout: 'cloud',
  Held: 'config',
  InvalidCloudConfig: 'config',
  Unauthorized: 'config',
  Provisioning: 'controller',
  Updating: 'controller',
};

/** What the controller last said, if that is about the present spec. */
function complaint({ metadata, status }: Service): Why | undefined {
  const ready = status?.conditions?.find(({ type }) => type === READY_CONDITION);
  const isStale = (ready?.observedGeneration ?? Infinity) < (metadata.generation ?? 0);
  if (ready?.status !== 'False' || isStale) return undefined;
  return { cause: CAUSES[ready.reason ?? ''] ?? 'spec', reason: ready.message || ready.reason };
}

function outstanding({ steps, notices }: Plan): Why | undefined {
  const stopped = notices.find(({ level, reason }) => level === 'refusal' || reason === 'LoadBalancerPaused');
  if (stopped) return { cause: CAUSES[stopped.reason] ?? 'spec', reason: stopped.message };
  const [next] = steps;
  if (!next) return undefined;
  const rest = steps.length > 1 ? `, and ${steps.length - 1} more` : '';
  const reason = `The controller has yet to ${next.summary}${rest}. If this lasts, check that it is running.`;
  return { cause: 'controller', reason };
}
