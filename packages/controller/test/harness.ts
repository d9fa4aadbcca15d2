import { setImmediate } from 'node:timers/promises';
import { runControllers, type ControllerOptions } from '@fairlead/controller';
import type { Cloud, LoadBalancer, Node, Outcome, Runtime, Service, ServiceCall } from '@fairlead/core';
import { hurriedClock, testNode } from '@fairlead/simulator';
import { simulateKubernetes, type SimulatedKubernetes } from '@fairlead/simulator/kubernetes';
import { onTestFinished } from 'vitest';

export const FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';

const twoNodes = () => [testNode('a', '10.0.0.1', 'test:///a'), testNode('b', '10.0.0.2', 'test:///b')];

export async function startCluster(nodes: Node[] = twoNodes()) {
  const k8s = await simulateKubernetes({ nodes });
  onTestFinished(() => k8s.close());
  return k8s;
}

export const service = (name: string, spec: Service['spec'] = {}, annotations?: Record<string, string>) => ({
  metadata: { name, annotations },
  spec: { type: 'LoadBalancer', ports: [{ port: 80 }], ...spec },
});

export interface BackendCall {
  method: 'ensure' | 'update' | 'delete';
  name: string;
  service: Service;
  call: ServiceCall;
}

/** A cloud in memory. `before` may wait or throw, and what it returns is added to the outcome. */
export function memoryCloud() {
  let addresses = 0;
  const state = {
    balancers: new Map<string, { ip: string; ports: number[]; members: string[] }>(),
    calls: [] as BackendCall[],
    /** The name of the Service that each create or update was for. */
    writes: [] as string[],
    nodeFilter: undefined as LoadBalancer['nodeFilter'],
    warmPool: undefined as LoadBalancer['warmPool'],
    before: (() => {}) as (call: BackendCall) => Partial<Outcome> | void | Promise<Partial<Outcome> | void>,
    of: (name: string) =>
      state.balancers.get(state.calls.findLast((call) => call.name === name)?.service.metadata.uid ?? ''),
    methods: (name: string) => state.calls.filter((call) => call.name === name).map(({ method }) => method),
    open: ({ runtime }: { runtime: Runtime }): Cloud => {
      const write = () => {
        runtime.beforeWrite?.();
        runtime.afterWrite?.();
      };
      const begin = (method: BackendCall['method'], service: Service, call: ServiceCall) => {
        const entry = { method, name: service.metadata.name, service, call };
        state.calls.push(entry);
        return state.before(entry);
      };
      const converge =
        (method: BackendCall['method']) => async (service: Service, nodes: Node[], call: ServiceCall) => {
          const extra = await begin(method, service, call);
          const old = state.balancers.get(service.metadata.uid!);
          const wanted = {
            ip: old?.ip ?? `198.51.100.${++addresses}`,
            ports: service.spec.ports!.map(({ port }) => port),
            members: (call.latestNodes?.() ?? nodes).flatMap(
              (node) => node.status?.addresses?.[0]?.address ?? [],
            ),
          };
          const differs = JSON.stringify(old) !== JSON.stringify(wanted);
          if (differs) write();
          if (differs) state.writes.push(service.metadata.name);
          state.balancers.set(service.metadata.uid!, wanted);
          const applied = differs
            ? [{ action: 'update', resource: 'balancer', summary: 'write the balancer' }]
            : [];
          return {
            status: { ingress: [{ ip: wanted.ip }] },
            annotations: {},
            notices: [],
            applied,
            ...extra,
          };
        };
      const loadBalancer: any = {
        nodeFilter: (service: Service) => state.nodeFilter?.(service),
        warmPool: state.warmPool,
        ensureLoadBalancer: converge('ensure'),
        updateLoadBalancer: converge('update'),
        async ensureLoadBalancerDeleted(service: Service, call: ServiceCall) {
          await begin('delete', service, call);
          write();
          state.balancers.delete(service.metadata.uid!);
        },
      };
      return { name: 'memory', loadBalancer, warnings: [], close: async () => {} };
    },
  };
  return state;
}

