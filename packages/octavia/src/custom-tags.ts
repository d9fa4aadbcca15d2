import { hash } from 'node:crypto';
import { FairleadError, printable, type ServiceRef, type ValueType } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';

const LONGEST_TAG = 255;
const RESERVED = /^(fairlead-|kube_service_)/;
/** Followed by `<hash of the Service's namespace/name>.<hash of the tag>`, so that it outlives the Service's UID. */
const RECORD_PREFIX = 'fairlead-added.';

/** Octavia's database takes two tags for the same if they differ only in case or accents. */
const folded = (tag: string) => tag.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
const digest = (text: string) => hash('sha256', text).slice(0, 12);

function checkTag(tag: string): void {
  const refuse = (cause: string, fix: string) => {
    throw new FairleadError('invalid', `the tag "${printable(tag, 80)}" ${cause}`, { fix });
  };
  if (RESERVED.test(folded(tag)))
    refuse(
      'would pass for a mark of ownership',
      'Use no tag that starts with fairlead- or kube_service_. If another controller has added it, take it off the resource too.',
    );
  if (tag.length > LONGEST_TAG) refuse(`has over ${LONGEST_TAG} characters`, 'Shorten it.');
  if (/[\p{C}\u{10000}-\u{10ffff}]/u.test(tag))
    refuse('has a character that Octavia cannot store', 'Remove control characters and emoji.');
}

/** White space ends a tag too, as it does upstream. */
export const tagList: ValueType<string[]> = {
  name: 'list of tags',
  parse(text) {
    const tags = text.split(/[\s,]+/).filter(Boolean);
    tags.forEach(checkTag);
    return [...new Map(tags.toReversed().map((tag) => [folded(tag), tag])).values()].reverse();
  },
};

/**
 * A resource's tags once this Service's custom ones are `wanted`. Each tag that Fairlead adds has a record for every
 * Service that asks for it, and goes with the last record. A tag that was there before has none, and so never goes.
 */
export function withCustomTags(
  present: readonly string[],
  service: ServiceRef,
  wanted: readonly string[] = [],
): string[] {
  const records = present.filter((tag) => tag.startsWith(RECORD_PREFIX));
  if (records.length + wanted.length === 0) return [...present];
  const own = `${RECORD_PREFIX}${digest(serviceKey(service))}.`;
  const recordsOf = (tag: string) => records.filter((record) => record.endsWith(`.${digest(tag)}`));
  const isOnlyOurs = (tag: string) => recordsOf(tag).join() === own + digest(tag);
  const spellings = new Map(present.map((tag) => [folded(tag), tag]));
  const added = wanted.flatMap((asked) => {
    const tag = spellings.get(folded(asked));
    return tag && recordsOf(tag).length === 0 ? [] : [tag ?? asked, own + digest(tag ?? asked)];
  });
  return [...new Set([...present.filter((tag) => !tag.startsWith(own) && !isOnlyOurs(tag)), ...added])];
}
