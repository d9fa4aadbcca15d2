import type { Description, LoadBalancer, ServiceCall } from '../cloud.ts';
import type { Settings } from '../config/settings.ts';
import { explain, FairleadError } from '../errors.ts';
import type { LoadBalancerStatus, Service } from '../kubernetes.ts';
import type { Notice, Plan, Step } from '../plan.ts';
import { listSome } from '../rules/notices.ts';
import { rollUp } from '../rules/roll-up.ts';
import { readOptions, type LoadBalancerOptions } from './options.ts';
import type { Provider } from './provider.ts';

export interface Cancellable {
  signal?: AbortSignal | undefined;
}

export interface ApplyOptions extends Cancellable {
  /** Hears of each step once it is done. */
  onStep?: ((step: Step) => void) | undefined;
}

export interface Addresses {
  /** The first of `addresses`. */
  address: string;
  /** One for each IP family. */
  addresses: string[];
}

export interface ApplyResult extends Addresses {
  /** What was written. It is empty when the cloud was already right. */
  applied: Step[];
  notices: Notice[];
}

export interface ReviewedPlan<Result = ApplyResult> extends Plan {
  /** Stops with a `conflict` error rather than delete something or break traffic that `steps` does not show. */
  apply(options?: ApplyOptions): Promise<Result>;
}

export interface Status extends Addresses {
  health: Description['health'];
  /** The tree from the address down to the targets, where the cloud gives one. */
  parts: Description | undefined;
}

/** One named load balancer, which may or may not exist. */
export interface LoadBalancerHandle<CloudSettings extends Settings = Settings> {
  name: string;
  /** Reads the cloud and never writes. It throws if anything in the options is refused. */
  plan(options: LoadBalancerOptions<CloudSettings>, call?: Cancellable): Promise<ReviewedPlan>;
  planDeletion(call?: Cancellable): Promise<ReviewedPlan<void>>;
  /** Removes every part, and succeeds if nothing is there. */
  delete(options?: ApplyOptions): Promise<void>;
  /** Undefined when there is none. */
  status(call?: Cancellable): Promise<Status | undefined>;
}

/** An `apply` or a `delete` that did not finish. Its `cause` is the first error, or the signal's reason. */
export class ApplyError extends FairleadError {
  /** The steps that were done before it stopped. */
  readonly applied: Step[];
  readonly cancelled: boolean;

  constructor(cause: unknown, applied: Step[], cancelled: boolean) {
    const known = cause instanceof FairleadError ? cause : undefined;
    const done =
      applied.length > 0
        ? `done so far: ${listSome(applied.map(({ summary }) => summary))}`
        : 'no step was done';
    const what = cancelled ? 'cancelled' : (known?.message ?? explain(cause));
    const { fix, retryable, retryAfterMs, outcomeUnknown = cancelled } = known ?? {};
    const details = { fix, retryable, retryAfterMs, outcomeUnknown, cause };
    super(known?.kind ?? (cancelled ? 'fenced' : 'failed'), `${what.replace(/\.$/, '')} (${done})`, details);
    this.applied = applied;
    this.cancelled = cancelled;
  }
}

function addressesIn({ ingress = [] }: LoadBalancerStatus): Addresses {
  const addresses = ingress.flatMap(({ ip, hostname }) => ip ?? hostname ?? []);
  return { address: addresses[0] ?? '', addresses };
}

function throwIfRefused(notices: Notice[]): void {
  const refusals = notices.filter(({ level }) => level === 'refusal');
  if (refusals.length > 0)
    throw new FairleadError('refused', refusals.map(({ message }) => message).join(' '));
}

function stopUnless(reviewed: Step[]): (steps: Step[]) => void {
  const isShown = (step: Step) =>
    reviewed.some(
      ({ summary, breaksTraffic }) => summary === step.summary && (breaksTraffic || !step.breaksTraffic),
    );
  return (steps) => {
    const surprise = steps.find((step) => (step.action === 'delete' || step.breaksTraffic) && !isShown(step));
    if (!surprise) return;
    const cause = `the cloud has changed since the plan, which did not show this step: ${surprise.summary}`;
    throw new FairleadError('conflict', cause, {
      fix: 'Plan again, and review the new plan.',
      retryable: false,
    });
  };
}

async function applying<T>(
  { signal, onStep }: ApplyOptions = {},
  reviewed: Step[] | undefined,
  work: (call: ServiceCall) => Promise<T>,
): Promise<T> {
  const applied: Step[] = [];
  const note = (step: Step) => {
    applied.push(step);
    onStep?.(step);
  };
  try {
    return await work({ signal, onStep: note, beforeSteps: reviewed && stopUnless(reviewed) });
  } catch (cause) {
    throw new ApplyError(cause, applied, signal?.aborted ?? false);
  }
}

export function createHandle(
  provider: Provider,
  backend: LoadBalancer,
  identity: Service,
): LoadBalancerHandle {
  const remove = (options: ApplyOptions | undefined, reviewed?: Step[]) =>
    applying(options, reviewed, (call) => backend.ensureLoadBalancerDeleted(identity, call));
  return {
    name: identity.metadata.name,
    async plan(options, { signal } = {}) {
      const { service, nodes } = readOptions(provider, identity, options);
      const plan = await backend.planLoadBalancer(service, nodes, { signal });
      throwIfRefused(plan.notices);
      const ensure = async (call: ServiceCall) => {
        const { status, applied, notices } = await backend.ensureLoadBalancer(service, nodes, call);
        throwIfRefused(notices);
        return { ...addressesIn(status), applied, notices };
      };
      return { ...plan, apply: (given) => applying(given, plan.steps, ensure) };
    },
    async planDeletion({ signal } = {}) {
      const plan = await backend.planLoadBalancerDeletion(identity, { signal });
      return { ...plan, apply: (given) => remove(given, plan.steps) };
    },
    delete: (options) => remove(options),
    async status({ signal } = {}) {
      const [status, tree] = await Promise.all([
        backend.getLoadBalancer(identity, { signal }),
        backend.describeLoadBalancer?.(identity, { signal }),
      ]);
      const parts = tree && rollUp(tree);
      return status && { ...addressesIn(status), health: parts?.health ?? 'unknown', parts };
    },
  };
}
