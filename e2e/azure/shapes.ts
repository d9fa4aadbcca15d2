/** Reduces a write to its shapes: short statements that hold no name, address or number. */
import type { AzureWrite } from '@fairlead/simulator/azure';

/** What replies add. A client may send these back or leave them out. */
const READ_ONLY = new Set(['id', 'name', 'etag', 'type', 'provisioningState', 'defaultSecurityRules']);
/** The fields whose value is part of the shape. Booleans always are. */
const CHOICES =
  /^(protocol|access|direction|loadDistribution|adminState|sku\.name|\w+(AllocationMethod|Version))$/;
const CHILDREN = ['frontendIPConfigurations', 'backendAddressPools', 'probes', 'loadBalancingRules'];
/** A client cannot avoid these, since others write too. */
const RACES = [409, 412, 429];

const typeOf = (id: string) =>
  id
    .split('/')
    .slice(7)
    .filter((_, at) => at % 2 === 0)
    .join('/');
const isObject = (value: unknown) => typeof value === 'object' && value !== null;
const isEmpty = (value: unknown) =>
  value === undefined || value === null || (isObject(value) && Object.keys(value).length === 0);
const keyOf = (item: any) => String(item?.name ?? item?.id ?? item).toLowerCase();

/** How `sent` differs from what the client had read. A field that is merely sent back says nothing about the client. */
function* differences(path: string[], sent: any, read: any): Generator<string> {
  const field = path.filter((part) => part !== 'properties').join('.');
  if (isEmpty(sent)) {
    if (!isEmpty(read)) yield `${isObject(sent) ? 'takes from' : 'leaves out'} ${field}`;
  } else if (path.at(-1) === 'tags') {
    if (JSON.stringify(Object.entries(sent).sort()) !== JSON.stringify(Object.entries(read ?? {}).sort()))
      yield 'sets tags';
  } else if (Array.isArray(sent)) {
    const before = new Map((read ?? []).map((item: unknown) => [keyOf(item), item]));
    for (const item of sent) {
      yield* differences(path, item, before.get(keyOf(item)));
      before.delete(keyOf(item));
    }
    if (before.size > 0) yield `takes from ${field}`;
  } else if (!isObject(sent)) {
    const isChoice = typeof sent === 'boolean' || CHOICES.test(path.at(-1)!) || CHOICES.test(field);
    if (sent !== read) yield `sets ${field}${isChoice ? ` to ${sent}` : ''}`;
  } else if (path.length > 0 && sent.id && !sent.properties) {
    if (keyOf(sent) !== String(read?.id).toLowerCase()) yield `sets ${field}`;
  } else {
    if (path.length > 0 && sent.name && !read && path[0] !== 'sku') yield `adds to ${field}`;
    for (const key of new Set([...Object.keys(sent), ...Object.keys(read ?? {})]))
      if (!READ_ONLY.has(key) || field === 'sku') yield* differences([...path, key], sent[key], read?.[key]);
  }
}

export function shapesOf({ method, id, headers, body, before, status }: AzureWrite): string[] {
  const [sent, read] = [body as any, before as any];
  const kind = `${method} ${typeOf(id)}`;
  const request = `${kind} (${read?.properties.provisioningState ?? 'new'})`;
  const children = CHILDREN.filter((name) => sent?.properties?.[name]?.length);
  const spelling = (text: string) => text.split('/').at(-1);
  return [
    `${request}: is sent`,
    ...['if-match', 'if-none-match'].flatMap((name) => (name in headers ? `${request}: has ${name}` : [])),
    ...(kind === 'PUT loadBalancers' ? [`${request}: holds ${children.join(', ') || 'nothing'}`] : []),
    ...(read && spelling(read.id) !== spelling(id) ? [`${request}: respells the name`] : []),
    ...(status >= 400 && !RACES.includes(status) ? [`${request}: is refused with ${status}`] : []),
    ...(sent ? differences([], sent, read).map((difference) => `${kind}: ${difference}`) : []),
  ];
}
