import {
  diffFields,
  heldFields,
  holdTags,
  isPublished,
  tagsFromStrings,
  tagsToStrings,
  warning,
} from '@fairlead/core';
import type { Notice, Service, Tags } from '@fairlead/core';
import { marksOn } from '@fairlead/openstack/load-balancing';
import { annotations } from './annotations.ts';
import type { Tuning } from './driver.ts';
import type { Found } from './locate.ts';
import type { Spec } from './spec.ts';

const SOURCES = {
  address: 'spec.loadBalancerIP',
  affinity: 'spec.sessionAffinity',
  method: 'lb-method',
  monitor: 'the monitor settings',
};

type Field = keyof typeof SOURCES;

/** What the in-tree provider left different from the spec. It stays so until the input behind it is edited. */
export class Holds {
  /** This is the first pass over what the in-tree provider built. */
  readonly adopting: boolean;
  readonly #spec: Spec;
  readonly #inputs: Record<Field, unknown>;
  readonly #holdable: object;
  readonly #held = new Set<Field>();

  /** The record is in the tags of the VIP's port, or where Neutron has none, in an annotation. */
  constructor(service: Service, spec: Spec, found: Found | undefined, taggable: boolean) {
    const noted = service.metadata.annotations?.[annotations.held.key];
    const tags = found?.port?.tags ?? [];
    this.adopting = isPublished(service) && noted === undefined && marksOn({ tags }).length === 0;
    this.#spec = spec;
    this.#inputs = { address: spec.loadBalancerIP, ...spec.tuning };
    const record = tagsFromStrings(taggable && marksOn({ tags }).length > 0 ? tags : [noted ?? '']);
    this.#holdable = !found?.served
      ? {}
      : this.adopting
        ? this.#inputs
        : heldFields(record, spec, this.#inputs);
  }

  /** Call it only for a field that differs. */
  holds(field: Field): boolean {
    if (field in this.#holdable) this.#held.add(field);
    return this.#held.has(field);
  }

  /** What a port should have, given what it has. */
  tuning(actual: Tuning | undefined): Tuning {
    const wanted = this.#spec.tuning;
    if (!actual) return wanted;
    // The in-tree provider never sent `max_retries_down`.
    const monitor = wanted.monitor ? { ...wanted.monitor, max_retries_down: undefined } : null;
    const held = diffFields(actual, { ...wanted, monitor }).filter(({ field }) => this.holds(field as Field));
    return { ...wanted, ...Object.fromEntries(held.map(({ field, from }) => [field, from])) };
  }

  tags(): Tags {
    return holdTags(
      this.#spec,
      Object.fromEntries([...this.#held].map((field) => [field, this.#inputs[field]])),
    );
  }

  annotation(): string {
    return tagsToStrings(this.tags())[0] ?? 'nothing';
  }

  notices(): Notice[] {
    return [...this.#held].map((field) =>
      warning(
        'LoadBalancerAdoptedAsIs',
        `The adopted load balancer differs from ${SOURCES[field]}, and is left so until the next edit there.`,
      ),
    );
  }
}
