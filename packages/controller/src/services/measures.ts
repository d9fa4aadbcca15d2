import type { LoadBalancer, Outcome, Service } from '@fairlead/core';
import { logFailure, type Context } from '../context.ts';
import type { ServiceMeasure } from '../serving/fleet-metrics.ts';
import { readyCondition } from './status.ts';

export function measureOf(service: Service, members: Outcome['members']): ServiceMeasure {
  const { namespace = 'default', name } = service.metadata;
  const { status = 'Unknown', reason = 'NotSeenYet' } = readyCondition(service) ?? {};
  return { namespace, name, status, reason, members };
}

/** Call it once for each sweep, so that no scrape costs a request. A failed read leaves no stale series. */
export async function measureQuotas(context: Context, backend: LoadBalancer): Promise<void> {
  const { metrics, signal } = context;
  if (!metrics) return;
  const quotas = await backend
    .readQuotas?.({ signal, priority: 'background' })
    .catch((error: unknown) => logFailure(context, error, 'cannot read the quotas'));
  metrics.quotasSeen(quotas ?? []);
}
