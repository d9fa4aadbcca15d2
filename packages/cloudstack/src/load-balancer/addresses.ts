import {
  allFinished,
  FairleadError,
  isKind,
  KEEP_TAG,
  HttpError,
  KeyedLock,
  withoutMark,
} from '@fairlead/core';
import type { Call, ServiceCall, Tags } from '@fairlead/core';
import * as z from 'zod';
import { lists, type Network } from '../api/records.ts';
import type { Session } from '../api/session.ts';
import { claimTags, leastSought, wentToAnother } from './claims.ts';
import type { Inventory, Site } from './inventory.ts';
import { isIdle, othersUse, type Owner } from './ownership.ts';
import type { AddressHandle, Allocation, Claim, Handle } from './steps.ts';
import { marksOf, retag } from './tags.ts';

/** What is known of an allocation whose mark has not landed. */
interface Attempt {
  /** From the reply. */
  id?: string;
  /** If it was asked for by name. */
  ipaddress?: string | undefined;
  /** What looked leaked before the first attempt. */
  idle: AddressHandle[];
}

const allocated = z.object({ ipaddress: z.object({ ipaddress: z.string() }) });

const unobtainable = (ipaddress: string, cause: Error) =>
  new FairleadError('refused', `${ipaddress} cannot be allocated: ${cause.message}`, {
    fix: "Ask for an address that is free, or that the account holds on the nodes' network.",
    retryable: true,
  });

/**
 * Allocates and releases public addresses. An allocation takes no name or tag, so until its mark lands only
 * this process, or a claim, knows whose it is.
 */
export class Addresses {
  readonly #session: Session;
  readonly #inventory: Inventory;
  readonly #attempts = new Map<string, Attempt>();
  /** The ids that the server gave this process. However idle an older list shows them, they are no leak. */
  readonly #answered = new Set<string>();
  /** Free addresses that Services are about to ask for. */
  readonly #picked = new Set<string>();
  readonly #leaving = new KeyedLock();

  constructor(session: Session, inventory: Inventory) {
    this.#session = session;
    this.#inventory = inventory;
  }

