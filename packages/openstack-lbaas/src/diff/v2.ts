import { diffFields, isFrozen } from '@fairlead/core';
import type { Monitor, Pool } from '../api/model.ts';
import { isReloadDue } from '../api/reload-note.ts';
import type { Tuning } from '../parse.ts';
import type { Found } from '../seen.ts';
import { membersStep, tuningOf, type PortPlan } from './ports.ts';
import { portKey, step, type Purpose, type Step, type V2Op } from './steps.ts';
import { namesOf, type Build, type BuildSteps } from './target.ts';

type Part = Extract<V2Op, { do: 'update' }>['part'];

/** What Neutron gives `max_retries_down` when a create leaves it out. */
const DEFAULT_FAILURES = 3;

function create(part: Part, label: string, purpose: Purpose, draft: object, parentId?: string): Step {
  const op = { on: 'v2', do: 'create', part, draft, parentId } as const;
  return step(`create ${part}`, label, { ...purpose, changes: diffFields({}, draft) }, op);
}

function update(
  part: Part,
  label: string,
  more: Parameters<typeof step>[2],
  id: string,
  fields: object,
): Step {
  return step(`update ${part}`, label, more, { on: 'v2', do: 'update', part, id, fields });
}

function remove(part: Part, label: string, purpose: Purpose, id: string, balancerId: string): Step {
  return step(`delete ${part}`, label, purpose, { on: 'v2', do: 'delete', part, id, balancerId });
}

/** Liberty clears the persistence that a PUT leaves out, so every PUT carries it. */
const poolFields = ({ method, affinity }: Tuning) => ({
  lb_algorithm: method,
  session_persistence: affinity,
});

function reload(
  label: string,
  purpose: Purpose,
  id: string | undefined,
  tuning: Tuning,
  confirms = true,
): Step {
  const op = { on: 'v2', do: 'reload', id, fields: poolFields(tuning), confirms } as const;
  return step('update pool', `${label}: reload HAProxy`, purpose, op);
}

/** A monitor blocks the deletion of its pool, and a pool that of its listener. */
function removePool(label: string, purpose: Purpose, pool: Pool | undefined, balancerId: string): Step[] {
  const monitors = pool?.monitors.map(({ id }) => remove('monitor', label, purpose, id, balancerId)) ?? [];
  return pool ? [...monitors, remove('pool', label, purpose, pool.id, balancerId)] : [];
}

export function removeV2({ id, parts }: Found, purpose: Purpose): Step[] {
  return [
    ...parts.pools.flatMap((pool) => removePool(pool.name, purpose, pool, id)),
    ...parts.listeners.map((listener) =>
      remove('listener', portKey(listener.port), purpose, listener.id, id),
    ),
    { ...remove('load balancer', id, purpose, id, id), subject: id },
  ];
}

/** Keeps a port that exists in service: what the agent failed to load is written again, and the members follow. */
function keepUp(plan: PortPlan): Step[] {
  const { port, listener, pool } = plan;
  const label = portKey(port);
  const purpose: Purpose = { effect: 'members', parts: [label] };
  const again = { ...purpose, changes: [{ field: 'status', from: 'ERROR', to: 'ACTIVE' }] };
  const monitors = pool?.monitors.filter(({ failed }) => failed) ?? [];
  return [
    ...(listener?.failed
      ? [update('listener', label, again, listener.id, { admin_state_up: listener.enabled })]
      : []),
    ...(pool?.failed ? [reload(label, purpose, pool.id, tuningOf(pool), false)] : []),
    ...monitors.map(({ id, probe }) => update('monitor', label, again, id, { delay: probe.delay })),
    ...(pool ? membersStep('v2', plan, purpose) : []),
  ];
}

function buildPort({ spec, seen, target }: Build, plan: PortPlan): Step[] {
  const { port, asked, listener, pool, tuning, widen } = plan;
  if (!asked) return [];
  const label = portKey(port);
  const named = (kind: string) => ({ name: `${kind}_${spec.balancerName}_${asked.index}`, protocol: 'TCP' });
  const steps = listener
    ? []
    : [create('listener', label, widen, { ...named('listener'), protocol_port: port })];
  const fields = poolFields(tuning);
  const changes = diffFields(pool ? poolFields(tuningOf(pool)) : {}, fields);
  if (!pool) {
    const draft = { ...named('pool'), ...fields, session_persistence: tuning.affinity ?? undefined };
    steps.push(create('pool', label, widen, draft, listener?.id), ...membersStep('v2', plan, widen));
  } else if (changes.length > 0) steps.push(update('pool', label, { ...widen, changes }, pool.id, fields));
  return [...steps, ...buildMonitor(plan, pool?.monitors[0], seen.countsFailures, target?.id ?? '')];
}

