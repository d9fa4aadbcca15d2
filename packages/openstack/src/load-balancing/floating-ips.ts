import { FairleadError, familyOf, HttpError, isKind, path } from '@fairlead/core';
import { KEEP_TAG } from '@fairlead/core/internal';
import { unlessMissing, type Call, type Cluster, type OwnedResource } from '@fairlead/core';
import { tagsFromStrings } from '@fairlead/core/internal';
import { hasCode } from '../client/failures.ts';
import type { OpenStack } from '../connection.ts';
import type { FloatingIp } from '../resources/network.ts';
import type { AddressOp } from './floating-ip-diff.ts';
import { requestedDescription, type AddressClues } from './floating-ip-facts.ts';
import { Lookup, lookupBy, uniqueById } from './lookup.ts';
import { clusterTag, marksOn, mayBeMarkedFor, serviceTag } from './tags.ts';

type Op<Verb> = Extract<AddressOp, { do: Verb }>;
type Field = 'description' | 'port_id' | 'floating_ip_address';

/** What the address steps of one round pass on to each other. */
export interface AddressProgress {
  /** Set it once the load balancer exists. */
  vipPortId: string | undefined;
  /** The address on that port. Start with the one that was seen. */
  serving: FloatingIp | undefined;
  allocated?: FloatingIp;
  /** The ids of the addresses that earlier steps wrote to. */
  written?: string[];
}

/** Reads floating IPs, and runs the steps of floating-ip-diff.ts. */
export class FloatingIps {
  readonly #openstack: OpenStack;
  readonly #api: OpenStack['network']['floatingIps'];
  readonly #by: Record<Field | 'tag', Lookup<FloatingIp>>;

  constructor(openstack: OpenStack) {
    const { clock } = openstack.runtime;
    const api = (this.#api = openstack.network.floatingIps);
    this.#openstack = openstack;
    const by = (field: Field) => lookupBy<Field, FloatingIp>(clock, api, field);
    this.#by = {
      description: by('description'),
      port_id: by('port_id'),
      floating_ip_address: by('floating_ip_address'),
      tag: new Lookup({
        clock,
        list: (tags, call) => api.all({ 'tags-any': tags }, call),
        keysOf: (ip) => ip.tags,
      }),
    };
  }

  onPort(portId: string, call: Call): Promise<FloatingIp[]> {
    return this.#by.port_id.find([portId], call);
  }

