import { explain, FairleadError, familyOf, type Instances, type Node } from '@fairlead/core';
import { isShutdown, type Context } from '../context.ts';
import type { Change } from '../kubernetes/informer.ts';
import { Writer } from '../kubernetes/writer.ts';
import { WorkQueue } from '../work-queue.ts';
import { checkClusterCidrs, podCidrsOf, type PodRangeOptions } from './pod-ranges.ts';
import { BITS, prefixOf, RangePool } from './range-pool.ts';

const DEFAULT_MASKS = { IPv4: 24, IPv6: 64 };

function maskProblem(cidr: string, mask: number): string | undefined {
  const [shortest, longest] = [prefixOf(cidr), BITS[familyOf(cidr)]];
  if (Number.isInteger(mask) && mask >= shortest && mask <= longest) return undefined;
  return `a Node's range in ${cidr} needs a mask from ${shortest} to ${longest}, not ${mask}`;
}

/** Throws unless the options and the cloud can give Nodes their ranges. */
export function checkPodRanges(options: PodRangeOptions, instances: Instances | undefined): PodRangeOptions {
  const clusterCidrs = checkClusterCidrs(
    options.clusterCidrs,
    'pod ranges are to be allocated',
    '--allocate-node-cidrs=false',
  );
  if (options.masksFromCloud && !instances?.podRangeMasks)
    throw new FairleadError('config', "this cloud does not set the sizes of Nodes' ranges", {
      fix: 'Pass --cidr-allocator-type=RangeAllocator.',
    });
  for (const cidr of options.masksFromCloud ? [] : clusterCidrs) {
    const family = familyOf(cidr);
    const problem = maskProblem(cidr, options.masks?.[family] ?? DEFAULT_MASKS[family]);
    if (problem)
      throw new FairleadError('config', problem, {
        fix: `Pass --node-cidr-mask-size-${family.toLowerCase()}, or a larger --cluster-cidr.`,
      });
  }
  return { ...options, clusterCidrs };
}

const inputsOf = ({ metadata, spec }: Node) => [metadata.uid, spec?.providerID].join();
const needsRanges = (node: Node | undefined): node is Node =>
  node !== undefined && !node.metadata.deletionTimestamp && podCidrsOf(node).length === 0;

/** Gives each Node its pod ranges. The Nodes themselves are the only record of what is taken. */
export class NodeIpamController {
  readonly #context: Context;
  readonly #options: PodRangeOptions;
  readonly #instances: Instances | undefined;
  readonly #writer: Writer<Node>;
  readonly #pools: RangePool[];
  readonly #queue: WorkQueue;
  /**
   * By the Node's name: the ranges that it has, or that we have tried to give it. A write that seemed to fail
   * may have landed, so they stay the Node's until it is seen with others or is gone.
   */
  readonly #held = new Map<string, string[]>();
  readonly #tried = new Map<string, string>();
  /** Nodes for which no range was left. */
  readonly #starved = new Set<string>();

  constructor(context: Context, options: PodRangeOptions, instances: Instances | undefined) {
    this.#context = context;
    this.#options = options;
    this.#instances = instances;
    this.#writer = new Writer(context.client, context.nodes);
    this.#pools = options.clusterCidrs.map((cidr) => new RangePool(cidr));
    this.#queue = new WorkQueue(context, {
      name: 'node_ipam',
      run: (name) => this.#allocate(name),
      isDue: (name) => {
        const node = context.nodes.get(name);
        return needsRanges(node) && this.#tried.get(name) !== inputsOf(node);
      },
    });
  }

  start(): void {
    const { nodes } = this.#context;
    for (const cidr of this.#options.serviceCidrs ?? []) for (const pool of this.#pools) pool.take(cidr);
    // A pass starts only after this loop, so every range that is in use is taken before any is given.
    for (const now of nodes.all())
      this.#onNode({ key: now.metadata.name, now, before: undefined, inferred: true });
    nodes.onChange((change) => this.#onNode(change));
  }

  #onNode({ key, now, before }: Change<Node>): void {
    const ranges = podCidrsOf(now);
    const isReplaced = before !== undefined && before.metadata.uid !== now?.metadata.uid;
    if (isReplaced || ranges.length > 0) {
      this.#tried.delete(key);
      this.#starved.delete(key);
      this.#hold(key, ranges);
    }
    this.#queue.poke(key);
  }

  #hold(name: string, ranges: string[]): void {
    const old = this.#held.get(name) ?? [];
    if (old.join() === ranges.join()) return;
    for (const pool of this.#pools) {
      for (const cidr of old) pool.free(cidr);
      for (const cidr of ranges) pool.take(cidr);
    }
    if (ranges.length > 0) this.#held.set(name, ranges);
    else this.#held.delete(name);
    const [waiting] = this.#starved;
    if (old.length === 0 || waiting === undefined) return;
    this.#starved.delete(waiting);
    this.#tried.delete(waiting);
    this.#queue.poke(waiting);
  }

  async #allocate(name: string): Promise<void> {
    const { nodes, events, signal } = this.#context;
    const node = nodes.get(name);
    if (!needsRanges(node)) return;
    this.#tried.set(name, inputsOf(node));
    try {
      const masks = this.#options.masksFromCloud
        ? await this.#instances?.podRangeMasks?.(node, { signal })
        : undefined;
      const latest = nodes.get(name);
      if (!needsRanges(latest) || latest.metadata.uid !== node.metadata.uid) return;
      const podCIDRs = this.#held.get(name) ?? this.#choose(name, masks);
      this.#hold(name, podCIDRs);
      const patch = { spec: { podCIDR: podCIDRs[0], podCIDRs } };
      await this.#writer.edit(latest, (current) => (needsRanges(current) ? patch : undefined), { signal });
    } catch (error) {
      const reason = this.#starved.has(name) ? 'CIDRNotAvailable' : 'CIDRAssignmentFailed';
      if (!isShutdown(this.#context, error)) events.record(node, 'Warning', reason, explain(error));
      throw error;
    }
  }

  /** One range of each family, or none at all. */
  #choose(name: string, fromCloud: PodRangeOptions['masks']): string[] {
    this.#starved.delete(name);
    return this.#pools.map((pool) => {
      const { cidr, family } = pool;
      const mask = fromCloud?.[family] ?? this.#options.masks?.[family] ?? DEFAULT_MASKS[family];
      const problem = maskProblem(cidr, mask);
      if (problem)
        throw new FairleadError('invalid', problem, {
          fix: 'Correct the mask that the cloud sets for this machine.',
          retryable: true,
        });
      const range = pool.next(mask);
      if (range) return range;
      this.#starved.add(name);
      throw new FairleadError('quota', `no /${mask} is left in ${cidr}`, {
        fix: 'Delete unused Nodes, or enlarge --cluster-cidr.',
      });
    });
  }
}
