export interface FieldChange {
  field: string;
  from?: unknown;
  to?: unknown;
}

/** One write, as people see it. */
export interface Step {
  action: 'create' | 'update' | 'delete';
  /** The cloud's word for the kind of thing, such as `listener`. */
  resource: string;
  /** Such as "create listener TCP:443". */
  summary: string;
  /** Traffic that both the old and the new spec allow stops for a while. */
  breaksTraffic?: boolean | undefined;
  changes?: FieldChange[] | undefined;
  /** The address that this step gives back to the cloud for good. */
  releases?: string | undefined;
  /** Whose resource this step takes over, such as "Service dns/dns of cluster blue". */
  takesOverFrom?: string | undefined;
  /** It writes only tags, so traffic is as it was. */
  onlyMarks?: boolean | undefined;
}

/** Something that the Service's owner should know. It becomes an Event. */
export interface Notice {
  /** `refusal` means that part of the spec is not in force, and turns `LoadBalancerReady` false. */
  level: 'info' | 'warning' | 'refusal';
  /** UpperCamelCase, as Events have it. */
  reason: string;
  /** The cause and the fix. */
  message: string;
}

/** No steps means no write. */
export interface Plan<S extends Step = Step> {
  steps: S[];
  notices: Notice[];
  /** Another controller made the load balancer, and it has no mark yet. */
  adopts?: boolean | undefined;
}

export const warning = (reason: string, message: string): Notice => ({ level: 'warning', reason, message });
export const refusal = (reason: string, message: string): Notice => ({ level: 'refusal', reason, message });

/** The wanted fields that differ. Undefined means "any", null equals absent, and lists are sets. */
export function diffFields(actual: object, wanted: object): FieldChange[] {
  return Object.entries(wanted).flatMap(([field, to]: [string, unknown]) => {
    const from = (actual as Record<string, unknown>)[field];
    return to === undefined || fingerprint(from) === fingerprint(to) ? [] : [{ field, from, to }];
  });
}

function fingerprint(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(fingerprint).sort().join()}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
  const present = Object.entries(value).filter(([, item]) => item != null);
  return `{${present
    .map(([key, item]) => `${JSON.stringify(key)}:${fingerprint(item)}`)
    .sort()
    .join()}}`;
}
