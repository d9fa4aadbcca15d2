import {
  FairleadError,
  HttpError,
  isKind,
  KEEP_TAG,
  path,
  publishedAddresses,
  serviceRef,
} from '@fairlead/core';
import {
  familyOf,
  tagsFromStrings,
  unlessMissing,
  type Call,
  type Cluster,
  type OwnedResource,
} from '@fairlead/core';
import { hasCode } from '../client/failures.ts';
import type { OpenStack } from '../connection.ts';
import type { FloatingIp } from '../resources/network.ts';
import { attachedIp, type AddressContext, type AddressStep } from './floating-ip-plan.ts';
import type { FloatingSource } from './floating-source.ts';
import { Lookup, uniqueById } from './lookup.ts';
import { clusterTag, marksOn, mayBeMarkedFor, serviceTag } from './tags.ts';

type Allocation = Extract<AddressStep, { op: 'allocate' }>;
type Field = 'description' | 'port_id' | 'floating_ip_address';

export interface AddressTarget {
  /** Undefined only for steps that need no port, such as allocating a pinned address. */
  vipPortId: string | undefined;
  /** Needed when a step allocates. */
  source?: FloatingSource | undefined;
  /** What an earlier `apply` of the same plan allocated. */
  allocated?: FloatingIp | undefined;
}

/** Reads and writes floating IPs; floating-ip-plan.ts decides what to write. */
export class FloatingIps {
  readonly #api: OpenStack['network']['floatingIps'];
  readonly #by: Record<Field | 'tag', Lookup<FloatingIp>>;

  constructor({ network, runtime: { clock } }: OpenStack) {
    const api = (this.#api = network.floatingIps);
    const by = (field: Field) =>
      new Lookup<FloatingIp>({
        clock,
        list: (keys, call) => api.all({ [field]: keys }, call),
        keysOf: (ip) => [ip[field]],
      });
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

  /**
   * Every address that the Service may own, use or want; usually from one shared list. `byMark` also finds
   * those that have another description by now, which deletion must.
   */
  async observe(context: AddressContext, call: Call, byMark = false): Promise<FloatingIp[]> {
    const { cluster, service, vipPortId, pinned, taggable } = context;
    const ref = serviceRef(service);
    const marks = [
      byMark ? serviceTag(cluster, ref) : undefined,
      ...(cluster.adoptFrom ?? []).map(clusterTag),
    ];
    const ips = (
      await Promise.all([
        this.#by.description.find(context.descriptions, call),
        this.#by.tag
          .find(taggable ? marks : [], call)
          .then((found) => found.filter((ip) => mayBeMarkedFor(ip, ref))),
      ])
    ).flat();
    if (vipPortId && !attachedIp(ips, context)) ips.push(...(await this.onPort(vipPortId, call)));
    const named = [pinned, ...(attachedIp(ips, context) ? [] : publishedAddresses(service))];
    const unseen = named.filter((address) => !ips.some((ip) => ip.floating_ip_address === address));
    return uniqueById([...ips, ...(await this.withAddress(unseen, call))]);
  }

  /** Resolves with the address that a step allocated. */
  async apply(
    steps: readonly AddressStep[],
    target: AddressTarget,
    call: Call,
  ): Promise<FloatingIp | undefined> {
    let { allocated } = target;
    const touched = new Set<string>();
    for (const step of steps) {
      if (step.op === 'allocate') {
        allocated = await this.#allocate(step, target, call);
        if (step.tags.length > 0) await this.#api.setTags(allocated.id, step.tags, call);
      } else if (step.op === 'attach') {
        await this.#attach(step.ip ?? allocated, step.replaces, target.vipPortId, call);
        if (step.replaces) touched.add(step.replaces.id);
      } else if (step.op === 'tag') await unlessMissing(this.#api.setTags(step.ip.id, step.tags, call));
      else if (step.op === 'detach') await this.#move(step.ip.id, step.ip.port_id, null, call);
      else if (step.op === 'disown')
        await unlessMissing(this.#api.update(step.ip.id, { description: '' }, call));
      else await this.#release(step.ip, touched.has(step.ip.id), call);
    }
    return allocated;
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
    { description, address }: Allocation,
    { source = [], vipPortId }: AddressTarget,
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
    ip: FloatingIp | undefined,
    old: FloatingIp | undefined,
    portId: string | undefined,
    call: Call,
  ) {
    if (!ip || !portId) throw new Error('Attaching needs an address and a port');
    if (old) await this.#move(old.id, portId, null, call);
    try {
      await this.#move(ip.id, null, portId, call);
    } catch (error) {
      if (old) await this.#move(old.id, null, portId, call).catch(() => undefined);
      throw error;
    }
  }

  /** Neutron moves an address that is in use without complaint, so look first and write with If-Match. */
  async #move(id: string, from: string | null, to: string | null, call: Call): Promise<void> {
    const ip = await this.#api.get(id, call);
    if (ip.port_id === to) return;
    if (ip.port_id !== from) throw moved(ip);
    await this.#api.update(id, { port_id: to }, { ...call, ifMatch: ip.revision_number });
  }

  /** Only as it was seen: if it has since been kept or put to use, the delete is refused. */
  async #release(seen: FloatingIp, detached: boolean, call: Call): Promise<void> {
    const ip = detached ? await this.#api.find(seen.id, call) : seen;
    if (!ip) return;
    if (detached && ip.port_id !== null) throw moved(ip);
    const headers =
      ip.revision_number === undefined ? {} : { 'if-match': `revision_number=${ip.revision_number}` };
    await unlessMissing(this.#api.send('DELETE', path`/${ip.id}`, 'delete', { headers }, call));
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
