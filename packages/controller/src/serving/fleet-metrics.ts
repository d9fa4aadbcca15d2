import type { MemberCounts, Quota } from '@fairlead/core';
import type { Gauge } from 'prom-client';

/** Each has up to four series. A cluster with more would cost Prometheus more than the rest of the program does. */
export const MAX_MEASURED_SERVICES = 1000;

export interface ServiceMeasure {
  namespace: string;
  name: string;
  /** Of its `LoadBalancerReady` condition. */
  status: string;
  reason: string;
  members: MemberCounts | undefined;
}

/** Those in trouble come first, so that the bound hides no alert. */
function urgency({ status, members }: ServiceMeasure): number {
  if (status === 'False') return 4;
  if (members && members.down > 0) return members.up === 0 ? 3 : 1;
  return status === 'True' ? 0 : 2;
}

/** The series that name a Service or a quota. Each report replaces the last, so nothing that has gone lingers. */
export function fleetMetrics(gauge: (name: string, help: string, labelNames?: string[]) => Gauge) {
  const totals = gauge(
    'fairlead_services',
    'Services that this replica serves, by their LoadBalancerReady condition.',
    ['ready'],
  );
  const ready = gauge(
    'fairlead_service_ready',
    "1 while the Service's LoadBalancerReady condition is True. The labels hold its status and reason.",
    ['namespace', 'name', 'status', 'reason'],
  );
  const members = gauge(
    'fairlead_service_members',
    "The Service's members, by what the cloud's monitors said at its last pass.",
    ['namespace', 'name', 'state'],
  );
  const omitted = gauge(
    'fairlead_services_omitted',
    'Services that have no series of their own, for the bound.',
  );
  const limit = gauge('fairlead_quota_limit', "The cloud's limit at the last sweep.", ['resource']);
  const headroom = gauge('fairlead_quota_headroom', 'How many more the cloud allowed at the last sweep.', [
    'resource',
  ]);
  return {
    servicesSeen: (services: ServiceMeasure[]): void => {
      for (const status of ['True', 'False', 'Unknown'])
        totals.set({ ready: status }, services.filter((service) => service.status === status).length);
      const shown = services.toSorted((a, b) => urgency(b) - urgency(a)).slice(0, MAX_MEASURED_SERVICES);
      omitted.set(services.length - shown.length);
      ready.reset();
      members.reset();
      for (const { namespace, name, status, reason, members: counts } of shown) {
        ready.set({ namespace, name, status, reason }, Number(status === 'True'));
        if (!counts) continue;
        for (const state of ['up', 'down', 'unknown'] as const)
          members.set({ namespace, name, state }, counts[state]);
      }
    },
    quotasSeen: (quotas: Quota[]): void => {
      limit.reset();
      headroom.reset();
      for (const quota of quotas) {
        limit.set({ resource: quota.resource }, quota.limit);
        headroom.set({ resource: quota.resource }, Math.max(0, quota.limit - quota.used));
      }
    },
  };
}
