import { notices, readAnnotations, type Service } from '@fairlead/core';
import { commonAnnotations } from '@fairlead/core/internal';

export const PAUSED = notices.paused();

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
