export { ApplyError, FairleadError, isKind, withOutcome } from '@fairlead/core';
export type {
  ApplyOptions,
  ApplyResult,
  Connection,
  ConnectOptions,
  Listener,
  LoadBalancerHandle,
  LoadBalancerOptions,
  Notice,
  OwnedLoadBalancer,
  ReviewedPlan,
  Status,
  Step,
} from '@fairlead/core';
export { annotations } from './annotations.ts';
export { createOctaviaCloud, createOctaviaLoadBalancer } from './backend.ts';
export { capabilities } from './parse.ts';
export { connect, provider, type OctaviaConfig, type OctaviaSettings } from './provider.ts';
