import { ArmError, lower, parsePath } from './wire.ts';

type Allowance = readonly [size: number, refillPerMinute: number];

const ARM = { reads: [250, 25 * 60], writes: [200, 10 * 60], deletes: [200, 10 * 60] } as const;
const NETWORK = { reads: [10_000, 10_000 / 5], writes: [1000, 1000 / 5] } as const;
/** By verb and type. Azure publishes no allowance for the list of a scale set's instances, so it counts as a read of one. */
const COMPUTE: Record<string, { resource?: Allowance; subscription: Allowance }> = {
  'get virtualmachines': { resource: [36, 12], subscription: [24_000, 8000] },
  'list virtualmachines': { subscription: [900, 300] },
  'get locations/operations': { resource: [45, 15], subscription: [15_000, 5000] },
  'get virtualmachinescalesets': { resource: [36, 12], subscription: [2400, 800] },
  'list virtualmachinescalesets': { subscription: [1080, 360] },
  'put virtualmachinescalesets': { resource: [12, 4], subscription: [1500, 500] },
  'get virtualmachinescalesets/virtualmachines': { resource: [36, 12], subscription: [6000, 2000] },
  'list virtualmachinescalesets/virtualmachines': { subscription: [6000, 2000] },
  'put virtualmachinescalesets/virtualmachines': { resource: [12, 4], subscription: [1500, 500] },
};

const armRefusal = (bucket: string) =>
  new ArmError(429, 'SubscriptionRequestsThrottled', `Number of ${bucket} exceeded the limit.`);

/** Compute names the cause only among the details. */
const computeRefusal = (bucket: string) =>
  new ArmError(429, 'OperationNotAllowed', `Too many requests were received: ${bucket}.`, 'TooManyRequests');

/** The token buckets of ARM and of its two providers. They refill in real time. */
export class Throttle {
  readonly #levels = new Map<string, { left: number; at: number }>();
  /** How many requests found a bucket empty. */
  refused = 0;

  /** Throws if a bucket is empty. Gives the header that says how much of ARM's is left. */
  charge(method: string, id: string): Record<string, string> {
    const name = method === 'GET' ? 'reads' : method === 'DELETE' ? 'deletes' : 'writes';
    const left = this.#take(name, ARM[name], armRefusal);
    const resource = lower(id).replace(/\/instanceview$/, '');
    const { type, isList, provider } = parsePath(resource);
    const policy = `${isList ? 'list' : lower(method)} ${type}`;
    const compute = provider === 'Microsoft.Compute' ? COMPUTE[policy] : undefined;
    if (compute) {
      if (compute.resource) this.#take(`${policy} ${resource}`, compute.resource, computeRefusal);
      this.#take(policy, compute.subscription, computeRefusal);
    } else {
      const network = name === 'reads' ? name : 'writes';
      this.#take(`network ${network}`, NETWORK[network], armRefusal);
    }
    return { [`x-ms-ratelimit-remaining-subscription-${name}`]: String(left) };
  }

  #take(bucket: string, [size, perMinute]: Allowance, refusal: (bucket: string) => ArmError): number {
    const now = performance.now();
    const { left: before, at } = this.#levels.get(bucket) ?? { left: size, at: now };
    const left = Math.min(size, before + ((now - at) / 60_000) * perMinute) - 1;
    if (left < 0) {
      this.refused++;
      const error = refusal(bucket);
      error.headers['retry-after'] = String(Math.ceil((-left * 60) / perMinute));
      throw error;
    }
    this.#levels.set(bucket, { left, at: now });
    return Math.floor(left);
  }
}
