import { backoffMs } from '../async/backoff.ts';
import type { Clock } from '../clock.ts';
import type { Outcome } from '../cloud.ts';
import { FairleadError, isKind } from '../errors.ts';
import type { Notice } from '../plan.ts';
import { frozenAfter, isFrozen, type PlannedStep } from '../rules/gate.ts';
import { countMembers } from '../rules/members.ts';
import { listSome, notices } from '../rules/notices.ts';
import { problemFrom } from '../rules/problems.ts';
import { publishedAddresses } from '../service.ts';
import type { Backend, Done } from './backend.ts';
import { publicStep } from './draft.ts';
import type { Intent } from './intent.ts';
import type { Pass, Planned, Planner } from './planner.ts';
import type { Turns } from './turns.ts';

const MAX_CONFLICTS = 6;
const MAX_ROUNDS = 20;
const REFUSAL_RETRY_MS = 60_000;

export interface EngineParts<Spec extends Intent, Seen, Op> {
  backend: Backend<Spec, Seen, Op>;
  planner: Planner<Spec, Seen, Op>;
  turns: Turns;
  clock: Clock;
}

export async function despiteConflicts<T>(clock: Clock, { call }: Pass, work: () => Promise<T>): Promise<T> {
  for (let conflicts = 1; ; conflicts++) {
    try {
      return await work();
    } catch (error) {
      if (!isKind(error, 'conflict') || !error.retryable || conflicts > MAX_CONFLICTS) throw error;
      await clock.sleep(
        error.retryAfterMs ?? backoffMs({ firstMs: 100, maxMs: 3000 }, conflicts),
        call.signal,
      );
    }
  }
}

/** The rounds of one pass: plan, run what is not frozen, and go on after a step that the cloud would not take. */
export class Convergence<Spec extends Intent, Seen, Op> {
  readonly #parts: EngineParts<Spec, Seen, Op>;
  readonly #pass: Pass;
  readonly #applied = new Set<PlannedStep>();
  /** A later round no longer sees what an earlier one took over or inherited. */
  readonly #news: Notice[] = [];
  /** The first error that the pass went on after. The call still ends with it. */
  #failure: FairleadError | undefined;

  constructor(parts: EngineParts<Spec, Seen, Op>, pass: Pass) {
    this.#parts = parts;
    this.#pass = pass;
  }