  withAddress(addresses: readonly (string | undefined)[], call: Call): Promise<FloatingIp[]> {
    return this.#by.floating_ip_address.find(
      addresses.filter((one) => one && familyOf(one) === 'IPv4'),
      call,
    );
  }

  /** False where Neutron has no tags, or has lately refused to write one. */
  taggable(call: Call): Promise<boolean> {
    return this.#api.mayTag(call);
  }

  /** The addresses that are described or marked as the Service's. This needs no load balancer, so ask early. */
  async named(
    { owner, descriptions, pinned }: Omit<AddressClues, 'vipPorts'>,
    call: Call,
  ): Promise<FloatingIp[]> {
    const deletes = owner.goal === 'absent';
    const requested = descriptions.length > 0 && (pinned || deletes) ? [requestedDescription(owner)] : [];
    // A deletion must also find those that have another description by now.
    const marks = deletes
      ? [serviceTag(owner.cluster, owner)]
      : (owner.cluster.adoptFrom ?? []).map(clusterTag);
    const byMark = async () => {
      const extensions = marks.length > 0 ? await this.#openstack.networkExtensions(call) : undefined;
      const found = await this.#by.tag.find(extensions?.has('standard-attr-tag') ? marks : [], call);
      return found.filter((ip) => mayBeMarkedFor(ip, owner));
    };
    const lists = await Promise.all([
      this.#by.description.find([...descriptions, ...requested], call),
      byMark(),
    ]);
    return uniqueById(lists.flat());
  }

  /** Adds those that the Service uses, used or wants. Usually `named` has them all, and nothing is read. */
  async complete(named: readonly FloatingIp[], clues: AddressClues, call: Call): Promise<FloatingIp[]> {
    const portIds = Object.keys(clues.vipPorts);
    const bare = portIds.filter((id) => !named.some((ip) => ip.port_id === id));
    const ips = [...named, ...(await this.#by.port_id.find(bare, call))];
    const isServed = ips.some((ip) => portIds.includes(ip.port_id ?? ''));
    const unseen = [clues.pinned, ...(isServed ? [] : clues.owner.published)].filter(
      (address) => !ips.some((ip) => ip.floating_ip_address === address),
    );
    return uniqueById([...ips, ...(await this.withAddress(unseen, call))]);
  }

  async execute(op: AddressOp, progress: AddressProgress, call: Call): Promise<void> {
    const written = (progress.written ??= []);
    if (op.do === 'allocate') {
      const ip = (progress.allocated = await this.#allocate(op, progress.vipPortId, call));
      if (!op.address) progress.serving = ip;
      if (op.tags.length > 0) await this.#api.trySetTags(ip.id, op.tags, call);
      return;
    }
    if (op.do === 'attach') progress.serving = await this.#attach(op, progress, call);
    else if (op.do === 'detach') await this.#move(op.id, op.from, null, call);
    else if (op.do === 'release') await this.#release(op, written.includes(op.id), progress, call);
    else if (op.do === 'disown')
      await unlessMissing(this.#api.update(op.id, { description: op.description }, call));
    else if ((await unlessMissing(this.#api.trySetTags(op.id, op.tags, call))) === false)
      throw new FairleadError('conflict', 'Neutron forbids the tags that the plan counted on');
    if (['detach', 'release'].includes(op.do) && progress.serving?.id === op.id) progress.serving = undefined;
    written.push((op.do === 'attach' ? op.replaces : op.id) ?? '');
  }

  /** What `gc` shows: marked addresses, kept ones, and unmarked ones with a controller's description. */
  async listOwned(cluster: Cluster, allClusters: boolean, call: Call): Promise<OwnedResource[]> {
    return (await this.#api.all({}, call)).flatMap((ip): OwnedResource[] => {
      const marks = marksOn(ip);
      const [, clusterName] =
        /^Floating IP for Kubernetes external service .* from cluster (.*)$/.exec(ip.description) ?? [];
      const kept = KEEP_TAG in tagsFromStrings(ip.tags);
      const relevant =
        marks.length > 0
          ? allClusters || marks.some(({ clusterId }) => clusterId === cluster.id)
          : clusterName !== undefined && (allClusters || clusterName === cluster.name);
      if (!relevant) return [];
      const standing = kept ? 'kept' : marks.length > 0 ? 'owned' : 'suspect';
      const note = {
        kept: 'It was pinned, or kept by annotation.',
        suspect: `No mark: "${ip.description}".`,
        owned: undefined,
      }[standing];
      return [{ resource: 'floating IP', id: ip.id, address: ip.floating_ip_address, standing, marks, note }];
    });
  }

  /** A pinned address is allocated loose, since the port may still hold the old one. */
  async #allocate(
    { source, description, address }: Op<'allocate'>,
    vipPortId: string | undefined,
    call: Call,
  ) {
    let failure = new FairleadError('refused', 'there is no external network for a floating IP', {
      fix: 'Set floating-network-id.',
    });
    for (const { networkId, subnetId } of source) {
      const place = address ? { floating_ip_address: address } : { port_id: vipPortId, subnet_id: subnetId };
      try {
        return await this.#api.create({ floating_network_id: networkId, description, ...place }, call);
      } catch (error) {
        if (address && isWithheld(error)) throw withheld(address, error);
        if (!isKind(error, 'quota', 'refused', 'invalid')) throw error;
        failure = error;
      }
    }
    throw failure;
  }

  /** A port holds one floating IP, so the old one must go first. It comes back if the new one fails. */
  async #attach(
    op: Op<'attach'>,
    { allocated, vipPortId }: AddressProgress,
    call: Call,
  ): Promise<FloatingIp> {
    const { id = allocated?.id, from, replaces } = op;
    if (!id || !vipPortId) throw new Error('Attaching needs an address and a port');
    if (replaces) await this.#move(replaces, vipPortId, null, call);
    try {
      return await this.#move(id, from, vipPortId, call);
    } catch (error) {
      if (replaces) await this.#move(replaces, null, vipPortId, call).catch(() => undefined);
      throw error;
    }
  }

  /** Neutron moves an address that is in use without complaint, so look first and write with If-Match. */
  async #move(id: string, from: string | null, to: string | null, call: Call): Promise<FloatingIp> {
    const ip = await this.#api.get(id, call);
    if (ip.port_id === to) return ip;
    if (ip.port_id !== from) throw moved(ip);
    return this.#api.update(id, { port_id: to }, { ...call, ifMatch: ip.revision_number });
  }

  /** Only as it was seen: if it has since been kept or put to use, the delete is refused. */
  async #release(op: Op<'release'>, rewritten: boolean, { vipPortId }: AddressProgress, call: Call) {
    const now = rewritten ? await this.#api.find(op.id, call) : undefined;
    if (now?.port_id && now.port_id !== vipPortId) throw moved(now);
    const revision = now?.revision_number ?? op.revision;
    const headers = revision === undefined ? {} : { 'if-match': `revision_number=${revision}` };
    await unlessMissing(this.#api.send('DELETE', path`/${op.id}`, 'delete', { headers }, call));
  }
}

const moved = (ip: FloatingIp) =>
  new FairleadError('conflict', `floating IP ${ip.floating_ip_address} has just been moved`);

const isWithheld = (error: unknown): error is HttpError =>
  (error instanceof HttpError && error.status === 403) ||
  hasCode(error, 'IpAddressAlreadyAllocated', 'IpAddressInUse');

const withheld = (address: string, { message }: HttpError) =>
  new FairleadError(
    'refused',
    `floating IP ${address} is not in this project, and Neutron will not allocate it (${message})`,
    { fix: "Set spec.loadBalancerIP to one of the project's free floating IPs.", retryable: true },
  );
