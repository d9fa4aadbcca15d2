import type { SimulatedResource } from '../cloud.ts';
import { omit } from './fields.ts';
import type { Owned, Port } from './records.ts';
import type { World } from './world.ts';

const TRANSIENT = [
  'created_at',
  'updated_at',
  'revision_number',
  'provisioning_status',
  'operating_status',
  'status',
];

/** What a load balancer can consist of or leak: not what the cloud began with, nor its own, nor machines' ports. */
export function inventory(world: World) {
  const { octavia, v2, v1 } = world;
  const initial = new Set<Owned>([...world.securityGroups.all(), ...world.securityGroupRules.all()]);
  const added = (record: Owned) => !initial.has(record) && record.project_id !== world.projects.service;
  const standsAlone = ({ device_owner }: Port) => !/^(compute|network|trunk):/.test(device_owner);
  const whole = [
    ...[octavia, v2].flatMap(({ loadBalancers, listeners, pools, members, monitors }) =>
      Object.entries({
        loadbalancer: loadBalancers,
        listener: listeners,
        pool: pools,
        member: members,
        healthmonitor: monitors,
      }),
    ),
    ...Object.entries({
      vip: v1.vips,
      pool: v1.pools,
      member: v1.members,
      healthmonitor: v1.monitors,
      floatingip: world.floatingIps,
    }),
  ];
  const filtered = () =>
    Object.entries({
      port: world.ports.all().filter(standsAlone),
      'security-group': world.securityGroups.all().filter(added),
      'security-group-rule': world.securityGroupRules.all().filter(added),
    });
  const describe = (kind: string, records: Owned[]) =>
    records.map((record) => ({ kind, id: record.id, name: record.name, state: omit(record, TRANSIENT) }));
  return {
    resources: (): SimulatedResource[] => [
      ...whole.flatMap(([kind, table]) => describe(kind, table.all())),
      ...filtered().flatMap(([kind, records]) => describe(kind, records)),
    ],
    countResources: () =>
      whole.reduce((sum, [, table]) => sum + table.size, 0) +
      filtered().reduce((sum, [, records]) => sum + records.length, 0),
  };
}
