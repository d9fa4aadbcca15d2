import * as core from '@fairlead/core';
import type { Decisions, Diff, Effect, Evidence, Facts, PlannedStep } from '@fairlead/core';
import type { Front } from './gateway.ts';
import type { Spec } from './parse.ts';

export interface FrontEvidence extends Evidence {
  front: Front;
}

/** `patch` sets fields of the Service's front, and makes the front if there is none. */
export type Op = { kind: 'patch'; fields: Partial<Front> } | { kind: 'delete'; front: Front };

type Decided = Decisions<FrontEvidence>;
type Listener = Front['listeners'][number];

const addressOf = (target: string) => target.slice(0, target.lastIndexOf(':'));
const portOf = (target: string) => Number(target.slice(target.lastIndexOf(':') + 1));

export function blankFront(spec: Spec): Front {
  return { id: core.uidName(spec), tags: {}, internal: false, sticky: false, allow: [], listeners: [] };
}

/** An address dies with its front, so there are no addresses to decide about. */
export function facts(spec: Spec, fronts: Front[]): Facts<FrontEvidence> {
  const balancers = fronts.map((front) => ({
    front,
    id: front.id,
    label: `front ${front.address}`,
    marks: core.readMarks(front.tags),
    pointedTo: spec.published.includes(front.address ?? ''),
  }));
  const { balancer } = core.decideOwnership(spec, { balancers, addresses: [] });
  const targets = balancer?.evidence.front.listeners.flatMap(({ targets }) => targets) ?? [];
  const members = targets.map((target) => ({ key: addressOf(target) }));
  return { balancers, addresses: [], wish: { pinned: [], keep: false }, members };
}

/** A listener that the Service no longer has goes on using the node port that it had. */
function withTargets(listener: Listener, spec: Spec, decided: Decided): Listener {
  const asked = spec.listeners.find((port) => core.listenerKey(port) === core.listenerKey(listener));
  const port = asked ?? { name: undefined, nodePort: portOf(listener.targets[0] ?? '') };
  const pool = {
    listener: port,
    family: 'IPv4',
    keyOf: (node: core.Node) => core.nodeAddresses(node, 'IPv4')[0],
    current: listener.targets.map(addressOf),
    monitor: 'none',
  } as const;
  // This cloud lets open connections finish, so a leaving target is simply removed.
  const { wanted, kept } = core.planMembers(spec, pool, decided.keptMembers);
  const addresses = [...wanted.map(({ key }) => key), ...kept];
  return { ...listener, targets: addresses.map((address) => `${address}:${port.nodePort}`) };
}

function deletion({ evidence: { front, id, label } }: core.Judged<FrontEvidence>): PlannedStep<Op> {
  const op = { kind: 'delete', front } as const;
  return {
    action: 'delete',
    resource: 'front',
    summary: `delete ${label}`,
    effect: 'remove',
    subject: id,
    op,
  };
}

/** Each patch builds on those before it that are not frozen. Together they go in one write. */
function patches(spec: Spec, decided: Decided): PlannedStep<Op>[] {
  const found = decided.balancer?.evidence.front;
  const steps: PlannedStep<Op>[] = [];
  let front = found ?? blankFront(spec);
  function patch(effect: Effect, verb: string, fields: Partial<Front>, parts?: string[]) {
    const changes = core.diffFields(front, fields);
    const step = { effect: found ? effect : 'widen', parts, subject: found?.id, changes } as const;
    if (changes.length === 0 || core.isFrozen(decided.freezes, step)) return;
    const action = found || steps.length > 0 ? 'update' : 'create';
    steps.push({
      ...step,
      action,
      resource: 'front',
      summary: `${verb} front ${front.id}`,
      op: { kind: 'patch', fields },
    });
    front = { ...front, ...fields };
  }
  const listed = (some: readonly { protocol: string; port: number }[]) => some.map(core.listenerKey);
  const allow = core.rangesIn(spec, 'IPv4');

  const othersTags = (decided.balancer?.ownMarks ?? []).reduce(core.withoutMark, front.tags);
  patch('mark', 'mark', { tags: { ...othersTags, ...core.markTags(spec.cluster, spec) } });
  patch('narrow', 'narrow', { allow: core.intersectRanges(front.allow, allow) });
  if (spec.internal) patch('narrow', 'hide', { internal: true }, [core.ADDRESS_PART]);
  patch('members', 'fill', { listeners: front.listeners.map((one) => withTargets(one, spec, decided)) });
  patch('widen', 'open', { allow, sticky: spec.clientIpAffinity });
  patch('widen', 'publish', { internal: spec.internal }, [core.ADDRESS_PART]);
  for (const { protocol, port } of spec.listeners) {
    const added = withTargets({ protocol, port, targets: [] }, spec, decided);
    if (!listed(front.listeners).includes(core.listenerKey(added)))
      patch(
        'widen',
        `add ${core.listenerKey(added)} to`,
        { listeners: [...front.listeners, added] },
        listed([added]),
      );
  }
  for (const key of listed(front.listeners).filter((one) => !listed(spec.listeners).includes(one)))
    patch(
      'remove',
      `take ${key} off`,
      { listeners: front.listeners.filter((one) => core.listenerKey(one) !== key) },
      [key],
    );
  return steps;
}

export function diff(spec: Spec, _: Front[], decided: Decided): Diff<Op> {
  if (spec.goal === 'absent') return { steps: decided.balancers.filter(core.isOwned).map(deletion) };
  return {
    steps: [...patches(spec, decided), ...decided.surplus.map(deletion)],
    rebuilds: spec.isPublished && !decided.balancer?.evidence.front.listeners.length,
  };
}
