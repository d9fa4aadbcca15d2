import { randomUUID } from 'node:crypto';
import { diffFields, FairleadError, HttpError, isKind, waitFor, type Call, type Tags } from '@fairlead/core';
import * as z from 'zod';
import { RELEASING_TAG } from '../api/records.ts';
import type { Job } from '../api/session.ts';
import { claimKey, REQUEST_LIFE_MS } from '../claims.ts';
import type { Allocation, Release } from '../diff/ops.ts';
import type { Readers } from '../observe.ts';
import { fairleadTags, retag, submitTags } from '../tags.ts';
import type { Lanes, RankedCall } from './lanes.ts';
import type { NewMarks } from './new-marks.ts';

export interface Writers extends Readers {
  lanes: Lanes;
  newMarks: NewMarks;
}

/** A request that was cut off after this long was waiting for the account's lock, and the server still works on it. */
const LOCK_WAIT_MS = 5000;

const allocated = z.object({ ipaddress: z.object({ ipaddress: z.string() }) });

const retagAddress = ({ session }: Writers, id: string, from: Tags, to: Tags, call: Call) =>
  retag(session, { type: 'PublicIpAddress', id, from, to }, call);

/** Another request now would take a second address, so this waits for the job of one that is still inside the server. */
async function submit(
  { session }: Writers,
  { network, wanted }: Allocation,
  customjobid: string,
  call: Call,
): Promise<Job> {
  const { clock } = session.runtime;
  const place = network.vpcid ? { vpcid: network.vpcid } : { networkid: network.id };
  const parameters = { ...session.scope, ...place, ipaddress: wanted?.ipaddress, customjobid };
  const sentAt = clock.now();
  try {
    return await session.submit('associateIpAddress', parameters, call);
  } catch (error) {
    const waitedMs = clock.now() - sentAt;
    if (!(error instanceof FairleadError && error.outcomeUnknown) || waitedMs < LOCK_WAIT_MS) throw error;
    const options = { ...call, clock, what: "the account's lock", timeoutMs: REQUEST_LIFE_MS - waitedMs };
    const job = await waitFor((poll) => session.findJob(customjobid, poll), options);
    return session.job('associateIpAddress', { jobid: customjobid, id: job.jobinstanceid }, call);
  }
}

async function request(writers: Writers, allocation: Allocation, jobid: string, call: Call): Promise<Job> {
  const { wanted, reserved } = allocation;
  try {
    return await submit(writers, allocation, jobid, call);
  } catch (error) {
    if (!wanted || !(error instanceof HttpError && [431, 533].includes(error.status))) throw error;
    // No job was made, so its id is still unused.
    if (!wanted.required && !reserved)
      return submit(writers, { ...allocation, wanted: undefined }, jobid, call);
    throw new FairleadError('refused', `${wanted.ipaddress} cannot be allocated: ${error.message}`, {
      fix: "Ask for an address that is free, or that the account holds on the nodes' network.",
      retryable: true,
    });
  }
}

/** Gives the address that the job allocated. */
async function markWhileRunning(writers: Writers, job: Job, tags: Tags, call: Call): Promise<string> {
  try {
    await writers.newMarks.addDuring(job, 'PublicIpAddress', tags, call);
  } catch (error) {
    await job.result().catch(async (cause: unknown) => {
      // A failed job may free the address, and leaves its tags.
      if (isKind(cause, 'failed', 'quota', 'refused'))
        await retagAddress(writers, job.id, tags, {}, call).catch(() => {});
      throw cause;
    });
    // An earlier holder's tags may still be there, and a key cannot be written twice.
    const left = isKind(error, 'failed') && (await writers.inventory.site(job.id, call))?.address.storedTags;
    if (!left) throw error;
    await retagAddress(writers, job.id, left, tags, call);
  }
  const given = allocated.safeParse(await job.result()).data?.ipaddress.ipaddress;
  if (!given) throw new FairleadError('conflict', 'associateIpAddress ended without naming the address');
  return given;
}

/** Claims, allocates and marks an address. The caller withdraws the claim, beside the steps that follow. */
export async function allocate(writers: Writers, uid: string, allocation: Allocation, call: Call) {
  const { claimOn, reserved, tags } = allocation;
  // Never the same twice: the server refuses a used id only after it has taken an address, and keeps that.
  const jobid = randomUUID();
  const claim = claimOn && !reserved ? { [claimKey(uid)]: jobid } : {};
  const [type, id] = ['PublicIpAddress', claimOn ?? ''] as const;
  // Nothing waits for this job: a claim that stays does no harm, and the next pass deletes it.
  const withdrawClaim = () =>
    submitTags(writers.session, 'deleteTags', { type, ids: [id], tags: claim }, call);
  await writers.newMarks.add({ type, id, tags: claim }, call);
  if (!reserved) writers.allocationJobs.set(uid, jobid);
  const job = await writers.lanes
    .allocation(call, () => request(writers, allocation, jobid, call))
    .catch(async (error: unknown) => {
      if (error instanceof FairleadError && !error.outcomeUnknown && error.kind !== 'timeout') {
        writers.allocationJobs.delete(uid);
        await withdrawClaim().catch(() => {});
      }
      throw error;
    });
  return { id: job.id, ipaddress: await markWhileRunning(writers, job, tags, call), withdrawClaim };
}

/** Releasing deletes every rule on the address, whoever made it, so this looks once more just before. */
export async function release(
  writers: Writers,
  { id, router, withRules, tags }: Release,
  call: RankedCall,
): Promise<void> {
  const { session, inventory, lanes } = writers;
  const site = await inventory.site(id, call);
  if (!site) return;
  const { address } = site;
  const forwardings = address.state === 'Allocated' ? await inventory.forwardings(id, call) : [];
  const parts = [...site.rules, ...site.firewall, ...forwardings];
  const isRetagged = diffFields({ tags: fairleadTags(address.tags) }, { tags }).length > 0;
  if (isRetagged || address.isstaticnat || parts.some((part) => !withRules.includes(part.id)))
    throw new FairleadError('conflict', `${address.ipaddress} has changed since it was read`);
  // Before 4.17.1 the tags would pass to the address's next holder.
  const leavesTags = session.client.version && !session.client.atLeast('4.17.1');
  const last = { ...tags, ...(address.allocated && { [RELEASING_TAG]: address.allocated }) };
  if (leavesTags) await retagAddress(writers, id, address.storedTags, last, call);
  const run = () => session.run('disassociateIpAddress', { id }, call);
  await (site.rules.length > 0 ? lanes.balancer(router, call, run) : run());
  if (leavesTags) await retagAddress(writers, id, last, {}, call);
}
