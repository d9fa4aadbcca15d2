import type { SimulatedCloud } from '../cloud.ts';
import type { Backend } from './backend.ts';
import type { Checks } from './check.ts';
import { config } from './checks/config.ts';
import { contract } from './checks/contract.ts';
import { crashPoints } from './checks/crash-points.ts';
import { drift } from './checks/drift.ts';
import { edits } from './checks/edits.ts';
import { freezing } from './checks/freezing.ts';
import { handOvers } from './checks/hand-overs.ts';
import { histories } from './checks/histories.ts';
import { instances } from './checks/instances.ts';
import { joining } from './checks/joining.ts';
import { moves } from './checks/moves.ts';
import { ownership } from './checks/ownership.ts';
import { restrictions } from './checks/restrictions.ts';
import { resuming } from './checks/resuming.ts';
import { secrets } from './checks/secrets.ts';
import { serving } from './checks/serving.ts';
import { targets } from './checks/targets.ts';
import { modelSettings, runModel } from './model.ts';
import { World } from './world.ts';

export { describeProvider, type Capability } from './backend.ts';

export interface ConformanceOptions<Simulator extends SimulatedCloud> extends Backend<Simulator> {
  /** The test runner's own: vitest's and `node:test`'s both fit. */
  test(name: string, options: { timeout: number }, work: () => Promise<void>): unknown;
  /** How many configurations of the backend are tested, this one included. They share the steps of a soak. */
  configurations?: number | undefined;
  /** Declares the model-based runs alone, for a configuration that is close to one with the whole suite. */
  modelOnly?: boolean | undefined;
}

const CHECK_TIMEOUT_MS = 180_000;
const STEP_TIMEOUT_MS = 500;

const GROUPS: Record<string, Checks> = {
  contract,
  instances,
  'promise 1': ownership,
  'promise 1, hand-overs': handOvers,
  'promise 1, joining': joining,
  'promise 2': restrictions,
  'promise 3': serving,
  'promise 3, moves': moves,
  'promise 3, refusals': freezing,
  'promise 3, targets': targets,
  'promise 4': resuming,
  'promise 4, every crash point': crashPoints,
  'promise 5': drift,
  'promise 6': edits,
  'promise 7': config,
  'promise 8': secrets,
  'the same on every cloud': histories,
};

/** Declares the tests that every backend must pass: the contract, the eight promises, and runs under faults. */
export function runConformance<Simulator extends SimulatedCloud>(
  options: ConformanceOptions<Simulator>,
): void {
  for (const [group, declare] of Object.entries(options.modelOnly ? {} : GROUPS)) {
    declare((name, work) => {
      options.test(`${group}: ${name}`, { timeout: CHECK_TIMEOUT_MS }, () => World.run(options, work));
    }, options);
  }
  const settings = modelSettings(process.env, options.configurations);
  const timeout = Math.min(CHECK_TIMEOUT_MS + settings.steps * STEP_TIMEOUT_MS, 2 ** 31 - 1);
  options.test('model: random edits, drift and faults break no promise', { timeout }, () =>
    runModel(options, settings),
  );
}
