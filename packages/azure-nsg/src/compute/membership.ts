import { allFinished, Batcher, FairleadError, isKind } from '@fairlead/core';
import type { Call, Finding, Node } from '@fairlead/core';
import { isRejection } from '../api/commit.ts';
import { groupOf, lower, parentOf, same } from '../api/ids.ts';
import { ifAllowed, isForbidden } from '../api/lookup.ts';
import { hasFailed, isBusy, type Resource } from '../api/resources.ts';
import { checkMachines } from './check.ts';
import { describeHolder, isInstance, joiningConfiguration, kindOf, namesPool, type Move } from './holders.ts';
import { inScaleSet, machineIdOf, primaryNicId, type Machines } from './machines.ts';
import { isBeingDeleted, Obstacles, type Wish } from './obstacles.ts';
import { readPatiently, rewrite } from './rewrite.ts';

/** A move that was not made. The holder may also be a scale set, whose model was not changed. */
export interface MoveProblem {
  holder: string;
  problem: string;
}

/** A move that fails twice running is not tried again before this has passed, however many Services ask. */
const PAUSE_MS = 60_000;

/** What came of each move that was not made, by `keyOf`. An error is one that may pass by itself. */
type Failures = Map<string, string | Error>;

const keyOf = ({ holder, poolId }: Wish) => lower(`${holder} ${poolId}`);
const distinct = (moves: Move[]) => [...new Map(moves.map((move) => [keyOf(move), move])).values()];

/** Whether an error concerns one machine, so that the others can go on. */
const isAboutHolder = (error: unknown): error is FairleadError =>
  isRejection(error) || isForbidden(error) || isKind(error, 'timeout', 'not-found');

/** Moves machines into and out of pools of network interfaces. One machine's trouble never stops another. */
export class Membership {
  readonly #machines: Machines;
  readonly #obstacles: Obstacles;
  readonly #batcher: Batcher<Move[], MoveProblem[]>;
  readonly #setbacks = new Map<
    string,
    { problem: string; at: number; pauses: boolean; whileBusy: boolean }
  >();

  constructor(machines: Machines) {
    this.#machines = machines;
    this.#obstacles = new Obstacles(machines);
    const { clock } = machines.connection.arm.runtime;
    this.#batcher = new Batcher({ clock, run: (requests, call) => this.#runBatch(requests, call) });
  }

  /** A Node's holder, and why it cannot join now if it is not among those `present` in the pool. */
  async locate(
    node: Node,
    poolId: string,
    present: ReadonlySet<string>,
    call: Call,
  ): Promise<{ holder?: string; obstacle?: string | undefined }> {
    const id = lower(machineIdOf(node));
    if (present.has(id)) return { holder: id };
    const machine = await this.#machines.find(node, call);
    const holder = lower(machine && (inScaleSet(machine.id) ? machine.id : primaryNicId(machine)));
    if (!machine || !holder) return { obstacle: 'it has no machine with a network interface' };
    if (present.has(holder)) return { holder };
    if (isBeingDeleted(machine)) return { holder, obstacle: `its machine ${machine.name} is being deleted` };
    const known = isInstance(holder) ? machine : undefined;
    return { holder, obstacle: await this.obstacle({ holder, poolId, joins: true }, call, known) };
  }

