export { asApplied, readNamesakes } from './apply.ts';
export { diagnose, type DoctorOptions } from './doctor.ts';
export { deleteGarbage, findGarbage, listClusters } from './gc.ts';
export type { ClusterFootprint, Garbage, GarbageOptions, Removal } from './gc.ts';
export type { Inquiry, Problem } from './inquiry.ts';
export { readManifests, type Manifests, type ServiceManifest } from './manifests.ts';
export type { Orphan } from './orphans.ts';
export { planServices, type PlanOptions, type PlanReport, type ServicePlan } from './plan.ts';
export { describeServices, type ServiceStatus } from './status.ts';
