import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Kubernetes } from '../support/kubernetes.ts';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases';

/** A kubelet's defaults: it renews after a quarter of the duration, and up to 4% later. */
const DURATION_SECONDS = 40;
const JITTER = 0.04;

const microTime = () => new Date().toISOString().replace('Z', '000Z');

/** Renews a Node's Lease as its kubelet would. */
export class Heartbeat {
  readonly #kubernetes: Kubernetes;
  readonly #path: string;
  readonly #renewals = new EventEmitter();
  readonly #stop = new AbortController();

  private constructor(kubernetes: Kubernetes, name: string) {
    this.#kubernetes = kubernetes;
    this.#path = `${LEASES}/${name}`;
  }

  static async start(kubernetes: Kubernetes, name: string): Promise<Heartbeat> {
    const heartbeat = new Heartbeat(kubernetes, name);
    await heartbeat.collect();
    await kubernetes.api('POST', LEASES, {
      metadata: { name },
      spec: { holderIdentity: name, leaseDurationSeconds: DURATION_SECONDS, renewTime: microTime() },
    });
    void heartbeat.#beat();
    return heartbeat;
  }

  async next(): Promise<void> {
    await once(this.#renewals, 'renewed');
  }

  stop(): void {
    this.#stop.abort();
  }

  /** The garbage collector deletes a Lease after its Node. */
  async collect(): Promise<void> {
    await this.#kubernetes.api('DELETE', this.#path);
  }

  async #beat(): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      try {
        await sleep(DURATION_SECONDS * 250 * (1 + Math.random() * JITTER), undefined, { signal, ref: false });
        await this.#kubernetes.api('PATCH', this.#path, { spec: { renewTime: microTime() } });
        this.#renewals.emit('renewed');
      } catch {
        // A kubelet carries on after a renewal that failed.
      }
    }
  }
}
