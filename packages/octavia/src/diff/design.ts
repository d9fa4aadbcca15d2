import { intersectRanges, isFrozen, kubeServiceName, listenerKey, rangesIn } from '@fairlead/core';
import { anywhere, rangesCover } from '@fairlead/core/internal';
import type { Decisions, Effect, Port } from '@fairlead/core';
import type { Listener } from '@fairlead/openstack';
import { portKey, type FloatingIpEvidence } from '@fairlead/openstack/internal';
import type { BalancerUse } from '../balancer-use.ts';
import type { DeferredField } from '../facts.ts';
import type { Layout } from '../observe/layout.ts';
import type { Seen } from '../observe/index.ts';
import type { ActualPool } from '../observe/tree.ts';
import type { Spec } from '../parse.ts';

export type Decided = Decisions<BalancerUse, FloatingIpEvidence>;

/** All that the diffs of a Service that is to serve go by. */
export interface Design extends Layout {
  /** Without what adoption leaves unapplied. */
  spec: Spec;
  seen: Seen;
  decided: Decided;
  /** The Service's `kube_service_…` tag. */
  tag: string;
  defers(field: DeferredField): boolean;
  isFrozen(effect: Effect, ...parts: string[]): boolean;
}

function specInForce(spec: Spec, { deferred: { fields } }: Decided): Spec {
  return {
    ...spec,
    ...(fields.includes('spelling') && { given: spec.givenUpstream }),
    ...(fields.includes('address') && { pinnedVip: undefined, pinnedFloatingIp: undefined }),
  };
}

export function designOf(spec: Spec, seen: Seen, layout: Layout, decided: Decided): Design {
  return {
    ...layout,
    spec: specInForce(spec, decided),
    seen,
    decided,
    tag: decided.balancer?.evidence.tag ?? kubeServiceName(spec.cluster.name, spec),
    defers: (field) => decided.deferred.fields.includes(field),
    isFrozen: (effect, ...parts) => isFrozen(decided.freezes, { effect, parts }),
  };
}

/** Whether the other cluster of a move still has members that must go on serving. */
export const keepsFormerMembers = ({ spec, decided }: Design) =>
  spec.cluster.recordedMove !== undefined && decided.keptMembers.size > 0;

/** A port that serves after this round. */
export interface ServedPort {
  key: string;
  port: Port;
  listener: Listener | undefined;
  pool: ActualPool | undefined;
  /** Its settings stay as they are, and it only follows its targets and its source ranges. */
  frozen: boolean;
}

export const poolOf = ({ tree }: Pick<Design, 'tree'>, listener: Listener | undefined) =>
  tree.pools.find(({ id }) => id === listener?.default_pool_id);

/** The ports that do not serve yet. One that is taken out stays until they do, since they may replace it. */
export function awaitedPorts(design: Design): string[] {
  const refused = design.decided.freezes
    .flatMap(({ only = [] }) => only)
    .filter((part) => part.includes(':'));
  const serving = design.tree.listeners.filter((one) => poolOf(design, one)?.members.length).map(portKey);
  return [...design.spec.listeners.map(listenerKey), ...refused].filter((key) => !serving.includes(key));
}

export function servedPorts(design: Design): ServedPort[] {
  const { spec, tree } = design;
  const asked = spec.listeners.flatMap((port): ServedPort[] => {
    const key = listenerKey(port);
    const listener = tree.listeners.find((one) => portKey(one) === key);
    const frozen = design.isFrozen('widen', key);
    return frozen && !listener ? [] : [{ key, port, listener, pool: poolOf(design, listener), frozen }];
  });
  const awaited = awaitedPorts(design);
  const staying = tree.listeners.flatMap((listener): ServedPort[] => {
    const [key, pool] = [portKey(listener), poolOf(design, listener)];
    if (asked.some((one) => one.key === key) || !design.isFrozen('remove', key, ...awaited)) return [];
    const nodePort = pool?.members[0]?.protocol_port;
    const protocol = key.slice(0, key.indexOf(':')) as Port['protocol'];
    const name = spec.listeners.find((one) => one.nodePort === nodePort)?.name;
    const port = { index: 0, name, protocol, port: listener.protocol_port, nodePort, appProtocol: undefined };
    return [{ key, port, listener, pool, frozen: true }];
  });
  return [...asked, ...staying];
}

export const allowedRanges = ({ spec, placement }: Design) =>
  placement.families.flatMap((family) => rangesIn(spec, family));

export const admitsEveryone = ({ placement }: Design, ranges: readonly string[]) =>
  rangesCover(ranges, placement.families.map(anywhere));

export const isRestricted = (design: Design) => !admitsEveryone(design, allowedRanges(design));

/** The sources that a port admits after this round. One that is frozen only narrows. */
export function rangesFor(
  design: Design,
  { key, frozen }: ServedPort,
  present: readonly string[],
): readonly string[] {
  const wanted = allowedRanges(design);
  if (design.isFrozen('narrow', key) || wanted.length === 0) return present;
  // Octavia cannot admit nobody, so ranges with nothing in common are written as they are asked for.
  const common = frozen ? intersectRanges(present, wanted) : [];
  return common.length > 0 ? common : wanted;
}
