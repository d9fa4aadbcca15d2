import { allFinished, FairleadError, type Call } from '@fairlead/core';
import { inSlice } from '@fairlead/core/internal';
import type { Arm } from '../api/client.ts';
import { lower, nameOf } from '../api/ids.ts';
import { loadBalancer, withProperties, type Balancer, type Pool } from '../api/resources.ts';
import { SharedResource, type Verdict } from '../api/shared-resource.ts';
import { holdersIn } from '../compute/holders.ts';
import type { Membership } from '../compute/membership.ts';
import { balancerId, joinsByInterface, type Layout, type Side } from '../layout.ts';
import { baseIn } from '../names.ts';
import { downIn, findPool } from '../observe/pools.ts';
import type { Identity } from '../observe/state.ts';
import { DRAINING_TAG, listIn, POOL_TAG, tagsOf, withTags } from '../tags.ts';
import { balancerChanges, memberChanges } from './changes.ts';

export interface BalancerEdit {
  /** Undefined stands for no load balancer. */
  apply: (current: Balancer | undefined) => Balancer | undefined;
  /** The Service that asks, and what it wants served. */
  service?: {
    identity: Identity;
    frontends: { subnetId?: string | undefined; address?: string | undefined }[];
  };
}

/** Azure's refusal names a Service's own frontend, rule, probe or address, or a subnet that is not there. */
function blame({ message }: FairleadError, edits: BalancerEdit[]): Verdict[] {
  const words = new Set(lower(message).match(/[\w/.:-]*\w/g));
  const bases = new Set([...words].map((word) => baseIn(nameOf(word))));
  const isMissing = (id: string | undefined) =>
    /InvalidResourceReference|NotFound/.test(message) && words.has(lower(id));
  const named = edits.filter(
    ({ service }) =>
      service?.frontends.some(({ subnetId, address }) => isMissing(subnetId) || words.has(lower(address))) ||
      service?.identity.bases.some((base) => bases.has(base)),
  );
  // Where it names several Services for different reasons, only one of them may be to blame.
  const isSure =
    named.length === 1 ||
    named.every(({ service }) => service?.frontends.some(({ subnetId }) => isMissing(subnetId)));
  const tenants = new Set(named.map(({ service }) => service?.identity.namespace));
  return edits.map((edit) => {
    if (isSure && named.includes(edit)) return 'at fault';
    return tenants.has(edit.service?.identity.namespace) ? 'suspect' : 'clear';
  });
}

/**
 * A load balancer is created with nothing in it. Azure refuses that body for one that has a frontend, so a create
 * cannot replace what serves, even if `If-None-Match` is ignored. The tag leads a deletion back to it.
 */
export function emptyBalancer(layout: Layout, side: Side): Balancer {
  const id = balancerId(layout, side);
  return {
    id,
    name: nameOf(id),
    location: layout.config.location,
    sku: { name: 'Standard' },
    tags: { ...layout.config.tags, ...layout.config.tagsMap, [POOL_TAG]: layout.cluster.id },
    properties: { frontendIPConfigurations: [], backendAddressPools: [], loadBalancingRules: [], probes: [] },
  };
}

export const isEmpty = ({ properties }: Balancer) =>
  properties.frontendIPConfigurations.length + properties.backendAddressPools.length === 0;

/** A pool only shows its network interfaces, and a large one would outgrow ARM's 4 MB. Only `Down` must be sent back. */
function withoutInterfaces(balancer: Balancer): Balancer {
  const trim = (pool: Pool) =>
    holdersIn(pool).size === 0 || downIn(pool).length > 0
      ? pool
      : withProperties(pool, { backendIPConfigurations: undefined, loadBalancerBackendAddresses: undefined });
  return withProperties(balancer, { backendAddressPools: balancer.properties.backendAddressPools.map(trim) });
}

/** Azure never takes the last frontend away, which is what undoing a failed first one asks for. */
function attainable(current: Balancer | undefined, next: Balancer | undefined): Balancer | undefined {
  const [first] = current?.properties.frontendIPConfigurations ?? [];
  if (!first || next?.properties.frontendIPConfigurations.length !== 0) return next;
  return isEmpty(next) ? undefined : withProperties(next, { frontendIPConfigurations: [first] });
}

/** A member is on record before it is set to `Down`, and until it is back. Otherwise a crash could leave it down. */
function withBothDrainRecords(current: Balancer, next: Balancer): Balancer {
  const [before, after] = [tagsOf(current), tagsOf(next)];
  const both = Object.keys(before)
    .filter((key) => key.startsWith(DRAINING_TAG))
    .map(
      (key) => [key, [...new Set([...listIn(before, key), ...listIn(after, key)])].sort().join()] as const,
    );
  return withTags(next, { ...after, ...Object.fromEntries(both) });
}

/** Each edit costs as much as the load balancer is large, so hundreds at once would hold up the Lease. */
const EDITS_PER_SLICE = 20;

async function applyAll(
  current: Balancer | undefined,
  edits: BalancerEdit[],
  refuse: (edit: BalancerEdit, error: Error) => void,
): Promise<Balancer | undefined> {
  let revised = current;
  const apply = (edit: BalancerEdit) => {
    try {
      revised = edit.apply(revised);
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      refuse(edit, error);
    }
  };
  for (let at = 0; at < edits.length; at += EDITS_PER_SLICE)
    await inSlice(() => edits.slice(at, at + EDITS_PER_SLICE).forEach(apply), { first: true });
  return revised;
}

/** One load balancer, whose PUTs carry the pending edits of all Services. */
export function shareBalancer(arm: Arm, membership: Membership, layout: Layout, side: Side) {
  const id = balancerId(layout, side);

  /** The next write towards `next`. Azure ignores members in a load balancer's PUT, so they go to the pool's URL. */
  async function write(current: Balancer | undefined, next: Balancer | undefined, call: Call) {
    if (!current) return arm.write(id, undefined, next && emptyBalancer(layout, side), call);
    const put = (body: Balancer | undefined) =>
      arm
        .write(current.id, current, body && withoutInterfaces(body), call)
        .catch((error: unknown) => membership.repairBlocker(error, call));
    const differs = (body: Balancer | undefined) => balancerChanges(current, body).length > 0;
    const wanted = next?.properties.backendAddressPools ?? [];
    const backendAddressPools = wanted.map(({ name }) => findPool(current, name) ?? { name, properties: {} });
    const parent = next && withProperties(next, { backendAddressPools });
    const pool = wanted.find((one) => memberChanges(findPool(current, one.name), one).length > 0);

    // Scale sets have to let go of a pool before it can be deleted, so the rules leave it first.
    const going = current.properties.backendAddressPools.filter(
      ({ name }) => joinsByInterface(layout) && !findPool(next, name),
    );
    const moved =
      parent && withProperties(parent, { backendAddressPools: [...backendAddressPools, ...going] });
    if (moved && going.length > 0 && differs(moved)) return put(moved);
    await allFinished(
      going.map((one) => membership.detach(`${id}/backendAddressPools/${one.name}`, holdersIn(one), call)),
    );

    if (!pool || !parent) return put(parent);
    const recorded = withBothDrainRecords(current, parent);
    return differs(recorded)
      ? put(recorded)
      : arm.write(`${current.id}/backendAddressPools/${pool.name}`, current, pool, call);
  }

  return new SharedResource<Balancer, BalancerEdit>(arm, {
    id,
    schema: loadBalancer,
    blame,
    differs: (current, next) => balancerChanges(current, next).length > 0,
    write: (current, next, call) => write(current, attainable(current, next), call),
    revise: applyAll,
  });
}
