import {
  isFrozen,
  type Decisions,
  type Notice,
  type PlannedStep,
  type Problem,
  type Step,
  type Tags,
} from '@fairlead/core';
import { collectionOf, lower, nameOf } from '../api/ids.ts';
import { hasFailed, isBusy, withProperties, type Resource } from '../api/resources.ts';
import { editBalancer } from '../edits/balancer.ts';
import type { Operation } from '../edits/operations.ts';
import { editIp } from '../edits/public-ip.ts';
import type { BalancerEvidence, IpEvidence } from '../facts.ts';
import { actualFrontends, type ActualFrontend } from '../observe/frontends.ts';
import type { Observed } from '../observe/index.ts';
import type { Identity, NetworkState } from '../observe/state.ts';
import type { Spec } from '../parse/index.ts';
import { linkRecord } from '../private-link/observe.ts';
import { balancerChanges, ipChanges } from '../resources/changes.ts';
import { isMet } from '../security/entries.ts';
import { groupChanges } from '../security/group.ts';
import { reviseGroup } from '../security/writer.ts';
import { FORMER_TAG } from '../tags.ts';

export type AzureDecisions = Decisions<BalancerEvidence, IpEvidence>;
type Labels = Pick<PlannedStep, 'effect' | 'parts' | 'subject'>;

function fail(_: unknown, error: Error): never {
  throw error;
}

/** One Service's steps so far, and the state that they lead to. A later step is a difference from that state. */
export class StepList {
  readonly spec: Spec;
  readonly seen: Observed;
  readonly decided: AzureDecisions;
  readonly identity: Identity;
  /** As they were read. */
  readonly frontends: ActualFrontend[];
  /** What goes beside the Service's mark, in the same write. */
  readonly records: Tags;
  readonly steps: PlannedStep<Operation>[] = [];
  readonly problems: Problem[] = [];
  readonly notices: Notice[] = [];
  state: NetworkState;

  constructor(spec: Spec, seen: Observed, decided: AzureDecisions, identity: Identity) {
    this.spec = spec;
    this.seen = seen;
    this.decided = decided;
    this.identity = identity;
    this.state = seen.state;
    this.frontends = actualFrontends(seen.state, identity);
    const { uid, formers } = identity;
    this.records = {
      ...decided.deferred.tags,
      ...linkRecord(spec, seen.links, this.frontends),
      ...(formers.length > 0 && { [FORMER_TAG + uid]: formers.join() }),
    };
  }

  allows(effect: Labels['effect'], ...parts: string[]): boolean {
    return !isFrozen(this.decided.freezes, { effect, parts });
  }

  /** Adds a step for each thing that the operation changes, unless it is frozen. It throws what Azure would refuse. */
  add(op: Operation, labels: Labels, described: Step[] = []): boolean {
    if (isFrozen(this.decided.freezes, labels)) return false;
    const changes = [
      ...described,
      ...this.#apply(op, labels.effect === 'widen' || labels.effect === 'remove'),
    ];
    this.steps.push(...changes.map((change) => ({ ...change, ...labels, op })));
    return changes.length > 0;
  }

  #apply(op: Operation, repairs: boolean): Step[] {
    const { state, spec } = this;
    // Writing a failed resource again heals it, so the repair rides on the write that may hold its cause.
    const outcome = <R extends Resource>(before: R | undefined, next: R | undefined, changes: Step[]) => {
      const repair = before && next && repairs && hasFailed(before) ? [repairOf(before)] : [];
      const after =
        next && repair.length > 0 ? withProperties(next, { provisioningState: 'Succeeded' }) : next;
      return { after: changes.length + repair.length > 0 ? after : before, steps: [...repair, ...changes] };
    };
    if (op.kind === 'group') {
      const { group } = state;
      const next = 'uids' in op.edit && isMet(group, op.edit) ? group : reviseGroup(group, [op.edit], fail);
      const { after = group, steps } = outcome(group, next, groupChanges(group, next));
      this.state = { ...state, group: after };
      return steps;
    }
    if (op.kind === 'balancer') {
      const before = state[op.side];
      const next = editBalancer(spec, op.side, before, op.edit);
      const { after, steps } = outcome(before, next, balancerChanges(before, next));
      this.state = { ...state, [op.side]: after };
      return steps;
    }
    if (op.kind !== 'ip') return [];
    const before = state.ips.get(lower(op.edit.id));
    const next = editIp(spec, before, op.edit);
    const { after, steps } = outcome(before, next, ipChanges(before, next));
    if (after && after !== before)
      this.state = { ...state, ips: new Map(state.ips).set(lower(op.edit.id), after) };
    // A public IP has no address, and cannot be attached, until its operation has ended.
    const waits = before && repairs && steps.length === 0 && isBusy(before);
    return waits
      ? [{ action: 'update', resource: 'public IP', summary: `finish public IP ${before.name}` }]
      : steps;
  }
}

const repairOf = ({ id, name }: Resource): Step => ({
  action: 'update',
  resource: nameOf(collectionOf(id)),
  summary: `repair ${name}, which is in the state Failed`,
});
