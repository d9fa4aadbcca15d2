import { FairleadError, type Call, type Node } from '@fairlead/core';
import { collectionOf, groupOf, lower, parentOf, providerPath, same } from '../api/ids.ts';
import { Lookup } from '../api/lookup.ts';
import {
  machine,
  nic,
  publicIp,
  scaleSet,
  tagged,
  type Resource,
  type Machine,
  type Nic,
  type PublicIp,
  type ScaleSet,
} from '../api/resources.ts';
import type { Connection } from '../connection.ts';

const PROVIDER_ID =
  /^azure:\/\/(\/subscriptions\/[\w-]+\/resourceGroups\/[^/]+\/providers\/Microsoft\.Compute\/(virtualMachineScaleSets\/\w[^/]*\/)?virtualMachines\/\w[^/]*)$/i;

export const inScaleSet = (id: string) => /\/virtualMachineScaleSets\//i.test(id);

/** A Node that is no Azure machine of this cluster, such as one on the premises. */
export function isUnmanaged({ metadata, spec }: Node): boolean {
  const foreignId = Boolean(spec?.providerID) && !PROVIDER_ID.test(spec?.providerID ?? '');
  return foreignId || same(metadata.labels?.['kubernetes.azure.com/managed'], 'false');
}

export const machineIdOf = (node: Node) => PROVIDER_ID.exec(node.spec?.providerID ?? '')?.[1];

export const isPoweredOff = (view: Machine['properties']['instanceView']) =>
  view?.statuses?.some(({ code }) => /^PowerState\/(stopped|deallocating|deallocated)$/i.test(code ?? '')) ??
  false;

export function primaryOf<
  T extends { properties?: { primary?: boolean | null | undefined } | null | undefined },
>(items: T[] | null | undefined): T | undefined {
  return items?.find(({ properties }) => properties?.primary) ?? items?.[0];
}

export const primaryNicId = ({ properties }: Machine) =>
  primaryOf(properties.networkProfile?.networkInterfaces)?.id;

/** Something under an instance is listed by its scale set, as in `<scale set>/networkInterfaces`. */
const listedUnderScaleSet = (type: string) => (id: string) =>
  inScaleSet(id) ? `${id.split(/\/virtualMachines\//i)[0]}/${type}` : collectionOf(id);

/** Only the list of the whole subscription gives machines' statuses, so it is asked for more than this many alone. */
const FEW_STATUSES = 10;

/** The machines, scale sets and network interfaces behind Nodes, from reads that all callers share. */
export class Machines {
  readonly connection: Connection;
  readonly nics: Lookup<Nic>;
  readonly instances: Lookup<Machine>;
  readonly scaleSets: Lookup<ScaleSet>;
  /** The machines that are no instances of a uniform scale set. */
  readonly standalone: Lookup<Machine>;
  readonly #availabilitySets: Lookup<Resource>;
  readonly #statuses: Lookup<Machine>;
  readonly #publicIps: Lookup<PublicIp>;

