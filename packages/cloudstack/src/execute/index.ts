import { allFinished, isKind, markTags, unlessMissing } from '@fairlead/core';
import type { Call, Done, Round } from '@fairlead/core';
import type { Parameters } from '../api/client.ts';
import { isDenial } from '../api/failures.ts';
import { REVOKED_TAG } from '../api/records.ts';
import { wantedMembers } from '../diff/members.ts';
import { NEW_ADDRESS, routerOf, type NewRule, type Stage, type Step, type Write } from '../diff/ops.ts';
import type { AddressFacts, BalancerFacts } from '../facts.ts';
import type { Seen } from '../observe.ts';
import type { Spec } from '../parse.ts';
import { retag, writesTags } from '../tags.ts';
import { allocate, release, type Writers } from './addresses.ts';
import type { RankedCall } from './lanes.ts';
import { outcomeOf } from './status.ts';

/** A job's parameters are cut at 65,535 characters, which is about 1,700 ids. */
const MOST_MEMBERS_A_JOB = 1000;

/** `siblings` are the steps of the same port: a narrowing may have to open its new rule before it closes the old. */
function rankOf({ op }: Step, siblings: Step[], { signal, priority }: Call): RankedCall {
  const ranked = (rank: RankedCall['rank']) => ({ signal, priority, rank });
  if (op.kind === 'members' && !op.isNew) return ranked(priority === 'background' ? 'sweep' : 'node change');
  if (op.port && siblings.some(({ effect }) => effect === 'narrow')) return ranked('narrowing');
  return ranked(priority === 'background' ? 'sweep' : 'edit');
}

/** Runs the steps of one round. */
export class Execution {
  readonly #writers: Writers;
  readonly #round: Round<Spec, Seen, BalancerFacts, AddressFacts>;
  /** The ids of what this round has made, by the names that later steps use. */
  readonly #ids = new Map<string, string>();
  readonly #creations: Promise<unknown>[] = [];
  #allocated: Awaited<ReturnType<typeof allocate>> | undefined;

  constructor(writers: Writers, round: Round<Spec, Seen, BalancerFacts, AddressFacts>) {
    this.#writers = writers;
    this.#round = round;
  }

  run(steps: Step[]): Promise<Done | 'again'> {
    const { seen, call } = this.#round;
    const allocation = steps.map(({ op }) => op).find((op) => op.kind === 'allocate');
    // A Service that changes its address may have a narrowing among its steps, which must not wait for others' builds.
    if (!allocation || seen.shares.some(({ rules }) => rules.length > 0)) return this.#run(steps);
    return this.#writers.lanes.build(routerOf(allocation.network), call, () => this.#run(steps));
  }

