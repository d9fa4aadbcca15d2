import { path } from '@fairlead/core';
import { logFailure, pause, type Context } from '../context.ts';
import type { Change, Informer } from '../kubernetes/informer.ts';
import { listAll } from '../kubernetes/lists.ts';
import { ASK_AGAIN_MS, isForbidden, OptionalWatch } from '../kubernetes/optional-watch.ts';
import { GATED_PODS, READINESS_GATE, type Pod } from './pods.ts';
import { SLICES, type Slice } from './slices.ts';

const RETRY_MS = 10_000;
const loss = `the role does not allow watching pods, so the readiness gate ${READINESS_GATE} never opens`;

/**
 * The pods that list our readiness gate. To follow them means to read every pod of the cluster, so that starts
 * only once one has been seen. Until then only Pending pods are watched: they are few, and each pod begins as one.
 */
export class GatedPods {
  readonly #context: Context;
  readonly #pending: OptionalWatch<Pod>;
  readonly #all: OptionalWatch<Pod>;
  #inUse = false;
  /** Pods may have passed through Pending unseen: before we led, or while the watch was down. */
  #hasGap = false;
  #wake = new AbortController();

  constructor(context: Context, onChange: (change: Change<Pod>) => void) {
    this.#context = context;
    this.#all = new OptionalWatch(context, GATED_PODS, { loss, onChange });
    const pending = { ...GATED_PODS, selectors: { fieldSelector: 'status.phase=Pending' } };
    this.#pending = new OptionalWatch(context, pending, {
      loss,
      onChange: () => {
        this.#inUse = true;
        this.#wake.abort();
      },
      onList: () => {
        this.#hasGap = true;
        this.#wake.abort();
      },
    });
  }

  /** Undefined until a pod that lists the gate has been seen. */
  get cache(): Informer<Pod> | undefined {
    return this.#all.cache;
  }

  async run(): Promise<void> {
    const context = this.#context;
    while (!context.stopping.aborted) {
      this.#wake = new AbortController();
      const pauseMs = await this.#keepWatching().then(
        () => ASK_AGAIN_MS,
        (error: unknown) => (
          logFailure(context, error, 'cannot look for pods with the readiness gate'),
          RETRY_MS
        ),
      );
      await pause(context, pauseMs, this.#wake.signal);
    }
  }

  async #keepWatching(): Promise<void> {
    if (!this.#inUse) await this.#pending.start();
    if (!this.#inUse && this.#hasGap) {
      const found = await this.#findStranded();
      this.#inUse ||= found;
      this.#hasGap = false;
    }
    if (!this.#inUse) return;
    this.#pending.stop();
    await this.#all.start();
  }

  /** A pod that waits for the gate is unready in its Service's slices, which are far smaller than the pods. */
  async #findStranded(): Promise<boolean> {
    const { ownClient, signal } = this.#context;
    const call = { signal, priority: 'background' as const };
    const startingIn = ({ endpoints }: Slice) =>
      endpoints.filter(({ starting, podName }) => starting && podName);
    const slices = await listAll(
      ownClient,
      { ...SLICES, keeps: (slice) => startingIn(slice).length > 0 },
      call,
    ).catch((error: unknown) => {
      if (!isForbidden(error)) throw error;
    });
    for (const slice of slices?.items ?? []) {
      const collection = path`/api/v1/namespaces/${slice.metadata.namespace ?? 'default'}/pods`;
      for (const { podName } of startingIn(slice)) {
        const selectors = { fieldSelector: `metadata.name=${podName}` };
        if (
          this.#inUse ||
          (await listAll(ownClient, { ...GATED_PODS, collection, selectors }, call)).items.length > 0
        )
          return true;
      }
    }
    return false;
  }
}
