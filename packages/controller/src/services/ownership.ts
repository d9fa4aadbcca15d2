import { hash } from 'node:crypto';
import type { Service } from '@fairlead/core';
import { readyCondition } from './status.ts';

const SHARED_FINALIZER = 'service.kubernetes.io/load-balancer-cleanup';
const CLASS_FINALIZER = 'fairlead/cleanup-';

/** A class as part of an object's name. The hash tells apart classes that differ only in punctuation. */
export function classSuffix(loadBalancerClass: string): string {
  const words =
    loadBalancerClass
      .toLowerCase()
      .slice(-40)
      .match(/[a-z0-9]+/g) ?? [];
  return [...words, hash('sha256', loadBalancerClass).slice(0, 8)].join('-');
}

/** Without a class it is upstream's, so that either controller can finish what the other began. */
export function finalizerFor(loadBalancerClass?: string): string {
  return loadBalancerClass ? CLASS_FINALIZER + classSuffix(loadBalancerClass) : SHARED_FINALIZER;
}

export function hasFinalizer({ metadata }: Service, loadBalancerClass?: string): boolean {
  return metadata.finalizers?.includes(finalizerFor(loadBalancerClass)) ?? false;
}

const cleansUp = (finalizer: string) =>
  finalizer === SHARED_FINALIZER || finalizer.startsWith(CLASS_FINALIZER);

export function concernsLoadBalancers({ metadata: { finalizers = [] }, spec }: Service): boolean {
  return spec.type === 'LoadBalancer' || finalizers.some(cleansUp);
}

/** Whether the Service has the condition, and no Fairlead of another class can have written it. */
export function hasOwnCondition(service: Service, loadBalancerClass?: string): boolean {
  const own = finalizerFor(loadBalancerClass);
  const others = service.metadata.finalizers?.some((finalizer) => finalizer !== own && cleansUp(finalizer));
  return readyCondition(service) !== undefined && !others;
}

export function isOtherClass({ spec }: Service, loadBalancerClass?: string): boolean {
  return spec.type === 'LoadBalancer' && (spec.loadBalancerClass ?? '') !== (loadBalancerClass ?? '');
}

/** Whether the controller of this class should give the Service a load balancer. */
export function wantsLoadBalancer(service: Service, loadBalancerClass?: string): boolean {
  const live = service.spec.type === 'LoadBalancer' && !service.metadata.deletionTimestamp;
  return live && !isOtherClass(service, loadBalancerClass);
}

/** Whether the Service waits for the controller of this class to delete its load balancer. */
export function needsCleanup(service: Service, loadBalancerClass?: string): boolean {
  if (wantsLoadBalancer(service, loadBalancerClass)) return false;
  // `kubectl replace` can drop the finalizer as it changes the type, and then only the condition is left to tell.
  if (!hasFinalizer(service, loadBalancerClass))
    return !concernsLoadBalancers(service) && readyCondition(service) !== undefined;
  if (loadBalancerClass || service.metadata.deletionTimestamp || !isOtherClass(service)) return true;
  // Controllers of other classes often use the shared finalizer too, so only the condition shows that it is ours.
  return hasOwnCondition(service);
}
