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
export { annotations, portAnnotations, refusedAnnotations } from './annotations.ts';
export { createAzureCloud } from './cloud.ts';
export type { Credential } from './config/credentials.ts';
export { configKeys } from './config/settings.ts';
export type { AzureOptions } from './connection.ts';
export { privateLinkAnnotations } from './private-link/annotations.ts';
export { connect, provider, type AzureConfigInput, type AzureSettings } from './provider.ts';
export * from './security-rules.ts';
export { openSecurityGroup, type SecurityGroupWriter } from './security/writer.ts';
