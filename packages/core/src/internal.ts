// What Fairlead's own packages share. It can change in any release.
export { AbsenceGuard } from './absence-guard.ts';
export type { AbsenceOptions } from './absence-guard.ts';
export { commonAnnotations, sharesWith } from './annotations.ts';
export { abortable, onBehalfOf } from './async/abort.ts';
export { AdaptiveLimit } from './async/adaptive-limit.ts';
export type { LimitOptions } from './async/adaptive-limit.ts';
export { inSlice } from './async/time-slices.ts';
export { backoffMs } from './async/backoff.ts';
export { cached } from './cached.ts';
export { MAX_CONFIG_BYTES, configReader, decodeConfig } from './config/files.ts';
export { declaredEntries, writeIni } from './config/ini-writer.ts';
export type { IniInput } from './config/ini-writer.ts';
export { defaultValues, isUnset, referenceTable } from './config/settings.ts';
export { formatValue, parseDuration } from './config/values.ts';
export { checkYamlShape } from './config/yaml.ts';
export { readIntent } from './engine/intent.ts';
export type { IntentSources } from './engine/intent.ts';
export { MAX_REPLY_BYTES } from './http/client.ts';
export { retryAfterMs } from './http/reply.ts';
export { anywhere, asRange, rangesCover } from './ip.ts';
export { parseJson } from './json.ts';
export { checkClusterId, isClusterId } from './cluster-id.ts';
export { createHandle } from './library/handle.ts';
export { isoTime, listedOwners } from './listing.ts';
export {
  CLUSTER_NAME_TAG,
  CLUSTER_TAG,
  KEEP_TAG,
  KEPT_FOR_TAG,
  LIBRARY_NAMESPACE,
  heldFields,
  holdTags,
  isLibraryOwned,
  tagsFromStrings,
  tagsToStrings,
} from './marks.ts';
export { cutName, legacySecurityGroupNames } from './naming.ts';
export { refusal } from './plan.ts';
export { decideAddress } from './rules/addresses.ts';
export { decide } from './rules/decisions.ts';
export { deferChanges } from './rules/deferral.ts';
export { frozenAfter, frozenBy } from './rules/gate.ts';
export { judgeMembers } from './rules/members.ts';
export { asksToMoveIn } from './rules/moves.ts';
export { JOIN_PENDING } from './rules/problems.ts';
export { hostKeyOf } from './rules/sharing.ts';
export { isControlPlane, standingOf } from './rules/nodes.ts';
export { listSome } from './rules/notices.ts';
export { describeOwner } from './rules/ownership.ts';
export { errorOf, noticeOf } from './rules/problems.ts';
export { rollUpHealth, worstLevel } from './rules/roll-up.ts';
export { isPublished, serviceKey } from './service.ts';
export { closest } from './text.ts';
