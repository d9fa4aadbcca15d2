import { FairleadError, isKind, type Call, type Node } from '@fairlead/core';
import { Collection } from '../api/collection.ts';
import { collectionOf, groupOf, lower, parentOf, providerPath, same } from '../api/ids.ts';
import {
  machine,
  nic,
  publicIp,
  scaleSet,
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

export function primaryOf<T extends { properties?: { primary?: boolean | null } | null }>(
  items: T[] | null | undefined,
): T | undefined {
  return items?.find(({ properties }) => properties?.primary) ?? items?.[0];
}

/** The machines, scale sets and network interfaces behind Nodes, from lists that all callers share. */
export class Machines {
  readonly nics: Collection<Nic>;
  readonly instances: Collection<Machine>;
  readonly scaleSets: Collection<ScaleSet>;
  readonly #connection: Connection;
  readonly #machines: Collection<Machine>;
  readonly #statuses: Collection<Machine>;
  readonly #publicIps: Collection<PublicIp>;

  constructor(connection: Connection) {
    const { arm } = connection;
    this.#connection = connection;
    this.nics = new Collection(arm, { schema: nic, trustsState: true });
    this.#machines = new Collection(arm, { schema: machine });
    this.#statuses = new Collection(arm, { schema: machine, query: { statusOnly: true } });
    this.#publicIps = new Collection(arm, { schema: publicIp });
    // Compute keeps what a PUT leaves out, and never shows a model's secrets, so only the network part is sent.
    this.instances = new Collection(arm, {
      schema: machine,
      query: { $expand: 'instanceView' },
      body: ({ location, properties: { networkProfileConfiguration } }) => ({
        location,
        properties: { networkProfileConfiguration },
      }),
    });
    this.scaleSets = new Collection(arm, {
      schema: scaleSet,
      body: ({ location, properties }) => ({
        location,
        properties: {
          virtualMachineProfile: { networkProfile: properties.virtualMachineProfile?.networkProfile },
        },
      }),
    });
  }

  /** The path of the machines in a group. The default is the cluster's group. */
  computePath(group = this.#connection.config.resourceGroup): string {
    return providerPath('Compute', this.#connection.config.subscriptionId, group);
  }

  /** By provider id, else by name. Undefined only once ARM has said so of the machine itself. */
  async find(node: Node, call: Call): Promise<Machine | undefined> {
    const known = machineIdOf(node);
    const path = this.computePath(node.metadata.labels?.['kubernetes.azure.com/resource-group']);
    const id = known ?? `${path}/virtualMachines/${node.metadata.name}`;
    const listed = await (inScaleSet(id) ? this.instances : this.#machines)
      .find(id, call)
      .catch((error: unknown) => {
        if (!isKind(error, 'not-found')) throw error;
      });
    const found = listed ?? (known ? undefined : await this.#findByHostName(path, node.metadata.name, call));
    return found ?? this.#connection.arm.get(id, machine, call);
  }

  async instanceView(found: Machine, call: Call): Promise<Machine['properties']['instanceView']> {
    if (found.properties.instanceView) return found.properties.instanceView;
    const path = inScaleSet(found.id)
      ? collectionOf(found.id)
      : `${providerPath('Compute', found.id.split('/')[2] ?? '')}/virtualMachines`;
    const listed = await (inScaleSet(found.id) ? this.instances : this.#statuses).list(path, call);
    return listed.get(lower(found.id))?.properties.instanceView;
  }

  async primaryNic({ id, name, properties }: Machine, call: Call): Promise<Nic> {
    const nicId = primaryOf(properties.networkProfile?.networkInterfaces)?.id ?? '';
    const path = inScaleSet(id) ? `${parentOf(id)}/networkInterfaces` : collectionOf(nicId);
    const found = nicId && (await this.nics.list(path, call)).get(lower(nicId));
    if (found) return found;
    throw new FairleadError(
      'unavailable',
      `the machine ${name} in ${groupOf(id)} has no network interface yet`,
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
      const profile = (await this.scaleSets.find(parentOf(id), call))?.properties.virtualMachineProfile;
      const model = primaryOf(profile?.networkProfile?.networkInterfaceConfigurations);
      if (model && (accepts(`${id}/networkInterfaces/${model.name}`) || acceptsSubnet(model))) return true;
    }
    const found = await this.find(node, call);
    return (
      found &&
      (accepts(primaryOf(found.properties.networkProfile?.networkInterfaces)?.id) ||
        acceptsSubnet(await this.primaryNic(found, call)))
    );
  }

  async publicAddress(id: string, call: Call): Promise<string | undefined> {
    const path = inScaleSet(id)
      ? `${id.split(/\/virtualMachines\//i)[0]}/publicIPAddresses`
      : collectionOf(id);
    return (await this.#publicIps.list(path, call)).get(lower(id))?.properties.ipAddress ?? undefined;
  }

  async #findByHostName(path: string, name: string, call: Call): Promise<Machine | undefined> {
    const sets =
      this.#connection.config.vmType === 'vmss'
        ? [...(await this.scaleSets.list(`${path}/virtualMachineScaleSets`, call)).values()]
        : [];
    const lists = await Promise.all([
      this.#machines.list(`${path}/virtualMachines`, call),
      ...sets
        .filter(({ properties }) => !same(properties.orchestrationMode, 'Flexible'))
        .map(({ id }) => this.instances.list(`${id}/virtualMachines`, call)),
    ]);
    const [found, twin] = lists
      .flatMap((list) => [...list.values()])
      .filter(({ properties }) => same(properties.osProfile?.computerName, name));
    if (!twin) return found;
    throw new FairleadError('refused', `both ${found?.id} and ${twin.id} have the host name ${name}`, {
      fix: "Set the Node's provider id.",
    });
  }
}
