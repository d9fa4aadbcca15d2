export { annotations, portAnnotations, refusedAnnotations } from './annotations.ts';
export type { SecurityGroup, SecurityRule } from './api/resources.ts';
export { createAzureCloud } from './cloud.ts';
export type { Credential } from './config/credentials.ts';
export { configKeys } from './config/settings.ts';
export type { AzureOptions } from './connection.ts';
export { capabilities } from './parse/index.ts';
export { planSecurityGroup, type Exposure, type SecurityGroupPlan } from './security/plan.ts';
export { openSecurityGroup, type SecurityGroupWriter } from './security/writer.ts';
