import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { testNode } from '@fairlead/simulator';
import { eventually, type Kubernetes } from '../support/kubernetes.ts';
import { startProgram, type Program } from '../support/program.ts';
import { rig, type RigValues } from '../support/rigs.ts';
import { Heartbeat } from './heartbeat.ts';
import { inside, podNetworkAddress, power, succeeds } from './namespaces.ts';
import { now } from './probe.ts';

/** The zeros keep kube-proxy from changing settings that belong to the whole host. */
const HOST_SETTINGS = [
  '--conntrack-max-per-core=0',
  '--conntrack-tcp-timeout-established=0',
  '--conntrack-tcp-timeout-close-wait=0',
  '--oom-score-adj=0',
];

const path = (node: number) => `/api/v1/nodes/node-${node}`;

/** The rig's machines, by number. Each runs a real kube-proxy, and this class plays its kubelet. */
export class Nodes {
  /** When each machine went off, by its address on the pod network. */
  readonly endedAt = new Map<string, number>();
  readonly #proxies = new Map<number, Program>();
  readonly #heartbeats = new Map<number, Heartbeat>();
  readonly #kubernetes: Kubernetes;
  readonly #servers: string[];
  readonly #addresses: string[];

  constructor(kubernetes: Kubernetes, env: RigValues) {
    this.#kubernetes = kubernetes;
    this.#servers = env.RIG_NODE_SERVER_IDS?.split(',') ?? [];
    this.#addresses = env.RIG_NODE_ADDRESSES?.split(',') ?? [];
  }

  get running(): number[] {
    return [...this.#proxies.keys()];
  }

  get spare(): number[] {
    return [...this.#servers.keys()].filter((node) => !this.#proxies.has(node));
  }

  /** The Node registers at once. It turns Ready when its kube-proxy works, which starts `bootSeconds` later. */
  async join(node: number, bootSeconds = 0): Promise<void> {
    await power(node, 'on');
    this.endedAt.delete(podNetworkAddress(node));
    const made = testNode(`node-${node}`, this.#addresses[node] ?? '', `openstack:///${this.#servers[node]}`);
    const conditions = [{ type: 'Ready', status: 'False', reason: 'KubeletNotReady' }];
    await this.#kubernetes.createNode({ ...made, status: { ...made.status, conditions } });
    this.#heartbeats.set(node, await Heartbeat.start(this.#kubernetes, `node-${node}`));
    await sleep(bootSeconds * 1000);

    const program = join(await rig('kubernetes', 'install'), 'kube-proxy');
    const flags = [`--kubeconfig=${this.#kubernetes.kubeconfig}`, `--hostname-override=node-${node}`];
    this.#proxies.set(node, startProgram(inside(`node-${node}`, program, ...flags, ...HOST_SETTINGS)));
    // Its health port answers before it has written any rule, so wait for the rules themselves.
    await eventually(`kube-proxy on node-${node}`, () =>
      succeeds(`node-${node}`, 'iptables', '--table', 'nat', '--list-rules', 'KUBE-NODEPORTS'),
    );
    await this.setCondition(node, 'Ready', 'True', 'KubeletReady');
    // The API server taints a new Node as not ready, and the controller manager would lift that.
    await this.patch(node, { spec: { taints: null } });
  }

  async setCondition(node: number, type: string, status: string, reason: string): Promise<void> {
    const before = (await this.#kubernetes.api('GET', path(node))).status.conditions as { type: string }[];
    const conditions = [
      ...before.filter((one) => one.type !== type),
      { type, status, reason, lastTransitionTime: new Date().toISOString() },
    ];
    await this.#kubernetes.api('PATCH', `${path(node)}/status`, { status: { conditions } });
  }

  async taint(node: number, key: string, effect: string): Promise<void> {
    const { taints = [] } = (await this.#kubernetes.api('GET', path(node))).spec;
    await this.patch(node, { spec: { taints: [...taints, { key, effect }] } });
  }

  async cordon(node: number): Promise<void> {
    await this.patch(node, { spec: { unschedulable: true } });
    await this.taint(node, 'node.kubernetes.io/unschedulable', 'NoSchedule');
  }

  async patch(node: number, patch: unknown): Promise<void> {
    await this.#kubernetes.api('PATCH', path(node), patch);
  }

  /** Deletes the Node, which stays until `remove` because of the finalizer. */
  async startDeleting(node: number, finalizer: string): Promise<void> {
    await this.patch(node, { metadata: { finalizers: [finalizer] } });
    await this.#kubernetes.api('DELETE', path(node));
  }

  async nextHeartbeat(node: number): Promise<void> {
    await this.#heartbeats.get(node)?.next();
  }

  /** Kubernetes is not told. */
  async powerOff(node: number): Promise<void> {
    this.#heartbeats.get(node)?.stop();
    this.endedAt.set(podNetworkAddress(node), now());
    await power(node, 'off');
    await this.#proxies.get(node)?.stop('SIGKILL');
    this.#proxies.delete(node);
  }

  async remove(node: number): Promise<void> {
    await this.patch(node, { metadata: { finalizers: null } });
    await this.#kubernetes.api('DELETE', path(node));
    await this.#heartbeats.get(node)?.collect();
  }

  async close(): Promise<void> {
    await Promise.all(this.running.map((node) => this.powerOff(node)));
  }
}
