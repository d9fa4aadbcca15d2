import { AbsenceGuard } from '../absence-guard.ts';
import { commonAnnotations, parseAnnotations } from '../annotations.ts';
import { inSlice } from '../async/time-slices.ts';
import type { Clock } from '../clock.ts';
import type { ClusterNodes, ServiceCall } from '../cloud.ts';
import { FairleadError } from '../errors.ts';
import type { Node } from '../kubernetes.ts';
import { decide, type Decisions } from '../rules/decisions.ts';
import type { Freeze } from '../rules/gate.ts';
import { judgeMembers, type MemberEvidence } from '../rules/members.ts';
import { decideMove, objectionToMove } from '../rules/moves.ts';
import { notices } from '../rules/notices.ts';
import { problems, type Problem } from '../rules/problems.ts';
import { isPublished, nodeAddresses } from '../service.ts';
import type { Backend, PassCall } from './backend.ts';
import { draftOf, freezesFor, halted, lostError, type Draft } from './draft.ts';
import type { Intent } from './intent.ts';

const SECOND_LOOK_MS = 1000;
/** A rebuild in the wrong project changes every address, so an operator gets an hour to notice. */
const REBUILD_HOLD_MS = 60 * 60_000;
/** Nothing announces that a held member's machine has gone, or that the other cluster's Service was edited. */
const HELD_LOOK_MS = 30_000;
/** The other cluster's nodes would stay as members, and would get this cluster's node ports. */
const NO_NODES_FOR_TAKEOVER = problems.unsupported(
  "this cluster has no node that could serve, so the other cluster's load balancer is not taken over yet",
  'Add a node.',
  { retryable: true },
);

/** One call for one Service, over all its rounds. */
export interface Pass extends Pick<ServiceCall, 'beforeSteps' | 'onStep'> {
  call: PassCall;
  /** Reads the newest nodes and endpoints. */
  intent(): Intent;
  nodes(): ClusterNodes;
  /** The nodes come from a watch, not from a caller's list. */
  watchesNodes: boolean;
  /** What the cloud has refused or failed in earlier rounds. */
  problems: Problem[];
  freezes: Freeze[];
}

export interface Planned<Spec, Seen, Op> extends Draft<Op> {
  spec: Spec;
  seen: Seen;
  decided: Decisions;
  members: readonly MemberEvidence[];
  againAfterMs: number | undefined;
}

interface MemberView<Spec, Seen> {
  nodes: ClusterNodes;
  spec: Spec;
  seen: Seen;
  members: readonly MemberEvidence[];
  keysOf: (node: Node) => readonly string[];
}

const addressesOf = (node: Node) => [...nodeAddresses(node, 'IPv4'), ...nodeAddresses(node, 'IPv6')];

/** Takes a Service from parse to a gated diff, and doubts what seems to have vanished. */
export class Planner<Spec extends Intent, Seen, Op> {
  readonly #backend: Backend<Spec, Seen, Op>;
  readonly #clock: Clock;
  readonly #missingBalancers: AbsenceGuard;
  readonly #missingNodes: AbsenceGuard;
  /** Stands in for the cluster's Services where the caller does not give them. */
  readonly #served = new Set<string>();

  constructor(backend: Backend<Spec, Seen, Op>, clock: Clock) {
    this.#backend = backend;
    this.#clock = clock;
    this.#missingBalancers = new AbsenceGuard(clock, { holdMs: REBUILD_HOLD_MS });
    this.#missingNodes = new AbsenceGuard(clock);
  }

