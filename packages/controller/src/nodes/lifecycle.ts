import { explain, type Instances, type Node } from '@fairlead/core';
import { AbsenceGuard, standingOf } from '@fairlead/core/internal';
import { forAllNodes, isShutdown, repeat, type Context } from '../context.ts';
import { Writer } from '../kubernetes/writer.ts';
import { hasTaint, taintsWithout } from './changes.ts';

const SHUTDOWN = 'node.cloudprovider.kubernetes.io/shutdown';
const ABSENCES_NEEDED = 3;
const WITNESSES = 3;

const isReady = ({ status }: Node) =>
  status?.conditions?.some((condition) => condition.type === 'Ready' && condition.status === 'True') ?? false;
/** A tool has announced that the machine will go, so its absence is no surprise. The shutdown taint is our own. */
const isAnnounced = (node: Node) =>
  standingOf({ ...node, spec: { ...node.spec, taints: taintsWithout(node, SHUTDOWN) } }).sign === 'ending';
const idOf = ({ metadata }: Node) => metadata.uid ?? metadata.name;
const schemeOf = ({ spec }: Node) => spec?.providerID?.split(':')[0];

/** Deletes Nodes whose machine is gone, and taints those whose machine is off. */
export class NodeLifecycleController {
  readonly #context: Context;
  readonly #instances: Instances;
  readonly #writer: Writer<Node>;
  readonly #guard: AbsenceGuard;
  /** How many looks in a row have found each machine absent. */
  #absences = new Map<string, number>();
  #held = new Set<string>();

  constructor(context: Context, instances: Instances) {
    this.#context = context;
    this.#instances = instances;
    this.#writer = new Writer(context.client, context.nodes);
    this.#guard = new AbsenceGuard(context.runtime.clock);
  }

  start(periodMs = 5000): void {
    repeat(this.#context, 'check the nodes', periodMs, () => this.#round());
  }

  async #round(): Promise<void> {
    const all = this.#context.nodes.all();
    const doubtful = all.filter(
      (node) => !isReady(node) || hasTaint(node, SHUTDOWN) || this.#absences.has(idOf(node)),
    );
    const verdicts = await forAllNodes(this.#context, "check a node's machine", doubtful, (node) =>
      this.#isAbsent(node),
    );
    const absent = doubtful.filter((_, index) => verdicts[index]);
    this.#absences = new Map(absent.map((node) => [idOf(node), (this.#absences.get(idOf(node)) ?? 0) + 1]));
    for (const node of absent)
      if (isAnnounced(node)) this.#guard.notePresent(idOf(node));
      else this.#guard.noteMissing(idOf(node));

    const gone = absent.filter(
      (node) => (this.#absences.get(idOf(node)) ?? 0) >= ABSENCES_NEEDED && !node.metadata.deletionTimestamp,
    );
    const distrusted = gone.length > 0 && (await this.#deniesLiveMachines(gone, all));
    const held = new Set(
      gone.filter((node) => distrusted || this.#guard.heldForMs(idOf(node), all.length) > 0),
    );
    this.#reportHold([...held]);
    await Promise.all(gone.filter((node) => !held.has(node)).map((node) => this.#delete(node)));
  }

  /** It also sets or lifts the shutdown taint. */
  async #isAbsent(node: Node): Promise<boolean> {
    const call = { signal: this.#context.signal };
    if (!isReady(node) && !(await this.#instances.instanceExists(node, call))) return true;
    this.#guard.notePresent(idOf(node));
    if (isReady(node)) {
      const lift = (now: Node) =>
        hasTaint(now, SHUTDOWN) ? { spec: { taints: taintsWithout(now, SHUTDOWN) } } : undefined;
      await this.#writer.edit(node, lift, call);
    } else if (!hasTaint(node, SHUTDOWN) && (await this.#instances.instanceShutdown(node, call))) {
      const taint = { key: SHUTDOWN, effect: 'NoSchedule' };
      const set = (now: Node) =>
        isReady(now) ? undefined : { spec: { taints: [...taintsWithout(now, SHUTDOWN), taint] } };
      await this.#writer.edit(node, set, call);
    }
    return false;
  }

  /** A cloud that also says that the machines of Ready nodes are gone is not to be believed. */
  async #deniesLiveMachines(gone: Node[], all: Node[]): Promise<boolean> {
    const schemes = new Set(gone.map(schemeOf));
    const comparable = (node: Node) =>
      schemeOf(node) && (schemes.has(schemeOf(node)) || schemes.has(undefined));
    const witnesses = all.filter((node) => isReady(node) && comparable(node)).slice(0, WITNESSES);
    const call = { signal: this.#context.signal };
    const answers = await Promise.allSettled(
      witnesses.map((node) => this.#instances.instanceExists(node, call)),
    );
    const exist = answers.flatMap((answer) => (answer.status === 'fulfilled' ? answer.value : []));
    return exist.length > 0 && !exist.includes(true);
  }

  #reportHold(held: Node[]): void {
    const message =
      'The cloud says that this machine is gone, and others with it, so the Node is not deleted yet. ' +
      "Check the credentials' project and region. If the machine is really gone, delete the Node with kubectl.";
    for (const node of held.filter((each) => !this.#held.has(idOf(each))))
      this.#context.events.record(node, 'Warning', 'DeletingNodeHeld', message);
    this.#held = new Set(held.map(idOf));
    this.#context.metrics?.nodeDeletionsHeld(held.length);
  }

  async #delete(node: Node): Promise<void> {
    const { events, nodes, signal } = this.#context;
    const { name } = node.metadata;
    if (isReady(nodes.get(name) ?? node)) return;
    events.record(
      node,
      'Normal',
      'DeletingNode',
      `Deleting node ${name} because it does not exist in the cloud provider`,
    );
    try {
      await this.#writer.delete(node, { signal });
    } catch (error) {
      if (!isShutdown(this.#context, error))
        events.record(node, 'Warning', 'DeletingNodeFailed', explain(error));
    }
  }
}
