export * from './apply.ts';
export * from './doctor.ts';
export * from './gc.ts';
export * from './manifests.ts';
export type { Orphan } from './orphans.ts';
export * from './plan.ts';
export * from './status.ts';
export type { Problem, Survey } from './survey.ts';
