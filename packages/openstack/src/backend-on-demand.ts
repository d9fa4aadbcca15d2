import { explain, FairleadError, isKind } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import type { Call, LoadBalancer, Logger } from '@fairlead/core';

export interface Backend {
  /** Such as `octavia`. */
  name: string;
  loadBalancer?: LoadBalancer | undefined;
}

/** How long start-up waits for the choice of an API. */
const FIRST_TRY_MS = 5000;

/**
 * Opens the backend now if it can. Otherwise each call tries again and fails with the cause, so that a load
 * balancer API that is absent or down stops neither the node controllers nor the route controller.
 * A mistake in the config still rejects.
 */
export async function openBackend(open: () => Backend | Promise<Backend>, logger: Logger): Promise<Backend> {
  let opened: LoadBalancer | undefined;
  let attempt: Promise<Backend> | undefined;
  const tryToOpen = (signal: AbortSignal | undefined) => {
    attempt ??= Promise.resolve().then(open);
    attempt.then(
      (backend) => (opened = backend.loadBalancer),
      () => (attempt = undefined),
    );
    return abortable(attempt, signal);
  };
  try {
    return await tryToOpen(AbortSignal.timeout(FIRST_TRY_MS));
  } catch (error) {
    if (isKind(error, 'config')) throw error;
    logger.warn({ cause: explain(error) }, 'load balancers cannot be served yet');
    const ready = async (call?: Call) => opened ?? (await tryToOpen(call?.signal)).loadBalancer ?? notOpen();
    return { name: 'openstack', loadBalancer: forwardTo(ready, () => opened ?? notOpen()) };
  }
}

function notOpen(): never {
  throw new FairleadError('unavailable', 'no load balancer API has been chosen yet');
}

function noWarmPool(): never {
  throw new FairleadError('config', 'Neutron LBaaS cannot keep load balancers warm', {
    fix: 'Remove --warm-load-balancers.',
  });
}

function forwardTo(ready: (call?: Call) => Promise<LoadBalancer>, current: () => LoadBalancer): LoadBalancer {
  return {
    getLoadBalancerName: (service) => current().getLoadBalancerName(service),
    getLoadBalancer: async (service, call) => (await ready(call)).getLoadBalancer(service, call),
    ensureLoadBalancer: async (service, nodes, call) =>
      (await ready(call)).ensureLoadBalancer(service, nodes, call),
    updateLoadBalancer: async (service, nodes, call) =>
      (await ready(call)).updateLoadBalancer(service, nodes, call),
    ensureLoadBalancerDeleted: async (service, call) =>
      (await ready(call)).ensureLoadBalancerDeleted(service, call),
    planLoadBalancer: async (service, nodes, call) =>
      (await ready(call)).planLoadBalancer(service, nodes, call),
    planLoadBalancerDeletion: async (service, call) =>
      (await ready(call)).planLoadBalancerDeletion(service, call),
    listOwned: async (call) => (await ready(call)).listOwned(call),
    listBalancers: async (call) => (await (await ready(call)).listBalancers?.(call)) ?? [],
    readQuotas: async (call) => (await (await ready(call)).readQuotas?.(call)) ?? [],
    describeLoadBalancer: async (service, call) => (await ready(call)).describeLoadBalancer?.(service, call),
    checkEstate: async (services, call) => (await ready(call)).checkEstate?.(services, call),
    warmPool: {
      check: async (call) => ((await ready(call)).warmPool ?? noWarmPool()).check(call),
      keep: async (wish, call) =>
        ((await ready(call)).warmPool ?? (wish.count > 0 ? noWarmPool() : undefined))?.keep(wish, call),
    },
    check: (nodes, call) =>
      ready(call).then(
        (backend) => backend.check?.(nodes, call) ?? [],
        (error: unknown) => {
          if (!(error instanceof FairleadError)) throw error;
          return [{ check: 'load balancer API', level: 'error', message: error.message, fix: error.fix }];
        },
      ),
  };
}
