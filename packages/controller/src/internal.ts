export { NO_CLUSTER_ID } from './cluster-reads.ts';
export { wantedControllers } from './options.ts';
