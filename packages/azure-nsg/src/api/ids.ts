type Text = string | null | undefined;

export const lower = (text: Text) => (text ?? '').toLowerCase();

/** ARM compares ids, names and enumerations without case, and its replies change their case. */
export const same = (a: Text, b: Text) =>
  a === b || ((a?.length ?? 0) === (b?.length ?? 0) && lower(a) === lower(b));

export const nameOf = (id: Text) => id?.slice(id.lastIndexOf('/') + 1) ?? '';
/** The path that lists a resource and its siblings. */
export const collectionOf = (id: string) => id.slice(0, id.lastIndexOf('/'));
export const parentOf = (id: string) => collectionOf(collectionOf(id));
export const groupOf = (id: string) => id.split('/')[4] ?? '';

/** The path under which a provider's resources lie. Without a group, that of the whole subscription. */
export function providerPath(provider: 'Network' | 'Compute', subscription: string, group?: string): string {
  return `/subscriptions/${subscription}${group ? `/resourceGroups/${group}` : ''}/providers/Microsoft.${provider}`;
}
