import { ok, refuse, type ApiService, type Call, type Router } from '../http.ts';
import type { Owned } from '../records.ts';
import type { Infrastructure } from '../infrastructure.ts';
import { floatingIpResource } from './floating-ips.ts';
import * as kinds from './kinds.ts';
import { networkResource, subnetResource } from './networks.ts';
import { portResource, trunkResource } from './ports.ts';
import { forbidden, serve } from './resource.ts';
import { serveRouters } from './routers.ts';
import { groupResource, ruleResource } from './security-groups.ts';
import { serveTags } from './tags.ts';

/** What an LBaaS plug-in adds to Neutron. */
export interface NeutronPlugin {
  extensions: string[];
  /** What counts against each of its quotas. */
  quotas: Record<string, { all(): Owned[] }>;
  routes(router: Router): void;
}

const EXTENSIONS =
  `allowed-address-pairs external-net extraroute extraroute-atomic filter-validation fip-port-details
  ip-substring-filtering pagination port-security port-security-groups-filtering project-id quota_details quotas
  revision-if-match router security-group standard-attr-description standard-attr-revisions standard-attr-tag
  standard-attr-timestamp trunk trunk-details`.split(/\s+/);

function serveAllTags(world: Infrastructure, router: Router): void {
  serveTags(world, router, '/v2.0/networks', kinds.networks(world));
  serveTags(world, router, '/v2.0/subnets', kinds.subnets(world));
  serveTags(world, router, '/v2.0/ports', kinds.ports(world));
  serveTags(world, router, '/v2.0/trunks', trunkResource(world));
  serveTags(world, router, '/v2.0/routers', kinds.routers(world));
  serveTags(world, router, '/v2.0/floatingips', kinds.floatingIps(world));
  serveTags(world, router, '/v2.0/security-groups', kinds.securityGroups(world));
}

function serveExtensions(world: Infrastructure, router: Router, aliases: string[]): void {
  const present = () =>
    aliases
      .filter((alias) => world.hasExtension(alias))
      .map((alias) => ({
        alias,
        name: alias,
        description: '',
        updated: '2016-01-01T10:00:00-00:00',
        links: [],
      }));
  router.on('GET', '/v2.0/extensions', () => ok({ extensions: present() }));
  router.on('GET', '/v2.0/extensions/{id}', ({ id }) => {
    const extension = present().find(({ alias }) => alias === id);
    return extension
      ? ok({ extension })
      : refuse(404, `Extension with alias ${id} does not exist`, 'HTTPNotFound');
  });
}

function serveQuotas(world: Infrastructure, router: Router, more: NeutronPlugin['quotas'] = {}): void {
  const counted: NeutronPlugin['quotas'] = {
    network: world.networks,
    subnet: world.subnets,
    port: world.ports,
    router: world.routers,
    floatingip: world.floatingIps,
    security_group: world.securityGroups,
    security_group_rule: world.securityGroupRules,
    ...more,
  };
  const report = (detailed: boolean) => (call: Call) => {
    if (call.id !== call.project && !call.admin) forbidden('rule:get_quota');
    const entries = Object.entries(counted).map(([name, table]) => {
      const limit = world.behaviour.quotas[name] ?? -1;
      const used = table.all().filter((record) => record.project_id === call.id).length;
      return [name, detailed ? { limit, used, reserved: 0 } : limit] as const;
    });
    return ok({ quota: Object.fromEntries(entries) });
  };
  router.on('GET', '/v2.0/quotas/{id}', report(false));
  router.on('GET', '/v2.0/quotas/{id}/details', report(true));
}

export function neutron(world: Infrastructure, plugin?: NeutronPlugin): ApiService {
  const version = ({ base }: Call) => ({
    id: 'v2.0',
    status: 'CURRENT',
    links: [{ rel: 'self', href: `${base}/v2.0/` }],
  });
  return {
    type: 'network',
    name: 'neutron',
    path: '/network',
    error: ({ type, message }) => ({ NeutronError: { type, message, detail: '' } }),
    bodyLimit: () => world.behaviour.neutronBodyLimit,
    forbid: () => forbidden('this request'),
    routes(router) {
      router.on('GET', '/', (call) => ok({ versions: [version(call)] }), { open: true });
      router.on('GET', '/v2.0', () => ok({ resources: [] }));
      serve(world, router, networkResource(world));
      serve(world, router, subnetResource(world));
      serve(world, router, portResource(world));
      serve(world, router, trunkResource(world));
      serve(world, router, floatingIpResource(world));
      serve(world, router, groupResource(world));
      serve(world, router, ruleResource(world));
      serveRouters(world, router);
      serveAllTags(world, router);
      serveExtensions(world, router, [...EXTENSIONS, ...(plugin?.extensions ?? [])]);
      serveQuotas(world, router, plugin?.quotas);
      plugin?.routes(router);
    },
  };
}
