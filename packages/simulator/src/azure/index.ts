import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Packet, SimulatedCloud, SimulatorOptions } from '../cloud.ts';
import { Engine } from '../engine.ts';
import { serveCloud, type CloudModel } from '../serve.ts';
import { Arm, parsePath } from './arm.ts';
import { Estate, GROUP, LOCATION, resourceId, SUBSCRIPTION, type AzureBehaviour } from './estate.ts';
import { Gate } from './gate.ts';
import { addMachine, removeMachine, SUBNET, toNode } from './machines.ts';
import { createMeddling } from './meddling.ts';
import { admits } from './security-groups.ts';
import { listResources, NODE_GROUP, reach, rulesInForce } from './traffic.ts';
import { ArmError } from './wire.ts';

export type { AzureBehaviour };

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
  const { contention = 'mixed', throttle, pageSize = 1000, failOperation } = options;
  const estate = new Estate(engine, { contention, throttle, pageSize, failOperation });
  estate.place(estate.securityGroups, NODE_GROUP, { location: LOCATION, properties: { securityRules: [] } });
  [SUBNET, SUBNET.replace(/nodes$/, 'frontends')].forEach((id, index) => {
    const addressPrefixes = [`10.${index}.0.0/16`, ...(options.dualStack ? [`fd00:1${index}::/64`] : [])];
    estate.place(estate.subnets, id, { properties: { addressPrefixes } });
  });
  estate.attachedTo = [SUBNET];
  return estate;
}

async function answer(arm: Arm, gate: Gate, request: Request): Promise<Response> {
  const url = new URL(request.url.replace(/(?<!:)\/\/+/, '/'));
  if (url.pathname === '/token') return gate.logIn(request);
  try {
    const allowance = gate.admit(request);
    const { status, body, headers } = arm.handle({
      method: request.method,
      url,
      headers: request.headers,
      text: await request.text(),
    });
    const init = { status, headers: { ...allowance, ...headers } };
    return body ? Response.json(body, init) : new Response(null, init);
  } catch (error) {
    if (error instanceof ArmError) return error.toResponse();
    throw error;
  }
}

function createModel(
  engine: Engine,
  options: AzureOptions,
  url: string,
  environmentFile: string,
): CloudModel & AzureHandles {
  const estate = createEstate(engine, options);
  const [arm, gate] = [new Arm(estate), new Gate(estate)];
  let machines = 0;
  const addNode = () => toNode(estate, addMachine(estate, machines++, options));
  while (machines < (options.nodes ?? 3)) addNode();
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
    addNode,
    removeNode: (name) => removeMachine(estate, name),
    resources: () => listResources(estate),
    reach: (packet) => reach(estate, packet),
    meddle: createMeddling(estate, gate, call),
    fetch: (request) => answer(arm, gate, request),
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
    attachGroup(...ids) {
      estate.attachedTo = ids;
      estate.touch(estate.securityGroups.byId(NODE_GROUP));
    },
    setPowerState: (machine, state) => void estate.powerStates.set(machine, state),
    throttled: () => gate.throttled,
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
