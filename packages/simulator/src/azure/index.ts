import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Node } from '@fairlead/core';
import type { Packet, SimulatedCloud, SimulatorOptions } from '../cloud.ts';
import { Engine } from '../engine.ts';
import { serveCloud, type CloudModel } from '../serve.ts';
import { Arm } from './arm.ts';
import {
  Estate,
  GROUP,
  LOCATION,
  resourceId,
  SUBSCRIPTION,
  type AzureBehaviour,
  type HeldState,
} from './estate.ts';
import { createFrontDoor, type AzureWrite } from './front-door.ts';
import { Gate } from './gate.ts';
import { addMachine, idsOf, removeMachine, SUBNET, toNode, type MachineOptions } from './machines.ts';
import { joinOtherBalancer } from './meddling-with-pools.ts';
import { createMeddling } from './meddling.ts';
import { connectEndpoint } from './private-links.ts';
import { addPrefix, type PrefixOptions } from './public-ips.ts';
import { admits } from './security-groups.ts';
import {
  keepsOpen,
  listResources,
  monitorDelayMs,
  NODE_GROUP,
  reach,
  reachThroughLink,
  rulesInForce,
} from './traffic.ts';
import { ArmError, lower, parsePath } from './wire.ts';

export type { AzureBehaviour, AzureWrite };

export interface AzureOptions extends SimulatorOptions, Partial<AzureBehaviour> {
  /** The pool type that `cloudConfig` names. The default is `nodeIP`. */
  pool?: 'nodeIP' | 'nodeIPConfiguration' | undefined;
  /** The machines are the instances of one scale set. */
  scaleSet?: boolean;
  /** Subnets and machines have IPv6 too. */
  dualStack?: boolean;
}

export interface AzureHandles {
  behaviour: AzureBehaviour;
  /** `cloudConfig` with these keys changed; undefined removes one. */
  config(changes: Record<string, unknown>): string;
  /** A resource's id. The groups are `cluster`, the default, and `addresses`. */
  id(type: string, name: string, group?: string): string;
  /** ARM as a user would call it, in process and uncounted. A write is in force at once; a refusal throws. */
  call(method: string, id: string, body?: object): unknown;
  issueToken(): string;
  /** The verdict of the nodes' security group alone. */
  admits(packet: Packet): boolean;
  /** Attaches the nodes' security group to these subnets and NICs, and to no other. */
  attachGroup(...ids: string[]): void;
  /** Such as `deallocated`. */
  setPowerState(machine: string, state: string): void;
  /** Like `addNode`, for a machine of another make. */
  addMachine(options: MachineOptions): Node;
  idsOf(machine: string): { machine: string; nic: string; scaleSet: string | undefined };
  /** Keeps a machine, an interface or a scale set in a provisioning state; undefined lets it go. */
  holdState(id: string, state: HeldState | undefined): void;
  /** Puts a machine in the pool of someone else's load balancer. */
  joinOtherBalancer(machine: string, options?: { internal?: boolean }): void;
  /** Puts a management lock on a resource or a group; undefined removes it. */
  lock(id: string, level: 'ReadOnly' | 'CanNotDelete' | undefined): void;
  /** Makes a public IP prefix, and gives its id. */
  addPrefix(options: PrefixOptions): string;
  /** Connects someone's private endpoint to a Private Link service. */
  connectEndpoint(id: string): void;
  /** Like `reach`, for a private endpoint of a Private Link service. */
  reachThroughLink(id: string, port: number): string[];
  /** Returns the way to stop. */
  onWrite(listener: (write: AzureWrite) => void): () => void;
  /** How many requests found their bucket empty. */
  throttled(): number;
}

export type SimulatedAzure = SimulatedCloud & AzureHandles;

const FAILURES: Record<number, [code: string, detail?: string]> = {
  401: ['ExpiredAuthenticationToken'],
  403: ['AuthorizationFailed'],
  404: ['ResourceNotFound'],
  409: ['AnotherOperationInProgress'],
  412: ['PreconditionFailed', 'PreconditionFailedEtagMismatch'],
  429: ['SubscriptionRequestsThrottled'],
};

/** A custom cloud and a managed identity: the settings under which controllers speak plain HTTP to one host. */
function configText(options: AzureOptions, changes: Record<string, unknown> = {}): string {
  const config = {
    cloud: 'AzureStackCloud',
    disableAzureStackCloud: true,
    useManagedIdentityExtension: true,
    useInstanceMetadata: false,
    tenantId: '99999999-2222-4333-8444-555555555555',
    subscriptionId: SUBSCRIPTION,
    resourceGroup: GROUP,
    location: LOCATION,
    vnetName: 'vnet',
    subnetName: 'nodes',
    securityGroupName: 'nsg',
    vmType: options.scaleSet ? 'vmss' : 'standard',
    loadBalancerSku: 'standard',
    loadBalancerBackendPoolConfigurationType: options.pool ?? 'nodeIP',
  };
  return `${JSON.stringify({ ...config, ...changes }, null, 2)}\n`;
}

