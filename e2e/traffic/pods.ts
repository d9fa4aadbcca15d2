import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, type Kubernetes } from '../support/kubernetes.ts';
import { startProgram, type Program } from '../support/program.ts';
import { inside, podNetworkAddress, python, succeeds } from './namespaces.ts';
import { now } from './probe.ts';

/** A node's number, or a place that every node reaches and that outlives them all. */
export type Place = number | 'elsewhere';

export const POD_PORT = 8080;
const SLICES = '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices';

const addressAt = (place: Place) => (place === 'elsewhere' ? '192.0.2.1' : podNetworkAddress(place));
export const podName = (place: Place) => `pod-${place}`;

/** The pods behind every Service, at most one to a place. This class plays the EndpointSlice controller. */
export class Pods {
  /** When each pod's process ended, by its name. */
  readonly endedAt = new Map<string, number>();
  readonly #pods = new Map<Place, { program: Program; terminating: boolean }>();
  readonly #protocols = new Map<string, string>();
  readonly #kubernetes: Kubernetes;

  constructor(kubernetes: Kubernetes) {
    this.#kubernetes = kubernetes;
  }

  get places(): Place[] {
    return [...this.#pods.keys()];
  }

  async start(place: Place): Promise<void> {
    const namespace = place === 'elsewhere' ? 'cloud' : (`node-${place}` as const);
    const program = startProgram(inside(namespace, ...python('pod.py'), podName(place), addressAt(place)));
    const curl = [
      'curl',
      '-q',
      '--noproxy',
      '*',
      '--max-time',
      '2',
      `http://${addressAt(place)}:${POD_PORT}`,
    ];
    await eventually(podName(place), () => succeeds(namespace, ...curl));
    this.endedAt.delete(podName(place));
    this.#pods.set(place, { program, terminating: false });
    await this.#publish();
  }

  /** The pod is marked as terminating, serves for `graceSeconds` more, as under a preStop pause, and ends. */
  async terminate(place: Place, graceSeconds = 0): Promise<void> {
    const pod = this.#pods.get(place);
    if (!pod) return;
    pod.terminating = true;
    await this.#publish();
    await sleep(graceSeconds * 1000);
    this.endedAt.set(podName(place), now());
    await pod.program.stop('SIGKILL');
    this.#pods.delete(place);
    await this.#publish();
  }

  /** Leaves pods in exactly these places. */
  async moveTo(...places: Place[]): Promise<void> {
    for (const place of places) if (!this.#pods.has(place)) await this.start(place);
    for (const place of this.places) if (!places.includes(place)) await this.terminate(place);
  }

  async expose(service: string, protocol: string): Promise<void> {
    await this.#kubernetes.api('DELETE', `${SLICES}/${service}`);
    const metadata = { name: service, labels: { 'kubernetes.io/service-name': service } };
    await this.#kubernetes.api('POST', SLICES, { metadata, addressType: 'IPv4', ...this.#slice(protocol) });
    this.#protocols.set(service, protocol);
  }

  async withdraw(service: string): Promise<void> {
    this.#protocols.delete(service);
    await this.#kubernetes.api('DELETE', `${SLICES}/${service}`);
  }

  #slice(protocol: string) {
    const endpoints = [...this.#pods].map(([place, { terminating }]) => ({
      addresses: [addressAt(place)],
      nodeName: place === 'elsewhere' ? undefined : `node-${place}`,
      conditions: { ready: !terminating, serving: true, terminating },
    }));
    return { ports: [{ name: '', protocol, port: POD_PORT }], endpoints };
  }

  async #publish(): Promise<void> {
    for (const [service, protocol] of this.#protocols) {
      await this.#kubernetes.api('PATCH', `${SLICES}/${service}`, this.#slice(protocol));
    }
  }
}