  async #run(steps: Step[]): Promise<Done | 'again'> {
    const { spec, seen } = this.#round;
    const { session, allocationJobs } = this.#writers;
    // The steps were planned with tags. Once the role has refused one, they are planned again without.
    const lostTags = () => seen.server.writesTags && !writesTags(session);
    const ports = Map.groupBy(
      steps.filter(({ op }) => op.port),
      ({ op }) => op.port,
    );
    try {
      await this.#stages(steps, 'first');
      if (lostTags()) return 'again';
      const withdrawal = this.#allocated?.withdrawClaim() ?? Promise.resolve();
      await allFinished<unknown>([...[...ports.values()].map((port) => this.#port(port)), withdrawal]);
      if (lostTags()) return 'again';
      await this.#stages(steps, 'last');
    } catch (error) {
      if (isDenial(error) && lostTags()) return 'again';
      throw error;
    }
    // From here a mark, or else a rule, leads to the address.
    const serves = seen.shares.some(({ rules }) => rules.length > 0) || this.#ids.size > 1;
    if (spec.goal === 'absent' || seen.server.writesTags || serves) allocationJobs.delete(spec.uid);
    return outcomeOf(this.#round, steps, this.#allocated?.ipaddress);
  }

  async #port(steps: Step[]): Promise<void> {
    await this.#stages(steps, 'rule');
    if (steps.some(({ op }) => op.kind === 'close')) await this.#stages(steps, 'firewall', 'traffic');
    else await allFinished([this.#stages(steps, 'firewall'), this.#stages(steps, 'traffic')]);
    await this.#stages(steps, 'tidy');
  }

  async #stages(steps: Step[], ...stages: Stage[]): Promise<void> {
    for (const step of steps)
      if (stages.includes(step.op.stage))
        await this.#round.perform(step, () => this.#write(step.op, rankOf(step, steps, this.#round.call)));
  }

  #id(name: string): string {
    return this.#ids.get(name) ?? name;
  }

  async #write(op: Write, call: RankedCall): Promise<unknown> {
    const { session, lanes } = this.#writers;
    const { spec } = this.#round;
    const run = (command: string, parameters: Parameters) => () => session.run(command, parameters, call);
    switch (op.kind) {
      case 'allocate':
        this.#allocated = await allocate(this.#writers, spec.uid, op, call);
        return this.#ids.set(NEW_ADDRESS, this.#allocated.id);
      case 'release':
        return release(this.#writers, op, call);
      case 'tag':
        return retag(session, { ...op, id: this.#id(op.id) }, call);
      case 'createRule':
        return this.#createOrRestore(op, call);
      case 'updateRule':
        return lanes.balancer(op.router, call, run('updateLoadBalancerRule', { ...op.fields, id: op.id }));
      case 'deleteRule':
        return this.#deleteRule(op, call);
      case 'members':
        return lanes.balancer(op.router, call, () => this.#followTargets(op));
      case 'open':
        return lanes.other(op.networkId, call, () => this.#open(op, call));
      case 'close':
        return unlessMissing(
          lanes.other(op.networkId, call, run('deleteFirewallRule', { id: this.#id(op.id) })),
        );
    }
  }

  #open({ name, addressId, fields }: Write & { kind: 'open' }, call: RankedCall): Promise<void> {
    const { session, lanes, newMarks } = this.#writers;
    const { spec } = this.#round;
    const ipaddressid = this.#id(addressId);
    return lanes.address(ipaddressid, call, async () => {
      const job = await session.submit('createFirewallRule', { ...fields, ipaddressid }, call);
      this.#ids.set(name, job.id);
      await newMarks.addDuring(job, 'FirewallRule', markTags(spec.cluster, spec), call);
    });
  }

  async #deleteRule({ id, router }: Write & { kind: 'deleteRule' }, call: RankedCall): Promise<void> {
    const { session, lanes } = this.#writers;
    try {
      await unlessMissing(
        lanes.balancer(router, call, () => session.run('deleteLoadBalancerRule', { id }, call)),
      );
    } catch (error) {
      const change = { type: 'LoadBalancer', id, from: {}, to: { [REVOKED_TAG]: 'true' } } as const;
      // After a second failure the tag is there already, and the write is refused.
      if (isKind(error, 'failed')) await retag(session, change, call).catch(() => {});
      throw error;
    }
  }

  async #create({ name, addressId, network, fields, tags }: NewRule, call: RankedCall): Promise<void> {
    const { session, lanes, newMarks } = this.#writers;
    const publicipid = this.#id(addressId);
    const request = ['createLoadBalancerRule', { ...fields, publicipid }, call] as const;
    // The request stores the rule. Its job has work to do only in a VPC, where it takes the address to the router.
    const creation = network.vpcid
      ? lanes.other(network.id, call, () => session.run(...request))
      : lanes.address(publicipid, call, () => session.submit(...request)).then(({ id }) => id);
    this.#creations.push(creation);
    const id = await creation;
    this.#ids.set(name, id);
    // The rules of the other ports then share the request for their marks.
    if (!network.vpcid) await Promise.allSettled(this.#creations);
    await newMarks.add({ type: 'LoadBalancer', id, tags }, call);
  }

  async #createOrRestore(
    { replaced, ...rule }: Write & { kind: 'createRule' },
    call: RankedCall,
  ): Promise<void> {
    try {
      await this.#create(rule, call);
    } catch (error) {
      if (!replaced || this.#ids.has(rule.name) || !isKind(error, 'refused', 'quota', 'failed')) throw error;
      await this.#create({ ...rule, ...replaced }, call);
      const assign = () => this.#sendMembers('assignToLoadBalancerRule', rule.name, replaced.current);
      await this.#writers.lanes.balancer(routerOf(rule.network), call, assign);
      throw error;
    }
  }

  /** The lane may have taken a while, so this uses the newest nodes. A member whose Node vanished meanwhile stays. */
  async #followTargets({ id, pool, isNew, remove }: Write & { kind: 'members' }): Promise<void> {
    const { seen, decided, call, newest } = this.#round;
    const { machines } = this.#writers;
    const targets = newest();
    const isNewcomer = ({ node }: Spec['nodes'][number]) =>
      !this.#round.spec.nodes.some((one) => one.node.metadata.name === node.metadata.name);
    const known = await machines.fleet(call, -Infinity);
    const unmatched = targets.nodes.filter(({ node }) => !known.within(pool.networkId, node));
    const fleet = unmatched.some(isNewcomer) ? await machines.fleet(call) : known;
    const { onRouter } = seen.networks.get(pool.networkId) ?? seen.network ?? {};
    const { keep, leaving } = wantedMembers(pool, {
      targets,
      fleet,
      onRouter,
      keptMembers: decided.keptMembers,
    });
    const [from, to] = [new Set(isNew ? [] : pool.current), new Set(keep)];
    const goes = from.difference(to).intersection(new Set([...remove, ...leaving]));
    await this.#sendMembers('assignToLoadBalancerRule', id, [...to.difference(from)]);
    await this.#sendMembers('removeFromLoadBalancerRule', id, [...goes]);
  }

  async #sendMembers(command: string, rule: string, ids: readonly string[]): Promise<void> {
    for (let at = 0; at < ids.length; at += MOST_MEMBERS_A_JOB) {
      const virtualmachineids = ids.slice(at, at + MOST_MEMBERS_A_JOB);
      await this.#writers.session.run(command, { id: this.#id(rule), virtualmachineids }, this.#round.call);
    }
  }
}
