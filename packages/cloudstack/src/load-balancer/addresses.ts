import {
  allFinished,
  FairleadError,
  isKind,
  KEEP_TAG,
  HttpError,
  KeyedLock,
  withoutMark,
} from '@fairlead/core';
import type { Call, Tags } from '@fairlead/core';
import * as z from 'zod';
import { lists, type Address, type Network } from '../api/records.ts';
import type { Session } from '../api/session.ts';
import type { Inventory } from './inventory.ts';
import { othersUse, type Owner } from './ownership.ts';
import type { Allocation, Handle } from './steps.ts';
import { marksOf, retag } from './tags.ts';

/** What is known of an allocation whose mark has not landed. */
interface Attempt {
  /** From the reply. */
  id?: string;
  /** If it was asked for by name. */
  ipaddress?: string | undefined;
  /** What looked leaked before the first attempt. */
  idle: string[];
}

const allocated = z.object({ ipaddress: z.object({ ipaddress: z.string() }) });

/**
 * Allocates and releases public addresses. An allocation takes no name or tag, so until its mark lands only
 * this process knows whose it is.
 */
export class Addresses {
  readonly #session: Session;
  readonly #inventory: Inventory;
  readonly #attempts = new Map<string, Attempt>();
  readonly #leaving = new KeyedLock();

  constructor(session: Session, inventory: Inventory) {
    this.#session = session;
    this.#inventory = inventory;
  }

  awaitsMark({ ref }: Owner, address: Address): boolean {
    const attempt = this.#attempts.get(ref.uid);
    if (!attempt || marksOf(address).length > 0) return false;
    if (attempt.id !== undefined) return attempt.id === address.id;
    return (
      attempt.ipaddress === address.ipaddress &&
      ![...this.#attempts.values()].some(({ id }) => id === address.id)
    );
  }

  /** For when every address of the Service has its mark, or is gone. */
  forget({ ref }: Owner): void {
    this.#attempts.delete(ref.uid);
  }

  async allocate(owner: Owner, allocation: Allocation, call: Call): Promise<void> {
    const { wanted } = allocation;
    try {
      await this.#associate(
        owner,
        allocation,
        wanted?.ipaddress ?? (await this.#pickAfterDoubt(owner, allocation, call)),
        call,
      );
    } catch (error) {
      const taken = wanted && error instanceof HttpError && [431, 533].includes(error.status);
      if (!taken) throw error;
      if (!wanted.required) return this.allocate(owner, { ...allocation, wanted: undefined }, call);
      const fix = "Ask for an address that is free, or that the account holds on the nodes' network.";
      throw new FairleadError('refused', `${wanted.ipaddress} cannot be allocated: ${error.message}`, {
        fix,
        retryable: true,
      });
    }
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

  /** After one lost reply the next address is asked for by name, so that losing more replies leaks nothing more. */
  async #pickAfterDoubt(
    { ref }: Owner,
    { network, idle }: Allocation,
    call: Call,
  ): Promise<string | undefined> {
    const attempt = this.#attempts.get(ref.uid);
    if (!attempt) return undefined;
    const free = await this.#freeAddresses(network, call);
    const spokenFor = new Set([...this.#attempts.values()].map(({ ipaddress }) => ipaddress));
    const pick = free.find((ip) => ip === attempt.ipaddress) ?? free.findLast((ip) => !spokenFor.has(ip));
    if (pick) return pick;
    const suspects = idle.filter((ip) => !attempt.idle.includes(ip));
    if (suspects.length === 0) return undefined;
    throw new FairleadError(
      'failed',
      `the reply to an allocation was lost, and ${suspects.join(' or ')} may be its address`,
      {
        fix: 'Release that address if nobody reserved it, or name it in spec.loadBalancerIP.',
      },
    );
  }

  async #freeAddresses({ zoneid }: Network, call: Call): Promise<string[]> {
    const filters = {
      ...this.#session.scope,
      allocatedonly: false,
      state: 'Free',
      forvirtualnetwork: true,
      zoneid,
    };
    const { items } = await this.#session.client.send(
      lists.addresses.command,
      filters,
      lists.addresses.page,
      call,
    );
    return items.filter(({ state }) => state === 'Free').map(({ ipaddress }) => ipaddress);
  }

  #retag(id: string, from: Tags, to: Tags, call: Call): Promise<void> {
    return retag(this.#session, { type: 'PublicIpAddress', id }, { from, to }, call);
  }
}