  constructor(connection: Connection) {
    const { arm } = connection;
    const withStatus = { $expand: 'instanceView' };
    this.connection = connection;
    this.nics = new Lookup(arm, { schema: nic, listOf: listedUnderScaleSet('networkInterfaces') });
    this.instances = new Lookup(arm, { schema: machine, listQuery: withStatus, getQuery: withStatus });
    this.scaleSets = new Lookup(arm, { schema: scaleSet });
    this.standalone = new Lookup(arm, { schema: machine, getQuery: withStatus });
    this.#availabilitySets = new Lookup(arm, { schema: tagged });
    this.#statuses = new Lookup(arm, {
      schema: machine,
      listOf: (id) => `${providerPath('Compute', id.split('/')[2] ?? '')}/virtualMachines`,
      listQuery: { statusOnly: true },
      getQuery: withStatus,
      few: FEW_STATUSES,
    });
    this.#publicIps = new Lookup(arm, { schema: publicIp, listOf: listedUnderScaleSet('publicIPAddresses') });
  }

  /** The path of the machines in a group. The default is the cluster's group. */
  computePath(group = this.connection.config.resourceGroup): string {
    return providerPath('Compute', this.connection.config.subscriptionId, group);
  }

  /** By provider id, else by name. Undefined only once ARM has said so of the machine itself. */
  find(node: Node, call: Call): Promise<Machine | undefined> {
    const id = machineIdOf(node);
    return id ? this.#lookupFor(id).find(id, call) : this.#findByName(node, call);
  }

  /** Like `find`, for a question about this Node alone: it lists no machines unless many are asked about. */
  read(node: Node, call: Call): Promise<Machine | undefined> {
    const id = machineIdOf(node);
    return id ? this.#lookupFor(id).read(id, call) : this.#findByName(node, call);
  }

  /** The scale set or availability set of a Node's machine, if it has one. */
  async setOf(node: Node, call: Call): Promise<Resource | undefined> {
    const known = machineIdOf(node);
    if (known && inScaleSet(known)) return this.scaleSets.find(parentOf(known), call);
    const found = await this.find(node, call);
    if (!found) throw new FairleadError('not-found', `no machine matches the Node ${node.metadata.name}`);
    const { virtualMachineScaleSet, availabilitySet } = found.properties;
    const scaleSetId = inScaleSet(found.id) ? parentOf(found.id) : virtualMachineScaleSet?.id;
    if (scaleSetId) return this.scaleSets.find(scaleSetId, call);
    return availabilitySet ? this.#availabilitySets.find(availabilitySet.id, call) : undefined;
  }

  async instanceView(
    { id, properties }: Machine,
    call: Call,
  ): Promise<Machine['properties']['instanceView']> {
    const statuses = inScaleSet(id) ? this.instances : this.#statuses;
    return properties.instanceView ?? (await statuses.read(id, call))?.properties.instanceView;
  }

  async primaryNic(found: Machine, call: Call): Promise<Nic> {
    const id = primaryNicId(found);
    const primary = id && (await this.nics.read(id, call));
    if (primary) return primary;
    throw new FairleadError(
      'unavailable',
      `the machine ${found.name} in ${groupOf(found.id)} has no network interface yet`,
    );
  }

  /** Whether `accepts` the id of a Node's primary interface, or of its subnet. Undefined if it has no machine. */
  async isConnectedBy(
    node: Node,
    accepts: (id: string | undefined) => boolean,
    call: Call,
  ): Promise<boolean | undefined> {
    const acceptsSubnet = ({ properties }: Pick<Nic, 'properties'>) =>
      accepts(primaryOf(properties.ipConfigurations)?.properties.subnet?.id);
    const id = machineIdOf(node);
    if (id && inScaleSet(id)) {
      // One list of models answers for all scale sets, where their instances take a list each.
      const sets = await this.scaleSets.listIfAllowed(collectionOf(parentOf(id)), call);
      const profile = sets?.get(lower(parentOf(id)))?.properties.virtualMachineProfile;
      const model = primaryOf(profile?.networkProfile?.networkInterfaceConfigurations);
      if (model && (accepts(`${id}/networkInterfaces/${model.name}`) || acceptsSubnet(model))) return true;
    }
    const found = await this.find(node, call);
    return found && (accepts(primaryNicId(found)) || acceptsSubnet(await this.primaryNic(found, call)));
  }

  async publicAddress(id: string, call: Call): Promise<string | undefined> {
    return (await this.#publicIps.read(id, call))?.properties.ipAddress ?? undefined;
  }

  #lookupFor(id: string): Lookup<Machine> {
    return inScaleSet(id) ? this.instances : this.standalone;
  }

  async #findByName({ metadata: { name, labels } }: Node, call: Call): Promise<Machine | undefined> {
    const path = this.computePath(labels?.['kubernetes.azure.com/resource-group']);
    const id = `${path}/virtualMachines/${name}`;
    const listed = await this.standalone.listIfAllowed(collectionOf(id), call);
    return (
      listed?.get(lower(id)) ??
      (await this.#findByHostName(path, name, listed, call)) ??
      this.connection.arm.get(id, machine, call)
    );
  }

  async #findByHostName(
    path: string,
    name: string,
    standalone: ReadonlyMap<string, Machine> | undefined,
    call: Call,
  ): Promise<Machine | undefined> {
    const sets =
      this.connection.config.vmType === 'vmss'
        ? [...(await this.scaleSets.list(`${path}/virtualMachineScaleSets`, call)).values()]
        : [];
    const lists = await Promise.all(
      sets
        .filter(({ properties }) => !same(properties.orchestrationMode, 'Flexible'))
        .map(({ id }) => this.instances.list(`${id}/virtualMachines`, call)),
    );
    const [found, twin] = [standalone, ...lists]
      .flatMap((list) => [...(list?.values() ?? [])])
      .filter(({ properties }) => same(properties.osProfile?.computerName, name));
    if (!twin) return found;
    throw new FairleadError('refused', `both ${found?.id} and ${twin.id} have the host name ${name}`, {
      fix: "Set the Node's provider id.",
    });
  }
}
