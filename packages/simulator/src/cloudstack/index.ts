import type { Node } from '@fairlead/core';
import type { SimulatedCloud } from '../cloud.ts';
import { Engine } from '../engine.ts';
import { testNode } from '../fixtures.ts';
import { serveCloud, type CloudModel } from '../serve.ts';
import { addSystemAddresses } from './addresses.ts';
import { Api, isRead, parametersOf } from './api.ts';
import { addNetwork, meddling, resources, type NetworkOptions } from './estate.ts';
import { ZONE_NAME } from './inventory.ts';
import type { Machine, Network } from './records.ts';
import { traffic } from './traffic.ts';
import { ApiError, errorReply } from './wire.ts';
import { World, type Behaviour, type CloudStackOptions } from './world.ts';

export type { Behaviour, CloudStackOptions } from './world.ts';

interface CloudStackHandles {
  /** Live: assign to it at any time. */
  behaviour: Behaviour;
  /** The live records. */
  state: Pick<
    World,
    'networks' | 'machines' | 'addresses' | 'rules' | 'firewall' | 'forwarding' | 'aclItems' | 'jobs'
  >;
  /** The nodes' network. */
  network: Network;
  credentials: { apiUrl: string; apiKey: string; secretKey: string; projectId: string | undefined };
  /** Issues new keys, revokes the old ones, and gives the new config text. */
  rotateCredentials(): string;
  /** A command as a user would run it, finished at once, and neither counted nor intercepted. */
  call: Api['call'];
  addNetwork(options: NetworkOptions): Network;
  /** A machine that is no Node, with a NIC in each network. */
  addMachine(name: string, networks?: Network[]): Machine;
}

export type SimulatedCloudStack = SimulatedCloud & CloudStackHandles;

function machinery(world: World, home: Network) {
  const nodeMachines = new Map<string, Machine>();
  let [machines, nodes] = [0, 0];
  const addMachine = (name: string, networks = [home]) => {
    const host = 10 + machines++;
    const nics = networks.map(({ id, cidr }) => ({
      networkid: id,
      ipaddress: cidr.replace('0.0/16', `${Math.floor(host / 250)}.${(host % 250) + 1}`),
    }));
    return world.add(world.machines, { name, state: 'Running', nics });
  };
  const toNode = ({ id, name, nics }: Machine): Node => {
    const node = testNode(name, nics[0]?.ipaddress ?? '', `external-cloudstack://${id}`);
    Object.assign(node.metadata.labels ?? {}, { 'topology.kubernetes.io/zone': ZONE_NAME });
    return node;
  };
  return {
    addMachine,
    nodes: () => [...nodeMachines.values()].map(toNode),
    addNode() {
      const machine = addMachine(`node-${nodes++}`);
      nodeMachines.set(machine.name, machine);
      return toNode(machine);
    },
    /** Expunging a machine takes it out of every rule. */
    removeNode(name: string) {
      const id = nodeMachines.get(name)?.id ?? '';
      nodeMachines.delete(name);
      world.machines.delete(id);
      for (const rule of world.rules.values()) rule.members.delete(id);
    },
  };
}

function build(world: World, url: string, options: CloudStackOptions): CloudModel & CloudStackHandles {
  const api = new Api(world);
  addSystemAddresses(world);
  const network = addNetwork(world, {
    name: 'cluster',
    vpc: options.network === 'vpc',
    appliance: options.appliance,
  });
  const issued: string[] = [];
  const newKey = (kind: string) => {
    const key = Buffer.from(world.engine.random.hex(`${kind} ${issued.length}`).repeat(2)).toString(
      'base64url',
    );
    issued.push(key);
    return key;
  };
  const projectId = options.project ? world.projectId : undefined;
  const credentials = { apiUrl: `${url}/client/api`, apiKey: '', secretKey: '', projectId };
  const model: CloudModel & CloudStackHandles = {
    ...machinery(world, network),
    ...{
      provider: 'cloudstack',
      cloudConfig: '',
      env: {},
      behaviour: world.behaviour,
      state: world,
      network,
      credentials,
    },
    secrets: () => [...issued],
    rotateCredentials() {
      const { apiUrl, apiKey, secretKey } = Object.assign(credentials, {
        apiKey: newKey('api'),
        secretKey: newKey('secret'),
      });
      api.keys.clear();
      api.keys.set(apiKey, secretKey);
      const project = projectId ? `project-id = ${projectId}\n` : '';
      return (model.cloudConfig = `[Global]\napi-url = ${apiUrl}\napi-key = ${apiKey}\nsecret-key = ${secretKey}\n${project}`);
    },
    call: (command, values) => api.call(command, values),
    addNetwork: (given) => addNetwork(world, given),
    resources: () => resources(world),
    ...traffic(world),
    meddle: meddling(world, network),
    fetch: (request) => api.fetch(request),
    classify(_, requested, body) {
      const label = parametersOf(requested, body).text('command') ?? 'no command';
      return { label, kind: isRead(label) ? 'read' : 'write' };
    },
    failure: (status, { label }) => errorReply(label, new ApiError(status, 'Injected failure')),
  };
  model.rotateCredentials();
  for (let count = options.nodes ?? 3; count > 0; count--) model.addNode();
  return model;
}

/** A CloudStack management server with one zone, on a free loopback port. */
export function simulateCloudStack(options: CloudStackOptions = {}): Promise<SimulatedCloudStack> {
  const engine = new Engine(options);
  return serveCloud(engine, (url) => build(new World(engine, options), url, options));
}
