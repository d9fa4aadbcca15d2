import type { SimulatedRequest } from '../cloud.ts';
import { Engine } from '../engine.ts';
import { serveCloud, type CloudModel } from '../serve.ts';
import { barbican } from './barbican.ts';
import { cloudConfig, type ConfigSections } from './cloud-config.ts';
import { pick } from './fields.ts';
import { Gateway } from './gateway.ts';
import type { ApiService } from './http.ts';
import { inventory } from './inventory.ts';
import { lbaasV1 } from './lbaas/v1.ts';
import { lbaasV2 } from './lbaas/v2.ts';
import { meddling } from './meddling.ts';
import { neutron } from './neutron/index.ts';
import { nova } from './nova.ts';
import { octavia } from './octavia/index.ts';
import type { OpenStackOptions } from './options.ts';
import { ClusterFixture, type Attachment, type NewServer } from './cluster-fixture.ts';
import { keepsOpen, monitorDelayMs, reach } from './traffic.ts';
import { World } from './world.ts';

export type { Behaviour, OpenStackOptions } from './options.ts';
export type SimulatedOpenStack = Awaited<ReturnType<typeof simulateOpenStack>>;

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a reply has the shape of whatever was called
type AnyReply = any;

function openGateway(world: World): Gateway {
  const { api = 'octavia', alsoLbaasV2, barbican: hasBarbican = true } = world.options;
  const gateway = new Gateway(world);
  const plugin = api === 'lbaas-v1' ? lbaasV1 : api === 'lbaas-v2' || alsoLbaasV2 ? lbaasV2 : undefined;
  gateway.add(neutron(world, plugin?.(world)));
  gateway.add(nova(world));
  if (api === 'octavia') gateway.add(octavia(world));
  if (hasBarbican) gateway.add(barbican(world));
  return gateway;
}

const NEUTRON_TABLES = [
  'networks',
  'subnets',
  'ports',
  'trunks',
  'routers',
  'floatingIps',
  'securityGroups',
  'securityGroupRules',
] as const;
const BALANCER_TABLES = ['loadBalancers', 'listeners', 'pools', 'members', 'monitors'] as const;

function stateOf(world: World) {
  const take = <T extends object, K extends keyof T & string>(from: T, keys: readonly K[]) =>
    pick(from, keys) as Pick<T, K>;
  return {
    ...take(world, [...NEUTRON_TABLES, 'servers', 'flavors', 'v1', 'v1Attachments', 'staleConfigs']),
    ...take(world.octavia, BALANCER_TABLES),
    v2: take(world.v2, BALANCER_TABLES),
  };
}

function balancerWithId({ octavia, v2 }: World, id: string) {
  const balancer = octavia.loadBalancers.get(id) ?? v2.loadBalancers.get(id);
  if (!balancer) throw new Error(`no load balancer has the id ${id}`);
  return balancer;
}

/** What tests can do beyond what every simulated cloud offers. */
function handles(world: World, gateway: Gateway, fixture: ClusterFixture) {
  const { keystone } = gateway;
  return {
    authUrl: `${world.url}/identity/v3`,
    ids: fixture.ids,
    behaviour: world.behaviour,
    credentials: keystone.credentials,
    /** The live records. */
    state: stateOf(world),
    /** `cloudConfig` with these keys merged in. */
    config: (changes?: ConfigSections) => cloudConfig(world, fixture, keystone, changes),
    /** A new password and application credential secret. The old ones and their tokens die, unless kept. */
    rotateCredentials: ({ keepOld = false } = {}) => keystone.rotate(keepOld),
    issueToken: (project = fixture.ids.project) => keystone.issueToken(project),
    /** Calls the API in process, uncounted. What it starts finishes at once, and a refusal is thrown. */
    call: (
      method: string,
      path: string,
      body?: unknown,
      { project = fixture.ids.project, admin = false } = {},
    ): AnyReply => gateway.call(method, path, body, { project, admin }),
    server: (name: string) => fixture.server(name),
    /** A machine that is not a Node. */
    addServer: (settings: NewServer) => fixture.addServer(settings),
    attach: (serverName: string, attachment: Attachment) =>
      fixture.attach(fixture.server(serverName), attachment),
    /** Octavia reads a secret only as PKCS12. A container's parts are PEM, and are read. */
    addTlsRef(kind: 'containers' | 'secrets' = 'containers', format: 'pkcs12' | 'pem' = 'pkcs12') {
      const path = `${kind}/${world.engine.random.uuid()}`;
      world.certificates.set(path, format);
      return `${world.url}/key-manager/v1/${path}`;
    },
    failLoadBalancer: (id: string) => void (balancerWithId(world, id).provisioning_status = 'ERROR'),
    /** Leaves it serving in PENDING_UPDATE, as a worker that died does. The result makes it ACTIVE again. */
    stickLoadBalancer(id: string) {
      const balancer = balancerWithId(world, id);
      balancer.provisioning_status = 'PENDING_UPDATE';
      return () => void (balancer.provisioning_status = 'ACTIVE');
    },
    /** How often an Octavia load balancer's HAProxy has been reloaded. */
    reloads: (id: string) => world.octavia.reloads.get(id) ?? 0,
    /** From now on, HTTP monitors on this port pass only on these nodes. */
    setLocalEndpoints: (port: number, nodeNames: string[]) => void world.localEndpoints.set(port, nodeNames),
    addService: (service: ApiService) => gateway.add(service),
  };
}

/** Serves Keystone, Neutron, Nova, Barbican and a load balancer API on one loopback port. */
export function simulateOpenStack(options: OpenStackOptions = {}) {
  const engine = new Engine(options);
  return serveCloud(engine, (url) => {
    const world = new World(engine, options, url);
    const gateway = openGateway(world);
    const fixture = new ClusterFixture(world, gateway);
    const model = {
      provider: 'openstack',
      env: {},
      secrets: () => [...gateway.keystone.secrets],
      nodes: () => fixture.nodes(),
      addNode: () => fixture.addNode(),
      removeNode: (name) => fixture.removeNode(name),
      reach: (packet, health) => reach(world, packet, health),
      keepsOpen: (packet, backend) => keepsOpen(world, packet, backend),
      monitorDelayMs: (packet) => monitorDelayMs(world, packet),
      meddle: meddling(world, gateway, fixture),
      fetch: (request) => gateway.fetch(request),
      classify: (method, url) => gateway.classify(method, url),
      failure: (status, request: SimulatedRequest) => gateway.failure(status, request),
    } satisfies Partial<CloudModel>;
    return {
      ...model,
      ...inventory(world),
      ...handles(world, gateway, fixture),
      get cloudConfig() {
        return cloudConfig(world, fixture, gateway.keystone);
      },
    };
  });
}
