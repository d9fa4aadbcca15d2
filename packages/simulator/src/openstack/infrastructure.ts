import type { Engine } from '../engine.ts';
import { Addresses } from './addresses.ts';
import type { Call } from './http.ts';
import { behaviourOf, type Behaviour, type OpenStackOptions } from './options.ts';
import type * as records from './records.ts';
import { Table } from './table.ts';
import { timestamp } from './timestamp.ts';

/** All of a cloud's state but the load balancers of Octavia and LBaaS v2, which are built on it. */
export class Infrastructure {
  readonly engine: Engine;
  readonly options: OpenStackOptions;
  readonly url: string;
  readonly behaviour: Behaviour;
  /** `service` owns what the cloud makes for itself. */
  readonly projects: Record<'k8s' | 'other' | 'service', string>;
  readonly addresses = new Addresses();

  readonly networks = new Table<records.Network>();
  readonly subnets = new Table<records.Subnet>('network_id');
  readonly ports = new Table<records.Port>('device_id');
  readonly trunks = new Table<records.Trunk>('port_id');
  readonly routers = new Table<records.NeutronRouter>();
  readonly floatingIps = new Table<records.FloatingIp>('floating_ip_address', 'port_id');
  readonly securityGroups = new Table<records.SecurityGroup>();
  readonly securityGroupRules = new Table<records.SecurityGroupRule>('security_group_id');
  readonly servers = new Table<records.Server>();
  readonly flavors = new Table<records.Flavor>();
  readonly v1 = {
    vips: new Table<records.V1Vip>('pool_id', 'port_id'),
    pools: new Table<records.V1Pool>(),
    members: new Table<records.V1Member>('pool_id'),
    monitors: new Table<records.V1Monitor>(),
  };

  /** By the ids of a v1 pool and a monitor on it: the status, and whether HAProxy was last loaded with it. */
  readonly v1Attachments = new Map<string, Map<string, { status: string; loaded: boolean }>>();

  /** By the id of a v2 load balancer or a v1 pool: what HAProxy runs while the agent lags behind the API. */
  readonly staleConfigs = new Map<string, records.Frontend[]>();

  /** What Barbican holds, by `containers/<id>` or `secrets/<id>`. */
  readonly certificates = new Map<string, 'pkcs12' | 'pem'>();
  /** By health check port, the names of the only machines that pass an HTTP check on it. */
  readonly localEndpoints = new Map<number, string[]>();

  constructor(engine: Engine, options: OpenStackOptions, url: string) {
    this.engine = engine;
    this.options = options;
    this.url = url;
    this.behaviour = behaviourOf(options);
    const id = (name: string) => engine.random.hex(`project ${name}`);
    this.projects = { k8s: id('k8s'), other: id('other'), service: id('service') };
  }

  /** What every new record starts from. */
  owned(project: string): records.NeutronRecord {
    const time = timestamp();
    return {
      id: this.engine.random.uuid(),
      name: '',
      description: '',
      project_id: project,
      tenant_id: project,
      tags: [],
      created_at: time,
      updated_at: time,
      revision_number: 1,
    };
  }

  operate(call: Pick<Call, 'instant'>, lane: string, name: string, finish: () => void): void {
    if (call.instant) finish();
    else this.engine.operate(lane, name, finish);
  }

  exceedsQuota<T extends records.Owned>(name: string, table: Table<T>, project: string, adding = 1): boolean {
    const limit = this.behaviour.quotas[name] ?? -1;
    if (limit < 0 || adding === 0 || project === this.projects.service) return false;
    return table.where('project_id', project).length + adding > limit;
  }

  hasExtension(alias: string): boolean {
    return !this.behaviour.hiddenExtensions.includes(alias);
  }

  subnetsOfRouter(routerId: string): records.Subnet[] {
    const addresses = this.ports.where('device_id', routerId).flatMap((port) => port.fixed_ips);
    return addresses.flatMap(({ subnet_id }) => this.subnets.get(subnet_id) ?? []);
  }

  routersOfSubnet(subnetId: string): records.NeutronRouter[] {
    return this.routers
      .all()
      .filter(({ id }) => this.subnetsOfRouter(id).some((subnet) => subnet.id === subnetId));
  }
}
