export { NO_CLUSTER_ID } from './cluster-reads.ts';
