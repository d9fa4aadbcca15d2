import { isEligible } from '@fairlead/controller';
import { isKind, publishedAddresses, type Plan, type Service } from '@fairlead/core';
import { hostKeyOf, isPublished, JOIN_PENDING } from '@fairlead/core/internal';
import {
  byKey,
  compareKeys,
  dryRunner,
  goalOf,
  keyOf,
  together,
  toProblem,
  type Problem,
  type Inquiry,
} from './inquiry.ts';
import { createRiskFinder, unrecordedIdRisk, type ReinstallRisk } from './reinstall.ts';

export interface ServicePlan extends Plan {
  /** `namespace/name`. */
  service: string;
  goal: 'present' | 'absent';
  addresses: string[];
  /** `adopted` gets Fairlead's marks and no other write. `refused` is so in whole or in part. */
  verdict: 'unchanged' | 'adopted' | 'changed' | 'refused';
  /** Why no plan could be made. The controller would meet the same. */
  error?: Problem | undefined;
}

export interface PlanReport {
  services: ServicePlan[];
  /** Those that are not of type LoadBalancer, or are of another class. */
  skipped: string[];
  /** Why the controller would refuse to start on what exists. */
  estateError?: Problem | undefined;
  /** What `doctor` finds wrong with the cloud. It is looked for only when something is to be created. */
  cloudErrors: Problem[];
  reinstallRisks: ReinstallRisk[];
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
  /** The cluster's id, if no flag records it. */
  unrecordedClusterId?: string | undefined;
}

function verdictOf({ steps, notices, adopts }: Plan): ServicePlan['verdict'] {
  if (notices.some(({ level }) => level === 'refusal')) return 'refused';
  if (steps.length === 0) return 'unchanged';
  return adopts && steps.every(({ onlyMarks }) => onlyMarks) ? 'adopted' : 'changed';
}

/** The backends compare these lists as sets, and a cloud may give them in any order. */
function ordered(value: unknown): unknown {
  if (!Array.isArray(value)) return value;
  return value.toSorted((a, b) => compareKeys(JSON.stringify(a), JSON.stringify(b)));
}

function inFixedOrder(plan: Plan): Plan {
  const steps = plan.steps.map((step) => ({
    ...step,
    changes: step.changes?.map(({ field, from, to }) => ({ field, from: ordered(from), to: ordered(to) })),
  }));
  return { ...plan, steps, notices: plan.notices.toSorted((a, b) => compareKeys(a.message, b.message)) };
}

const onlyWaitsForHost = (error: unknown) =>
  isKind(error, 'refused') && error.reasons.join() === JOIN_PENDING;

/** A new guest is not refused if the same plan can serve its host. */
function afterItsHost({ error, ...guest }: ServicePlan, host: ServicePlan): ServicePlan {
  if (host.verdict === 'refused') return { ...guest, error };
  const summary = `join Service ${host.service}, once it has its address`;
  return { ...guest, verdict: 'changed', steps: [{ action: 'create', resource: 'ports', summary }] };
}

/** Each Service's plan, and what a reinstall would break. `plan` and `doctor` both report from this. */
export async function dryRunServices(
  options: PlanOptions,
): Promise<Pick<PlanReport, 'services' | 'skipped' | 'reinstallRisks'>> {
  const { loadBalancerClass, services: live, proposed, signal, unrecordedClusterId } = options;
  const services = [...new Map([...(live ?? []), ...(proposed ?? [])].map((s) => [keyOf(s), s])).values()];
  const amongOthers = dryRunner({ ...options, services }, { signal, services: () => services });
  // With no cluster, the manifests do not say which Services are gone. Only a guest needs them, to find its host.
  const alone = dryRunner({ ...options, services }, { signal });
  const dryRun = (service: Service) => (live || hostKeyOf(service) ? amongOthers : alone)(service);
  const asked = (proposed ?? services)
    .toSorted(byKey)
    .map((service) => ({ service, goal: goalOf(service, loadBalancerClass) }));
  const ours = asked.flatMap(({ service, goal }) => (goal ? [{ service, goal }] : []));

  const separately = await together(ours, options, async ({ service, goal }) => {
    const known = { service: keyOf(service), goal, addresses: publishedAddresses(service) };
    try {
      const found = await dryRun(service);
      const plan: ServicePlan = { ...known, verdict: verdictOf(found), ...inFixedOrder(found) };
      return { service, plan };
    } catch (error) {
      const plan: ServicePlan = {
        ...known,
        verdict: 'refused',
        steps: [],
        notices: [],
        error: toProblem(error),
      };
      return { service, plan, awaits: onlyWaitsForHost(error) ? hostKeyOf(service) : undefined };
    }
  });
  const plans = new Map(separately.map(({ plan }) => [plan.service, plan]));
  const planned = separately.map(({ service, plan, awaits }) => {
    const host = awaits && plans.get(awaits);
    return { service, plan: host ? afterItsHost(plan, host) : plan };
  });

  // These begin together once the plans are made, so that they share their lists too.
  const findRisks = createRiskFinder({ ...options, services });
  const working = planned.filter(({ plan }) => plan.goal === 'present' && plan.verdict !== 'refused');
  const risks = await together(working, { signal }, ({ service, plan }) => findRisks(service, plan));
  const idIsAtStake = unrecordedClusterId && ours.some(({ service }) => isPublished(service));
  return {
    services: planned.map(({ plan }) => plan),
    skipped: asked.filter(({ goal }) => !goal).map(({ service }) => keyOf(service)),
    reinstallRisks: [...risks.flat(), ...(idIsAtStake ? [unrecordedIdRisk(unrecordedClusterId)] : [])],
  };
}

/** A dry run sends no create, so it cannot meet a refusal such as that of an unknown provider. */
async function findCloudErrors({ loadBalancer, nodes, services, signal }: PlanOptions): Promise<Problem[]> {
  const call = { signal, services: services && (() => services) };
  const findings = (await loadBalancer.check?.(nodes.filter(isEligible), call)) ?? [];
  return findings.filter(({ level }) => level === 'error').map(({ message, fix }) => ({ message, fix }));
}

/** What the controller would write. A Service that cannot be planned does not stop the others. */
export async function planServices(options: PlanOptions): Promise<PlanReport> {
  const { loadBalancer, loadBalancerClass, services: live, signal } = options;
  const served = live?.filter((service) => goalOf(service, loadBalancerClass));
  const [found, estateError] = await Promise.all([
    dryRunServices(options),
    served && loadBalancer.checkEstate?.(served, { signal }).then(() => undefined, toProblem),
  ]);
  const steps = found.services.flatMap((plan) => plan.steps);
  const count = (action: string) => steps.filter((step) => step.action === action).length;
  const builds = count('create') > 0 && !estateError;
  const cloudErrors = builds
    ? await findCloudErrors(options).catch((error: unknown) => [toProblem(error)])
    : [];
  const refused = found.services.filter(({ verdict }) => verdict === 'refused');
  return {
    ...found,
    estateError,
    cloudErrors,
    summary: {
      create: count('create'),
      update: count('update'),
      delete: count('delete'),
      breaksTraffic: steps.filter((step) => step.breaksTraffic).length,
      releases: steps.filter((step) => step.releases).length,
      takeovers: steps.filter((step) => step.takesOverFrom).length,
      errors: refused.length + cloudErrors.length + (estateError ? 1 : 0),
    },
  };
}
