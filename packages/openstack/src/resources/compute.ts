import * as z from 'zod';
import { Resource, type Draft } from '../client/resource.ts';
import type { Requester } from '../client/definition.ts';
import { namePattern } from '../compute/name-pattern.ts';
import { listOf, number, orElse, string, text, textMap } from './fields.ts';

const server = z.object({
  id: string,
  name: text,
  status: text,
  accessIPv4: text,
  accessIPv6: text,
  'OS-EXT-AZ:availability_zone': text,
  flavor: orElse(z.object({ id: string.optional(), original_name: string.optional() }), null),
  metadata: textMap,
  /** By network name. */
  addresses: z
    .record(string, listOf(z.object({ addr: string, 'OS-EXT-IPS:type': text })))
    .nullish()
    .transform((networks) => networks ?? {}),
  fault: z.object({ message: text }).nullish(),
});

const flavor = z.object({ id: string, name: string, vcpus: number, ram: number, disk: number });

export type Server = z.infer<typeof server>;
export type Flavor = z.infer<typeof flavor>;

export interface ServerDraft {
  name: string;
  flavorRef: string;
  imageRef?: string;
  networks?: ({ port: string } | { uuid: string; fixed_ip?: string })[];
  key_name?: string;
  availability_zone?: string;
  metadata?: Record<string, string>;
  security_groups?: { name: string }[];
  /** Base64. */
  user_data?: string;
  config_drive?: boolean;
  /** `group` is a server group's id. */
  'os:scheduler_hints'?: { group?: string };
  block_device_mapping_v2?: Record<string, string | number | boolean>[];
}

export function computeResources(api: Requester) {
  return {
    servers: new Resource<Server, ServerDraft, Draft<Server>>(api, {
      service: 'compute',
      path: '/servers',
      listPath: '/servers/detail',
      one: 'server',
      many: 'servers',
      label: 'server',
      schema: server,
      beside: 'os:scheduler_hints',
      filters: { name: { field: 'name', send: (name) => namePattern([name]) } },
    }),
    flavors: new Resource<Flavor, never, never>(api, {
      service: 'compute',
      path: '/flavors',
      listPath: '/flavors/detail',
      one: 'flavor',
      many: 'flavors',
      label: 'flavor',
      schema: flavor,
    }),
  };
}

export type ComputeResources = ReturnType<typeof computeResources>;
