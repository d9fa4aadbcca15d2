import { path } from '@fairlead/core';
import * as z from 'zod';
import { Resource, type Draft } from '../client/resource.ts';
import type { Definition, Requester } from '../client/definition.ts';
import {
  listOf,
  number,
  numberOrNull,
  offByDefault,
  string,
  text,
  textMap,
  texts,
} from '../resources/fields.ts';

const serverGroup = z.object({ id: string, name: string, policies: texts, members: texts });
const keyPair = z.object({
  name: string,
  public_key: text,
  fingerprint: text,
  private_key: string.optional(),
});
const zone = z.object({ zoneName: string, zoneState: z.object({ available: offByDefault }) });
const attachment = z.object({ id: string, serverId: string, volumeId: string, device: text });

const volume = z.object({
  id: string,
  name: text,
  description: text,
  status: text,
  size: number,
  availability_zone: text,
  volume_type: text,
  metadata: textMap,
  attachments: listOf(z.object({ server_id: text, device: text })),
});

const designate = {
  id: string,
  name: string,
  description: text,
  type: text,
  ttl: numberOrNull,
  status: text,
  action: text,
};
const dnsZone = z.object({ ...designate, email: text });
const recordSet = z.object({ ...designate, zone_id: text, records: texts });

const image = z.object({
  id: string,
  name: text,
  status: text,
  visibility: text,
  size: numberOrNull,
  min_disk: numberOrNull,
  min_ram: numberOrNull,
});

export type ServerGroup = z.infer<typeof serverGroup>;
export type KeyPair = z.infer<typeof keyPair>;
export type AvailabilityZone = z.infer<typeof zone>;
export type VolumeAttachment = z.infer<typeof attachment>;
export type Volume = z.infer<typeof volume>;
export type DnsZone = z.infer<typeof dnsZone>;
export type RecordSet = z.infer<typeof recordSet>;
export type Image = z.infer<typeof image>;

export type VolumeDraft = Draft<Volume, 'size'> & { imageRef?: string };
export type RecordSetDraft = Draft<RecordSet, 'name' | 'type' | 'records'>;

function zonesOf(api: Requester, service: Definition<unknown>['service']) {
  const definition = {
    path: '/os-availability-zone',
    many: 'availabilityZoneInfo',
    label: `${service}_zone`,
  };
  return new Resource<AvailabilityZone, never, never>(api, { ...definition, service, schema: zone });
}

/** Nova's resources beyond those that a controller needs. */
export function clusterComputeResources(api: Requester) {
  const service = 'compute';
  return {
    zones: zonesOf(api, service),
    serverGroups: new Resource<ServerGroup, Pick<ServerGroup, 'name' | 'policies'>, never>(api, {
      service,
      path: '/os-server-groups',
      one: 'server_group',
      many: 'server_groups',
      label: 'server_group',
      schema: serverGroup,
      pagedByOffset: true,
      // The soft policies need this version, which Nova refuses before Mitaka.
      createHeaders: ({ policies }: ServerGroup) => ({
        'x-openstack-nova-api-version': policies.some((one) => one.startsWith('soft-')) ? '2.15' : undefined,
      }),
    }),
    /** A key pair's name serves as its id. */
    keyPairs: new Resource<KeyPair, Draft<KeyPair, 'name'>, never>(api, {
      service,
      path: '/os-keypairs',
      one: 'keypair',
      many: 'keypairs',
      label: 'keypair',
      schema: keyPair,
      wrappedItems: true,
    }),
    attachments: (serverId: string) =>
      new Resource<VolumeAttachment, Draft<VolumeAttachment, 'volumeId'>, never>(api, {
        service,
        path: path`/servers/${serverId}/os-volume_attachments`,
        one: 'volumeAttachment',
        many: 'volumeAttachments',
        label: 'server_volume',
        schema: attachment,
        nested: true,
      }),
  };
}

export function volumeResources(api: Requester) {
  return {
    zones: zonesOf(api, 'volume'),
    volumes: new Resource<Volume, VolumeDraft>(api, {
      service: 'volume',
      path: '/volumes',
      listPath: '/volumes/detail',
      one: 'volume',
      many: 'volumes',
      label: 'volume',
      schema: volume,
    }),
  };
}

/** Designate answers 400 to a filter that it does not know. */
const checkedHere = (...fields: string[]) =>
  Object.fromEntries(fields.map((field) => [field, { field, send: () => undefined }]));

export function dnsResources(api: Requester) {
  const service = 'dns';
  return {
    zones: new Resource<DnsZone, Draft<DnsZone, 'name' | 'email'>, never>(api, {
      service,
      path: '/zones',
      many: 'zones',
      label: 'dns_zone',
      schema: dnsZone,
      filters: checkedHere('id', 'action'),
    }),
    recordSets: (zoneId: string) =>
      new Resource<RecordSet, RecordSetDraft>(api, {
        service,
        path: path`/zones/${zoneId}/recordsets`,
        many: 'recordsets',
        label: 'dns_recordset',
        schema: recordSet,
        filters: checkedHere('id', 'action', 'zone_id'),
        nested: true,
      }),
  };
}

export function imageResource(api: Requester) {
  return new Resource<Image, never, never>(api, {
    service: 'image',
    path: '/images',
    many: 'images',
    label: 'image',
    schema: image,
    // Glance takes what stands before a colon for an operator, as in `in:a,b`.
    filters: { name: { field: 'name', send: (name) => (name.includes(':') ? undefined : name) } },
  });
}
