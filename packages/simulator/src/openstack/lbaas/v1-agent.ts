import type { Call } from '../http.ts';
import type { V1Part, V1Pool } from '../records.ts';
import { v1Frontends } from '../traffic.ts';
import type { World } from '../world.ts';

export function attachmentsOf({ v1Attachments }: World, poolId: string) {
  const attachments = v1Attachments.get(poolId) ?? new Map<string, { status: string; loaded: boolean }>();
  v1Attachments.set(poolId, attachments);
  return attachments;
}

export const attachmentStatus = (world: World, poolId: string, monitorId: string) => ({
  status: attachmentsOf(world, poolId).get(monitorId)?.status ?? 'ACTIVE',
  status_description: null,
});

/** Until the agent has loaded a change, HAProxy runs what it ran before. */
function keepRunning(world: World, pool: V1Pool): void {
  const [vip] = world.v1.vips.where('pool_id', pool.id);
  if (vip) world.staleConfigs.set(pool.id, v1Frontends(world, vip));
}

/** The agent loads HAProxy by the statuses as they are. It stops the HAProxy of a pool that is in ERROR. */
function load(world: World, pool: V1Pool): void {
  if (pool.status === 'ERROR') world.staleConfigs.set(pool.id, []);
  else world.staleConfigs.delete(pool.id);
  for (const attachment of world.v1Attachments.get(pool.id)?.values() ?? [])
    attachment.loaded = attachment.status !== 'DISABLED' && attachment.status !== 'ERROR';
}

/** The agent reports a part's new status only after it has loaded HAProxy. */
export function reload(
  world: World,
  call: Call,
  pool: V1Pool,
  name: string,
  enabled: boolean,
  part: { status: string },
) {
  const fails = world.behaviour.failingParts.some((noun) => name.endsWith(` ${noun}`));
  world.operate(call, pool.id, `${name} ${pool.name}`, () => {
    if (!fails) load(world, pool);
    part.status = fails ? 'ERROR' : enabled || world.options.liberty ? 'ACTIVE' : 'DISABLED';
  });
}

/** Nothing is refused while pending: the agent works through each pool's changes in turn. */
export function deploy<T extends V1Part>(world: World, call: Call, pool: V1Pool, name: string, part: T): T {
  if (part.status !== 'PENDING_CREATE') part.status = 'PENDING_UPDATE';
  reload(world, call, pool, name, part.admin_state_up, part);
  return part;
}

/** The row goes at once. The agent hears of it afterwards, and nothing records its failure. */
export function drop(world: World, call: Call, pool: V1Pool, noun: string, remove: () => void): void {
  const fails = world.behaviour.failingParts.includes(noun);
  keepRunning(world, pool);
  remove();
  world.operate(call, pool.id, `delete ${noun} ${pool.name}`, () => void (fails || load(world, pool)));
}
