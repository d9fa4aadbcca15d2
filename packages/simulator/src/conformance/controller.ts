import assert from 'node:assert/strict';
import { setMaxListeners } from 'node:events';
import { setImmediate } from 'node:timers/promises';
import type { Clock, Cloud, CloudFactory, Cluster, LoadBalancer } from '@fairlead/core';
import type { SimulatedCloud } from '../cloud.ts';
import { connectTo, hurriedClock } from '../fixtures.ts';
import type { NodeWatch } from './node-watch.ts';

/** A backend that has paused for less is gathering callers; after that, it waits for the cloud. */
const GATHERING_MS = 50;
/** Longer pauses belong to loops that never end, such as the config watch, and must not spin. */
const IDLE_MS = 5000;

/** Jumps over each pause, and has the cloud finish what the pause was likely for. */
function skippingClock(simulator: SimulatedCloud): Clock {
  let skippedMs = 0;
  let waitedMs = 0;
  const now = () => performance.now() + skippedMs;
  return {
    now,
    async sleep(ms, signal, options) {
      // Reading the config files ten times a second would cost a soak a tenth of its time.
      if (ms >= IDLE_MS) return hurriedClock.sleep(options?.idle ? ms * 10 : ms, signal);
      const wakeAt = now() + ms;
      waitedMs += ms;
      if (waitedMs >= GATHERING_MS) {
        waitedMs = 0;
        simulator.hurry();
      }
      await setImmediate();
      signal?.throwIfAborted();
      skippedMs += Math.max(0, wakeAt - now());
    },
  };
}

interface Surroundings {
  simulator: SimulatedCloud;
  factory: CloudFactory;
  /** Gets whatever is logged. */
  output(item: unknown): void;
}

/** One cluster's running copy of the backend. A restart loses all that it remembers. */
export class Controller {
  cluster: Cluster;
  ownNodes: NodeWatch | undefined;
  readonly #surroundings: Surroundings;
  #cloud: (Cloud & { configFile: string }) | undefined;
  #life = new AbortController();

  constructor(cluster: Cluster, surroundings: Surroundings) {
    this.cluster = cluster;
    this.#surroundings = surroundings;
  }

  get cloud() {
    assert.ok(this.#cloud, 'the backend is not running');
    return this.#cloud;
  }

  get loadBalancer(): LoadBalancer {
    assert.ok(this.cloud.loadBalancer, "the simulator's config gives no load balancer");
    return this.cloud.loadBalancer;
  }

  /** Aborts when the controller stops. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  async start(config?: string): Promise<this> {
    await this.stop();
    const { simulator, factory } = this.#surroundings;
    const log = (fields: unknown, message: string) => this.#surroundings.output([message, fields]);
    const logger = { debug: log, info: log, warn: log, error: log };
    this.#life = new AbortController();
    setMaxListeners(0, this.#life.signal);
    const runtime = { clock: skippingClock(simulator), logger };
    this.#cloud = await connectTo(simulator, factory, { cluster: this.cluster, config, runtime });
    return this;
  }

  interrupt(): void {
    this.#life.abort(new Error('the controller was stopped'));
  }

  async stop(): Promise<void> {
    this.interrupt();
    await this.#cloud?.close();
    this.#cloud = undefined;
  }
}
