import { logFailure, pause, type Context } from '../context.ts';
import { timestamp } from '../describe.ts';
import type { Change } from '../kubernetes/informer.ts';
import { Writer } from '../kubernetes/writer.ts';
import type { EndpointWatch, Membership } from './endpoint-watch.ts';
import { GatedPods } from './gated-pods.ts';
import { awaitsGate, isGated, READINESS_GATE, type Pod } from './pods.ts';

/** Half of a Deployment's default deadline for progress. */
const DEFAULT_TIMEOUT_MS = 5 * 60_000;
/** A pod's slices can lag behind the pod, so their silence is believed only after this long. */
const SLICE_LAG_MS = 10_000;
const LOOK_EVERY_MS = 1000;
const RETRY_MS = 10_000;
const SLICE_USER = 'readiness gate';

/** What one Service does with a pod. `none` is a Service without a load balancer. */
export type Delivery = 'delivers' | 'waits' | 'none';

interface ReadinessGateSetup {
  endpoints: EndpointWatch;
  deliveryTo(membership: Membership): Delivery;
  /** A pod of this Service began or ceased to count as gated. */
  onGated(service: string): void;
  onTimeout(service: string, podName: string): void;
  timeoutMs: number | undefined;
}

const OPENINGS = {
  InService: 'The load balancer sends traffic to this pod.',
  NoLoadBalancer: 'No Service of type LoadBalancer selects this pod.',
  TimedOut: 'The load balancer was not seen to send traffic to this pod within the time limit.',
};

/** Opens the gate `fairlead/in-service` of each pod that its load balancers send traffic to, or that has waited too long. */
export class ReadinessGate {
  readonly #context: Context;
  readonly #setup: ReadinessGateSetup;
  readonly #pods: GatedPods;
  /** Since when each pod has waited, by its key. */
  readonly #waiting = new Map<string, { since: number; opening: boolean }>();
  #looking = false;

  constructor(context: Context, setup: ReadinessGateSetup) {
    this.#context = context;
    this.#setup = setup;
    this.#pods = new GatedPods(context, (change) => this.#onPod(change));
  }

  start(): void {
    void this.#pods.run();
  }

  isGated(podKey: string): boolean {
    const pod = this.#pods.cache?.get(podKey);
    return pod !== undefined && isGated(pod);
  }

  /** Opens the gates that can open now. It looks by itself each second, so this only saves the wait. */
  look(): void {
    const { clock } = this.#context.runtime;
    for (const [key, wait] of this.#waiting) {
      const pod = this.#pods.cache?.get(key);
      const reason = pod && !wait.opening && this.#reasonToOpen(pod, clock.now() - wait.since);
      if (!reason) continue;
      wait.opening = true;
      this.#context.track(
        this.#open(pod, reason).catch((error: unknown) => {
          logFailure(this.#context, error, 'cannot open a readiness gate', { pod: key });
          void pause(this.#context, RETRY_MS).then(() => (wait.opening = false));
        }),
      );
    }
  }

  #onPod({ key, now, before }: Change<Pod>): void {
    const pod = now ?? before;
    if (!now || !awaitsGate(now) || now.metadata.uid !== before?.metadata.uid) this.#waiting.delete(key);
    if (now && awaitsGate(now) && !this.#waiting.has(key))
      this.#waiting.set(key, { since: this.#context.runtime.clock.now(), opening: false });
    if (pod && Boolean(now && isGated(now)) !== Boolean(before && isGated(before)))
      for (const { service } of this.#setup.endpoints.membershipsOf(pod.metadata))
        this.#setup.onGated(service);
    if (!this.#looking) void this.#lookWhileWaiting();
  }

  async #lookWhileWaiting(): Promise<void> {
    this.#looking = true;
    while (this.#waiting.size > 0) {
      await this.#setup.endpoints
        .use(SLICE_USER)
        .catch((error: unknown) => logFailure(this.#context, error, 'cannot list the EndpointSlices'));
      this.look();
      if (!(await pause(this.#context, LOOK_EVERY_MS))) break;
    }
    this.#looking = false;
  }

  #reasonToOpen(pod: Pod, waitedMs: number): keyof typeof OPENINGS | undefined {
    const { endpoints, timeoutMs = DEFAULT_TIMEOUT_MS } = this.#setup;
    const deliveries = endpoints.membershipsOf(pod.metadata).map((each) => this.#setup.deliveryTo(each));
    if (endpoints.isRunning && !deliveries.includes('waits')) {
      if (deliveries.includes('delivers')) return 'InService';
      if (waitedMs >= SLICE_LAG_MS) return 'NoLoadBalancer';
    }
    return waitedMs >= timeoutMs ? 'TimedOut' : undefined;
  }

  async #open(pod: Pod, reason: keyof typeof OPENINGS): Promise<void> {
    const { ownClient, signal } = this.#context;
    const { cache } = this.#pods;
    const late = this.#setup.endpoints
      .membershipsOf(pod.metadata)
      .filter((each) => this.#setup.deliveryTo(each) === 'waits');
    const condition = {
      type: READINESS_GATE,
      status: 'True',
      reason,
      message: OPENINGS[reason],
      lastTransitionTime: timestamp(),
    };
    if (cache)
      await new Writer(ownClient, cache).patchStatus(
        pod,
        { status: { conditions: [condition] } },
        { signal },
      );
    for (const service of new Set(late.map((each) => each.service)))
      this.#setup.onTimeout(service, pod.metadata.name);
  }
}
