import type { Endpoint, Service } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import type { Context } from '../context.ts';
import type { Change } from '../kubernetes/informer.ts';
import { OptionalWatch } from '../kubernetes/optional-watch.ts';
import { endpointsIn, SLICES, type Slice } from './slices.ts';

/** A pod as one Service's slices show it. */
export interface Membership {
  /** `namespace/name`. */
  service: string;
  address: string;
  nodeName: string | undefined;
}

interface EndpointWatchSetup {
  /** By the pod's `namespace/name`. */
  isGated(podKey: string): boolean;
  /** The endpoints of the Service with this `namespace/name` may have changed. */
  onChange(service: string): void;
}

/** Each Service's endpoints, from one watch of EndpointSlices that runs only while it has a user. */
export class EndpointWatch {
  readonly #setup: EndpointWatchSetup;
  readonly #watch: OptionalWatch<Slice>;
  /** Slices by their own key, for each Service of each namespace. */
  readonly #slices = new Map<string | undefined, Map<string, Map<string, Slice>>>();
  readonly #users = new Set<string>();

  constructor(context: Context, setup: EndpointWatchSetup) {
    this.#setup = setup;
    this.#watch = new OptionalWatch(context, SLICES, {
      loss: 'the role does not allow watching EndpointSlices, so members cannot follow pods',
      onChange: (change) => this.#index(change),
      onEnd: () => {
        this.#slices.clear();
        for (const user of this.#users) setup.onChange(user);
      },
    });
  }

  get isRunning(): boolean {
    return this.#watch.cache !== undefined;
  }

  /** Resolves once the endpoints are known, or are known to be forbidden. */
  use(user: string): Promise<void> {
    this.#users.add(user);
    return this.#watch.start();
  }

  release(user: string): void {
    if (this.#users.delete(user) && this.#users.size === 0) this.#watch.stop();
  }

  /** Undefined while the watch does not run. */
  of({ metadata }: Service): Endpoint[] | undefined {
    if (!this.isRunning) return undefined;
    const { namespace } = metadata;
    const slices = this.#slices.get(namespace)?.get(serviceKey(metadata))?.values() ?? [];
    return endpointsIn(slices, (name) => this.#setup.isGated(serviceKey({ namespace, name })));
  }

  membershipsOf({ namespace, name }: { namespace?: string | undefined; name: string }): Membership[] {
    const slices = [...(this.#slices.get(namespace)?.values() ?? [])].flatMap((own) => [...own.values()]);
    return slices.flatMap(({ service, endpoints }) =>
      endpoints
        .filter(({ podName }) => podName === name)
        .map(({ address, nodeName }) => ({ service, address, nodeName })),
    );
  }

  #index({ key, now, before }: Change<Slice>): void {
    const { namespace } = (now ?? before)?.metadata ?? {};
    const services = this.#slices.get(namespace) ?? new Map<string, Map<string, Slice>>();
    if (before) {
      services.get(before.service)?.delete(key);
      if (services.get(before.service)?.size === 0) services.delete(before.service);
    }
    if (now) services.set(now.service, (services.get(now.service) ?? new Map<string, Slice>()).set(key, now));
    if (services.size > 0) this.#slices.set(namespace, services);
    else this.#slices.delete(namespace);
    for (const service of new Set([now?.service, before?.service]))
      if (service) this.#setup.onChange(service);
  }
}
