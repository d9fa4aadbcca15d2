import type { RequestRecord } from '@fairlead/core';
import type * as Prometheus from 'prom-client';
import { fleetMetrics } from './fleet-metrics.ts';

interface QueueState {
  /** Keys whose next pass waits for the running one. */
  waiting: number;
  runningMs: number[];
}

export type Metrics = Awaited<ReturnType<typeof createMetrics>>;

const RECONCILE_BUCKETS = [
  0.01,
  0.05,
  0.1,
  0.5,
  1,
  ...Array.from({ length: 12 }, (_, step) => 2.5 * (step + 1)),
  50,
  75,
  100,
  1000,
];
const REST_BUCKETS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60];
const powers = (first: number, factor: number, count: number) =>
  Array.from({ length: count }, (_, step) => Number((first * factor ** step).toPrecision(12)));

/** Makes each metric on first use, so that one cloud's names do not show on another. */
function toolsFor(library: Pick<typeof Prometheus, 'Registry' | 'Counter' | 'Gauge' | 'Histogram'>) {
  const registry = new library.Registry();
  const registers = [registry];
  const once = <M>(name: string, make: () => M) =>
    (registry.getSingleMetric(name) as M | undefined) ?? make();
  return {
    registry,
    counter: (name: string, help: string, labelNames: string[] = []) =>
      once(name, () => new library.Counter({ name, help, labelNames, registers })),
    gauge: (name: string, help: string, labelNames: string[] = []) =>
      once(name, () => new library.Gauge({ name, help, labelNames, registers })),
    histogram: (name: string, help: string, labelNames: string[] = [], buckets?: number[]) =>
      once(
        name,
        () => new library.Histogram({ name, help, labelNames, registers, ...(buckets && { buckets }) }),
      ),
  };
}

type Tools = ReturnType<typeof toolsFor>;

function requestMetrics({ counter, gauge, histogram }: Tools) {
  const total = counter('rest_client_requests_total', 'Requests to the Kubernetes API.', [
    'code',
    'method',
    'host',
  ]);
  const duration = histogram(
    'rest_client_request_duration_seconds',
    'Latency of the Kubernetes API.',
    ['verb', 'host'],
    REST_BUCKETS,
  );
  const budgets = {
    open: gauge('fairlead_request_budget_open', 'Cloud requests that were open at the last reply.', ['api']),
    waiting: gauge('fairlead_request_budget_waiting', 'Cloud requests that were waiting at the last reply.', [
      'api',
    ]),
    limit: gauge('fairlead_request_budget_limit', 'Cloud requests that may be open at once.', ['api']),
  };
  return {
    /** For `Runtime.onRequest`. */
    onRequest: ({ api, operation, method, host, status, durationMs, budget }: RequestRecord): void => {
      if (api === 'kubernetes') {
        total.inc({ code: status ?? '<error>', method, host });
        duration.observe({ verb: method, host }, durationMs / 1000);
        return;
      }
      const prefix = `${api.replace(/\W/g, '_')}_api_request`;
      const labels = { request: operation };
      const failed = status === undefined || status >= 400;
      histogram(`${prefix}_duration_seconds`, "Latency of the cloud's API.", ['request']).observe(
        labels,
        durationMs / 1000,
      );
      counter(`${prefix}s_total`, "Requests to the cloud's API.", ['request']).inc(labels);
      counter(`${prefix}_errors_total`, "Requests to the cloud's API that failed.", ['request']).inc(
        labels,
        Number(failed),
      );
      // The record counts its own request, which has ended.
      budgets.open.set({ api }, Math.max(0, budget.open - 1));
      budgets.waiting.set({ api }, budget.waiting);
      budgets.limit.set({ api }, budget.limit);
    },
  };
}

function serviceMetrics({ counter, histogram }: Tools) {
  const updates = counter(
    'service_controller_loadbalancer_sync_total',
    'Load balancer updates after a node change.',
  );
  const updateErrors = counter(
    'service_controller_nodesync_error_total',
    'Updates after a node change that failed.',
  );
  const updateTime = histogram(
    'service_controller_update_loadbalancer_host_latency_seconds',
    'Time to update the members of one load balancer.',
    [],
    powers(1, 2, 15),
  );
  const syncTime = histogram(
    'service_controller_nodesync_latency_seconds',
    'Time from a node change until every load balancer had its pass.',
    [],
    powers(1, 2, 15),
  );
  const toAddress = histogram(
    'fairlead_time_to_address_seconds',
    'Time from first seeing a Service until its status has an address.',
    [],
    powers(0.5, 2, 13),
  );
  const repairs = counter('fairlead_drift_repairs_total', 'Load balancers that a drift sweep changed.');
  return {
    backendCalled(cloud: string, call: 'ensure' | 'update' | 'delete', ms: number, failed: boolean): void {
      const provider = /octavia|lbaas/.test(cloud) ? 'openstack' : cloud.replace(/\W/g, '_');
      const prefix = `cloudprovider_${provider}_reconcile`;
      const labels = { operation: `loadbalancer_${call}` };
      histogram(
        `${prefix}_duration_seconds`,
        'Time that calls of the backend took.',
        ['operation'],
        RECONCILE_BUCKETS,
      ).observe(labels, ms / 1000);
      counter(`${prefix}_total`, 'Calls of the backend.', ['operation']).inc(labels);
      counter(`${prefix}_errors_total`, 'Calls of the backend that failed.', ['operation']).inc(
        labels,
        Number(failed),
      );
      if (call !== 'update') return;
      updates.inc();
      updateErrors.inc(Number(failed));
      updateTime.observe(ms / 1000);
    },
    nodesSynced: (ms: number) => syncTime.observe(ms / 1000),
    addressGiven: (ms: number) => toAddress.observe(ms / 1000),
    driftRepaired: () => repairs.inc(),
  };
}

