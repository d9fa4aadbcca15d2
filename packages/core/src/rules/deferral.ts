import { heldFields, holdTags, type Tags } from '../marks.ts';
import type { Notice } from '../plan.ts';
import type { ServiceRef } from '../service.ts';
import { notices } from './notices.ts';
import type { Judged } from './ownership.ts';

/**
 * The differences that adoption reports and does not mend, by a short name that is stored in tags. `difference` is
 * a clause, and `edit` names what decides it. A field with null is recorded and not reported.
 */
export type AdoptionTable = Readonly<Record<string, { difference: string; edit: string } | null>>;

export interface AdoptionFacts {
  /** For each field of the table: the Service's input that decides it. An edit of it ends the deferral. */
  inputs: Readonly<Record<string, unknown>>;
  /** The fields in which the cloud differs from the Service now. */
  differing: readonly string[];
  /** The tags in which earlier passes recorded their deferrals. */
  record: Tags;
}

export interface DeferredChanges {
  fields: string[];
  /** Write them in the same request as the mark, so that a crash cannot part them. */
  tags: Tags;
  notices: Notice[];
}

/** A difference is deferred if it was there at adoption, and its input has not been edited since. */
export function deferChanges(
  owner: ServiceRef,
  balancer: Pick<Judged, 'ownership' | 'ownMarks'> | undefined,
  table: AdoptionTable,
  { inputs, differing, record }: AdoptionFacts,
): DeferredChanges {
  const recorded = [owner, ...(balancer?.ownMarks ?? [])].flatMap((mark) =>
    Object.keys(heldFields(record, mark, inputs)),
  );
  const fields = Object.keys(table).filter(
    (field) => differing.includes(field) && (balancer?.ownership === 'adopted' || recorded.includes(field)),
  );
  return {
    fields,
    tags: holdTags(owner, Object.fromEntries(fields.map((field) => [field, inputs[field]]))),
    notices: fields.flatMap((field) => {
      const report = table[field];
      return report ? notices.deferred(report.difference, report.edit) : [];
    }),
  };
}
