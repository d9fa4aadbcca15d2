import { Resource, type Definition, type OpenStack } from '@fairlead/openstack';
import { fields } from '@fairlead/openstack/internal';
import * as z from 'zod';

const { listOf, number, onByDefault, orElse, string, text, textOrNull, texts } = fields;

const pool = z.object({
  id: string,
  name: text,
  description: text,
  status: text,
  subnet_id: string,
  lb_method: string,
  provider: text,
  vip_id: textOrNull,
  health_monitors: texts,
});

const vip = z.object({
  id: string,
  name: text,
  description: text,
  status: text,
  admin_state_up: onByDefault,
  pool_id: string,
  port_id: text,
  subnet_id: string,
  address: text,
  protocol_port: number,
  connection_limit: orElse(number, -1),
  session_persistence: orElse(z.object({ type: string, cookie_name: string.nullish() }), null),
});

const member = z.object({
  id: string,
  status: text,
  pool_id: string,
  address: string,
  protocol_port: number,
});

const monitor = z.object({
  id: string,
  type: string,
  delay: number,
  timeout: number,
  max_retries: number,
  admin_state_up: onByDefault,
  pools: listOf(z.object({ pool_id: string, status: text })),
});

export type V1Pool = z.infer<typeof pool>;
export type V1Vip = z.infer<typeof vip>;
export type V1Member = z.infer<typeof member>;
export type V1Monitor = z.infer<typeof monitor>;

export function v1Resources(openstack: OpenStack) {
  const resource = <Item>(one: string, schema: Definition<Item>['schema']) =>
    new Resource<Item, object, object>(openstack, {
      service: 'lbaas',
      path: `/lb/${one}s`,
      one,
      many: `${one}s`,
      label: `lb_${one}`,
      schema,
    });
  return {
    pools: resource<V1Pool>('pool', pool),
    vips: resource<V1Vip>('vip', vip),
    members: resource<V1Member>('member', member),
    monitors: resource<V1Monitor>('health_monitor', monitor),
  };
}
