export { parseAnnotations, readAnnotations, unknownAnnotations } from './annotations.ts';
export type { Backoff } from './async/backoff.ts';
export { Batcher } from './async/batcher.ts';
export type { BatcherOptions } from './async/batcher.ts';
export { KeyedLock } from './async/keyed-lock.ts';
export { Poller, waitFor } from './async/poller.ts';
export type { PollerOptions, WaitOptions } from './async/poller.ts';
export { SharedRead } from './async/shared-read.ts';
export type { SharedReadOptions } from './async/shared-read.ts';
export { systemClock } from './clock.ts';
export type { Clock } from './clock.ts';
export type {
  Cloud,
  CloudFactory,
  CloudOptions,
  ClusterNodes,
  Description,
  Endpoint,
  Finding,
  InstanceMetadata,
  Instances,
  ListedBalancer,
  LoadBalancer,
  LoadBalancerClient,
  MemberCounts,
  Outcome,
  OwnedResource,
  Quota,
  Route,
  Routes,
  ServiceCall,
  WarmPool,
  WarmWish,
} from './cloud.ts';
export { readConfigFile, watchConfig } from './config/files.ts';
export type { ConfigSource, ConfigWatch } from './config/files.ts';
export { readIni } from './config/ini.ts';
export type { IniConfig, IniSchema, SectionSchema } from './config/ini.ts';
export type { Setting, SettingInputs, SettingValues, Settings } from './config/settings.ts';
export { values } from './config/values.ts';
export type { ValueType } from './config/values.ts';
export type { Backend, Diff, Done, PassCall, Round } from './engine/backend.ts';
export { createEngine } from './engine/engine.ts';
export type { EngineMethods } from './engine/engine.ts';
export type { Capabilities, Intent } from './engine/intent.ts';
export {
  FairleadError,
  allFinished,
  configError,
  explain,
  isKind,
  isTransient,
  unlessMissing,
} from './errors.ts';
export type { ErrorDetails, ErrorKind } from './errors.ts';
export { HttpClient } from './http/client.ts';
export type { HttpClientOptions, HttpRequest, RetryPolicy } from './http/client.ts';
export type { Environment, TlsOptions } from './http/dispatcher.ts';
export { HttpError, parseReply } from './http/reply.ts';
export type { Failure, FailureReader, HttpReply } from './http/reply.ts';
export { path, trustedLink, withQuery } from './http/url.ts';
export type { Query } from './http/url.ts';
export { canonicalCidr, canonicalIp, cidrContains, familyOf, intersectRanges, isCidr, isIp } from './ip.ts';
export type { IpFamily } from './ip.ts';
export type {
  Condition,
  LoadBalancerIngress,
  LoadBalancerStatus,
  Node,
  NodeAddress,
  NodeObject,
  ObjectMeta,
  Service,
  ServiceObject,
  ServicePort,
} from './kubernetes.ts';
export { fromStrictLabels, toStrictLabels } from './labels.ts';
export { connectProvider } from './library/connection.ts';
export type { ConnectOptions, Connection, OwnedLoadBalancer } from './library/connection.ts';
export { defineProvider } from './library/define-provider.ts';
export type {
  BackendContext,
  DefinedProvider,
  ProviderBackend,
  ProviderDefinition,
  SpecWith,
} from './library/define-provider.ts';
export { ApplyError } from './library/handle.ts';
export type {
  Addresses,
  ApplyOptions,
  ApplyResult,
  Cancellable,
  LoadBalancerHandle,
  ReviewedPlan,
  Status,
} from './library/handle.ts';
export type { Listener, LoadBalancerOptions } from './library/options.ts';
export type { Provider } from './library/provider.ts';
export { markTags, readMarks, withoutMark } from './marks.ts';
export type { Cluster, Mark, Move, Tags } from './marks.ts';
export { kubeServiceName, securityGroupName, uidName } from './naming.ts';
export { withOutcome } from './outcome.ts';
export { diffFields, warning } from './plan.ts';
export type { FieldChange, Notice, Plan, Step } from './plan.ts';
export { keepTagsFor, chooseAddress, readKeepTags } from './rules/addresses.ts';
export type {
  AddressChoice,
  AddressEvidence,
  AddressFate,
  AddressWish,
  DecidedAddress,
} from './rules/addresses.ts';
export type { Decisions, Facts, Rulings } from './rules/decisions.ts';
export type { AdoptionFacts, AdoptionTable, DeferredChanges } from './rules/deferral.ts';
export { inSafeOrder, isFrozen } from './rules/gate.ts';
export type { Effect, Freeze, PlannedStep } from './rules/gate.ts';
export { planMembers } from './rules/members.ts';
export type { MemberEvidence, MemberPlan, PoolFacts, Target, TargetSource } from './rules/members.ts';
export { leavesNodePort } from './rules/node-ports.ts';
export type { NodePortChange } from './rules/node-ports.ts';
export type { NodeStanding, TargetState } from './rules/nodes.ts';
export { notices } from './rules/notices.ts';
export { decideOwnership, isOwned } from './rules/ownership.ts';
export type { Evidence, Judged, Owner, Ownership, Ownerships } from './rules/ownership.ts';
export { problemFrom, ADDRESS_PART, problems } from './rules/problems.ts';
export type { Problem } from './rules/problems.ts';
export { createRuntime } from './runtime.ts';
export type { Call, Logger, RequestRecord, Runtime } from './runtime.ts';
export { Secrets } from './secrets.ts';
export {
  listenerKey,
  nodeAddresses,
  parseService,
  parseSpec,
  publishedAddresses,
  rangesIn,
  serviceRef,
} from './service.ts';
export type { ParsedService, Port, Protocol, ServiceRef } from './service.ts';
export { printable } from './text.ts';
export { objectionToJoining } from './rules/sharing.ts';
export { rollUp } from './rules/roll-up.ts';
export type { Joining } from './rules/sharing.ts';
export { takenFromTags, wasTakenFrom } from './rules/takeovers.ts';
