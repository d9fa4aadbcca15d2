import { diffFields, FairleadError, isFrozen } from '@fairlead/core';
import type { Monitor, Pool, Probe } from '../api/model.ts';
import { isReloadDue } from '../api/reload-note.ts';
import { isSigned, readFormerVip, withFormerVip, type FormerVip } from '../api/v1-notes.ts';
import type { Decided, Found } from '../seen.ts';
import { membersStep, type PortPlan } from './ports.ts';
import { portKey, step, type Purpose, type Step } from './steps.ts';
import { namesOf, type Build, type BuildSteps } from './target.ts';

const update = (part: 'pool' | 'VIP' | 'monitor', id: string, fields: object) =>
  ({ on: 'v1', do: 'update', part, id, fields }) as const;

/** One that other pools share is never changed or deleted. */
export function removeMonitors(monitors: Monitor[], name: string, purpose: Purpose): Step[] {
  return monitors
    .filter(({ poolIds }) => poolIds.length < 2)
    .map(({ id, poolIds }) =>
      step('delete monitor', id, purpose, { on: 'v1', do: 'delete-monitor', id, name, poolIds }),
    );
}

export function removeV1({ id, parts: { listeners, pools } }: Found, purpose: Purpose): Step[] {
  return [
    ...pools.flatMap(({ monitors, name }) => removeMonitors(monitors, name, purpose)),
    ...listeners.map((vip) =>
      step('delete VIP', portKey(vip.port), purpose, { on: 'v1', do: 'delete-vip', id: vip.id }),
    ),
    ...pools.map(({ name }) =>
      step('delete pool', id, { ...purpose, subject: id }, { on: 'v1', do: 'delete-pool', id, name }),
    ),
  ];
}

/** What a successor has to know of the VIP that serves now. */
export function formerVipOf(
  { id, balancer, port, parts }: Found,
  { addresses }: Decided,
): FormerVip | undefined {
  const [vip] = parts.listeners;
  const noted = readFormerVip(parts.pools[0]?.description);
  if (noted || !vip || !balancer.vip) return noted;
  const { enabled, connectionLimit } = vip;
  const floatingIp = addresses.find(({ evidence }) => evidence.attachedTo === id)?.evidence.address;
  return {
    address: balancer.vip.address,
    enabled,
    connectionLimit,
    groupIds: port?.security_groups ?? [],
    floatingIp,
  };
}

function reload(purpose: Purpose, { id }: Pool, name: string, confirms = true): Step {
  return step('update pool', `${name}: reload HAProxy`, purpose, {
    on: 'v1',
    do: 'reload',
    id,
    fields: { name },
    confirms,
  });
}

function buildPool({ spec, subnet }: Build, { tuning, widen }: PortPlan, pool: Pool | undefined): Step[] {
  const { balancerName: name, provider } = spec;
  const fields = { name, lb_method: tuning.method };
  const changes = diffFields({ name: pool?.name, lb_method: pool?.method }, fields);
  if (pool)
    return changes.length > 0
      ? [step('update pool', name, { ...widen, changes }, update('pool', pool.id, fields))]
      : [];
  const draft = { ...fields, protocol: 'TCP', subnet_id: subnet.id, provider };
  return [step('create pool', name, { effect: 'widen', changes }, { on: 'v1', do: 'create-pool', draft })];
}

