import { hash } from 'node:crypto';
import { readMarks, type Call, type Mark, type Tags } from '@fairlead/core';
import type { Job, Session } from './api/session.ts';

export type Taggable = 'PublicIpAddress' | 'LoadBalancer' | 'FirewallRule';

/** On an address that CloudStack picked: the Service that it was picked for. If that one names it later, it is kept. */
export const CHOSEN_TAG = 'fairlead-chosen-for';
/** On a rule, written first: a firewall rule with these sources is ours, even if its own mark never landed. */
export const OPENS_TAG = 'fairlead-opens-';
/** On a rule: the firewall rule with this id is on its port, and is somebody else's. */
export const SPARES_TAG = 'fairlead-spares-';
/** On a rule that `--adopt-from` took, so that the Service that had it knows, whatever its status says. */
export const TAKEN_TAG = 'fairlead-taken-from-';
/** On a network's source NAT address, until the address that the job in its value allocates has its mark. */
export const CLAIM_TAG = 'fairlead-claim-';

const MARK_TAG = 'fairlead-service-';
/** A tag cannot be edited, so this copy stands in while a mark is deleted and written again. */
const STAND_IN_TAG = 'fairlead-rewriting-';

const digest = (text: string) => hash('sha256', text).slice(0, 16);

export const opensTag = (cidrs: readonly string[]) => OPENS_TAG + digest(cidrs.toSorted().join());

/**
 * `owner` is the former Service's UID, or `<cluster id>/<UID>` where its successor has the same UID. It is hashed, so
 * that nothing that searches tags for a UID takes it for a mark.
 */
export const takenTag = (owner: string) => TAKEN_TAG + digest(owner);

export function pickTags(tags: Tags, wanted: (key: string, value: string) => boolean): Tags {
  return Object.fromEntries(Object.entries(tags).filter(([key, value]) => wanted(key, value)));
}

export const tagsStarting = (tags: Tags, prefix: string) => pickTags(tags, (key) => key.startsWith(prefix));

export const fairleadTags = (tags: Tags) => tagsStarting(tags, 'fairlead-');

function renamed(tags: Tags, from: string, to: string): Tags {
  const pairs = Object.entries(tagsStarting(tags, from));
  return Object.fromEntries(pairs.map(([key, value]) => [key.replace(from, to), value]));
}

const parsedMarks = new WeakMap<Tags, Mark[]>();

/** Every Service looks through the same shared list, so each resource's tags are read once. */
export function marksOf({ tags }: { tags: Tags }): Mark[] {
  const marks = parsedMarks.get(tags) ?? readMarks({ ...renamed(tags, STAND_IN_TAG, MARK_TAG), ...tags });
  parsedMarks.set(tags, marks);
  return marks;
}

/** False for a while after the role has refused either command. Tags are then only read. */
export const writesTags = ({ client }: Session) =>
  !client.denies('createTags') && !client.denies('deleteTags');

export interface TagChange {
  type: Taggable;
  id: string;
  from: Tags;
  to: Tags;
}

type TagCommand = 'createTags' | 'deleteTags';

/** Undefined where there is nothing to write, or the role does not allow it. */
export async function submitTags(
  session: Session,
  command: TagCommand,
  { type, ids, tags }: { type: Taggable; ids: string[]; tags: Tags },
  call: Call,
): Promise<Job | undefined> {
  const pairs = Object.entries(tags).flatMap(([key, value], index): [string, string][] => [
    [`tags[${index}].key`, key],
    [`tags[${index}].value`, value],
  ]);
  // With no tags named, deleteTags would delete everyone's.
  if (pairs.length === 0 || !writesTags(session)) return undefined;
  return session.submit(
    command,
    { resourcetype: type, resourceids: ids, ...Object.fromEntries(pairs) },
    call,
  );
}

/** Takes Fairlead's tags on a resource from one set to another, adding before it removes. */
export async function retag(session: Session, { type, id, ...change }: TagChange, call: Call): Promise<void> {
  const write = async (command: TagCommand, tags: Tags) =>
    (await submitTags(session, command, { type, ids: [id], tags }, call))?.result();
  const [from, to] = [fairleadTags(change.from), fairleadTags(change.to)];
  const edited = pickTags(to, (key, value) => key in from && from[key] !== value);
  const standIns = renamed(edited, MARK_TAG, STAND_IN_TAG);
  await write(
    'createTags',
    pickTags({ ...to, ...standIns }, (key) => !(key in from)),
  );
  await write(
    'deleteTags',
    pickTags(from, (key) => key in edited),
  );
  await write('createTags', edited);
  await write(
    'deleteTags',
    pickTags({ ...standIns, ...from }, (key) => !(key in to)),
  );
}
