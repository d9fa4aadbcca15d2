import { allFinished, explain, isFrozen, isKind, warning } from '@fairlead/core';
import type { Done, Intent, PlannedStep, Round } from '@fairlead/core';
import { isRejection } from '../api/commit.ts';
import { decidedIdentity } from '../diff/index.ts';
import type { Operation } from '../edits/operations.ts';
import type { BalancerEvidence, IpEvidence } from '../facts.ts';
import { memo } from '../memo.ts';
import { actualFrontends } from '../observe/frontends.ts';
import type { Observed } from '../observe/index.ts';
import { memberAddress } from '../observe/pools.ts';
import { NOBODY } from '../observe/state.ts';
import type { Spec } from '../parse/index.ts';
import { usageOf } from '../resources/capacity.ts';
import type { AzureResources } from '../resources/index.ts';
import { Writes } from './writes.ts';

type AzureRound = Round<Spec, Observed, BalancerEvidence, IpEvidence>;
type Steps = PlannedStep<Operation>[];

/** Nothing announces that a machine which Azure could not move has come right. */
const OBSTACLE_LOOK_MS = 30_000;
/** How long the nodes get to learn a moving Service's address before its rules lead to them. */
const STATUS_SPREADS_MS = 3000;

/** Whether two neighbouring operations can be sent together. */
function sharesWrite(a: Operation, b: Operation): boolean {
  if (a === b) return true;
  if (a.optional ?? b.optional ?? a.thenAgain) return false;
  if (a.kind === 'ip' && b.kind === 'ip') return (a.edit.action === 'use') === (b.edit.action === 'use');
  if (a.kind === 'group' && b.kind === 'group') return 'uids' in a.edit && 'uids' in b.edit;
  // After `prepare` and `serve`, the order of the writes is what keeps the Service closed and serving.
  return a.kind === 'balancer' && b.kind === 'balancer' && a.side === b.side && a.edit.stage === 'mark';
}

function inWrites(steps: Steps): Steps[] {
  const writes: Steps[] = [];
  for (const step of steps) {
    const last = writes.at(-1);
    const previous = last?.at(-1);
    if (last && previous && sharesWrite(previous.op, step.op)) last.push(step);
    else writes.push([step]);
  }
  return writes;
}

const fingerprint = memo((nodes: Intent['nodes']) =>
  nodes
    .map(({ node, state }) => `${node.metadata.name} ${state} ${memberAddress(node, 'IPv4')}`)
    .sort()
    .join(),
);

/** In a long roll the nodes change during every write. The pass still has to end; the next one follows them. */
const LAST_CATCH_UP_ROUND = 6;

/** Whether the nodes have changed since the diff, so that it has to be made again. */
const mustCatchUp = ({ spec, number, newest }: AzureRound) =>
  number < LAST_CATCH_UP_ROUND && fingerprint(newest().nodes) !== fingerprint(spec.nodes);

/** Runs the writes in order. It stops, and asks for a new diff, where Azure or the nodes have left the plan behind. */
async function run(
  azure: AzureResources,
  writes: Writes,
  pending: Steps[],
  round: AzureRound,
): Promise<'again' | undefined> {
  const { seen, call, perform } = round;
  const [steps, ...rest] = pending;
  if (!steps) return undefined;
  const ops = [...new Set(steps.map(({ op }) => op))];
  const movesMembers = ops.some(
    (op) => op.kind === 'interfaces' || (op.kind === 'balancer' && op.edit.stage === 'members'),
  );
  if (movesMembers && writes.count > 0 && mustCatchUp(round)) return 'again';

  async function writeAndGoOn(): Promise<'again' | undefined> {
    if (!(await writes.isReadyFor(ops, steps?.some(({ effect }) => effect === 'remove') ?? false)))
      return 'again';
    const writing = perform(steps ?? [], () => writes.send(ops)).catch((error: unknown) => {
      if (!ops[0]?.optional || !(isRejection(error) || isKind(error, 'auth'))) throw error;
      azure.refusedSpares.add(call);
      writes.notices.push(
        warning('AddressNotReleased', `An earlier Service's address cannot be released: ${explain(error)}`),
      );
    });
    if (ops.some(({ beside }) => beside))
      return (await allFinished([writing.then(() => undefined), run(azure, writes, rest, round)]))[1];
    await writing;
    return writes.isOutdated || (ops.some(({ thenAgain }) => thenAgain) && writes.notices.length === 0)
      ? 'again'
      : run(azure, writes, rest, round);
  }

  const needed = ops.find(({ needs }) => needs)?.needs;
  if (!needed) return writeAndGoOn();
  return azure.capacity.admit(
    { settled: seen.settledGrowth, used: usageOf(seen.state), needed },
    writeAndGoOn,
    call,
  );
}

export async function execute(
  azure: AzureResources,
  steps: Steps,
  round: AzureRound,
): Promise<Done | 'again'> {
  const { spec, seen, decided } = round;
  const identity = decidedIdentity(spec, seen, decided);
  if (!identity && steps.length === 0) return {};
  const writes = new Writes(azure, spec, seen.state, identity ?? NOBODY, round.call);
  const again = await run(azure, writes, inWrites(steps), round).catch(async (error: unknown) => {
    // Only an edit can end such a refusal, and the address would be paid for until then.
    if (isKind(error, 'refused') && !error.retryable && !spec.isPublished)
      await writes.giveBack(round.perform);
    throw error;
  });
  if (again) return 'again';
  if (!(await writes.confirm(spec.goal === 'present' ? spec.side : undefined)) || writes.isOutdated)
    return 'again';
  if (spec.goal === 'absent' || !identity) return {};
  if (steps.length > 0 && mustCatchUp(round)) return 'again';

  const frontends = actualFrontends(writes.state, identity);
  const serving = frontends.filter(({ rules }) => rules.length > 0);
  const shown = serving.length > 0 ? serving : frontends.filter(({ side }) => side === spec.side);
  const ingress = spec.families.flatMap((family) => {
    const ip = shown.find((one) => one.family === family)?.address;
    return ip ? { ip } : [];
  });
  // An additional address is published once it has the Service's entries.
  const more = (spec.settings.moreAddresses ?? []).filter(
    (ip) => spec.published.includes(ip) || !isFrozen(decided.freezes, { effect: 'widen' }),
  );
  ingress.push(...more.map((ip) => ({ ip })));
  const isArriving =
    spec.cluster.move?.direction === 'from' && ingress.some(({ ip }) => !spec.published.includes(ip));
  const isBlocked =
    writes.notices.length > 0 ||
    seen.pools.some(({ interfaces }) => [...interfaces.values()].some(({ obstacle }) => obstacle));
  return {
    status: { ingress },
    notices: writes.notices,
    ...(isBlocked && { againAfterMs: OBSTACLE_LOOK_MS }),
    ...(isArriving && { againAfterMs: STATUS_SPREADS_MS }),
  };
}
