import {
  publishedAddresses,
  type Endpoint,
  type Outcome,
  type Service,
  type ServiceRef,
} from '@fairlead/core';
import { withOutcome } from '../fixtures.ts';
import type { Backend } from './backend.ts';
import type { Controller } from './controller.ts';
import { portOf, render, type Spec } from './spec.ts';

interface Identity {
  ref: ServiceRef;
  controller: Controller;
  nodePortOffset: number;
  annotationKeys: Backend['annotations'];
}

/** One Service as the API server would hold it, and what may be expected of its traffic. */
export class Subject {
  readonly ref: ServiceRef;
  readonly controller: Controller;
  readonly nodePortOffset: number;
  readonly #annotationKeys: Backend['annotations'];
  /** What controllers have written to it. */
  #written: Service;
  spec: Spec;
  /** Each spec that it had since it was last at rest. Any of them may be in force. */
  history: Spec[];
  /** Where it served when it was last at rest. */
  restedAt: string | undefined;
  /** Undefined where the controller may not read EndpointSlices. */
  endpoints: Endpoint[] | undefined;
  pending = true;
  deleting = false;
  /** It inherited or took over its load balancer, which a cloud may keep a record of. */
  hasPredecessor = false;
  /** Someone changed the cloud by hand, so nothing is expected until the repair. */
  disturbed = false;
  breakDeclared = false;

  constructor({ ref, controller, nodePortOffset, annotationKeys }: Identity, spec: Spec) {
    this.ref = ref;
    this.controller = controller;
    this.nodePortOffset = nodePortOffset;
    this.#annotationKeys = annotationKeys;
    this.#written = { apiVersion: 'v1', kind: 'Service', metadata: { ...ref }, spec: {} };
    this.spec = spec;
    this.history = [spec];
  }

  get service(): Service {
    const { fields, annotations } = render(this.spec, this.nodePortOffset, this.#annotationKeys);
    const { metadata } = this.#written;
    return {
      ...this.#written,
      metadata: {
        ...metadata,
        annotations: { ...metadata.annotations, ...annotations },
        deletionTimestamp: this.deleting ? '2030-01-01T00:00:00Z' : undefined,
      },
      spec: fields,
    };
  }

  get address(): string | undefined {
    return publishedAddresses(this.#written)[0];
  }

  /** The address that it must keep, unless an edit or a deletion has asked for another. */
  get fixedAddress(): string | undefined {
    const { restedAt, history } = this;
    const place = ({ internal, pinned }: Spec) => (internal ? 'internal' : (pinned ?? 'any'));
    // Removing a pin moves nothing.
    const stays = (spec: Spec) =>
      history[0] && [place(history[0]), restedAt, !history[0].internal && 'any'].includes(place(spec));
    const lostWithItsPort = this.disturbed && this.spec.internal;
    return !this.deleting && !lostWithItsPort && history.every(stays) ? restedAt : undefined;
  }

  /** Whether its edits are of a kind that some cloud cannot make without a break. */
  get mayNeedBreak(): boolean {
    const { spec } = this;
    const moved = (old: Spec) =>
      old.ports.some((port) => (portOf(spec, port) ?? port).nodePort !== port.nodePort);
    return this.history.some(
      (old) => String(old.ranges) !== String(spec.ranges) || !old.local !== !spec.local || moved(old),
    );
  }

  edit(change: Partial<Spec>): this {
    this.spec = { ...this.spec, ...change };
    this.history.push(this.spec);
    this.pending = true;
    return this;
  }

  delete(): this {
    this.deleting = this.pending = true;
    return this;
  }

  record(outcome: Outcome): void {
    this.#written = withOutcome(this.#written, outcome);
  }

  /** Takes another Service's status and written annotations, as a restored backup would. */
  copyRecordOf(other: Subject): this {
    const { metadata, status } = other.#written;
    this.#written = { ...this.#written, metadata: { ...metadata, ...this.ref }, status };
    return this;
  }

  comeToRest(): void {
    this.history = [this.spec];
    this.restedAt = this.address;
    this.pending = this.disturbed = this.breakDeclared = false;
  }

  toString(): string {
    return `${this.ref.namespace}/${this.ref.name} of ${this.controller.cluster.id}`;
  }
}
