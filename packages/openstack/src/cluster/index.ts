export * from './client.ts';
export type { RecordChanges } from './dns.ts';
export type { GroupQuery, InstanceGroup, InstanceGroupSpec } from './groups.ts';
export { findOrCreate } from './look-up.ts';
export type { ZonedSubnet } from './networks.ts';
export type * from './resources.ts';
export type { Role } from './servers.ts';
export type { ClusterSpec, Wait } from './spec.ts';
export type { EtcdCluster } from './volumes.ts';
