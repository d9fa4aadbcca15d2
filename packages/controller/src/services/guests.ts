import type { Service } from '@fairlead/core';
import { hostKeyOf } from '@fairlead/core/internal';
import type { Change } from '../kubernetes/informer.ts';
import { inputsOf } from './inputs.ts';

/** All of a host that its guests can depend on. */
const asHost = (service: Service | undefined) =>
  service && JSON.stringify([inputsOf(service), service.status?.loadBalancer?.ingress]);

/** The Services that ask to join another's load balancer. */
export class Guests {
  /** The key of each guest's host, by the guest's own. */
  readonly #hosts = new Map<string, string>();

  /** Takes note of the change, and gives the keys of the guests whose host it altered. */
  concernedBy({ key, now, before }: Change<Service>): string[] {
    const host = now && hostKeyOf(now);
    if (host && host !== key) this.#hosts.set(key, host);
    else this.#hosts.delete(key);
    const guests = [...this.#hosts].flatMap(([guest, itsHost]) => (itsHost === key ? guest : []));
    return guests.length > 0 && asHost(now) !== asHost(before) ? guests : [];
  }
}
