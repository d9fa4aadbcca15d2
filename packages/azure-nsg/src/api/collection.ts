import { Poller, SharedRead, type Call, type Query } from '@fairlead/core';
import { cached } from '@fairlead/core/internal';
import type * as z from 'zod';
import { OPERATION_TIMEOUT_MS, type Arm } from './client.ts';
import { commit, type Target } from './commit.ts';
import { collectionOf, lower } from './ids.ts';
import { isBusy, type Resource } from './resources.ts';
import { GATHER_MS, POLL_MS } from './shared-resource.ts';

export interface Edit<R> extends Pick<Target<R>, 'id' | 'differs'> {
  /** As last seen. */
  known: R | undefined;
  revise: (current: R | undefined) => R | undefined;
  /** Called when Azure has accepted a write, long before it ends. */
  onAccepted?: (() => void) | undefined;
}

/** Resources that are written one by one, while one list serves every look-up and every wait. */
export class Collection<R extends Resource> {
  readonly #arm: Arm;
  readonly #schema: z.ZodType<R>;
  readonly #query: Query | undefined;
  readonly #lists = new Map<string, SharedRead<Map<string, R>>>();
  readonly #pollers = new Map<string, Poller<string, R>>();

  constructor(arm: Arm, schema: z.ZodType<R>, query?: Query) {
    this.#arm = arm;
    this.#schema = schema;
    this.#query = query;
  }

  /** By id, in lower case. */
  list(path: string, call: Call, since?: number): Promise<ReadonlyMap<string, R>> {
    const [schema, query] = [this.#schema, this.#query];
    const read = async (shared: Call) =>
      new Map((await this.#arm.list(path, schema, shared, query)).map((item) => [lower(item.id), item]));
    const share = () => new SharedRead({ clock: this.#arm.runtime.clock, gatherMs: GATHER_MS, read });
    return cached(this.#lists, lower(path), share).get(call, since);
  }

  async find(id: string, call: Call): Promise<R | undefined> {
    return (await this.list(collectionOf(id), call)).get(lower(id));
  }

  async edit(edit: Edit<R>, call: Call): Promise<R | undefined> {
    const { id, known, differs, revise } = edit;
    const target: Target<R> = {
      id,
      differs,
      settled: (_, kind) => this.#settled(id, call, kind),
      write: async (current, next) => {
        const operation = await this.#arm.write(id, current, next, call);
        edit.onAccepted?.();
        return operation;
      },
    };
    return commit(this.#arm, target, isBusy(known) ? await target.settled(call) : known, revise, call);
  }

  #settled(id: string, call: Call, kind: string | undefined): Promise<R | undefined> {
    const path = collectionOf(id);
    const read = (_: unknown, shared: Call) => this.list(path, shared);
    const share = () => new Poller({ clock: this.#arm.runtime.clock, minIntervalMs: POLL_MS, read });
    const wait = { ...call, kind, what: id, timeoutMs: OPERATION_TIMEOUT_MS };
    return cached(this.#pollers, lower(path), share).until(lower(id), (state) => !isBusy(state), wait);
  }
}
