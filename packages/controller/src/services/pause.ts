import { commonAnnotations, readAnnotations, warning, type Service } from '@fairlead/core';

export const PAUSED = warning(
  'LoadBalancerPaused',
  `Nothing is written to the cloud for this Service. Remove the annotation ${commonAnnotations.paused.key} to go on.`,
);

/** Throws if the annotation is no boolean. */
export function isPaused(service: Service): boolean {
  return readAnnotations(service, { paused: commonAnnotations.paused }).paused;
}

/** For where no error can be reported: a mistyped pause counts as one. */
export function mayBePaused(service: Service): boolean {
  try {
    return isPaused(service);
  } catch {
    return true;
  }
}
