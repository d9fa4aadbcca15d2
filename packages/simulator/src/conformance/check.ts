import assert from 'node:assert/strict';
import { isKind, type Service, type ServiceRef } from '@fairlead/core';
import type { Fault } from '../cloud.ts';
import type { Backend } from './backend.ts';
import type { Subject } from './subject.ts';
import { complaintIn, type Mishap, type Saboteur, type World } from './world.ts';

/** Declares one test. It gets a world of its own, in which the referee watches every write. */
export type Check = (name: string, work: (world: World) => unknown) => void;

export type Checks = (check: Check, backend: Backend) => void;

/** All that `gc` knows of a Service. */
export function bareService({ uid, namespace, name }: ServiceRef): Service {
  return { metadata: { uid, namespace, name }, spec: {} };
}

export async function deleteAsGc(world: World, subject: Subject, mark = subject.ref): Promise<void> {
  const { controller } = subject.delete();
  const { signal, services } = world.callFor(controller);
  const live = () => services?.().filter(({ metadata }) => metadata.uid !== mark.uid) ?? [];
  await world.sabotaged(undefined, () =>
    controller.loadBalancer.ensureLoadBalancerDeleted(bareService(mark), { signal, services: live }),
  );
  world.subjects.delete(subject);
}

/** Runs a pass that must fail or carry a refusal, and returns what the Service's owner would read. */
export async function expectComplaint(world: World, subject: Subject, saboteur?: Saboteur) {
  const [result] = await world.pass([subject], saboteur);
  const message = complaintIn(result);
  assert.ok(message, `promise 6: ${JSON.stringify(subject.spec)} is not in force, and nobody is told`);
  return { error: result?.error, message };
}

/** Like `expectComplaint`, where only an edit can help. */
export async function expectRefusal(world: World, subject: Subject): Promise<string> {
  const { error, message } = await expectComplaint(world, subject);
  assert.ok(error === undefined || isKind(error, 'invalid', 'refused'), `not a refusal: ${message}`);
  return message;
}

export function onReads(fault: Fault): Saboteur {
  return ({ kind }) => (kind === 'read' ? fault : undefined);
}

/** Strikes the write with this number, counting from 1. */
export function onWrite(number: number, fault: Mishap): Saboteur {
  let writes = 0;
  return ({ kind }) => (kind === 'write' && ++writes === number ? fault : undefined);
}
