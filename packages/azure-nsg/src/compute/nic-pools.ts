import {
  FairleadError,
  warning,
  type Call,
  type IpFamily,
  type Node,
  type Notice,
  type Step,
} from '@fairlead/core';
import { nameOf } from '../api/ids.ts';
import type { Pool } from '../api/resources.ts';
import { memo } from '../memo.ts';
import { describeHolder, holdersIn, type Move } from './holders.ts';
import type { Machines } from './machines.ts';
import { Membership } from './membership.ts';

export { holdersIn };

const membershipOf = memo((machines: Machines) => new Membership(machines));

export interface MemberPlan {
  poolId: string;
  family: IpFamily;
  moves: Move[];
  /** How many of the wanted members are in the pool already. */
  staying: number;
  notices: Notice[];
}

/** Who should be in a pool. */
export interface Members {
  nodes: () => readonly Node[];
  /** Gives those of the newcomers that must stay out. */
  screen?: ((newcomers: readonly Node[]) => Promise<Node[]>) | undefined;
}

export async function planMembers(
  machines: Machines,
  target: Pick<MemberPlan, 'poolId' | 'family'>,
  pool: Pool | undefined,
  members: Members,
  call: Call,
): Promise<MemberPlan> {
  const nodes = members.nodes();
  const notices: Notice[] = [];
  const present = holdersIn(pool);
  const holders = await Promise.all(
    nodes.map(async (node) => {
      const { holder, obstacle } = await membershipOf(machines).locate(node, target.poolId, present, call);
      if (!obstacle) return holder;
      notices.push(
        warning('NodeSkipped', `The Node ${node.metadata.name} is no member, because ${obstacle}.`),
      );
      return undefined;
    }),
  );
  const newcomers = nodes.filter((_, at) => holders[at] && !present.has(holders[at]));
  const barred = new Set(await members.screen?.(newcomers));
  const wanted = new Set(nodes.flatMap((node, at) => (holders[at] && !barred.has(node) ? holders[at] : [])));
  const leaving = wanted.size > 0 ? present.difference(wanted) : [];
  const moves = [
    ...[...wanted.difference(present)].map((holder) => ({ ...target, holder, joins: true })),
    ...[...leaving].map((holder) => ({ ...target, holder, joins: false })),
  ];
  return { ...target, moves, staying: wanted.intersection(present).size, notices };
}

export function memberSteps({ moves, poolId }: MemberPlan): Step[] {
  return moves.map(({ holder, joins }) => ({
    action: joins ? 'create' : 'delete',
    resource: 'member',
    summary: `${joins ? 'add' : 'remove'} ${describeHolder(holder)} in pool ${nameOf(poolId)}`,
  }));
}

/** Adds, then removes. A machine that Azure refuses is reported, unless the pool would be left without members. */
export async function applyMembers(machines: Machines, plan: MemberPlan, call: Call): Promise<Notice[]> {
  const joins = plan.moves.filter((move) => move.joins);
  const problems = await membershipOf(machines).move(joins, call);
  const joined = joins.filter((move) => problems.every(({ holder }) => holder !== move.holder));
  if (problems[0] && plan.staying + joined.length === 0)
    throw new FairleadError('failed', problems[0].problem);
  const leaves = plan.moves.filter((move) => !move.joins);
  problems.push(...(await membershipOf(machines).move(leaves, call)));
  return [
    ...plan.notices.map((notice) => warning('MemberNotMoved', notice.message)),
    ...problems.map(({ problem }) =>
      warning('MemberNotMoved', `A machine was not moved, because ${problem}.`),
    ),
  ];
}

export const detachScaleSets = (machines: Machines, poolId: string, pool: Pool, call: Call) =>
  membershipOf(machines).detach(poolId, holdersIn(pool), call);
