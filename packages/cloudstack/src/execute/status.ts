import { isOwned, notices, type Done, type LoadBalancerStatus } from '@fairlead/core';
import { KEEP_TAG } from '@fairlead/core/internal';
import { annotations } from '../annotations.ts';
import { placeService } from '../diff/address.ts';
import type { Step } from '../diff/ops.ts';
import type { Decided } from '../facts.ts';
import type { Seen } from '../observe.ts';
import type { Spec } from '../parse.ts';

const AWAITED_CLAIM_LOOK_MS = 60_000;

export function statusOf(
  ip: string,
  hostname: string | undefined,
  rules: { protocol?: unknown }[],
): LoadBalancerStatus {
  // Without `Proxy`, kube-proxy would take pods straight to the backends, which expect the PROXY header.
  const proxies = rules.some(({ protocol }) => protocol === 'tcp-proxy');
  return { ingress: [hostname ? { hostname } : { ip, ...(proxies && { ipMode: 'Proxy' }) }] };
}

/** What the Service is told once the steps have run. `allocated` is the address that they allocated, if any. */
export function outcomeOf(
  { spec, seen, decided }: { spec: Spec; seen: Seen; decided: Decided },
  steps: Step[],
  allocated: string | undefined,
): Done {
  const { address } = placeService(spec, seen, decided);
  const rules = new Map<string, { protocol?: unknown }>(
    address?.evidence.share.rules.map((rule) => [rule.id, rule]),
  );
  for (const { op } of steps) {
    if (op.kind === 'createRule') rules.set(op.name, op.fields);
    if (op.kind === 'updateRule') rules.set(op.id, { ...rules.get(op.id), ...op.fields });
    if (op.kind === 'deleteRule') rules.delete(op.id);
  }
  const ip = allocated ?? address?.evidence.address;
  if (ip === undefined) return {};

  // Upstream releases a pinned address only if this annotation says that the controller allocated it.
  const { key } = annotations.allocatedByController;
  const goesWithService = address
    ? isOwned(address) && !(KEEP_TAG in address.tagsInUse)
    : !seen.reserved && !spec.keep;
  const flag = ip === spec.pinned && !spec.host && goesWithService ? 'true' : undefined;
  // A host name does not say which address it stood for, and its DNS record must follow all the same.
  const movedUnseen = allocated && spec.isPublished && spec.published.length === 0;
  return {
    status: statusOf(ip, spec.hostname, [...rules.values()]),
    annotations: spec.service.metadata.annotations?.[key] === flag ? {} : { [key]: flag ?? null },
    notices: movedUnseen ? [notices.addressChanged([], [ip])] : [],
    // A request that is still inside the server may yet take an address, which only a later pass can release.
    againAfterMs: seen.claims.some(({ state }) => state === 'awaited') ? AWAITED_CLAIM_LOOK_MS : undefined,
  };
}