  awaitsMark(owner: Owner, site: Site, claims: Claim[], call: ServiceCall): boolean {
    const { id, ipaddress } = site.address;
    const attempt = this.#attempts.get(owner.ref.uid);
    if (marksOf(site.address).length > 0) return false;
    if (attempt?.id !== undefined) return attempt.id === id;
    const claimed = claims.some((claim) => claim.ipaddress === ipaddress);
    if (claimed && wentToAnother(owner, site, call.services?.() ?? [])) return false;
    if (attempt?.ipaddress === ipaddress)
      return ![...this.#attempts.values()].some((other) => other.id === id);
    return claimed && isIdle(site) && !this.#answered.has(id);
  }

  /** For when every address of the Service has its mark, or is gone. */
  forget({ ref }: Owner): void {
    this.#attempts.delete(ref.uid);
  }

  async allocate(owner: Owner, allocation: Allocation, call: Call): Promise<void> {
    const { wanted, claim } = allocation;
    const picked = wanted ? undefined : await this.#pickInDoubt(owner, allocation, call);
    try {
      await this.#claim(owner, claim, picked, call);
      await this.#associate(owner, allocation, wanted?.ipaddress ?? picked, call);
    } catch (error) {
      const mayHaveIt = picked !== undefined && this.#attempts.get(owner.ref.uid)?.ipaddress === picked;
      if (!mayHaveIt) await this.#claim(owner, claim, undefined, call);
      if (!(wanted ?? picked) || !(error instanceof HttpError && [431, 533].includes(error.status)))
        throw error;
      if (!wanted) await this.#associate(owner, allocation, undefined, call);
      else if (!wanted.required)
        return await this.allocate(owner, { ...allocation, wanted: undefined }, call);
      else throw unobtainable(wanted.ipaddress, error);
    } finally {
      if (picked) this.#picked.delete(picked);
    }
    await this.#claim(owner, claim, undefined, call);
  }

  /** Releasing deletes every rule on the address, whoever made it, so this looks once more just before. */
  leave(owner: Owner, { id }: Handle, call: Call): Promise<void> {
    const work = async () => {
      const site = await this.#inventory.site(id, call);
      if (!site) return;
      const { address } = site;
      if (!owner.hasMarked(address))
        throw new FairleadError('conflict', `${address.ipaddress} has lost its mark`);
      const holding = owner.holding(site);
      const forwarded = async () =>
        address.state === 'Allocated' &&
        (await this.#inventory.forwardings(id, call)).some(({ ipaddressid }) => ipaddressid === id);
      if (
        KEEP_TAG in address.tags ||
        marksOf(address).length > 1 ||
        othersUse(holding) ||
        (await forwarded())
      ) {
        return this.#retag(id, address.tags, withoutMark(address.tags, owner.ref), call);
      }
      await this.#session.run('disassociateIpAddress', { id }, call);
      this.#answered.delete(id);
      this.forget(owner);
      // Before 4.17.1 the tags would pass to the address's next holder.
      if (!this.#session.client.atLeast('4.17.1')) await this.#retag(id, address.tags, {}, call);
    };
    return this.#leaving.run(id, work, call.signal);
  }

  async #associate(
    owner: Owner,
    { address, network, idle }: Allocation,
    ipaddress: string | undefined,
    call: Call,
  ): Promise<void> {
    const { uid } = owner.ref;
    const earlier = this.#attempts.get(uid);
    const attempt: Attempt = { ipaddress, idle: earlier?.idle ?? idle };
    this.#attempts.set(uid, attempt);
    const place = network.vpcid ? { vpcid: network.vpcid } : { networkid: network.id };
    const job = await this.#session
      .submit('associateIpAddress', { ...this.#session.scope, ...place, ipaddress }, call)
      .catch((error: unknown) => {
        if (error instanceof FairleadError && !error.outcomeUnknown) {
          if (earlier) this.#attempts.set(uid, earlier);
          else this.#attempts.delete(uid);
        }
        throw error;
      });
    address.id = attempt.id = job.id;
    this.#answered.add(job.id);

    // The mark goes on while the job still waits for the router, to keep the unmarked moment short.
    const tags = owner.addressTags({ ipaddress: ipaddress ?? '', tags: {} }, true);
    const [marking, result] = [this.#markNew(job.id, tags, call), job.result()];
    try {
      await allFinished([result, marking]);
    } catch (error) {
      // A failed job frees the address, and leaves its tags.
      if (
        await result.then(
          () => false,
          (cause) => isKind(cause, 'failed', 'quota', 'refused'),
        )
      ) {
        this.forget(owner);
        this.#answered.delete(job.id);
        await this.#retag(job.id, tags, {}, call).catch(() => {});
      }
      throw error;
    }
    this.forget(owner);
    const given = allocated.safeParse(await result).data?.ipaddress.ipaddress;
    if (!given) throw new FairleadError('conflict', 'associateIpAddress ended without naming the address');
    address.ipaddress = given;
  }

  /** An earlier holder's tags may still be there, and a key cannot be written twice. */
  async #markNew(id: string, tags: Tags, call: Call): Promise<void> {
    try {
      await this.#retag(id, {}, tags, call);
    } catch (error) {
      const left = isKind(error, 'failed') && (await this.#inventory.site(id, call))?.address.tags;
      if (!left) throw error;
      await this.#retag(id, left, tags, call);
    }
  }

  /**
   * An idle address may be this Service's leak, from a lost reply or an earlier process. The next one is then
   * claimed and asked for by name, so that nothing more can leak.
   */
  async #pickInDoubt(
    { ref }: Owner,
    { network, idle, claim }: Allocation,
    call: Call,
  ): Promise<string | undefined> {
    const attempt = this.#attempts.get(ref.uid);
    if (!attempt && idle.every(({ id }) => this.#answered.has(id))) return undefined;
    const free = await this.#freeAddresses(network, call);
    const spokenFor = new Set([
      ...this.#picked,
      ...(claim?.rivals ?? []),
      ...[...this.#attempts.values()].map(({ ipaddress }) => ipaddress),
    ]);
    const earlier = claim?.ipaddress ?? attempt?.ipaddress;
    const pick = free.find((ip) => ip === earlier) ?? leastSought(free.filter((ip) => !spokenFor.has(ip)));
    if (pick) this.#picked.add(pick);
    if (pick || !attempt) return pick;
    const suspects = idle.filter(({ id }) => !attempt.idle.some((old) => old.id === id));
    if (suspects.length === 0) return undefined;
    throw new FairleadError(
      'failed',
      `the reply to an allocation was lost, and ${suspects.map(({ ipaddress }) => ipaddress).join(' or ')} may be its address`,
      { fix: 'Release that address if nobody reserved it, or name it in spec.loadBalancerIP.' },
    );
  }

  /** Undefined withdraws the claim. */
  async #claim(
    owner: Owner,
    claim: Claim | undefined,
    ipaddress: string | undefined,
    call: Call,
  ): Promise<void> {
    if (!claim) return;
    await this.#retag(claim.id, claimTags(owner, claim.ipaddress), claimTags(owner, ipaddress), call);
    claim.ipaddress = ipaddress;
  }

  /** None, where the account may not see them. */
  async #freeAddresses({ zoneid }: Network, call: Call): Promise<string[]> {
    const { client, scope } = this.#session;
    const filters = { ...scope, allocatedonly: false, state: 'Free', forvirtualnetwork: true, zoneid };
    try {
      const { items } = await client.send(lists.addresses.command, filters, lists.addresses.page, call);
      return items.filter(({ state }) => state === 'Free').map(({ ipaddress }) => ipaddress);
    } catch (error) {
      if (isKind(error, 'auth', 'refused')) return [];
      throw error;
    }
  }

  #retag(id: string, from: Tags, to: Tags, call: Call): Promise<void> {
    return retag(this.#session, { type: 'PublicIpAddress', id }, { from, to }, call);
  }
}
