import { allFinished, type Call } from '@fairlead/core';
import type { OpenStack } from '../connection.ts';
import { dnsResources, type RecordSet, type RecordSetDraft } from './resources.ts';

export interface RecordChanges {
  /** Created, or replaced if one of that name and type exists. */
  upsert?: readonly RecordSetDraft[] | undefined;
  remove?: readonly Pick<RecordSet, 'name' | 'type'>[] | undefined;
}

const absolute = (name: string) => name.toLowerCase().replace(/\.?$/, '.');
const keyOf = ({ name, type }: Pick<RecordSet, 'name' | 'type'>) => `${type.toUpperCase()} ${absolute(name)}`;
const contentOf = ({ records, ttl, description }: RecordSetDraft) =>
  JSON.stringify([records.toSorted(), ttl, description]);

export function dnsOperations(openstack: OpenStack) {
  const resources = dnsResources(openstack);
  return {
    ...resources,

    /** Writes only what differs. Removals go first, since a CNAME cannot share its name. */
    async changeRecordSets(
      zoneId: string,
      { upsert = [], remove = [] }: RecordChanges,
      call?: Call,
    ): Promise<void> {
      const recordSets = resources.recordSets(zoneId);
      const existing = new Map((await recordSets.all({}, call)).map((set) => [keyOf(set), set]));
      const wanted = new Map(upsert.map((draft) => [keyOf(draft), draft]));
      const unwanted = remove.map(keyOf).flatMap((key) => (wanted.has(key) ? [] : (existing.get(key) ?? [])));
      await allFinished(
        unwanted.filter(({ action }) => action !== 'DELETE').map(({ id }) => recordSets.delete(id, call)),
      );
      // Each write raises the zone's serial, so Designate takes them one at a time anyway.
      for (const [key, { name, type, ...content }] of wanted) {
        const found = existing.get(key);
        if (!found || found.action === 'DELETE') {
          await recordSets.create({ ...content, name: absolute(name), type: type.toUpperCase() }, call);
        } else if (contentOf({ ...found, ...content }) !== contentOf(found)) {
          await recordSets.update(found.id, content, call);
        }
      }
    },
  };
}
