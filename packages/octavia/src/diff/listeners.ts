import { diffFields } from '@fairlead/core';
import { rangesCover } from '@fairlead/core/internal';
import type { Listener, ListenerDraft } from '@fairlead/openstack';
import { isListenerUnfinished } from '../api/tree.ts';
import { admitsEveryone, rangesFor, type Design } from './design.ts';
import { peerTags } from './peer-ports.ts';
import { treeStep, type TreeStep } from './steps.ts';
import { tagEdit, type WantedPort } from './wanted.ts';

/** The listener's `allowed_cidrs` after this round. Octavia reads an empty list as "everyone". */
function rangesField(design: Design, port: WantedPort): string[] {
  const ranges = rangesFor(design, port, port.listener?.allowed_cidrs ?? []);
  return design.features.allowedCidrs && !admitsEveryone(design, ranges) ? [...ranges] : [];
}

/** A listener that admits everyone is made with no ranges, since some releases and load balancers refuse any. */
export function newListener(
  design: Design,
  port: WantedPort,
  draft: ListenerDraft,
  all: WantedPort[],
): ListenerDraft {
  const ranges = rangesField(design, port);
  const tags = draft.tags && [...draft.tags, ...peerTags(design, all)];
  return { ...draft, tags, allowed_cidrs: ranges.length > 0 ? ranges : undefined };
}

function narrows(design: Design, port: WantedPort): boolean {
  const ranges = rangesField(design, port);
  return ranges.length > 0 && !rangesCover(ranges, port.listener?.allowed_cidrs ?? []);
}

/** A write of its own, so that no other setting can fail it. It also puts an unfinished listener in force. */
export function narrowListener(design: Design, port: WantedPort): TreeStep[] {
  const { key, listener } = port;
  if (!listener) return [];
  const unfinished = isListenerUnfinished(listener, design.features);
  if (!narrows(design, port) && !unfinished) return [];
  const fields = narrows(design, port)
    ? { allowed_cidrs: rangesField(design, port) }
    : { name: listener.name };
  const write = { do: 'update', part: 'listener', id: listener.id, fields } as const;
  const summary = `${unfinished ? 'finish' : 'update'} listener ${key}`;
  return [{ ...treeStep(key, 'narrow', 'listener', summary, write), changes: diffFields(listener, fields) }];
}

export function updateListener(design: Design, port: WantedPort): TreeStep[] {
  const { listener, drafts } = port;
  if (!drafts || listener?.protocol !== drafts.listener.protocol) return [];
  const ranges = rangesField(design, port);
  const widens = !narrows(design, port) && !admitsEveryone(design, listener.allowed_cidrs);
  const changes = diffFields(listener, {
    ...settingsOf(drafts.listener),
    ...tagEdit(design, 'listener', listener),
    allowed_cidrs: widens ? ranges : undefined,
  });
  if (changes.length === 0) return [];
  const fields = Object.fromEntries(changes.map(({ field, to }) => [field, to]));
  const step = treeStep(port.key, 'widen', 'listener', `update listener ${port.key}`, {
    do: 'update',
    part: 'listener',
    id: listener.id,
    fields,
  });
  return [{ ...step, changes, breaksTraffic: revivesMembers(design, port) }];
}

/** A reload of HAProxy forgets which nodes have no pod. Backups cover that moment, but they need the endpoints. */
export const revivesMembers = ({ spec, features }: Design, { pool }: WantedPort) =>
  features.amphora && pool?.monitor?.type === 'HTTP' && spec.local && spec.endpoints === undefined;

const FIXED = new Set(['name', 'tags', 'protocol', 'protocol_port', 'type']);
export const settingsOf = (draft: object) =>
  Object.fromEntries(Object.entries(draft).filter(([field]) => !FIXED.has(field)));

/** One port holds one listener, so the old one goes first. It is made again if the new one fails. */
export function replaceListener(key: string, listener: Listener, wanted: ListenerDraft): TreeStep {
  const {
    id,
    name,
    tags,
    protocol,
    connection_limit,
    insert_headers,
    default_pool_id,
    default_tls_container_ref,
  } = listener;
  const draft = { ...wanted, admin_state_up: listener.admin_state_up && undefined };
  const former = {
    ...draft,
    name,
    tags: draft.tags ?? (tags.length > 0 ? tags : undefined),
    protocol,
    connection_limit,
    default_pool_id,
    insert_headers: protocol === 'TCP' ? undefined : insert_headers,
    default_tls_container_ref: default_tls_container_ref ?? undefined,
  };
  return {
    ...treeStep(key, 'widen', 'listener', `replace listener ${key}`, {
      do: 'replace-listener',
      id,
      draft,
      former,
    }),
    breaksTraffic: true,
  };
}

/** Only Octavia can tell whether it takes a certificate, so a disabled listener on a free port has it first. */
export function tryCertificate({ tree, spec }: Design, key: string, wanted: ListenerDraft): TreeStep[] {
  if (!wanted.default_tls_container_ref) return [];
  const taken = [...tree.listeners, ...tree.otherListeners].map((one) => one.protocol_port);
  let free = 65_535;
  while (taken.includes(free) || spec.listeners.some(({ port }) => port === free)) free--;
  const draft = { ...wanted, protocol_port: free, admin_state_up: false };
  return [
    treeStep(key, 'widen', 'listener', `try the certificate for listener ${key}`, {
      do: 'try-listener',
      draft,
    }),
  ];
}
