import { parseReply, path, type Call } from '@fairlead/core';
import * as z from 'zod';
import { related } from '../client/filter.ts';
import { Resource, wrappedIn, type Draft } from '../client/resource.ts';
import type { Definition, Requester } from '../client/definition.ts';
import {
  listOf,
  number,
  numberOrNull,
  offByDefault,
  onByDefault,
  orElse,
  references,
  standard,
  string,
  text,
  textMap,
  textOrNull,
  texts,
} from './fields.ts';

/** On Neutron LBaaS v2 only a load balancer has the two statuses; its children's are empty. */
const statuses = { provisioning_status: text, operating_status: text };
const common = { ...standard, ...statuses, admin_state_up: onByDefault };

const loadBalancer = z.object({
  ...common,
  provider: text,
  vip_address: text,
  vip_port_id: text,
  vip_subnet_id: text,
  vip_network_id: text,
  additional_vips: listOf(z.object({ subnet_id: string, ip_address: string.nullish() })),
  vip_sg_ids: texts,
  flavor_id: textOrNull,
  availability_zone: textOrNull,
  updated_at: textOrNull,
  listeners: references,
  pools: references,
});

const listener = z.object({
  ...common,
  protocol: string,
  protocol_port: number,
  default_pool_id: textOrNull,
  connection_limit: orElse(number, -1),
  allowed_cidrs: texts,
  insert_headers: textMap,
  default_tls_container_ref: textOrNull,
  timeout_client_data: numberOrNull,
  timeout_member_connect: numberOrNull,
  timeout_member_data: numberOrNull,
  timeout_tcp_inspect: numberOrNull,
  loadbalancers: references,
});

const pool = z.object({
  ...common,
  protocol: string,
  lb_algorithm: string,
  session_persistence: orElse(z.object({ type: string, cookie_name: string.nullish() }), null),
  healthmonitor_id: textOrNull,
  updated_at: textOrNull,
  loadbalancers: references,
  listeners: references,
  members: references,
});

const member = z.object({
  ...common,
  address: string,
  protocol_port: number,
  subnet_id: textOrNull,
  weight: orElse(number, 1),
  backup: offByDefault,
  monitor_address: textOrNull,
  monitor_port: numberOrNull,
  updated_at: textOrNull,
});

const monitor = z.object({
  ...common,
  type: string,
  delay: number,
  timeout: number,
  max_retries: number,
  max_retries_down: numberOrNull,
  http_method: textOrNull,
  http_version: numberOrNull,
  url_path: textOrNull,
  expected_codes: textOrNull,
  pools: references,
});

const node = { id: string, name: text, ...statuses };
/** Both APIs send `{}` for a pool without a monitor, each under its own key. */
const monitorNode = z.object({ ...node, id: text, type: text }).nullish();
const poolNode = z
  .object({
    ...node,
    members: listOf(z.object({ ...node, address: string, protocol_port: number })),
    health_monitor: monitorNode,
    healthmonitor: monitorNode,
  })
  .transform(({ health_monitor, healthmonitor, ...rest }) => ({
    ...rest,
    monitor: [health_monitor, healthmonitor].find((one) => one?.id) ?? undefined,
  }));
const statusTree = z.object({
  ...node,
  listeners: listOf(z.object({ ...node, pools: listOf(poolNode) })),
  pools: listOf(poolNode),
});
const statusReply = wrappedIn('statuses', wrappedIn('loadbalancer', statusTree));

export type Balancer = z.infer<typeof loadBalancer>;
export type Listener = z.infer<typeof listener>;
export type Pool = z.infer<typeof pool>;
export type Member = z.infer<typeof member>;
export type Monitor = z.infer<typeof monitor>;
export type StatusTree = z.infer<typeof statusTree>;

export type MemberDraft = Draft<Member, 'address' | 'protocol_port'>;
export type MonitorDraft = Draft<Monitor, 'type' | 'delay' | 'timeout' | 'max_retries'> & {
  pool_id?: string;
};
/** Children can be nested only inside a load balancer's create. Elsewhere Octavia answers 500. */
export type PoolDraft = Omit<Draft<Pool, 'protocol' | 'lb_algorithm'>, 'members'> & {
  loadbalancer_id?: string;
  listener_id?: string;
  members?: MemberDraft[];
  healthmonitor?: MonitorDraft;
};
export type ListenerDraft = Draft<Listener, 'protocol' | 'protocol_port'> & {
  loadbalancer_id?: string;
  default_pool?: PoolDraft;
};
export type BalancerDraft = Omit<Draft<Balancer>, 'listeners' | 'pools'> & { listeners?: ListenerDraft[] };

/** Octavia and Neutron LBaaS v2 share their paths. What only Octavia has reads as empty on the other. */
export function loadBalancerResources(api: Requester, service: 'load-balancer' | 'lbaas') {
  function define<Item>(one: string, schema: Definition<Item>['schema']): Definition<Item> {
    const label = one === 'loadbalancer' ? one : `loadbalancer_${one}`;
    return { service, path: `/lbaas/${one}s`, one, many: `${one}s`, label, schema };
  }
  const byBalancer = { loadbalancer_id: related('loadbalancers') };
  const memberDefinition = define<Member>('member', member);
  const loadBalancers = new Resource<Balancer, BalancerDraft>(api, define('loadbalancer', loadBalancer));
  const membersPath = (poolId: string) => path`/lbaas/pools/${poolId}/members`;

  return {
    loadBalancers,
    listeners: new Resource<Listener, ListenerDraft, Draft<Listener>, 'loadbalancer_id'>(api, {
      ...define('listener', listener),
      filters: byBalancer,
    }),
    pools: new Resource<Pool, PoolDraft, Draft<Pool>, 'loadbalancer_id' | 'listener_id'>(api, {
      ...define('pool', pool),
      filters: { ...byBalancer, listener_id: { ...related('listeners'), send: () => undefined } },
    }),
    monitors: new Resource<Monitor, MonitorDraft, Draft<Monitor>, 'pool_id'>(api, {
      ...define('healthmonitor', monitor),
      filters: { pool_id: related('pools') },
    }),
    members: (poolId: string) =>
      new Resource<Member, MemberDraft>(api, {
        ...memberDefinition,
        path: membersPath(poolId),
        nested: true,
      }),

    /** Octavia's batch update. Members that are not listed are deleted, unless `additive` (API 2.11). */
    async setMembers(
      poolId: string,
      members: readonly MemberDraft[],
      call: Call & { additive?: boolean } = {},
    ) {
      await api.request(service, {
        method: 'PUT',
        path: membersPath(poolId),
        query: { additive_only: call.additive ? true : undefined },
        json: { members },
        operation: 'loadbalancer_members_update',
        signal: call.signal,
        priority: call.priority,
      });
    },

    async statusTree(id: string, call?: Call): Promise<StatusTree> {
      // Octavia 2.0 lacks the alias for Neutron's spelling.
      const below = service === 'lbaas' ? path`/${id}/statuses` : path`/${id}/status`;
      return parseReply(await loadBalancers.send('GET', below, 'status', {}, call), statusReply);
    },
  };
}

export type LoadBalancerResources = ReturnType<typeof loadBalancerResources>;
