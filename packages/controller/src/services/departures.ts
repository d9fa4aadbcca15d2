import type { Service } from '@fairlead/core';
import { AbsenceGuard } from '@fairlead/core/internal';
import { pause, type Context } from '../context.ts';
import { mayBePaused } from './pause.ts';

/** `kubectl replace --force` and deployment tools make a Service again at once, and the new one should inherit. */
const NAMESAKE_WAIT_MS = 10_000;

interface Departure {
  service: Service;
  /** A list found it missing; no event told of its deletion. */
  inferred: boolean;
  /** `expecting` a namesake, `due` for a look, or `tried` and waiting for a retry or for its namesake's address. */
  state: 'expecting' | 'due' | 'tried';
}

const addressesOf = ({ status }: Service) =>
  (status?.loadBalancer?.ingress ?? []).map(({ ip, hostname }) => ip ?? hostname);

/** What becomes of a departed Service's load balancer, once a namesake has had a pass in which to inherit it. */
function fateBeside(departed: Service, namesake: Service): 'inherited' | 'delete' | 'wait' {
  const addresses = addressesOf(namesake);
  if (addresses.some((address) => addressesOf(departed).includes(address))) return 'inherited';
  // A backend that cannot inherit gives the namesake its pinned address only once the old holder has gone.
  const pin = namesake.spec.loadBalancerIP;
  const holdsItsPin = Boolean(pin) && pin === departed.spec.loadBalancerIP && !mayBePaused(namesake);
  return addresses.length > 0 || holdsItsPin ? 'delete' : 'wait';
}

/** Services that went without waiting for our finalizer, while the cloud may still hold their parts. */
export class Departures {
  readonly #context: Context;
  readonly #cleanUp: (departed: Service, namesake: Service | undefined) => Promise<void>;
  readonly #byKey = new Map<string, Departure[]>();
  readonly #absences: AbsenceGuard;

  constructor(
    context: Context,
    cleanUp: (departed: Service, namesake: Service | undefined) => Promise<void>,
  ) {
    this.#context = context;
    this.#cleanUp = cleanUp;
    this.#absences = new AbsenceGuard(context.runtime.clock);
  }

  /** Resolves once a namesake has had its time to appear. */
  async add(key: string, service: Service, inferred: boolean): Promise<void> {
    if (inferred) this.#absences.noteMissing(service.metadata.uid ?? key);
    const departure: Departure = { service, inferred, state: 'expecting' };
    this.#byKey.set(key, [...(this.#byKey.get(key) ?? []), departure]);
    await pause(this.#context, NAMESAKE_WAIT_MS);
    if (departure.state === 'expecting') departure.state = 'due';
  }

  /** The namesake has gone too, so those that waited for its address wait no longer. */
  reopen(key: string): void {
    for (const departure of this.#byKey.get(key) ?? [])
      if (departure.state === 'tried') departure.state = 'due';
  }

  isDue(key: string): boolean {
    return this.#byKey.get(key)?.some(({ state }) => state === 'due') ?? false;
  }

  /** `namesake` wants a load balancer and has had its pass. `remaining` counts the Services that are left. */
  async finish(key: string, namesake: Service | undefined, remaining: number): Promise<void> {
    const departures = (this.#byKey.get(key) ?? []).filter(({ state }) => namesake ?? state !== 'expecting');
    for (const departure of departures) departure.state = 'tried';
    for (const departure of departures) {
      const fate = namesake ? fateBeside(departure.service, namesake) : 'delete';
      if (fate === 'wait') continue;
      // So many past their finalizers, and unseen, points to a restored or a different etcd.
      const isDoubtful =
        departure.inferred && this.#absences.heldForMs(departure.service.metadata.uid ?? key, remaining) > 0;
      if (fate === 'delete' && isDoubtful) this.#reportKept(key);
      else if (fate === 'delete') await this.#cleanUp(departure.service, namesake);
      const rest = this.#byKey.get(key)?.filter((other) => other !== departure) ?? [];
      if (rest.length > 0) this.#byKey.set(key, rest);
      else this.#byKey.delete(key);
    }
  }

  #reportKept(key: string): void {
    this.#context.runtime.logger.error(
      { service: key },
      'the Service vanished along with many others, so its load balancer is kept; fairlead gc lists it',
    );
  }
}
