import type { Step } from '../plan.ts';
import { ADDRESS_PART, type Problem } from './problems.ts';

/**
 * What a step does to what is there.
 * - `mark` writes only tags.
 * - `narrow` admits fewer sources, and changes nothing else.
 * - `members` makes a pool that exists follow the targets, with the access and routes that they need.
 * - `widen` builds, fills or opens something new, or changes a setting.
 * - `remove` takes down what the Service no longer needs.
 */
export type Effect = 'mark' | 'narrow' | 'members' | 'widen' | 'remove';

/** A step with all that running it needs. It is JSON. */
export interface PlannedStep<Op = unknown> extends Step {
  effect: Effect;
  /**
   * The listeners that it is for, by `listenerKey`, or `ADDRESS_PART`. A removal also lists those that replace it.
   * Leave it out for a step that the whole load balancer needs.
   */
  parts?: readonly string[] | undefined;
  /** The id, among the facts, of the load balancer or address that it marks, changes or deletes as a whole. */
  subject?: string | undefined;
  op: Op;
}

/** Steps of one effect that must not run. With neither list, it covers them all. */
export interface Freeze {
  effect: Effect;
  only?: readonly string[] | undefined;
  except?: readonly string[] | undefined;
}

const CHANGES: Freeze[] = [{ effect: 'widen' }, { effect: 'remove' }];

export function frozenBy({ concerns }: Problem): Freeze[] {
  if (typeof concerns !== 'string') return CHANGES.map((freeze) => ({ ...freeze, only: [concerns.part] }));
  // Turning internal narrows too, and does not depend on the ranges.
  return concerns === 'sourceRanges' ? [...CHANGES, { effect: 'narrow', except: [ADDRESS_PART] }] : CHANGES;
}

/** After the cloud has failed a step. Nothing is removed, since what failed may have been its replacement. */
export function frozenAfter({ effect, parts }: Pick<PlannedStep, 'effect' | 'parts'>): Freeze[] {
  const only = parts?.length ? parts : undefined;
  const opens: Freeze = {
    effect: 'widen',
    only: effect === 'narrow' || effect === 'mark' ? undefined : only,
  };
  return effect === 'remove' ? [{ effect }] : [{ effect, only }, opens, { effect: 'remove' }];
}

export function isFrozen(
  freezes: readonly Freeze[],
  { effect, parts = [] }: Pick<PlannedStep, 'effect' | 'parts'>,
): boolean {
  const touches = (listed: readonly string[]) => parts.some((part) => listed.includes(part));
  return freezes.some(
    ({ effect: frozen, only, except }) =>
      frozen === effect && (!only || touches(only)) && !(except && touches(except)),
  );
}

const SAFE_ORDER: Effect[] = ['mark', 'narrow', 'members', 'widen', 'remove'];

/** Sorts steps by effect, for a cloud that needs no order of its own. Steps of one effect keep theirs. */
export function inSafeOrder<S extends Pick<PlannedStep, 'effect'>>(steps: readonly S[]): S[] {
  return steps.toSorted((a, b) => SAFE_ORDER.indexOf(a.effect) - SAFE_ORDER.indexOf(b.effect));
}
