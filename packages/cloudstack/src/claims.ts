import { allFinished, type Call } from '@fairlead/core';
import type { Session } from './api/session.ts';
import type { Inventory, AddressWithRules } from './api/inventory.ts';
import { CLAIM_TAG, marksOf, tagsStarting } from './tags.ts';

/** A request waits up to 5 minutes for the account's lock, and makes its job only afterwards. */
export const REQUEST_LIFE_MS = 6 * 60_000;

/**
 * An allocation takes no name or tag, but it does take the id of its job. That id is recorded beforehand, as a claim,
 * and the server's record of the job names the address.
 */
export interface Claim {
  jobid: string;
  /** The tag that holds it. Undefined for one that only this process remembers. */
  tag: { addressId: string; key: string } | undefined;
  /** `awaited` has no job yet, and its request may still be inside the server. */
  state: 'awaited' | 'running' | 'failed' | 'ended';
  /** The address that it got, unless that has gone to somebody else since. */
  site: AddressWithRules | undefined;
}

interface Sources {
  session: Session;
  inventory: Inventory;
}

/** The time in the key says when a claim with no job can be given up. */
export const claimKey = (uid: string) => `${CLAIM_TAG}${uid}.${Date.now()}`;

async function follow(
  { session, inventory }: Sources,
  uid: string,
  { jobid, tag }: Pick<Claim, 'jobid' | 'tag'>,
  call: Call,
): Promise<Claim> {
  const job = await session.findJob(jobid, call);
  const isYoung = Date.now() - Number(tag?.key.slice(`${CLAIM_TAG}${uid}.`.length)) < REQUEST_LIFE_MS;
  if (!job) return { jobid, tag, state: isYoung ? 'awaited' : 'ended', site: undefined };
  const site = job.jobinstanceid ? await inventory.site(job.jobinstanceid, call) : undefined;
  const marks = site ? marksOf(site.address) : [];
  // An address keeps its id when it is released, so the id alone does not show that it is the same allocation.
  const isSame =
    Date.parse(site?.address.allocated ?? '') <= Date.parse(job.created) &&
    (marks.length === 0 || marks.some((mark) => mark.uid === uid));
  const state = (['running', 'ended'] as const)[job.jobstatus] ?? 'failed';
  const isLeft = state !== 'failed' || site?.address.state === 'Allocating';
  return { jobid, tag, state, site: isSame && isLeft ? site : undefined };
}

/** What has become of the Service's allocations that were cut short. */
export function followClaims(
  sources: Sources,
  { uid, sites, remembered }: { uid: string; sites: AddressWithRules[]; remembered: string | undefined },
  call: Call,
): Promise<Claim[]> {
  const tagged = sites
    .filter(({ address }) => address.issourcenat)
    .flatMap(({ address }) =>
      Object.entries(tagsStarting(address.tags, CLAIM_TAG + uid))
        .filter(([key]) => key.replace(/\.\d+$/, '') === CLAIM_TAG + uid)
        .map(([key, jobid]) => ({ jobid, tag: { addressId: address.id, key } })),
    );
  const untagged =
    remembered && !tagged.some(({ jobid }) => jobid === remembered)
      ? [{ jobid: remembered, tag: undefined }]
      : [];
  return allFinished([...tagged, ...untagged].map((claim) => follow(sources, uid, claim, call)));
}
