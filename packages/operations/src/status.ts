import { READY_CONDITION } from '@fairlead/controller';
import { explain, FairleadError, type Description, type Plan, type Service } from '@fairlead/core';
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
  state: 'ready' | 'pending' | 'unsettled' | 'deleting' | 'unknown';
  /** IP addresses and host names, as the Service publishes them. */
  addresses: string[];
  /** Why it is not ready. */
  reason?: string | undefined;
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
    const reason =
      complaint(service) ?? (plan.status === 'fulfilled' ? outstanding(plan.value) : explain(plan.reason));
    if (tree.status === 'rejected')
      return { ...known, state: 'unknown', reason, error: toProblem(tree.reason) };

    const found = { ...known, tree: tree.value };
    if (goalOf(service, loadBalancerClass) === 'absent')
      return { ...found, state: 'deleting', reason: reason ?? UNSEEN };
    if (!isPublished(service)) return { ...found, state: 'pending', reason: reason ?? UNSEEN };
    return { ...found, state: reason ? 'unsettled' : 'ready', reason };
  });
}

const UNSEEN =
  'The cloud needs no change, and the controller has not updated the Service yet. Check that it is running.';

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

/** What the controller last said, if that is about the present spec. */
function complaint({ metadata, status }: Service): string | undefined {
  const ready = status?.conditions?.find(({ type }) => type === READY_CONDITION);
  const isStale = (ready?.observedGeneration ?? Infinity) < (metadata.generation ?? 0);
  return ready?.status === 'False' && !isStale ? ready.message || ready.reason : undefined;
}

function outstanding({ steps, notices }: Plan): string | undefined {
  const stopped = notices.find(({ level, reason }) => level === 'refusal' || reason === 'LoadBalancerPaused');
  const [next] = steps;
  if (stopped || !next) return stopped?.message;
  const rest = steps.length > 1 ? `, and ${steps.length - 1} more` : '';
  return `The controller has yet to ${next.summary}${rest}. If this lasts, check that it is running.`;
}
