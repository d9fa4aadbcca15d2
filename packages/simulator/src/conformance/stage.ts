import * as fc from 'fast-check';
import type { Subject } from './subject.ts';
import type { Placement, World } from './world.ts';

/** The Services that a run can have. The last is the first one's namesake in a second cluster. */
const SLOTS = ['default/web', 'default/api', 'shop/web', 'default/web in the second cluster'] as const;
type Slot = (typeof SLOTS)[number];

export interface Stage {
  world: World;
  placements: Record<Slot, Placement>;
  occupants: Map<Slot, Subject>;
}

/** One step of a run. Each can be taken in any state, so a run still works with some left out. */
export interface Action {
  text: string;
  take(stage: Stage): unknown;
}

export const slots = fc.constantFrom(...SLOTS);
export const pending = ({ subjects }: World) => [...subjects].filter((subject) => subject.pending);

export async function comeToRest(world: World, subjects = pending(world)): Promise<void> {
  world.simulator.meddle.limitAddresses(undefined);
  await world.converge(subjects);
  world.expectRest([...world.subjects]);
}
