import * as z from 'zod';

/** Servers send null, or nothing, for what is not set. These read both as one value. */
export const orElse = <T, Fallback>(schema: z.ZodType<T>, fallback: Fallback) =>
  schema.nullish().transform((value): T | Fallback => value ?? fallback);

export const listOf = <T>(item: z.ZodType<T>) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);

export const string = z.string();
export const number = z.number();
export const text = orElse(string, '');
export const textOrNull = orElse(string, null);
export const numberOrNull = orElse(number, null);
export const offByDefault = orElse(z.boolean(), false);
export const onByDefault = orElse(z.boolean(), true);
export const texts = listOf(string);
export const references = listOf(z.object({ id: string }));
export const textMap = z
  .record(string, string)
  .nullish()
  .transform((map) => map ?? {});

/** What Neutron's and Octavia's resources all have. Old servers send only `tenant_id`. */
export const standard = {
  id: string,
  name: text,
  description: text,
  tags: texts,
  project_id: text,
  tenant_id: text,
  created_at: text,
};
