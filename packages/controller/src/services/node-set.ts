import { diffFields, type ClusterNodes, type Node } from '@fairlead/core';
import { isControlPlane, standingOf } from '@fairlead/core/internal';
import { pause, type Context } from '../context.ts';
import type { Change } from '../kubernetes/informer.ts';
import { addressKey } from '../nodes/changes.ts';

const DEFAULT_DRAIN_MS = 60 * 60_000;
/** Longer than a hold of the absence guard and the longest retry together. */
const REMEMBER_DEPARTED_MS = 60 * 60_000;

/** Whether the node shows no sign of its end. One that is joining, NotReady or only cordoned shows none. */
export function isEligible(node: Node): boolean {
  return standingOf(node).state !== 'leaving';
}

const byName = (a: Node, b: Node) => (a.metadata.name < b.metadata.name ? -1 : 1);

/** Sorted by name. */
export function eligibleNodes(nodes: readonly Node[]): Node[] {
  return nodes.filter(isEligible).sort(byName);
}

/** What a backend can choose or address a member by. Labels count because of node selectors. */
function asMember(node: Node | undefined) {
  if (!node) return undefined;
  const { state, sign = null } = standingOf(node);
  return {
    state,
    sign,
    isControlPlane: isControlPlane(node),
    providerID: node.spec?.providerID ?? null,
    labels: node.metadata.labels ?? null,
    addresses: addressKey(node.status?.addresses),
  };
}

/** A node is `lost` when traffic may go to it in vain. A `relabelled` one matters only to a node selector. */
export interface NodeChange extends Pick<Change<Node>, 'key' | 'now' | 'before'> {
  effect: 'lost' | 'changed' | 'relabelled';
}

/** A node that registers before it can serve, or is NotReady for a moment, means nothing while others serve. */
function effectOf(
  { now, before }: Change<Node>,
  othersServe: () => boolean,
): NodeChange['effect'] | undefined {
  const [was, is] = [asMember(before), asMember(now)];
  const differing = was && is ? diffFields(was, is).map(({ field }) => field) : undefined;
  if (differing?.length === 0) return undefined;
  if (differing?.join() === 'labels') return 'relabelled';
  const waits = is?.state === 'joining' && !is.sign;
  if (waits && (was ? was.state === 'active' && differing?.length === 1 : othersServe())) return undefined;
  const tookTraffic = was && was.state !== 'leaving';
  return tookTraffic && (!is || is.sign || differing?.includes('addresses')) ? 'lost' : 'changed';
}

interface NodeSetSetup {
  drainMs: number | undefined;
  /** A Service has pods on this node, and none on a node that could take its traffic. */
  isOnlyHost(name: string): boolean;
  onChange(change: NodeChange): void;
}

/** The Nodes as backends get them: all of them, with those that have drained and those that were deleted. */
export class NodeSet {
  readonly #context: Context;
  readonly #setup: NodeSetSetup;
  /** The timer of each leaving node. */
  readonly #leaving = new Map<string, AbortController>();
  readonly #drained = new Set<string>();
  #departed: { node: Node; at: number }[] = [];
  #snapshot: { cluster: ClusterNodes; eligible: readonly Node[] } | undefined;

  constructor(context: Context, setup: NodeSetSetup) {
    this.#context = context;
    this.#setup = setup;
  }

  start(): void {
    const { nodes } = this.#context;
    for (const node of nodes.all()) this.#followDrain(node.metadata.name, node);
    nodes.onChange((change) => this.#onNode(change));
  }

  /** The same objects until something changes that a backend can see. */
  get current(): { cluster: ClusterNodes; eligible: readonly Node[] } {
    if (this.#snapshot) return this.#snapshot;
    const all = this.#context.nodes.all().sort(byName);
    const oldest = this.#context.runtime.clock.now() - REMEMBER_DEPARTED_MS;
    this.#departed = this.#departed.filter(({ at }) => at > oldest);
    // While no node is active the leaving ones serve, so none of them has drained.
    const drained = new Set(this.#hasActive() ? this.#drained : []);
    const cluster = { all, drained, departed: this.#departed.map(({ node }) => node) };
    return (this.#snapshot = { cluster, eligible: all.filter(isEligible) });
  }

  isActive(name: string | undefined): boolean {
    const node = this.#context.nodes.get(name ?? '');
    return node !== undefined && standingOf(node).state === 'active';
  }

  #hasActive(): boolean {
    return this.#context.nodes.all().some((node) => standingOf(node).state === 'active');
  }

  #onNode(change: Change<Node>): void {
    const { key, now, before } = change;
    const isReplaced = before !== undefined && before.metadata.uid !== now?.metadata.uid;
    if (isReplaced) this.#departed.push({ node: before, at: this.#context.runtime.clock.now() });
    this.#followDrain(key, now);
    if (isReplaced || diffFields({ node: asMember(before) }, { node: asMember(now) }).length > 0)
      this.#snapshot = undefined;
    const effect = effectOf(change, () => this.#hasActive());
    if (effect) this.#setup.onChange({ ...change, effect });
  }

  #followDrain(name: string, node: Node | undefined): void {
    if (node && !isEligible(node)) {
      if (!this.#leaving.has(name)) void this.#drain(name);
      return;
    }
    this.#leaving.get(name)?.abort();
    this.#leaving.delete(name);
    this.#drained.delete(name);
  }

  async #drain(name: string): Promise<void> {
    const timer = new AbortController();
    this.#leaving.set(name, timer);
    do {
      if (!(await pause(this.#context, this.#setup.drainMs ?? DEFAULT_DRAIN_MS, timer.signal))) return;
    } while (!this.#hasActive() || this.#setup.isOnlyHost(name));
    this.#drained.add(name);
    this.#snapshot = undefined;
    const node = this.#context.nodes.get(name);
    this.#setup.onChange({ key: name, now: node, before: node, effect: 'changed' });
  }
}
