import assert from 'node:assert/strict';
import { inspect } from 'node:util';
import { explain, FairleadError } from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import type { Cluster, Node, Outcome, ServiceCall, ServiceRef } from '@fairlead/core';
import type { Fault, SimulatedCloud, SimulatedRequest } from '../cloud.ts';
import { Random } from '../random.ts';
import { has, type Backend, type Capability } from './backend.ts';
import { Controller } from './controller.ts';
import { Ledger } from './ledger.ts';
import { NodeWatch } from './node-watch.ts';
import { Referee } from './referee.ts';
import { HTTP, MOVED_HTTP, type Spec } from './spec.ts';
import { Subject } from './subject.ts';

const MACHINES = 4;
/** An operation this long ends only when a backend waits for it, so a crash leaves it running. */
export const SLOW_MS = 2000;
/** Fewer than the gap between any two node ports of the specs. */
const NODE_PORT_OFFSETS = 70;
const CALL_DEADLINE_MS = 40_000;
const PASSES_TO_CONVERGE = 6;

/** A crash ends every controller, before or after the request is applied. They start afresh after the pass. */
export type Mishap = Fault | { type: 'crash'; applied: boolean };
export type Saboteur = (request: SimulatedRequest) => Mishap | undefined;

export interface Result {
  outcome?: Outcome | undefined;
  error?: unknown;
}

/** What the Service's owner is told, if the spec is not in force. */
export function complaintIn({ error, outcome }: Result = {}): string | undefined {
  return error === undefined
    ? outcome?.notices.find(({ level }) => level === 'refusal')?.message
    : explain(error);
}

export interface Placement extends Partial<ServiceRef> {
  controller?: Controller;
  /** The default gives each Service node ports of its own. */
  nodePortOffset?: number;
}

/** One simulated cloud, the clusters that use it, and their Services. It plays the part of Kubernetes. */
export class World {
  readonly backend: Backend;
  readonly simulator: SimulatedCloud;
  readonly subjects = new Set<Subject>();
  readonly referee: Referee;
  readonly ledger: Ledger;
  /** The cluster that Services belong to, unless they are placed in another. */
  readonly main: Controller;
  readonly machines: Node[];
  readonly #controllers: Controller[] = [];
  readonly #random = new Random(0);
  readonly watch = new NodeWatch();
  #output: unknown[] = [];
  #saboteur: Saboteur | undefined;
  #stopped = false;
  #staleReads = 0;
  #declared = 0;