function nodeMetrics({ counter, gauge, histogram }: Tools) {
  const seen = histogram(
    'node_controller_initial_node_sync_delay_seconds',
    "Time from a Node's creation until its first pass.",
    [],
    powers(1, 4, 6),
  );
  const initialised = histogram(
    'node_controller_cloud_provider_taint_removal_delay_seconds',
    "Time from a Node's creation until it is initialised.",
    [],
    powers(1, 4, 6),
  );
  const held = gauge(
    'fairlead_node_deletions_held',
    'Nodes that are kept although the cloud says that their machine is gone.',
  );
  const routeSyncs = counter('route_controller_route_sync_total', 'Rounds of the route controller.');
  return {
    nodeSeen: (ageMs: number) => seen.observe(ageMs / 1000),
    nodeInitialised: (ageMs: number) => initialised.observe(ageMs / 1000),
    nodeDeletionsHeld: (count: number) => held.set(count),
    routesSynced: () => routeSyncs.inc(),
  };
}

function queueMetrics({ counter, gauge, histogram }: Tools) {
  const buckets = powers(1e-8, 10, 12);
  const adds = counter('workqueue_adds_total', 'Passes that ran.', ['name']);
  const retries = counter('workqueue_retries_total', 'Passes that failed and are tried again.', ['name']);
  const waited = histogram(
    'workqueue_queue_duration_seconds',
    'Time before a pass began.',
    ['name'],
    buckets,
  );
  const worked = histogram('workqueue_work_duration_seconds', 'Time that a pass took.', ['name'], buckets);
  const depth = gauge('workqueue_depth', 'Objects whose next pass waits for the running one.', ['name']);
  const unfinished = gauge('workqueue_unfinished_work_seconds', 'Total age of the running passes.', ['name']);
  const longest = gauge('workqueue_longest_running_processor_seconds', 'Age of the oldest running pass.', [
    'name',
  ]);
  return {
    passEnded(name: string, waitedMs: number, workedMs: number, failed: boolean): void {
      adds.inc({ name });
      retries.inc({ name }, Number(failed));
      waited.observe({ name }, waitedMs / 1000);
      worked.observe({ name }, workedMs / 1000);
    },
    queueSeen(name: string, { waiting, runningMs }: QueueState): void {
      adds.inc({ name }, 0);
      retries.inc({ name }, 0);
      depth.set({ name }, waiting);
      unfinished.set({ name }, runningMs.reduce((sum, ms) => sum + ms, 0) / 1000);
      longest.set({ name }, runningMs.reduce((most, ms) => Math.max(most, ms), 0) / 1000);
    },
  };
}

function processMetrics({ gauge }: Tools, version: string) {
  const leading = gauge('leader_election_master_status', '1 on the leader, and 0 on a standby.', ['name']);
  const running = gauge('running_managed_controllers', '1 for each controller that runs.', [
    'name',
    'manager',
  ]);
  gauge('kubernetes_build_info', "Always 1; the labels hold the program's version.", [
    'git_version',
    'platform',
  ]).set({ git_version: version, platform: `${process.platform}/${process.arch}` }, 1);
  return {
    leads: (name: string, leads: boolean) => leading.set({ name }, Number(leads)),
    controllerStarted: (name: string) => running.set({ name, manager: 'cloud-controller-manager' }, 1),
  };
}

/** The metrics of one run. prom-client is loaded only here. */
export async function createMetrics(version = 'unknown') {
  const { default: library } = await import('prom-client');
  const tools = toolsFor(library);
  const { registry, gauge, counter } = tools;
  const collectors: (() => void)[] = [];
  const memory = gauge('process_resident_memory_bytes', 'Resident memory.');
  const cpu = counter('process_cpu_seconds_total', 'User and system CPU time.');
  gauge('process_start_time_seconds', 'When the process started, in Unix time.').set(
    Math.round(performance.timeOrigin / 1000),
  );
  return {
    ...requestMetrics(tools),
    ...serviceMetrics(tools),
    ...fleetMetrics(gauge),
    ...nodeMetrics(tools),
    ...queueMetrics(tools),
    ...processMetrics(tools, version),
    /** For values that are read at each scrape. */
    beforeRender: (collect: () => void) => void collectors.push(collect),
    /** In Prometheus' text format. */
    render(): Promise<string> {
      const { user, system } = process.cpuUsage();
      memory.set(process.memoryUsage.rss());
      cpu.reset();
      cpu.inc((user + system) / 1e6);
      for (const collect of collectors) collect();
      return registry.metrics();
    },
  };
}
