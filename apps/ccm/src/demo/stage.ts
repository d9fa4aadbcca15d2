import { setImmediate } from 'node:timers/promises';
import { runControllers } from '@fairlead/controller';
import { FairleadError, systemClock, waitFor } from '@fairlead/core';
import type { Description, LoadBalancer, Service } from '@fairlead/core';
import { connectTo, type SimulatedCloud } from '@fairlead/simulator';
import { simulateKubernetes } from '@fairlead/simulator/kubernetes';
import { loadProvider } from '../providers/index.ts';
import { LocalNetwork } from './network.ts';
import { Screen } from './screen.ts';

const STEP_TIMEOUT_MS = 10 * 60_000;
const FRAME_MS = 100;

export type Stage = Awaited<ReturnType<typeof setStage>>;

/** Runs the real controller between a simulated cluster and a simulated cloud, over HTTP on both sides. */
export async function setStage(cloud: SimulatedCloud, interrupt: AbortSignal) {
  const factory = await loadProvider(cloud.provider, []);
  const kubernetes = await simulateKubernetes({ nodes: cloud.nodes() });
  const network = new LocalNetwork(cloud);
  await Promise.all(cloud.nodes().map((node) => network.addBackend(node)));
  const screen = new Screen();

  const stop = new AbortController();
  const signal = AbortSignal.any([interrupt, stop.signal]);
  let loadBalancer: LoadBalancer | undefined;
  const running = runControllers({
    async cloud(context) {
      const opened = await connectTo(cloud, factory, context);
      loadBalancer = opened.loadBalancer;
      return opened;
    },
    kubernetes: { kubeconfig: kubernetes.kubeconfigFile, env: {} },
    routes: false,
    signal,
  }).catch((error: unknown) => stop.abort(error));

  const call = { signal, services: () => kubernetes.services() };

  async function describe(service: Service): Promise<Description[]> {
    // A load balancer that is half built or half gone may not be describable; the next frame will be.
    const tree = await loadBalancer?.describeLoadBalancer?.(service, call).catch(() => undefined);
    return tree ? [tree] : [];
  }

  return {
    cloud,
    kubernetes,
    network,
    screen,

    owned: async () => (await loadBalancer?.listOwned(call)) ?? [],

    /** Whether the controller has nothing left to write for the Services, and the cloud nothing left to do. */
    async isAtRest(services: Service[]): Promise<boolean> {
      const plans = services.map(async (service) =>
        loadBalancer?.planLoadBalancer(service, kubernetes.nodes(), call),
      );
      const hasSteps = await Promise.all(plans).then(
        (made) => made.some((plan) => plan?.steps.length),
        (error: unknown) => {
          // The controller wrote while the plan was reading.
          if (error instanceof FairleadError && error.retryable) return true;
          throw error;
        },
      );
      if (hasSteps) return false;
      return Promise.race([cloud.settled().then(() => true), setImmediate(false)]);
    },

    /** Draws the Services' load balancers until `done` holds. */
    async watch(
      what: string,
      services: () => Service[],
      done: () => boolean | Promise<boolean>,
    ): Promise<void> {
      const frame = async () => {
        const isLast = await done();
        screen.draw((await Promise.all(services().map(describe))).flat(), isLast);
        return isLast || undefined;
      };
      const pace = { minIntervalMs: FRAME_MS, maxIntervalMs: FRAME_MS };
      await waitFor(frame, { what, timeoutMs: STEP_TIMEOUT_MS, clock: systemClock, signal, ...pace });
    },

    async close(): Promise<void> {
      stop.abort();
      await running;
      network.close();
      await kubernetes.close();
    },
  };
}
