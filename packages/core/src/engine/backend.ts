import type { Outcome } from '../cloud.ts';
import type { Node } from '../kubernetes.ts';
import type { Notice } from '../plan.ts';
import type { AddressEvidence } from '../rules/addresses.ts';
import type { Decisions, Facts } from '../rules/decisions.ts';
import type { AdoptionTable } from '../rules/deferral.ts';
import type { PlannedStep } from '../rules/gate.ts';
import type { Evidence } from '../rules/ownership.ts';
import type { Problem } from '../rules/problems.ts';
import type { Call } from '../runtime.ts';
import type { Capabilities, Intent } from './intent.ts';

/** One call of the engine for one Service. It is the same object in every round, and it is a `Call`. */
export interface PassCall extends Call {
  /** Nothing will be written, so there is no reason to wait for a busy cloud. */
  dryRun: boolean;
  /** Tells the Service what the pass is waiting for, such as "load balancer 7 to leave PENDING_UPDATE". */
  waitingFor: (what: string) => void;
  /** Whether an edit since the pass began may admit fewer sources. A wait that has stalled should then fail the pass. */
  isOutdated?: () => boolean;
}

/** What has to change. */
export interface Diff<Op> {
  /** In the order in which they are to run: marks, then what narrows, and additions before removals. */
  steps: PlannedStep<Op>[];
  /** If these freeze anything more, `diff` is called again with the new freezes. */
  problems?: readonly Problem[] | undefined;
  notices?: readonly Notice[] | undefined;
  /**
   * Names for what other Services can be on too, such as a shared address. No two passes run steps under one name
   * at once, and a pass plans again if another did since it looked.
   */
  locks?: readonly string[] | undefined;
  /** Overrides the rule that a published Service with no load balancer is being rebuilt. */
  rebuilds?: boolean | undefined;
}

/** One round of a pass, as `execute` gets it. */
export interface Round<
  Spec,
  Seen,
  B extends Evidence = Evidence,
  A extends AddressEvidence = AddressEvidence,
> {
  spec: Spec;
  seen: Seen;
  decided: Decisions<B, A>;
  call: PassCall;
  /** Counts the rounds of the pass, from 1. */
  number: number;
  /** Send every write through this, with the steps that it carries out. It records them as done, or as failed. */
  perform: <T>(steps: PlannedStep | readonly PlannedStep[], write: () => Promise<T>) => Promise<T>;
  /** The intent with the newest nodes and endpoints, for a step that runs after a long wait. */
  newest: () => Intent;
}

/** What is known once the steps have run. A deletion gives `{}`. */
export type Done = Partial<Omit<Outcome, 'applied'>>;

/** A backend says what it saw and how to write it. Core decides the rest. */
export interface Backend<
  Spec extends Intent,
  Seen,
  Op,
  B extends Evidence = Evidence,
  A extends AddressEvidence = AddressEvidence,
> {
  capabilities: Capabilities;
  adoption?: AdoptionTable | undefined;
  /** Adds the backend's own settings. It never throws: it adds to the intent's problems and notices. */
  parse(intent: Intent): Spec;
  /** Does all the reading, and never writes. A shared read is fresh enough if it began after `since`, on the clock. */
  observe(spec: Spec, call: PassCall, since?: number): Promise<Seen>;
  /** Pure. */
  facts(spec: Spec, seen: Seen): Facts<B, A>;
  /** Pure. */
  diff(spec: Spec, seen: Seen, decided: Decisions<B, A>): Diff<Op>;
  /**
   * Runs the steps that are not frozen, if there are any, and gives the status. `again` asks for another round; so
   * does a `conflict` error.
   */
  execute(steps: PlannedStep<Op>[], round: Round<Spec, Seen, B, A>): Promise<Done | 'again'>;
  /** Whether the Service may use the node. With this, a change of labels starts a pass only if the answer changes. */
  usesNode?(spec: Spec, node: Node): boolean;
  /** The keys that a node can have as a member. The default is its addresses. Pure. */
  memberKeys?(node: Node, seen: Seen): readonly string[];
  /** Of these members, those whose machine is gone. It is asked only while a mass removal would be held. */
  findGoneMachines?(keys: readonly string[], seen: Seen, call: Call): Promise<readonly string[]>;
}
