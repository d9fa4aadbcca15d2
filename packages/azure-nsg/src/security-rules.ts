// The pure layer. It must import nothing that logs in or sends a request.
export type { SecurityGroup, SecurityRule } from './api/resources.ts';
export { planSecurityGroup, type Exposure, type SecurityGroupPlan } from './security/plan.ts';
