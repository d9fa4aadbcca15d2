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
export { createCloudStackCloud } from './cloud.ts';
export { configSchema } from './config.ts';
export { connect, provider, type CloudStackConfig, type CloudStackSettings } from './provider.ts';
