import { diffFields, type FieldChange, type Step } from '@fairlead/core';
import { lower } from './ids.ts';

interface Named {
  name: string;
  properties: object;
}

/** Unlike `diffFields` it counts a field that has gone, and an empty list is no list. */
export function changedFields(before: object, after: object): FieldChange[] {
  const plain = (fields: object) =>
    Object.fromEntries(
      Object.entries(fields).map(([key, value]: [string, unknown]) => [
        key,
        Array.isArray(value) && value.length === 0 ? null : (value ?? null),
      ]),
    );
  const gone = Object.fromEntries(Object.keys(before).map((key) => [key, null]));
  return diffFields(plain(before), { ...gone, ...plain(after) });
}

export function step(
  action: Step['action'],
  resource: string,
  name: string,
  changes: FieldChange[] = [],
): Step {
  return { action, resource, summary: `${action} ${resource} ${name}`, changes };
}

/** The step from one version of a thing to the next, if they differ. */
export function changeBetween(
  resource: string,
  name: string,
  before: object | undefined,
  after: object | undefined,
): Step[] {
  if (before === after) return [];
  if (!after) return [step('delete', resource, name)];
  const changes = changedFields(before ?? {}, after);
  if (!before) return [step('create', resource, name, changes)];
  const onlyMarks = changes.every(({ field }) => field.startsWith('fairlead-'));
  return changes.length === 0
    ? []
    : [{ ...step('update', resource, name, changes), ...(onlyMarks && { onlyMarks }) }];
}

export function childChanges(
  resource: string,
  before: readonly Named[] = [],
  after: readonly Named[] = [],
): Step[] {
  // A child that no edit touched is the same object.
  const [had, has] = [new Set(before), new Set(after)];
  const byName = (children: Set<Named>) => new Map([...children].map((child) => [lower(child.name), child]));
  const [old, next] = [byName(had.difference(has)), byName(has.difference(had))];
  return [
    ...[...next].flatMap(([key, { name, properties }]) =>
      changeBetween(resource, name, old.get(key)?.properties, properties),
    ),
    ...[...old].filter(([key]) => !next.has(key)).map(([, { name }]) => step('delete', resource, name)),
  ];
}

/** Whether a child already has these fields. Undefined means any; ARM leaves out what is false. */
export function satisfies(properties: object, wanted: object): boolean {
  const plain = (field: string, value: unknown) => {
    const text = JSON.stringify((value as { id?: string } | null)?.id ?? (value || null));
    return field === 'requestPath' ? text : lower(text);
  };
  return Object.entries(wanted).every(
    ([field, value]) =>
      value === undefined ||
      plain(field, value) === plain(field, (properties as Record<string, unknown>)[field]),
  );
}
