import { FairleadError, printable, waitFor, type Call } from '@fairlead/core';
import type { OpenStack } from '../connection.ts';
import { clusterComputeResources, volumeResources, type Volume, type VolumeAttachment } from './resources.ts';
import { cloudTags, waitOptions, type ClusterSpec, type Wait } from './spec.ts';

const ETCD_TAG = 'k8s.io/etcd/';
const ROLE_TAGS = ['k8s.io/role/master', 'k8s.io/role/control-plane'];

export interface EtcdCluster {
  name: string;
  members: { name: string; volumeId: string }[];
}

const byName = (a: { name: string }, b: { name: string }) => a.name.localeCompare(b.name, 'en');

export function volumeOperations(openstack: OpenStack, spec: ClusterSpec) {
  const { volumes, zones } = volumeResources(openstack);
  const { attachments } = clusterComputeResources(openstack);

  async function waitForVolume(
    id: string,
    status: 'available' | 'in-use' | 'deleted',
    wait: Wait = {},
  ): Promise<void> {
    const check = async (call: Call) => {
      const now = (await volumes.find(id, call))?.status ?? 'deleted';
      if (now === status) return true;
      if (now === 'deleted' || now.startsWith('error'))
        throw new FairleadError('failed', `the status of volume ${id} is ${now}`);
      return undefined;
    };
    await waitFor(check, {
      clock: openstack.runtime.clock,
      minIntervalMs: 500,
      ...waitOptions(wait, `volume ${id} to be ${status}`),
    });
  }

  return {
    waitForVolume,

    /** Resolves once the volume is in use. It can be repeated. */
    async attachVolume(serverId: string, volumeId: string, wait: Wait = {}): Promise<VolumeAttachment> {
      const attached = attachments(serverId);
      const attachment = (await attached.find(volumeId, wait)) ?? (await attached.create({ volumeId }, wait));
      await waitForVolume(volumeId, 'in-use', wait);
      return attachment;
    },

    /** Cinder's zone of the same name, or else its only one. */
    async storageZone(computeZone: string, call?: Call): Promise<string> {
      const names = (await zones.all({}, call)).map(({ zoneName }) => zoneName);
      const found = names.length === 1 ? names[0] : names.find((name) => name === computeZone);
      if (found !== undefined) return found;
      const cause = `no storage zone is named "${computeZone}"; there are: ${names.join(', ') || 'none'}`;
      throw new FairleadError('not-found', printable(cause));
    },

    /** The etcd clusters that the control plane's volumes are tagged for. */
    async etcdClusters(call?: Call): Promise<EtcdCluster[]> {
      const tags = cloudTags(spec);
      const isOurs = ({ metadata }: Volume) =>
        Object.entries(tags).every(([key, value]) => metadata[key] === value) &&
        ROLE_TAGS.some((tag) => tag in metadata);
      const listed = await volumes.all({}, { ...call, query: { metadata: JSON.stringify(tags) } });
      const clusters = Map.groupBy(listed.filter(isOurs).flatMap(etcdMembers), ({ cluster }) => cluster);
      return [...clusters]
        .map(([name, found]) => ({ name, members: found.map(({ member }) => member).sort(byName) }))
        .sort(byName);
    },
  };
}

function etcdMembers({ id, metadata }: Volume) {
  return Object.entries(metadata)
    .filter(([key]) => key.startsWith(ETCD_TAG))
    .map(([key, value]) => {
      const [, name = '', all] = /^([^/]+)\/([^/]+)$/.exec(value) ?? [];
      if (!all?.split(',').includes(name)) {
        const cause = `volume ${id} has ${key}=${value}, which is not <member>/<all members>`;
        throw new FairleadError('invalid', printable(cause, 400));
      }
      return { cluster: key.slice(ETCD_TAG.length), member: { name, volumeId: id } };
    });
}
