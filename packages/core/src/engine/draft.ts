import { FairleadError } from '../errors.ts';
import type { Notice, Step } from '../plan.ts';
import type { Decisions } from '../rules/decisions.ts';
import { frozenBy, isFrozen, type Effect, type Freeze, type PlannedStep } from '../rules/gate.ts';
import { describeOwner, isOwned, type Judged } from '../rules/ownership.ts';
import { ADDRESS_PART, errorOf, noticeOf, type Problem } from '../rules/problems.ts';
import { listenerKey } from '../service.ts';
import type { Diff } from './backend.ts';
import type { Intent } from './intent.ts';

/** A diff without its frozen steps, and with all that the Service is to be told. */
export interface Draft<Op> {
  steps: PlannedStep<Op>[];
  notices: Notice[];
  /** The call ends with this once the steps have run. */
  error: FairleadError | undefined;
  /** A refusal among the notices can end by itself. */
  mayClear: boolean;
  locks: readonly string[];
  rebuilds: boolean;
  /** The load balancer is not this Service's to serve on, so its status stays as it is. */
  halts?: boolean | undefined;
}

/** The same draft with nothing to do. A notice of what it would have done goes too. */
export const halted = <Op>(draft: Draft<Op>, cause: Notice): Draft<Op> => ({
  ...draft,
  steps: [],
  notices: [cause, ...draft.notices.filter(({ level }) => level === 'refusal')],
  locks: [],
  rebuilds: false,
  halts: true,
});

/** The problems that leave the Service with nothing to show, as opposed to those that are only reported. */
function fatalProblems(intent: Intent, found: readonly Problem[]): Problem[] {
  const parts = found.flatMap(({ concerns }) => (typeof concerns === 'string' ? [] : concerns.part));
  const noPortServes = intent.listeners.every((port) => parts.includes(listenerKey(port)));
  return found.filter(({ kind, concerns }) => {
    if (kind !== 'refused' || concerns === 'service') return true;
    if (typeof concerns === 'string' || concerns.part === ADDRESS_PART) return !intent.isPublished;
    return noPortServes;
  });
}

const freezing = (...effects: Effect[]): Freeze[] => effects.map((effect) => ({ effect }));

/** Nothing is built for a new Service that cannot serve as it asks, and a live one keeps its last ports. */
export function freezesFor(
  intent: Intent,
  found: readonly Problem[],
  balancer: Judged | undefined,
): Freeze[] {
  const stopsAll = fatalProblems(intent, found).some(
    ({ concerns }) => !intent.isPublished || typeof concerns === 'string' || concerns.part !== ADDRESS_PART,
  );
  const freezes = [...found.flatMap(frozenBy), ...(stopsAll ? freezing('widen', 'remove') : [])];
  if (!isFrozen(freezes, { effect: 'widen' })) return freezes;
  // A refused Service takes nothing over, so the other cluster goes on serving until this one can.
  if (balancer?.ownership === 'takenOver') return freezing('mark', 'narrow', 'members', 'widen', 'remove');
  // A refused new Service gets no traffic. An inherited listener would bring it some, without its restrictions.
  return intent.isPublished ? freezes : [...freezes, ...freezing('members')];
}

export function lostError({ evidence, namesake }: Judged, intent: Intent): FairleadError {
  const isHere = namesake?.clusterId === intent.cluster.id;
  const cause = `${evidence.label} belongs to ${namesake ? describeOwner(namesake) : 'another Service'}`;
  const fix = isHere
    ? 'Delete this Service, which a later one of its name has replaced.'
    : 'Create the Service again for an address of its own. To get this one, move it with fairlead/move-to and fairlead/move-from, ' +
      `or, only if that cluster is gone, start this controller with --adopt-from=${namesake?.clusterId}.`;
  return new FairleadError('refused', cause, { fix, retryable: true });
}

/** Stops a backend from going against a decision, and adds what a reader of the plan must not miss. */
function vetted<Op>(step: PlannedStep<Op>, decided: Decisions, intent: Intent): PlannedStep<Op> {
  const address = decided.addresses.find(({ evidence }) => evidence.id === step.subject);
  const subject = address ?? decided.balancers.find(({ evidence }) => evidence.id === step.subject);
  if (!subject) return step;
  const deletes = step.action === 'delete';
  const mayDelete = address ? address.fate === 'release' : isOwned(subject);
  if (deletes ? !mayDelete : subject.ownership === 'foreign' && step.effect === 'mark')
    throw new FairleadError('fenced', `the backend planned to ${step.summary}, which the rules forbid`);
  if (deletes && address) {
    const releases = address.evidence.address ?? address.evidence.label;
    const isInUse = intent.goal === 'present' && intent.published.includes(releases);
    return { ...step, releases, breaksTraffic: isInUse || step.breaksTraffic };
  }
  const changesHands = subject.ownership === 'takenOver' || subject.ownership === 'inherited';
  if (!changesHands || !subject.namesake || step.effect !== 'mark') return step;
  return { ...step, takesOverFrom: describeOwner(subject.namesake) };
}

export function draftOf<Op>(
  intent: Intent,
  decided: Decisions,
  diff: Diff<Op>,
  found: readonly Problem[],
): Draft<Op> {
  const steps = diff.steps
    .filter((step) => !isFrozen(decided.freezes, step))
    .map((step) => vetted(step, decided, intent));
  const [fatal, ...more] = fatalProblems(intent, found);
  const all = [...found.map(noticeOf), ...intent.notices, ...decided.notices, ...(diff.notices ?? [])];
  const isGone = intent.goal === 'present' && intent.isPublished && !decided.balancer;
  return {
    steps,
    notices: [...new Map(all.map((notice) => [notice.message, notice])).values()],
    error: fatal && errorOf([fatal, ...more]),
    mayClear: found.some(({ retryable }) => retryable),
    locks: steps.length > 0 ? (diff.locks ?? []) : [],
    rebuilds: (diff.rebuilds ?? isGone) && steps.some(({ effect }) => effect === 'widen'),
  };
}

/** Drops what only the engine and the backend need, which may be large or private. */
export function publicStep(step: PlannedStep): Step {
  const { action, resource, summary, breaksTraffic = false, changes = [], releases, takesOverFrom } = step;
  const shown = {
    action,
    resource,
    summary,
    breaksTraffic,
    changes,
    ...((step.effect === 'mark' || step.onlyMarks) && { onlyMarks: true }),
  };
  return { ...shown, ...(releases && { releases }), ...(takesOverFrom && { takesOverFrom }) };
}