  /** Runs `work` in a new world, then deletes its Services and checks that nothing is left. */
  static async run(backend: Backend, work: (world: World) => unknown, seed = 1): Promise<void> {
    const simulator = await backend.simulate({ nodes: MACHINES, seed, delayMs: SLOW_MS });
    let world: World | undefined;
    try {
      world = new World(backend, simulator);
      await world.main.start();
      await work(world);
      await world.deleteAll();
    } finally {
      for (const controller of world ? world.#controllers : []) await controller.stop();
      await simulator.close();
    }
  }

  private constructor(backend: Backend, simulator: SimulatedCloud) {
    this.backend = backend;
    this.simulator = simulator;
    this.machines = simulator.nodes();
    this.watch.replace(this.machines.slice(0, 2));
    this.referee = new Referee(simulator, this.subjects);
    this.main = this.newController({ id: 'main-cluster' });
    this.ledger = new Ledger({
      simulator,
      foreign: this.referee.foreign,
      mayLeak: backend.mayLeak ?? [],
      listOwned: () => this.main.loadBalancer.listOwned({ allClusters: true }),
    });
    simulator.intercept((request) => this.#intercept(request));
  }

  has(...capabilities: Capability[]): boolean {
    return has(this.backend, ...capabilities);
  }

  /** An edit that every cloud has to write something for. */
  get someEdit(): Partial<Spec> {
    return this.has('clientIpAffinity') ? { affinity: true } : { ports: [MOVED_HTTP] };
  }

  /** All clusters have the default name, and the same Nodes unless they are given their own. */
  newController(cluster: Omit<Cluster, 'name'>): Controller {
    const { simulator, backend } = this;
    const output = (item: unknown) => void this.#output.push(item);
    const surroundings = { simulator, factory: backend.factory, output };
    const controller = new Controller({ name: 'kubernetes', ...cluster }, surroundings);
    this.#controllers.push(controller);
    return controller;
  }

  get nodes(): Node[] {
    return this.watch.nodes;
  }

  /** Those that are left out were drained and deleted in good order. Their machines still run. */
  set nodes(nodes: Node[]) {
    this.watch.replace(nodes);
    for (const subject of this.subjects) subject.pending = true;
  }

  nodesOf({ controller }: Pick<Subject, 'controller'>): Node[] {
    return (controller.ownNodes ?? this.watch).nodes;
  }

  /** A new Service that no pass has seen yet. */
  declare(spec: Partial<Spec> = {}, placement: Placement = {}): Subject {
    const count = this.#declared++;
    const { controller = this.main, nodePortOffset = count % NODE_PORT_OFFSETS, ...named } = placement;
    const ref = { uid: this.#random.uuid(), namespace: 'default', name: `web-${count}`, ...named };
    const identity = {
      ref,
      controller,
      nodePortOffset,
      annotationKeys: this.backend.annotations,
    };
    const subject = new Subject(identity, { ports: [HTTP], ...spec });
    this.subjects.add(subject);
    return subject;
  }

  async create(spec?: Partial<Spec>, placement?: Placement): Promise<Subject> {
    const subject = this.declare(spec, placement);
    await this.apply(subject);
    return subject;
  }

  /** The Service goes with no clean-up, as when its finalizer is stripped, and another is made under its name. */
  makeAgain(old: Subject, change: Partial<Spec> = {}): Subject {
    const { controller, ref } = old;
    this.subjects.delete(old);
    const heir = this.declare(
      { ...old.spec, ...change },
      { controller, namespace: ref.namespace, name: ref.name },
    );
    heir.history.unshift(...old.history);
    heir.restedAt = old.restedAt;
    heir.hasPredecessor = true;
    // The old node ports died with the Service, so there is no traffic to keep.
    heir.breakDeclared = true;
    return heir;
  }

  /** Gives a Service's address back to the cloud by hand. */
  releaseAddress(subject: Subject): void {
    const { address = '' } = subject;
    const { meddle } = this.simulator;
    for (const each of this.subjects) each.disturbed = each.pending = true;
    subject.restedAt = undefined;
    assert.ok(meddle.releaseAddress, 'the simulator has no `meddle.releaseAddress`');
    this.referee.admitStranger(() => meddle.releaseAddress?.(address));
  }

  /** Changes the cloud by hand. Services can share objects, so any of them may suffer. */
  meddle(how: 'deleteLoadBalancer' | 'dropMember' | 'openToAll', subject: Subject): void {
    const { address = '' } = subject;
    for (const each of this.subjects) each.disturbed = each.pending = true;
    if (how === 'deleteLoadBalancer' && !this.has('lastingAddresses')) subject.restedAt = undefined;
    if (this.referee.servingAddresses().includes(address)) this.simulator.meddle[how](address);
  }

  callFor(controller = this.main, subject?: Subject): ServiceCall {
    const own = () => [...this.subjects].filter((subject) => subject.controller === controller);
    return {
      signal: controller.signal,
      services: () => own().map(({ service }) => service),
      latestNodes: () => this.nodesOf({ controller }),
      clusterNodes: () => (controller.ownNodes ?? this.watch).view,
      endpoints: () => subject?.endpoints,
    };
  }

  /** A dry run of the Service's next pass. */
  planOf(subject: Subject) {
    const { controller, service } = subject;
    const call = this.callFor(controller, subject);
    return controller.loadBalancer.planLoadBalancer(service, this.nodesOf(subject), call);
  }

  /** One call for each Service, all at once. They may fail. */
  async pass(subjects: Subject[], saboteur?: Saboteur): Promise<Result[]> {
    await Promise.all(subjects.map((subject) => this.#noteDeclaredBreak(subject)));
    return this.sabotaged(saboteur, () => Promise.all(subjects.map((subject) => this.#reconcile(subject))));
  }

  /** One pass with no fault, after which the traffic must be right. */
  async apply(...subjects: Subject[]): Promise<Result[]> {
    const results = await this.pass(subjects);
    const failed = results.map(complaintIn).find(Boolean);
    assert.ok(!failed, `a pass with no fault failed: ${failed}`);
    this.expectRest(subjects);
    return results;
  }

  /** Passes until one succeeds and writes nothing. Then the cloud must equal the spec. */
  async converge(subjects = [...this.subjects]): Promise<void> {
    for (let round = 1; ; round++) {
      const { writes } = this.simulator.stats();
      const results = await this.pass(subjects.filter((subject) => this.subjects.has(subject)));
      const failed = results.map(complaintIn).find(Boolean);
      if (!failed && this.simulator.stats().writes === writes) break;
      const trouble = failed ? `fails: ${failed}` : `writes: ${this.referee.lastWrite}`;
      assert.ok(round < PASSES_TO_CONVERGE, `promise 4: pass ${round} with no fault still ${trouble}`);
    }
    // What a dead controller began may still be running, and must not undo the pass.
    this.simulator.hurry();
    this.expectRest(subjects);
  }

  expectRest(subjects: Subject[]): void {
    for (const subject of subjects.filter(({ deleting }) => !deleting)) {
      this.referee.expectTraffic(subject, this.nodesOf(subject));
      subject.comeToRest();
    }
    this.referee.inspect();
    this.referee.expectNoViolation();
  }

  async expectNoWrite<T>(what: string, work: () => Promise<T>): Promise<T> {
    const { writes } = this.simulator.stats();
    const result = await work();
    assert.equal(this.simulator.stats().writes, writes, `${what} wrote: ${this.referee.lastWrite}`);
    return result;
  }

  async deleteAll(): Promise<void> {
    await this.apply(...[...this.subjects].map((subject) => subject.delete()));
    this.simulator.hurry();
    await this.ledger.expectNothingLeft();
    this.#expectNoSecret();
  }

  /** Runs calls of the backend under faults, and then checks all that the referee saw and people could see. */
  async sabotaged<T>(saboteur: Saboteur | undefined, work: () => Promise<T>): Promise<T> {
    const deadline = new AbortController();
    const hang = () => deadline.abort(new Error(`a call did not end within ${CALL_DEADLINE_MS / 1000} s`));
    const timer = setTimeout(hang, CALL_DEADLINE_MS);
    this.#saboteur = saboteur;
    this.#staleReads = 0;
    const result = await abortable(work(), deadline.signal).finally(() => {
      clearTimeout(timer);
      this.#saboteur = undefined;
    });
    if (this.#stopped) await this.restart();
    this.referee.expectNoViolation();
    this.#expectNoSecret();
    return result;
  }

  /** Catches a failure, which must be of the kind that a controller can show and judge. */
  async attempt<T>(work: Promise<T>): Promise<{ value?: T; error?: unknown }> {
    try {
      return { value: await work };
    } catch (error) {
      this.#output.push(error);
      assert.ok(this.#stopped || error instanceof FairleadError, `not a FairleadError: ${inspect(error)}`);
      return { error };
    }
  }

  async restart(): Promise<void> {
    for (const controller of this.#controllers) await controller.stop();
    this.#stopped = false;
    for (const controller of this.#controllers) await controller.start();
  }

  async #reconcile(subject: Subject): Promise<Result> {
    const { controller, service } = subject;
    const [{ loadBalancer }, call] = [controller, this.callFor(controller, subject)];
    if (subject.deleting) {
      const { error } = await this.attempt(loadBalancer.ensureLoadBalancerDeleted(service, call));
      // A deletion looks twice, so it takes two stale reads to hide a part. It is then repeated, as `gc` would.
      if (error === undefined && this.#staleReads < 2) this.subjects.delete(subject);
      return { error };
    }
    const { value, error } = await this.attempt(
      loadBalancer.ensureLoadBalancer(service, this.nodesOf(subject), call),
    );
    if (value) subject.record(value);
    this.#output.push(value);
    return { outcome: value, error };
  }

  async #noteDeclaredBreak(subject: Subject): Promise<void> {
    if (!subject.fixedAddress || !subject.mayNeedBreak || subject.breakDeclared) return;
    const { value: plan } = await this.attempt(this.planOf(subject));
    subject.breakDeclared = plan?.steps.some(({ breaksTraffic }) => breaksTraffic) ?? false;
  }

  #intercept(request: SimulatedRequest): Fault | undefined {
    if (this.#stopped) return { type: 'drop' };
    const fault = this.#saboteur?.(request);
    if (fault) this.ledger.faults++;
    if (request.kind === 'write') this.referee.lastWrite = request.label;
    if (fault?.type === 'crash') {
      this.#stopped = true;
      for (const controller of this.#controllers) controller.interrupt();
      return { type: fault.applied ? 'lose-reply' : 'drop' };
    }
    if (fault?.type === 'stale') this.#staleReads++;
    return fault;
  }

  #expectNoSecret(): void {
    const text = inspect(this.#output, {
      depth: 8,
      maxStringLength: null,
      maxArrayLength: null,
      breakLength: Infinity,
    });
    this.#output = [];
    const shown = this.simulator.secrets().find((secret) => text.includes(secret));
    const at = text.indexOf(shown ?? '');
    assert.ok(
      !shown,
      `promise 8: a secret is in an error, a notice or a log: ${text.slice(Math.max(0, at - 200), at)}…`,
    );
  }
}