/** Starts a replica, by default with no election and no sweep. It is stopped when the test ends. */
export function startReplica(k8s: SimulatedKubernetes, options: ControllerOptions) {
  const stopper = new AbortController();
  const logs: string[] = [];
  const log = (level: string) => (fields: object, message: string) =>
    void logs.push(`${level} ${message} ${JSON.stringify(fields)}`);
  const [ready, leading] = [
    Promise.withResolvers<{ port: number | undefined }>(),
    Promise.withResolvers<void>(),
  ];
  const done = runControllers({
    leaderElection: false,
    driftIntervalMs: 0,
    ...options,
    kubernetes: { kubeconfig: k8s.kubeconfigFile, env: {}, ...options.kubernetes },
    runtime: {
      clock: hurriedClock,
      logger: { debug: log('debug'), info: log('info'), warn: log('warn'), error: log('error') },
      ...options.runtime,
    },
    signal: stopper.signal,
    onReady: ready.resolve,
    onLeading: leading.resolve,
  });
  const ended = done.catch(() => {});
  const stop = () => (stopper.abort(), done);
  onTestFinished(() => (stopper.abort(), ended));
  const unlessFailed = <T>(promise: Promise<T>) => Promise.race([promise, done.then(() => promise)]);
  return {
    done,
    stop,
    logs,
    ready: () => unlessFailed(ready.promise),
    leading: () => unlessFailed(leading.promise),
  };
}

/** A cluster, a cloud in memory and one replica that leads. */
export async function startAll(options: Partial<ControllerOptions> = {}, cluster?: SimulatedKubernetes) {
  const k8s = cluster ?? (await startCluster());
  const cloud = memoryCloud();
  const replica = startReplica(k8s, { cloud: cloud.open, ...options });
  await replica.leading();
  let barriers = 0;
  return {
    k8s,
    cloud,
    replica,
    condition: (name: string) =>
      k8s.getService(name)?.status?.conditions?.find(({ type }) => type === 'LoadBalancerReady'),
    reasons: (name: string) => k8s.events(name).map(({ reason }) => reason),
    /** Resolves once the controller has seen everything before it: a later Service came and went. */
    async barrier() {
      const name = `barrier-${++barriers}`;
      k8s.applyService(service(name, { loadBalancerClass: options.loadBalancerClass }));
      await k8s.addressOf(name);
      k8s.deleteService(name);
      await k8s.until(() => !k8s.getService(name));
    },
  };
}

/** A hurried clock whose time a test can move on. */
export function skippingClock() {
  let skippedMs = 0;
  return {
    ...hurriedClock,
    now: () => hurriedClock.now() + skippedMs,
    skip: (ms: number) => (skippedMs += ms),
  };
}

/** A clock that moves only when the test moves it. Pauses too short to matter pass by themselves. */
export function steppedClock() {
  let now = 0;
  const sleepers = new Set<{ until: number; wake: () => void }>();
  return {
    now: () => now,
    sleep(ms: number, signal?: AbortSignal): Promise<void> {
      if (ms < 100 || signal?.aborted) return hurriedClock.sleep(ms, signal);
      return new Promise((resolve, reject) => {
        const sleeper = { until: now + ms, wake: () => end(resolve) };
        const abort = () => end(() => reject(signal!.reason as Error));
        const end = (settle: () => void) => {
          sleepers.delete(sleeper);
          signal?.removeEventListener('abort', abort);
          settle();
        };
        sleepers.add(sleeper);
        signal?.addEventListener('abort', abort);
      });
    },
    /** Moves on by half a second at a time, and lets all that needs no request happen in between. */
    async advance(ms: number) {
      for (const end = now + ms; now < end; await setImmediate()) {
        now += 500;
        for (const { until, wake } of [...sleepers]) if (until <= now) wake();
      }
    },
  };
}
