import { publishedAddresses, type Plan, type Service } from '@fairlead/core';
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

export interface ServicePlan extends Plan {
  /** `namespace/name`. */
  service: string;
  goal: 'present' | 'absent';
  addresses: string[];
  /** Why no plan could be made. The controller would meet the same. */
  error?: Problem;
}

export interface PlanReport {
  services: ServicePlan[];
  /** Those that are not of type LoadBalancer, or are of another class. */
  skipped: string[];
  /** Why the controller would refuse to start on what exists. */
  estateError?: Problem | undefined;
  summary: Record<
    'create' | 'update' | 'delete' | 'breaksTraffic' | 'releases' | 'takeovers' | 'errors',
    number
  >;
}

export interface PlanOptions extends Omit<Inquiry, 'services'> {
  /** Undefined when there is no cluster to ask. */
  services: readonly Service[] | undefined;
  /** Plan only these, as if they had been applied. See `asApplied`. */
  proposed?: readonly Service[] | undefined;
}

/** Whether the controller would fail the Service, or refuse a part of its spec. */
export const hasError = ({ error, notices }: ServicePlan): boolean =>
  error !== undefined || notices.some(({ level }) => level === 'refusal');

/** What the controller would write. A Service that cannot be planned does not stop the others. */
export async function planServices(options: PlanOptions): Promise<PlanReport> {
  const { loadBalancer, loadBalancerClass, services: live, proposed, signal } = options;
  const services = [...new Map([...(live ?? []), ...(proposed ?? [])].map((s) => [keyOf(s), s])).values()];
  const dryRun = dryRunner({ ...options, services }, { signal, services: live && (() => services) });
  const asked = (proposed ?? services)
    .toSorted(byKey)
    .map((service) => ({ service, goal: goalOf(service, loadBalancerClass) }));
  const ours = asked.flatMap(({ service, goal }) => (goal ? [{ service, goal }] : []));

  const served = live?.filter((service) => goalOf(service, loadBalancerClass));
  const estate = served && loadBalancer.checkEstate?.(served, { signal }).then(() => undefined, toProblem);
  const plans = await together(ours, options, async ({ service, goal }): Promise<ServicePlan> => {
    const plan = await dryRun(service).catch((error: unknown) => ({
      steps: [],
      notices: [],
      error: toProblem(error),
    }));
    return { service: keyOf(service), goal, addresses: publishedAddresses(service), ...plan };
  });

  const estateError = await estate;
  const steps = plans.flatMap((plan) => plan.steps);
  const count = (action: string) => steps.filter((step) => step.action === action).length;
  return {
    services: plans,
    skipped: asked.filter(({ goal }) => !goal).map(({ service }) => keyOf(service)),
    estateError,
    summary: {
      create: count('create'),
      update: count('update'),
      delete: count('delete'),
      breaksTraffic: steps.filter((step) => step.breaksTraffic).length,
      releases: steps.filter((step) => step.releases).length,
      takeovers: steps.filter((step) => step.takesOverFrom).length,
      errors: plans.filter(hasError).length + (estateError ? 1 : 0),
    },
  };
}