function createEstate(engine: Engine, options: AzureOptions): Estate {
  const {
    contention = 'mixed',
    throttle,
    pageSize = 1000,
    failOperation,
    role = 'contributor',
    denies,
  } = options;
  const estate = new Estate(engine, {
    contention,
    throttle,
    pageSize,
    failOperation,
    role,
    denies,
  });
  estate.place(estate.securityGroups, NODE_GROUP, { location: LOCATION, properties: { securityRules: [] } });
  [SUBNET, SUBNET.replace(/nodes$/, 'frontends')].forEach((id, index) => {
    const addressPrefixes = [`10.${index}.0.0/16`, ...(options.dualStack ? [`fd00:1${index}::/64`] : [])];
    estate.place(estate.subnets, id, {
      properties: { addressPrefixes, privateLinkServiceNetworkPolicies: 'Enabled' },
    });
  });
  estate.attachedTo = [SUBNET];
  return estate;
}

/** The ways to set a scene. */
function createScenery(estate: Estate, options: AzureOptions, call: AzureHandles['call']) {
  let machines = 0;
  const add = (machine: MachineOptions) =>
    toNode(estate, addMachine(estate, machines++, { ...machine, dualStack: options.dualStack }));
  const addNode = () => add({ scaleSet: options.scaleSet ? 'workers' : undefined });
  while (machines < (options.nodes ?? 3)) addNode();
  return {
    addNode,
    addMachine: add,
    removeNode: (name) => removeMachine(estate, name),
    addPrefix: (prefix) => addPrefix(estate, prefix),
    connectEndpoint: (id) => connectEndpoint(estate, id),
    idsOf: (name) => idsOf(estate, name),
    setPowerState: (machine, state) => void estate.powerStates.set(machine, state),
    holdState(id, state) {
      const stored = estate.machines.byId(id) ?? estate.nics.byId(id) ?? estate.scaleSets.byId(id);
      if (!stored) throw new Error(`${id} is no machine, network interface or scale set`);
      stored.held = state;
    },
    joinOtherBalancer: (machine, { internal = false } = {}) =>
      joinOtherBalancer(estate, call, machine, internal),
    lock: (id, level) => void (level ? estate.locks.set(lower(id), level) : estate.locks.delete(lower(id))),
    attachGroup(...ids) {
      estate.attachedTo = ids;
      estate.touch(estate.securityGroups.byId(NODE_GROUP));
    },
  } satisfies Partial<SimulatedAzure>;
}

function createModel(
  engine: Engine,
  options: AzureOptions,
  url: string,
  environmentFile: string,
): CloudModel & AzureHandles {
  const estate = createEstate(engine, options);
  const [arm, gate] = [new Arm(estate), new Gate(estate)];
  const call: AzureHandles['call'] = (method, id, body) => {
    const request = { method, url: new URL(`${url}${id}?api-version=2024-05-01`), headers: new Headers() };
    const reply = arm.handle({ ...request, text: JSON.stringify(body), immediate: true }).body;
    return reply && (JSON.parse(JSON.stringify(reply)) as unknown);
  };
  return {
    provider: 'azure',
    cloudConfig: configText(options),
    env: {
      AZURE_ENVIRONMENT_FILEPATH: environmentFile,
      IDENTITY_ENDPOINT: `${url}/token`,
      IDENTITY_HEADER: gate.identityHeader,
    },
    secrets: () => [gate.identityHeader, ...gate.issued],
    nodes: () => estate.machines.all().map((machine) => toNode(estate, machine)),
    ...createScenery(estate, options, call),
    resources: () => listResources(estate),
    reach: (packet, health) => reach(estate, packet, health),
    reachThroughLink: (id, port) => reachThroughLink(estate, id, port),
    keepsOpen: (packet, backend) => keepsOpen(estate, packet, backend),
    monitorDelayMs: (packet) => monitorDelayMs(estate, packet),
    meddle: createMeddling(estate, gate, call),
    ...createFrontDoor(estate, arm, gate),
    classify(method, { pathname }) {
      if (pathname === '/token') return { label: 'GET /token', kind: 'login' };
      const { type, isList } = parsePath(pathname);
      return {
        label: `${isList ? 'LIST' : method} ${type || 'providers'}`,
        kind: method === 'GET' ? 'read' : 'write',
      };
    },
    failure(status) {
      const [code, detail] = FAILURES[status] ?? [status >= 500 ? 'InternalServerError' : 'BadRequest'];
      return new ArmError(status, code, 'The request failed.', detail).toResponse();
    },
    behaviour: estate.behaviour,
    config: (changes) => configText(options, changes),
    id: resourceId,
    call,
    issueToken: () => gate.issueToken(),
    admits: (packet) => admits(rulesInForce(estate), packet),
    throttled: () => gate.throttle.refused,
  };
}

/** Azure Resource Manager on a free loopback port, with one virtual network and its security group `nsg`. */
export async function simulateAzure(options: AzureOptions = {}): Promise<SimulatedAzure> {
  const engine = new Engine(options);
  const directory = await mkdtemp(join(tmpdir(), 'fairlead-azure-'));
  const environmentFile = join(directory, 'environment.json');
  const cloud = await serveCloud(engine, (url) => createModel(engine, options, url, environmentFile));
  const endpoint = `${cloud.url}/`;
  const environment = {
    name: 'AzureStackCloud',
    resourceManagerEndpoint: endpoint,
    tokenAudience: endpoint,
    activeDirectoryEndpoint: endpoint.replace('http:', 'https:'),
  };
  await writeFile(environmentFile, JSON.stringify(environment));
  const close = cloud.close.bind(cloud);
  return Object.assign(cloud, {
    close: () => close().finally(() => rm(directory, { recursive: true, force: true })),
  });
}