function buildMonitor(
  plan: PortPlan,
  monitor: Monitor | undefined,
  countsFailures: boolean,
  balancerId: string,
): Step[] {
  const { port, pool, tuning, widen } = plan;
  if (!tuning.monitor) return [];
  const label = portKey(port);
  const { type, max_retries_down: failures, ...times } = tuning.monitor;
  const fields = { ...times, max_retries_down: countsFailures ? failures : undefined };
  if (monitor?.probe.type === type) {
    const changes = diffFields(monitor.probe, fields);
    return changes.length > 0 ? [update('monitor', label, { ...widen, changes }, monitor.id, fields)] : [];
  }
  const draft = { type, ...(failures === DEFAULT_FAILURES ? times : fields) };
  const old = monitor ? [remove('monitor', label, widen, monitor.id, balancerId)] : [];
  return [...old, create('monitor', label, widen, draft, pool?.id)];
}

function removals({ target, decided }: Build, plans: PortPlan[]): Step[] {
  const id = target?.id ?? '';
  const steps = plans.flatMap(({ port, listener, pool, goes, tuning, remove: purpose }) => {
    const label = portKey(port);
    if (goes && listener)
      return [...removePool(label, purpose, pool, id), remove('listener', label, purpose, listener.id, id)];
    const unwanted = tuning.monitor ? [] : (pool?.monitors ?? []);
    return unwanted.map((monitor) => remove('monitor', label, purpose, monitor.id, id));
  });
  const runs = (purpose: Purpose) => !isFrozen(decided.freezes, purpose);
  const staying = plans.find(({ goes, pool, widen }) => !goes && (pool ?? runs(widen)));
  if (!staying || !steps.some(runs)) return steps;
  const tuning = staying.pool && !runs(staying.widen) ? tuningOf(staying.pool) : staying.tuning;
  return [...steps, reload(portKey(staying.port), { effect: 'remove' }, staying.pool?.id, tuning)];
}

function buildBalancer({ spec, subnet, address }: Build): Step {
  const draft = { ...namesOf(spec), vip_subnet_id: subnet.id, provider: spec.provider };
  const op = { on: 'v2', do: 'create', part: 'load balancer', draft, address } as const;
  return step('create load balancer', spec.balancerName, { effect: 'widen' }, op);
}

/** Gives it the Service's name, or makes the agent try again where it is in ERROR. */
function mendBalancer({ spec, target }: Build): Step[] {
  if (!target) return [];
  const { id, name, status } = target.balancer;
  const changes = diffFields(
    { name, status },
    { name: spec.balancerName, status: status === 'ERROR' ? 'ACTIVE' : undefined },
  );
  const effect = name === spec.balancerName ? 'members' : 'mark';
  return changes.length > 0 ? [update('load balancer', id, { effect, changes }, id, namesOf(spec))] : [];
}

/** The ports that serve are looked after first, and each new one serves before an old one goes. */
export function diffV2(build: Build, plans: PortPlan[]): BuildSteps {
  const { target } = build;
  const staying = plans.filter(({ goes }) => !goes);
  const shrunk =
    plans.find(({ pool }) => isReloadDue(pool)) ??
    staying.find(({ pool, members }) => pool && members.remove.length > 0);
  const strays = target?.parts.pools.filter(({ port }) => port === undefined) ?? [];
  return {
    front: target ? [] : [buildBalancer(build)],
    body: [
      ...mendBalancer(build),
      ...staying.flatMap(keepUp),
      ...(shrunk?.pool
        ? [reload(portKey(shrunk.port), { effect: 'members' }, shrunk.pool.id, tuningOf(shrunk.pool))]
        : []),
      // They count against the quota that a new port may need.
      ...strays.flatMap((pool) => removePool(pool.name, { effect: 'remove' }, pool, target?.id ?? '')),
      ...plans.flatMap((plan) => buildPort(build, plan)),
      ...removals(build, plans),
    ],
  };
}
