// Stories that the checks tell once and the model tells from any state. Each begins and ends at rest.
import assert from 'node:assert/strict';
import type { Node } from '@fairlead/core';
import { commonAnnotations } from '@fairlead/core/internal';
import { has, type Backend } from './backend.ts';
import { expectComplaint, expectRefusal } from './check.ts';
import { HTTP, HTTPS, OFFICE, PARTNER, portOf, type Spec } from './spec.ts';
import type { Subject } from './subject.ts';
import type { Result, World } from './world.ts';

export const reasonsIn = (results: Result[]) =>
  results.flatMap(({ outcome }) => outcome?.notices.map(({ reason }) => reason) ?? []);

/** A typo that the cloud knows nothing of, and that concerns the whole Service. */
export const TYPO = { [commonAnnotations.targets.key]: 'nodse' };

export function typos(backend: Backend): Record<string, Partial<Spec>> {
  const { internal, keepAddress } = backend.annotations;
  const annotated = (key: string) => ({ annotations: { [key]: 'ture' } });
  return {
    'an annotation': { annotations: TYPO },
    ...(internal && has(backend, 'internal') && { 'the internal annotation': annotated(internal) }),
    ...(keepAddress && { 'the annotation that keeps the address': annotated(keepAddress) }),
    'a source range': { ranges: ['198.51.100.0/33'] },
  };
}

/** While `change` is not in force and the Service is told so, `inForce` serves on the new nodes. Returns the undo. */
async function whileStuck(
  world: World,
  subject: Subject,
  change: Partial<Spec>,
  nodes: Node[],
  inForce: Spec,
) {
  const before = subject.spec;
  const annotations = { ...before.annotations, ...change.annotations };
  subject.edit({ ...change, annotations });
  world.nodes = nodes;
  await expectComplaint(world, subject);
  world.simulator.hurry();
  world.referee.expectTraffic(subject, nodes, inForce);
  return () => subject.edit({ ...before, ranges: before.ranges, annotations: before.annotations });
}

export async function mistype(
  world: World,
  subject: Subject,
  typo: Partial<Spec>,
  nodes: Node[],
): Promise<void> {
  const undo = await whileStuck(world, subject, typo, nodes, subject.spec);
  await expectRefusal(world, subject);
  undo();
  await world.converge();
}

/** The ranges that admit fewer of the referee's sources, where there are any. */
function narrower(world: World, { ranges, internal }: Spec): Partial<Spec> {
  const admitsMore = !ranges || (ranges.includes(OFFICE) && ranges.includes(PARTNER));
  return world.has('sourceRanges') && admitsMore && !internal ? { ranges: [OFFICE] } : {};
}

/** The port that the Service lacks, on the node port of the one that it replaces, as Kubernetes leaves it. */
function renumbered({ ports }: Spec): Partial<Spec> {
  const spec = { ports };
  const [first, ...others] = ports;
  const free = [HTTPS, HTTP].find((port) => !portOf(spec, port));
  return first && free ? { ports: [{ ...free, nodePort: first.nodePort }, ...others] } : {};
}

/** One edit has a typo, another port and fewer sources. The sources narrow, and the old port follows the nodes. */
export async function narrowBesideTypo(world: World, subject: Subject, nodes: Node[]): Promise<void> {
  const { spec } = subject;
  const change = { ...narrower(world, spec), ...renumbered(spec), annotations: TYPO };
  const undo = await whileStuck(world, subject, change, nodes, { ...spec, ...narrower(world, spec) });
  undo();
  await world.converge();
}

/** A new port meets a full quota. The sources narrow, and the old ports follow the nodes until it serves. */
export async function addPortOverQuota(world: World, subject: Subject, nodes: Node[], replaces: boolean) {
  const { spec } = subject;
  const { meddle } = world.simulator;
  const added = [HTTPS, HTTP].find((port) => !portOf(spec, port));
  if (!added) return;
  assert.ok(
    meddle.limitListeners,
    'the simulator has no `meddle.limitListeners`, and `lacks` does not say so',
  );
  const ports = replaces ? renumbered(spec) : { ports: [...spec.ports, added] };
  const { service, controller } = subject;
  const loadBalancerSourceRanges = narrower(world, spec).ranges ?? spec.ranges;
  const narrowing = { ...service, spec: { ...service.spec, loadBalancerSourceRanges } };
  const { steps } = await controller.loadBalancer.planLoadBalancer(
    narrowing,
    world.nodes,
    world.callFor(controller),
  );
  // Where a narrowing replaces the rule, it needs room in the quota itself.
  const narrowed = steps.some(({ breaksTraffic }) => breaksTraffic) ? {} : narrower(world, spec);
  meddle.limitListeners(0);
  await whileStuck(world, subject, { ...ports, ...narrowed }, nodes, { ...spec, ...narrowed });
  meddle.limitListeners(undefined);
  await world.converge();
}

/** The address is deleted by hand. The Service gets another, and is told the old and the new. */
export async function loseAddress(world: World, subject: Subject): Promise<void> {
  const old = subject.address ?? '';
  world.releaseAddress(subject);
  const [result] = await world.pass([subject]);
  await world.converge();
  const told = result?.outcome?.notices.find(({ reason }) => reason === 'AddressChanged')?.message ?? '';
  const isTold = told.includes(old) && told.includes(subject.address ?? '');
  assert.ok(isTold, `promise 5: ${old} became ${subject.address}, and the Service was told "${told}"`);
}
