import { parseJson } from '@fairlead/core/internal';
import * as z from 'zod';

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The API server names a writer after its program: ours, and those of the controllers that we replace. */
const CLOUD_CONTROLLER = /^(fairlead|hyperkube)$|(^|-)((cloud|kube)-controller-manager|o?ccm)$/;

const keys = z.record(z.string(), z.unknown()).transform(Object.keys).optional();

export const managedFieldsSchema = z.array(
  z.object({
    manager: z.string().optional(),
    subresource: z.string().optional(),
    fieldsV1: z.object({ 'f:metadata': z.object({ 'f:annotations': keys }).optional() }).optional(),
  }),
);

const lastAppliedSchema = z.object({ metadata: z.object({ annotations: keys }) });

/**
 * The annotations that a person set, by hand or through a deployment tool. `kubectl apply` does not become
 * the manager of a value that was already there, so its own record counts too.
 */
export function userAnnotations(
  annotations: Record<string, string> = {},
  managedFields: z.output<typeof managedFieldsSchema> = [],
): string[] {
  const managed = managedFields
    .filter(({ manager = '', subresource }) => subresource !== 'status' && !CLOUD_CONTROLLER.test(manager))
    .flatMap(({ fieldsV1 }) => fieldsV1?.['f:metadata']?.['f:annotations'] ?? [])
    .map((field) => field.replace(/^f:/, ''));
  const record = annotations[LAST_APPLIED];
  const applied = (record && lastAppliedSchema.safeParse(parseJson(record)).data?.metadata.annotations) || [];
  const set = new Set([...managed, ...applied]);
  return Object.keys(annotations).filter((key) => key !== LAST_APPLIED && set.has(key));
}