  /** Why a move cannot be made now, as a clause. It only reads. */
  async obstacle(wish: Wish, call: Call, known?: Resource): Promise<string | undefined> {
    try {
      const found = known ?? (await kindOf(this.#machines, wish.holder).lookup.find(wish.holder, call));
      if (!found) return `${describeHolder(wish.holder)} is gone`;
      return this.#pausedBy(wish, found) ?? (await this.#obstacles.find(wish, found, call));
    } catch (error) {
      if (isForbidden(error)) return error.message;
      throw error;
    }
  }

  /** Concurrent calls share one batch: models first, then joins, then leaves. It throws only what may pass. */
  move(moves: Move[], call: Call): Promise<MoveProblem[]> {
    return moves.length > 0 ? this.#batcher.submit(moves, call) : Promise.resolve([]);
  }

  /** A holder's private addresses. Undefined if its machine is gone. */
  async addressesOf(holder: string, call: Call): Promise<string[] | undefined> {
    const { instances, nics } = this.#machines;
    const instance = isInstance(holder) ? await instances.find(holder, call) : undefined;
    const id = isInstance(holder) ? instance && primaryNicId(instance) : holder;
    const nic = id ? await nics.find(id, call) : undefined;
    if (!instance && !nic?.properties.virtualMachine) return undefined;
    return (
      nic?.properties.ipConfigurations.flatMap(({ properties }) => properties.privateIPAddress ?? []) ?? []
    );
  }

  /** Azure refuses to delete a pool that a scale set names, even one of size 0, or a stopped instance. */
  async detach(poolId: string, holders: Iterable<string>, call: Call): Promise<void> {
    const machines = this.#machines;
    const usesPool = (found: Resource) => namesPool(kindOf(machines, found.id).interfacesOf(found), poolId);
    const leave = async (id: string) => {
      const found = await readPatiently(machines, id, call);
      if (!found || !usesPool(found)) return;
      if (!isBusy(found))
        return rewrite(machines, found, [{ poolId, holder: id, family: 'IPv4', joins: false }], call);
      const state = `${describeHolder(found.id)} is in the state ${found.properties.provisioningState}`;
      throw new FairleadError('refused', `${state}, so its pool cannot be deleted yet`, { retryable: true });
    };
    const listed = await machines.scaleSets.listIfAllowed(
      `${machines.computePath()}/virtualMachineScaleSets`,
      call,
    );
    const named = [...(listed?.values() ?? [])].filter(usesPool);
    const members = [...holders].filter(isInstance);
    const uniform = named.filter(({ properties }) => !same(properties.orchestrationMode, 'Flexible'));
    const withInstances = new Set([...members.map(parentOf), ...uniform.map(({ id }) => lower(id))]);
    // The models go first, or an instance that is made meanwhile would inherit the pool.
    await allFinished([...new Set([...withInstances, ...named.map(({ id }) => lower(id))])].map(leave));
    const lists = await Promise.all(
      [...withInstances].map((id) => machines.instances.listIfAllowed(`${id}/virtualMachines`, call)),
    );
    const instances = lists.flatMap((list) => [...(list?.values() ?? [])]).filter(usesPool);
    await allFinished([...new Set([...members, ...instances.map(({ id }) => lower(id))])].map(leave));
  }

  /**
   * Azure refuses every write to a load balancer while an interface in one of its pools is `Failed`. For that refusal,
   * this writes the interface again as it is, and throws a `conflict` so that the caller starts over.
   */
  async repairBlocker(refusal: unknown, call: Call): Promise<never> {
    const message = isKind(refusal, 'refused') ? refusal.message : '';
    const id = /ReferencedResourceNotProvisioned.*?(\/subscriptions\/\S+\/networkInterfaces\/[\w.-]+)/is.exec(
      message,
    )?.[1];
    const found = id && !inScaleSet(id) ? await this.#machines.nics.read(id, call) : undefined;
    if (!found || !hasFailed(found)) throw refusal;
    const wish = { holder: found.id, poolId: '', joins: true };
    const earlier = this.#pausedBy(wish, found);
    const problem =
      earlier ??
      (await rewrite(this.#machines, found, [], call).catch((error: unknown) => {
        if (!isAboutHolder(error)) throw error;
        return this.#noteSetback(wish, error.message, false);
      }));
    if (!problem) throw new FairleadError('conflict', `${describeHolder(found.id)} had to be repaired first`);
    const cause = `Azure refuses to change the load balancer while ${describeHolder(found.id)} is Failed (${problem})`;
    throw new FairleadError('unavailable', cause, { fix: 'Mend that interface, or delete its machine.' });
  }

  /** For `doctor`: what keeps Nodes out of these pools, or would. With no pool it checks the machines alone. */
  check(nodes: readonly Node[], poolIds: readonly string[], call: Call): Promise<Omit<Finding, 'check'>[]> {
    return checkMachines(this.#machines, this.#obstacles, nodes, poolIds, call);
  }

  async #runBatch(requests: Move[][], call: Call): Promise<(MoveProblem[] | Error)[]> {
    const moves = distinct(requests.flat());
    const joins = moves.filter((move) => move.joins);
    const sets = new Map(
      await Promise.all(
        joins.map(async ({ holder }) => [holder, await this.#scaleSetOf(holder, call)] as const),
      ),
    );
    const withModels = (list: Move[]) =>
      list.flatMap((move) => {
        const holder = move.joins && sets.get(move.holder);
        return holder ? { ...move, holder } : [];
      });
    const failures: Failures = new Map();
    for (const phase of [distinct(withModels(joins)), joins, moves.filter((move) => !move.joins)]) {
      const byHolder = Map.groupBy(phase, ({ holder }) => holder);
      await Promise.all([...byHolder].map(([holder, own]) => this.#moveHolder(holder, own, failures, call)));
    }
    return requests.map((request) => {
      const failed = distinct([...withModels(request), ...request]).map((move) => ({
        holder: move.holder,
        problem: failures.get(keyOf(move)),
      }));
      const error = failed.map(({ problem }) => problem).find((problem) => problem instanceof Error);
      return error ?? failed.filter((entry): entry is MoveProblem => entry.problem !== undefined);
    });
  }

  /** The scale set whose model is to follow a holder. One in another resource group is not the cluster's to change. */
  async #scaleSetOf(holder: string, call: Call): Promise<string | undefined> {
    const { connection, nics, standalone } = this.#machines;
    if (!same(groupOf(holder), connection.config.resourceGroup)) return undefined;
    if (isInstance(holder)) return parentOf(holder);
    if (connection.config.vmType === 'standard') return undefined;
    const machineId = (await ifAllowed(nics.find(holder, call)))?.properties.virtualMachine?.id;
    const machine = machineId ? await ifAllowed(standalone.find(machineId, call)) : undefined;
    return lower(machine?.properties.virtualMachineScaleSet?.id) || undefined;
  }

  async #moveHolder(holder: string, moves: Move[], failures: Failures, call: Call): Promise<void> {
    let tried = moves;
    try {
      const { found, possible } = await this.#screen(holder, moves, failures, call);
      tried = possible;
      if (found && possible.length > 0) await rewrite(this.#machines, found, possible, call);
      for (const move of possible) this.#setbacks.delete(keyOf(move));
    } catch (error) {
      // One pool may be to blame, and must not keep the machine out of the others.
      if (isRejection(error) && tried.length > 1) {
        for (const move of tried) await this.#moveHolder(holder, [move], failures, call);
        return;
      }
      for (const move of tried)
        failures.set(
          keyOf(move),
          isAboutHolder(error) ? this.#noteSetback(move, error.message, false) : (error as Error),
        );
    }
  }

  /** Reads the holder, and keeps the moves that nothing stands in the way of. */
  async #screen(holder: string, moves: Move[], failures: Failures, call: Call) {
    const kind = kindOf(this.#machines, holder);
    const found = await readPatiently(this.#machines, holder, call);
    const possible: Move[] = [];
    for (const move of moves) {
      if (!found || namesPool(kind.interfacesOf(found), move.poolId) === move.joins) {
        if (!found && move.joins) failures.set(keyOf(move), `${describeHolder(holder)} is gone`);
        continue;
      }
      const name = describeHolder(found.id);
      const lacksFamily = move.joins && !joiningConfiguration(kind.interfacesOf(found), move.family);
      const problem =
        (await this.obstacle(move, call, found)) ??
        (lacksFamily ? `${name} has no ${move.family} address` : undefined) ??
        (isBusy(found)
          ? this.#noteSetback(move, `${name} stays in the state ${found.properties.provisioningState}`, true)
          : undefined);
      if (problem) failures.set(keyOf(move), problem);
      else possible.push(move);
    }
    return { found, possible };
  }

  #noteSetback(move: Wish, problem: string, whileBusy: boolean): string {
    const at = this.#machines.connection.arm.runtime.clock.now();
    const pauses = whileBusy || this.#setbacks.has(keyOf(move));
    this.#setbacks.delete(keyOf(move));
    this.#setbacks.set(keyOf(move), { problem, at, pauses, whileBusy });
    // The oldest come first, and their machines may be long gone.
    for (const [key, old] of this.#setbacks) {
      if (at - old.at < 10 * PAUSE_MS) break;
      this.#setbacks.delete(key);
    }
    return problem;
  }

  #pausedBy(wish: Wish, found: Resource): string | undefined {
    const setback = this.#setbacks.get(keyOf(wish));
    if (!setback?.pauses) return undefined;
    const age = this.#machines.connection.arm.runtime.clock.now() - setback.at;
    return age < PAUSE_MS && (!setback.whileBusy || isBusy(found)) ? setback.problem : undefined;
  }
}
