import * as fc from 'fast-check';
import { explain, FairleadError, values, type Environment } from '@fairlead/core';
import { actions } from './actions.ts';
import type { Backend } from './backend.ts';
import { expectNoMore } from './ledger.ts';
import { comeToRest, type Action, type Stage } from './stage.ts';
import { World } from './world.ts';

/** For each configuration, where no number is asked for. */
const QUICK_STEPS = 200;
const LONGEST_RUN = 100;
const SHRINK_MS = 60_000;

interface ModelSettings {
  steps: number;
  /** Of the first run. Each later run takes the next number. */
  seed: number;
}

export function modelSettings(env: Environment, configurations = 1): ModelSettings {
  const read = (name: string, fallback: number) => {
    try {
      return values.integer(1).parse(env[name] || String(fallback));
    } catch (error) {
      throw new FairleadError('config', `${name}: ${explain(error)}`);
    }
  };
  const steps = read('FAIRLEAD_MODEL_STEPS', QUICK_STEPS * configurations);
  return { steps: Math.ceil(steps / configurations), seed: read('FAIRLEAD_MODEL_SEED', 1) };
}

/** Plays random runs, each in a new world, until they add up to the steps. */
export async function runModel(backend: Backend, { steps, seed: firstSeed }: ModelSettings): Promise<void> {
  const runs = fc.array(actions(backend), { minLength: 1, maxLength: LONGEST_RUN, size: 'max' });
  for (let seed = firstSeed, taken = 0; taken < steps; seed++) {
    let failure: { run: Action[]; cause: unknown } | undefined;
    let shrinkUntil = Infinity;
    const holds = async (run: Action[]) => {
      if (performance.now() > shrinkUntil) return true;
      const begun: Action[] = [];
      try {
        await World.run(backend, (world) => play(world, run, begun), seed);
        taken += run.length;
        return true;
      } catch (cause) {
        failure = { run: begun, cause };
        shrinkUntil = Math.min(shrinkUntil, performance.now() + SHRINK_MS);
        return false;
      }
    };
    await fc.assert(fc.property(fc.noBias(runs), holds), { seed, numRuns: 1 }).catch((error: unknown) => {
      throw failure ? new Error(report(failure.run, failure.cause, seed), { cause: failure.cause }) : error;
    });
  }
}

async function play(world: World, run: Action[], begun: Action[]): Promise<void> {
  const controller = await world.newController({ id: 'second-cluster' }).start();
  const placements = {
    'default/web': { name: 'web' },
    'default/api': { name: 'api' },
    'shop/web': { namespace: 'shop', name: 'web' },
    'default/web in the second cluster': { name: 'web', controller },
  };
  const stage: Stage = { world, placements, occupants: new Map() };
  for (const action of [...run, FINALE]) {
    begun.push(action);
    await action.take(stage);
  }
}

/** A duplicate that carries no traffic shows only beside a cloud that was built with no history. */
const FINALE: Action = {
  text: 'all comes to rest, loses its ranges, is deleted, and is built afresh to compare',
  async take({ world, occupants, placements }) {
    await comeToRest(world, [...world.subjects]);
    // A range may be added as a rule of its own, to leave no gap. That is no duplicate, so compare without ranges.
    const restricted = [...world.subjects].filter(({ spec }) => spec.ranges);
    await world.apply(...restricted.map((subject) => subject.edit({ ranges: undefined })));
    const census = await world.ledger.census();
    await world.deleteAll();
    const heirs = [];
    for (const [slot, { spec, address = '', hasPredecessor }] of occupants) {
      // A Service stays on the user's address once its pin is removed, and a new one gets there only by a pin.
      const pinned = !spec.internal && world.ledger.isBorrowed(address) ? address : spec.pinned;
      // Under its old name it could take an address that was kept for an earlier Service.
      const placement = { ...placements[slot], name: `${placements[slot].name}-afresh` };
      const fresh = world.declare({ ...spec, pinned }, placement);
      if (hasPredecessor) heirs.push(fresh);
    }
    await world.converge();
    await world.converge(heirs.map((one) => world.makeAgain(one)));
    expectNoMore(census, await world.ledger.census());
  },
};

function report(run: Action[], cause: unknown, seed: number): string {
  return [
    explain(cause),
    'The shortest run found that shows it:',
    ...run.map(({ text }, index) => `${String(index + 1).padStart(4)}. ${text}`),
    `To replay: FAIRLEAD_MODEL_SEED=${seed} FAIRLEAD_MODEL_STEPS=1`,
  ].join('\n');
}
