import { canonicalIp, FairleadError, KeyedLock, waitFor, type Call } from '@fairlead/core';
import { isBusy } from '../client/failures.ts';
import type { OpenStack } from '../connection.ts';
import type { Balancer, Member, MemberDraft } from '../resources/load-balancers.ts';
import { waitOptions, type Wait } from './spec.ts';

const MOST_BUSY_TRIES = 20;

/** One endpoint's resources, and the waiting that its one-write-at-a-time rule needs. */
export function balancerOperations(openstack: OpenStack, useOctavia: boolean) {
  const resources = useOctavia ? openstack.octavia : openstack.lbaas;
  const { loadBalancers, listeners, pools, monitors, members } = resources;
  const lock = new KeyedLock();

  /** Resolves once nothing is pending; to undefined if it is gone. */
  async function settled(id: string, wait: Wait): Promise<Balancer | undefined> {
    const check = async (call: Call) => {
      const found = await loadBalancers.find(id, call);
      if (found?.provisioning_status.startsWith('PENDING')) return undefined;
      return { found: found?.provisioning_status === 'DELETED' ? undefined : found };
    };
    const options = {
      clock: openstack.runtime.clock,
      minIntervalMs: 250,
      ...waitOptions(wait, `load balancer ${id}`),
    };
    return (await waitFor(check, options)).found;
  }

  async function waitForActive(id: string, wait: Wait = {}): Promise<Balancer> {
    const found = await settled(id, wait);
    if (!found) throw new FairleadError('not-found', `load balancer ${id} does not exist`);
    if (found.provisioning_status === 'ACTIVE') return found;
    throw new FairleadError('failed', `load balancer ${id} is in ${found.provisioning_status}`);
  }

  async function inTurn<T>(ready: () => Promise<unknown>, write: () => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      await ready();
      try {
        return await write();
      } catch (error) {
        if (!isBusy(error) || tries === MOST_BUSY_TRIES) throw error;
      }
    }
  }

  /** Runs one write to a load balancer or its parts when it is ACTIVE, and waits until that write is done. */
  function whenActive<T>(id: string, write: () => Promise<T>, wait: Wait = {}): Promise<T> {
    const work = async () => {
      const result = await inTurn(() => waitForActive(id, wait), write);
      await waitForActive(id, wait);
      return result;
    };
    return lock.run(id, work, wait.signal);
  }

  /** Neutron LBaaS has no cascade, and takes the parts only in this order. */
  async function deleteParts(balancer: Balancer, wait: Wait): Promise<void> {
    const own = await listeners.all({ loadbalancer_id: balancer.id }, wait);
    const poolIds = new Set([
      ...balancer.pools.map(({ id }) => id),
      ...own.flatMap(({ default_pool_id }) => default_pool_id ?? []),
    ]);
    const remove = (resource: Pick<typeof pools, 'delete'>, id: string) =>
      inTurn(
        () => settled(balancer.id, wait),
        () => resource.delete(id, wait),
      );
    for (const poolId of poolIds) {
      const monitorId = (await pools.find(poolId, wait))?.healthmonitor_id;
      if (monitorId) await remove(monitors, monitorId);
      await remove(pools, poolId);
    }
    for (const { id } of own) await remove(listeners, id);
  }

  return {
    ...resources,
    useOctavia,
    waitForActive,
    whenActive,

    /** Adds a member, unless the pool has one with that address and port. */
    addMember(balancerId: string, poolId: string, draft: MemberDraft, wait: Wait = {}): Promise<Member> {
      const isSame = ({ address, protocol_port }: Member) =>
        protocol_port === draft.protocol_port && canonicalIp(address) === canonicalIp(draft.address);
      const add = async () =>
        (await members(poolId).all({}, wait)).find(isSame) ?? members(poolId).create(draft, wait);
      return whenActive(balancerId, add, wait);
    },

    /** Deletes it with all its parts, and waits until it is gone. Its floating IP stays allocated. */
    async deleteWithParts(id: string, wait: Wait = {}): Promise<void> {
      const balancer = await settled(id, wait);
      if (!balancer) return;
      if (!useOctavia) await deleteParts(balancer, wait);
      const query = { cascade: useOctavia || undefined };
      await inTurn(
        () => settled(id, wait),
        () => loadBalancers.delete(id, { ...wait, query }),
      );
      const left = await settled(id, wait);
      if (left)
        throw new FairleadError(
          'failed',
          `load balancer ${id} is ${left.provisioning_status} after its deletion`,
        );
    },
  };
}
