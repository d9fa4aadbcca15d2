import { decideOwnership, diffFields, type Facts } from '@fairlead/core';
import { tagsFromStrings } from '@fairlead/core/internal';
import type { FloatingIpEvidence } from '@fairlead/openstack/internal';
import type { Context } from './context.ts';
import { tuningOf } from './diff/ports.ts';
import { adoptionInputs, type Spec } from './parse.ts';
import type { Found, Seen } from './seen.ts';

/** The fields of the adoption table in which the load balancer differs from the Service. */
function differences(spec: Spec, { balancer, parts }: Found): string[] {
  // The in-tree provider never sent `max_retries_down`.
  const comparable = (tuning: Spec['tuning']) => ({
    ...tuning,
    monitor: tuning.monitor && { ...tuning.monitor, max_retries_down: undefined },
  });
  const pools = parts.pools.filter((pool) => spec.listeners.some(({ port }) => port === pool.port));
  return [
    ...diffFields({ address: balancer.vip?.address }, { address: spec.loadBalancerIP }),
    ...pools.flatMap((pool) => diffFields(comparable(tuningOf(pool)), comparable(spec.tuning))),
  ].map(({ field }) => field);
}

export function facts(context: Context, spec: Spec, seen: Seen): Facts<Found, FloatingIpEvidence> {
  const evidence = { balancers: seen.found, addresses: seen.addresses };
  const found = decideOwnership(spec, evidence).balancer?.evidence;
  const pools = found?.parts.pools ?? [];
  return {
    ...evidence,
    wish: { pinned: [], keep: spec.keepsAddress },
    adoption: {
      inputs: adoptionInputs(context, spec, seen.countsFailures),
      differing: found ? differences(spec, found) : [],
      // The record is in the tags of the VIP's port, or where that has none, in an annotation.
      record: tagsFromStrings(
        found?.port && found.marks.length > 0 ? found.port.tags : [spec.stored.held ?? ''],
      ),
    },
    members: pools.flatMap(({ id, members }) =>
      members.map(({ address, failed }) => ({ key: address, pool: id, health: failed ? 'down' : undefined })),
    ),
    problems: seen.problems,
  };
}