/** The API fixes a VIP's port number, so another one needs a new VIP. The pool and both addresses stay. */
function buildVip(build: Build, plan: PortPlan, old: PortPlan | undefined, pool: Pool | undefined): Step[] {
  const { spec, subnet, target, decided } = build;
  const { port, listener, tuning, widen } = plan;
  const label = portKey(port);
  const identity = namesOf(spec);
  // A PUT that leaves persistence out clears it.
  const fields = { ...identity, session_persistence: tuning.affinity };
  // A stale list can show a VIP that was replaced already. Its successor would be given its "no groups" and go dark.
  if (old && target && !target.port && !readFormerVip(pool?.description))
    throw new FairleadError('conflict', `the port of the VIP ${portKey(old.port)} is gone`);
  const former = target && (old ? formerVipOf(target, decided) : readFormerVip(pool?.description));
  const floating = decided.addresses.find(({ evidence }) => evidence.address === former?.floatingIp);
  const floatingIpId = spec.internal || floating?.evidence.usedByOthers ? undefined : floating?.evidence.id;
  const restoration = former &&
    pool && { former, fields, floatingIpId, poolDescription: withFormerVip(pool.description, undefined) };
  const steps: Step[] = [];

  if (listener) {
    const actual = { name: target?.balancer.name, session_persistence: pool?.affinity };
    const changes = diffFields(actual, { ...fields, description: undefined });
    const op = update('VIP', listener.id, fields);
    if (changes.length > 0) steps.push(step('update VIP', label, { ...widen, changes }, op));
    else if (listener.failed)
      steps.push(step('update VIP', `${label}: load it again`, { ...widen, effect: 'members' }, op));
  } else {
    const description = pool && withFormerVip(pool.description, former);
    if (pool && description !== pool.description)
      steps.push(
        step(
          'update pool',
          `${pool.name}: record the old VIP`,
          widen,
          update('pool', pool.id, { description }),
        ),
      );
    const replaces = old?.listener && restoration && { ...restoration, id: old.listener.id, port: old.port };
    // A successor stays switched off until its port has the old one's groups.
    const inherited = former && { admin_state_up: false, connection_limit: former.connectionLimit };
    const draft = { ...identity, ...inherited, session_persistence: tuning.affinity ?? undefined };
    const op = {
      on: 'v1',
      do: 'create-vip',
      draft: { ...draft, subnet_id: subnet.id, protocol: 'TCP', protocol_port: port },
      address: build.address ?? (former && { ip: former.address, pinned: false }),
      replaces,
    } as const;
    const what = old ? `${label} in place of ${portKey(old.port)}` : label;
    steps.push(step('create VIP', what, { ...widen, breaksTraffic: old !== undefined }, op));
  }
  if (!restoration) return steps;
  const op = { on: 'v1', do: 'restore-vip', id: listener?.id, ...restoration } as const;
  const purpose: Purpose = listener ? { effect: 'members' } : widen;
  return [...steps, step('update VIP', `${label}: restore the old one's groups and state`, purpose, op)];
}

function buildMonitor(name: string, { tuning, widen }: PortPlan, kept: Monitor | undefined): Step[] {
  if (!tuning.monitor || (kept && kept.poolIds.length > 1)) return [];
  const probe: Probe = { ...tuning.monitor, max_retries_down: undefined };
  if (!kept || kept.poolIds.length === 0)
    return [
      step('create monitor', probe.type, widen, {
        on: 'v1',
        do: 'attach-monitor',
        id: kept?.id,
        name,
        probe,
      }),
    ];
  // One that an operator switched off stays off.
  const runs = kept.enabled || isSigned(kept, name);
  const changes = diffFields({ ...kept.probe, runs: kept.enabled && !kept.failed }, { ...probe, runs });
  const op = runs
    ? ({ on: 'v1', do: 'enable-monitor', id: kept.id, probe } as const)
    : update('monitor', kept.id, { ...probe, type: undefined });
  return changes.length > 0 ? [step('update monitor', kept.id, { ...widen, changes }, op)] : [];
}

/** The one port that the VIP is to have. The others are refused, and so are not among the plans. */
export function diffV1(build: Build, plans: PortPlan[]): BuildSteps {
  const { spec, seen, decided, target } = build;
  const present = plans.find(({ listener }) => listener);
  const plan = present?.asked ? present : (plans.find(({ asked }) => asked) ?? present);
  const [pool] = target?.parts.pools ?? [];
  if (!plan || (target && !pool)) return { front: [], body: [] };

  const old = plan === present ? undefined : present;
  const upkeep: Purpose = plan.listener ? { effect: 'members', parts: [portKey(plan.port)] } : plan.widen;
  const monitors = [...(pool?.monitors ?? []), ...seen.looseMonitors];
  const kept = plan.tuning.monitor ? monitors[0] : undefined;
  const removals = removeMonitors(
    monitors.filter((one) => one !== kept),
    spec.balancerName,
    { effect: 'remove' },
  );
  const detaches = removals.length > 0 && !isFrozen(decided.freezes, { effect: 'remove' });
  return {
    front: [
      // The agent stops HAProxy if it is told of any other change while the pool is in ERROR.
      ...(pool?.failed ? [reload({ effect: 'members' }, pool, spec.balancerName, false)] : []),
      ...buildPool(build, plan, pool),
      ...buildVip(build, plan, old, pool),
    ],
    body: [
      ...membersStep('v1', plan, upkeep),
      ...(pool && (plan.members.remove.length > 0 || isReloadDue(pool))
        ? [reload(upkeep, pool, spec.balancerName)]
        : []),
      ...buildMonitor(spec.balancerName, plan, kept),
      ...removals,
      ...(pool && detaches ? [reload({ effect: 'remove' }, pool, spec.balancerName)] : []),
    ],
  };
}