  async run(): Promise<Outcome> {
    const { planner, turns, clock } = this.#parts;
    const pass = this.#pass;
    const round = (number: number) => () =>
      turns.planAndRun(
        () => planner.plan(pass),
        async (planned) => ({ planned, result: await this.#execute(planned, number) }),
        pass.call.signal,
      );
    for (let count = 1; count <= MAX_ROUNDS; count++) {
      const { planned, result } = await despiteConflicts(clock, pass, round(count)).catch(
        (error: unknown) => {
          throw pass.call.signal?.aborted ? error : (this.#failure ?? error);
        },
      );
      // Nothing comes back for a deleted Service, so it is done only when a second or later look finds nothing.
      const mayHaveMore = planned.spec.goal === 'absent' && (count === 1 || planned.steps.length > 0);
      const movesOn = planned.spec.cluster.recordedMove?.direction === 'from' && planned.steps.length > 0;
      if (result === 'again' || mayHaveMore || movesOn) continue;
      const error = this.#failure ?? planned.error;
      if (error) throw error;
      planner.noteDone(planned.spec);
      return this.#outcome(planned, result);
    }
    throw new FairleadError('failed', `the cloud still differs after ${MAX_ROUNDS} rounds of changes`, {
      fix: 'Check whether something else keeps changing this load balancer.',
    });
  }

  async #execute(planned: Planned<Spec, Seen, Op>, number: number): Promise<Done | 'again'> {
    const { steps, spec, seen, decided } = planned;
    const { call } = this.#pass;
    if (steps.length === 0 && (planned.error ?? this.#failure)) return {};
    if (planned.halts) return { status: spec.service.status?.loadBalancer ?? {} };
    if (steps.length > 0) this.#pass.beforeSteps?.(steps.map(publicStep));
    this.#news.push(...decided.notices.filter(({ level }) => level === 'info'));
    if (steps.length > 0) call.waitingFor(`the cloud to ${listSome(steps.map(({ summary }) => summary))}`);

    const failed = new Map<PlannedStep, unknown>();
    const perform = async <T>(given: PlannedStep | readonly PlannedStep[], write: () => Promise<T>) => {
      try {
        const result = await write();
        for (const step of [given].flat()) this.#noteApplied(step);
        return result;
      } catch (error) {
        for (const step of [given].flat()) failed.set(step, error);
        throw error;
      }
    };
    try {
      const newest = () => this.#pass.intent();
      return await this.#parts.backend.execute(steps, { spec, seen, decided, call, number, perform, newest });
    } catch (error) {
      const culprits = [...failed].flatMap(([step, cause]) => (cause === error ? step : []));
      if (!this.#goesOnAfter(error, culprits, planned)) throw error;
      return 'again';
    }
  }

  #noteApplied(step: PlannedStep): void {
    if (this.#applied.has(step)) return;
    this.#applied.add(step);
    this.#pass.onStep?.(publicStep(step));
  }

  /** Freezes what the failed write concerns, and says whether another round can do anything for the rest. */
  #goesOnAfter(
    error: unknown,
    culprits: PlannedStep[],
    { steps, spec, decided }: Planned<Spec, Seen, Op>,
  ): boolean {
    if (spec.goal === 'absent' || !isKind(error, 'refused', 'invalid', 'quota', 'failed')) return false;
    // One write can carry several steps. Those likeliest to be refused are frozen first, and the rest are sent again.
    const effect = (['widen', 'remove', 'members', 'narrow', 'mark'] as const).find((one) =>
      culprits.some((step) => step.effect === one),
    );
    const blamed = culprits.filter((step) => step.effect === effect);
    if (blamed.length === 0) return false;
    this.#pass.freezes.push(...blamed.flatMap(frozenAfter));
    // An inherited load balancer must not lead to a new Service before it has that Service's mark and restrictions.
    if (!spec.isPublished && (effect === 'mark' || effect === 'narrow'))
      this.#pass.freezes.push({ effect: 'members' });

    const [part, ...otherParts] = new Set(blamed.flatMap(({ parts }) => (parts?.length ? parts : [''])));
    if (error.kind === 'refused' && effect === 'widen' && part && otherParts.length === 0) {
      this.#pass.problems.push(problemFrom(error, { part }));
      return true;
    }
    this.#failure ??= error;
    const left = steps.filter((step) => !this.#applied.has(step) && !blamed.includes(step));
    // A removal that is now frozen needs another round too, since the part that stays must follow its targets.
    const isDue = (step: PlannedStep) => step.effect === 'remove' || !isFrozen(this.#pass.freezes, step);
    return decided.balancer !== undefined && left.some(isDue);
  }

  #outcome(planned: Planned<Spec, Seen, Op>, done: Done): Outcome {
    const { published, service } = planned.spec;
    const { status = {}, annotations = {} } = done;
    const now = publishedAddresses({ ...service, status: { loadBalancer: status } });
    const lost = now.length > 0 ? published.filter((address) => !now.includes(address)) : [];
    const all = [
      ...this.#news,
      ...planned.notices,
      ...(done.notices ?? []),
      ...(lost.length > 0 ? [notices.addressChanged(lost, now)] : []),
    ];
    const delays = [done.againAfterMs, planned.againAfterMs, planned.mayClear ? REFUSAL_RETRY_MS : undefined];
    const againAfterMs = Math.min(...delays.map((ms) => ms ?? Infinity));
    return {
      status,
      annotations,
      notices: [...new Map(all.map((notice) => [notice.message, notice])).values()],
      applied: [...this.#applied].map(publicStep),
      // The health was read before the steps, which may have changed it.
      ...(planned.steps.length === 0 && !planned.halts && { members: countMembers(planned.members) }),
      ...(againAfterMs < Infinity && { againAfterMs }),
    };
  }
}
