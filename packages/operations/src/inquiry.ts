import { isEligible, needsCleanup, wantsLoadBalancer } from '@fairlead/controller';
import { explain, FairleadError } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import type { Endpoint, LoadBalancer, Node, Plan, Service, ServiceCall } from '@fairlead/core';

export interface Inquiry {
  loadBalancer: LoadBalancer;
  /** The cluster's Services, as the controller's `listServices` gives them. */
  services: readonly Service[];
  /** All Nodes, whatever their state. */
  nodes: readonly Node[];
  /** As the controller's `listEndpoints` gives it. Without it, members cannot follow pods. */
  endpointsOf?: ((service: Service) => readonly Endpoint[] | undefined) | undefined;
  loadBalancerClass?: string | undefined;
  signal?: AbortSignal | undefined;
  onProgress?: ((done: number, total: number) => void) | undefined;
}

/** An error as data. */
export interface Problem {
  message: string;
  fix?: string | undefined;
}

export function toProblem(error: unknown): Problem {
  return error instanceof FairleadError
    ? { message: error.message, fix: error.fix }
    : { message: explain(error) };
}

export const keyOf = ({ metadata }: Service) => serviceKey(metadata);

/** What the controller would do with a Service; undefined if it is not the controller's. */
export function goalOf(
  service: Service,
  loadBalancerClass: string | undefined,
): 'present' | 'absent' | undefined {
  if (wantsLoadBalancer(service, loadBalancerClass)) return 'present';
  return needsCleanup(service, loadBalancerClass) ? 'absent' : undefined;
}

/** Makes the dry run of the call that the controller would make. */
export function dryRunner(
  { loadBalancer, nodes, endpointsOf, loadBalancerClass }: Inquiry,
  call: ServiceCall,
) {
  const [members, cluster] = [nodes.filter(isEligible), { all: nodes }];
  return (service: Service): Promise<Plan> =>
    goalOf(service, loadBalancerClass) === 'present'
      ? loadBalancer.planLoadBalancer(service, members, {
          ...call,
          clusterNodes: () => cluster,
          endpoints: () => endpointsOf?.(service),
        })
      : loadBalancer.planLoadBalancerDeletion(service, call);
}

/** Asks about everything at once, which lets a backend serve them all from the same few lists. */
export async function together<Item, Answer>(
  items: readonly Item[],
  { signal, onProgress }: Pick<Inquiry, 'signal' | 'onProgress'>,
  ask: (item: Item) => Promise<Answer>,
): Promise<Answer[]> {
  let done = 0;
  onProgress?.(done, items.length);
  const answers = await Promise.all(
    items.map((item) => ask(item).finally(() => onProgress?.(++done, items.length))),
  );
  signal?.throwIfAborted();
  return answers;
}

export const compareKeys = (a: string, b: string) => (a < b ? -1 : Number(a > b));
export const byKey = (a: Service, b: Service) => compareKeys(keyOf(a), keyOf(b));