  /** A load balancer counts as gone when two looks say so, and many others have not gone with it. */
  async plan(pass: Pass): Promise<Planned<Spec, Seen, Op>> {
    const first = await this.#look(pass);
    if (!first.rebuilds || pass.call.dryRun) return first;
    const { uid, service } = first.spec;
    this.#missingBalancers.noteMissing(uid);
    await this.#clock.sleep(SECOND_LOOK_MS, pass.call.signal);
    const second = await this.#look(pass);
    if (!second.rebuilds) this.#missingBalancers.notePresent(uid);
    const { rebuild } = commonAnnotations;
    const isAllowed = parseAnnotations(service, { rebuild }).values.rebuild;
    if (isAllowed || this.#missingBalancers.heldForMs(uid, this.#countPeers(second.spec)) === 0)
      return second;
    throw new FairleadError(
      'held',
      'the load balancer is gone, and so are many others, so it is not rebuilt yet',
      {
        fix: `Check the credentials' project and region. If it is really gone, set the annotation ${rebuild.key} to "true", or wait an hour.`,
      },
    );
  }

  noteDone({ uid, goal }: Intent): void {
    this.#missingBalancers.noteSettled(uid);
    if (goal === 'present') this.#served.add(uid);
    else this.#served.delete(uid);
  }

  async #look(pass: Pass): Promise<Planned<Spec, Seen, Op>> {
    const backend = this.#backend;
    const turn = { first: pass.call.priority === 'urgent' };
    // Passes that begin together share their reads, however long each waits for its slice.
    const since = this.#clock.now();
    const [nodes, asked] = await inSlice(() => [pass.nodes(), backend.parse(pass.intent())] as const, turn);
    const seen = await backend.observe(asked, pass.call, since);
    const facts = await inSlice(() => backend.facts(asked, seen), turn);
    const rulings = decide(asked, facts, backend.adoption);
    const keysOf = (node: Node) => backend.memberKeys?.(node, seen) ?? addressesOf(node);
    const { members = [] } = facts;
    const move = decideMove(asked, rulings, members, keysOf);
    const spec = { ...asked, cluster: { ...asked.cluster, recordedMove: move.record } };
    const looked = { spec, seen, members, againAfterMs: move.againAfterMs };
    if (move.halt) {
      const decided = { ...rulings, keptMembers: new Set<string>(), freezes: [] };
      return {
        ...looked,
        decided,
        ...halted(draftOf(spec, decided, { steps: [] }, spec.problems), move.halt),
      };
    }
    const deletes = spec.goal === 'absent';
    if (rulings.lost && !deletes) throw lostError(rulings.lost, spec);

    const guarded = members.filter(({ key }) => !move.formerMembers.has(key));
    const { kept, held } = await this.#keptMembers(pass, { nodes, spec, seen, members: guarded, keysOf });
    const lacksNodes = !deletes && spec.targetKind === 'nodes' && spec.nodes.length === 0;
    if (lacksNodes) rulings.notices.push(notices.noNodes());
    if (held.length > 0) rulings.notices.push(notices.membersHeld(held));
    rulings.notices.push(...move.notices);

    const known = deletes ? [] : [...spec.problems, ...(facts.problems ?? []), ...pass.problems];
    if (lacksNodes && rulings.balancer?.ownership === 'takenOver') known.push(NO_NODES_FOR_TAKEOVER);
    const decidedWith = (found: Problem[]): Decisions => ({
      ...rulings,
      keptMembers: move.keepsFormerMembers ? kept.union(move.formerMembers) : kept,
      freezes: [...freezesFor(spec, found, rulings.balancer), ...pass.freezes],
    });
    const diff = await inSlice(() => backend.diff(spec, seen, decidedWith(known)), turn);
    const found = deletes ? [] : [...known, ...(diff.problems ?? [])];
    const decided = decidedWith(found);
    const draft = draftOf(
      spec,
      decided,
      found.length > known.length ? backend.diff(spec, seen, decided) : diff,
      found,
    );
    const objection = move.takesFrom && objectionToMove(spec.service, move.takesFrom, { ...draft, found });
    if (objection) return { ...looked, decided, ...halted(draft, objection), againAfterMs: HELD_LOOK_MS };
    const againAfterMs = move.againAfterMs ?? (held.length > 0 ? HELD_LOOK_MS : undefined);
    return { ...looked, ...draft, decided, againAfterMs };
  }

  async #keptMembers(pass: Pass, { nodes, spec, seen, members, keysOf }: MemberView<Spec, Seen>) {
    if (spec.goal === 'absent' || members.length === 0) return { kept: new Set<string>(), held: [] };
    const [backend, guard] = [this.#backend, this.#missingNodes];
    const { unproven, vanished } = judgeMembers(members, nodes, keysOf);
    if (!pass.watchesNodes || spec.targetKind === 'pods') return { kept: new Set(unproven), held: [] };

    const all = new Set(members.map(({ key }) => key));
    for (const key of all.difference(new Set(vanished))) guard.notePresent(key);
    for (const key of vanished) guard.noteMissing(key);
    const isHeld = (key: string) => guard.heldForMs(key, all.size) > 0;
    const doubted = vanished.filter(isHeld);
    const gone = doubted.length > 0 ? await backend.findGoneMachines?.(doubted, seen, pass.call) : [];
    for (const key of gone ?? []) guard.notePresent(key);
    const held = doubted.filter(isHeld);
    return { kept: new Set([...unproven, ...held]), held };
  }

  /** How many load balancers could have vanished along with this one. */
  #countPeers({ service, services }: Intent): number {
    const isPeer = (other: typeof service) =>
      isPublished(other) && other.spec.loadBalancerClass === service.spec.loadBalancerClass;
    return services?.filter(isPeer).length ?? this.#served.size;
  }
}
