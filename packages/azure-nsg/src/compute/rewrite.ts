import { FairleadError, type Call } from '@fairlead/core';
import { commit, type Target } from '../api/commit.ts';
import { isBusy, type Resource } from '../api/resources.ts';
import { afterMove, kindOf, namesPool, type Move } from './holders.ts';
import { isBeingDeleted } from './obstacles.ts';
import { inScaleSet, type Machines } from './machines.ts';

/** How long one write may take before its machine is reported and the others go on. */
const WRITE_TIMEOUT_MS = 3 * 60_000;
/** Someone else's operation gets these few looks to end. It may never end, and others wait for the pool. */
const PATIENCE = { looks: 10, apartMs: 500 };

/** Reads a holder, and gives a running operation a moment to end. It may still be busy. */
export async function readPatiently(
  machines: Machines,
  id: string,
  call: Call,
): Promise<Resource | undefined> {
  const { lookup } = kindOf(machines, id);
  for (let looks = 1; ; looks++) {
    const found = await lookup.find(id, call);
    if (!isBusy(found) || isBeingDeleted(found) || looks === PATIENCE.looks) return found;
    await machines.connection.arm.runtime.clock.sleep(PATIENCE.apartMs, call.signal);
  }
}

/** Makes all these moves of one holder in one write, or in none if it has made them. The write heals a `Failed` interface. */
export async function rewrite(machines: Machines, found: Resource, moves: Move[], call: Call): Promise<void> {
  const { arm } = machines.connection;
  const { id } = found;
  const kind = kindOf(machines, id);
  const pattern = (version: Resource | undefined) =>
    version && moves.map(({ poolId }) => namesPool(kind.interfacesOf(version), poolId)).join();
  const target: Target<Resource> = {
    id,
    mayStayFailed: inScaleSet(id),
    differs: (current, next) => pattern(current) !== pattern(next),
    settled: (_, begun) => kind.lookup.settled(id, { ...call, timeoutMs: WRITE_TIMEOUT_MS, kind: begun }),
    write: (current, next) => arm.write(id, current, next && kind.body(next), call),
  };
  const revise = (current: Resource | undefined) =>
    current && kind.withInterfaces(current, moves.reduce(afterMove, kind.interfacesOf(current)));
  await commit(arm, target, found, revise, call).catch((error: unknown) => {
    // A broken extension fails every operation on its scale set, but the change to the network is made.
    if (!(error instanceof FairleadError && error.message.includes('VMExtension'))) throw error;
  });
}
