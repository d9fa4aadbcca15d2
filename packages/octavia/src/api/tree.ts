import { isKind, type Call } from '@fairlead/core';
import type { Balancer, Listener, ListenerDraft, MonitorDraft, PoolDraft } from '@fairlead/openstack';
import { isUnfinished } from '@fairlead/openstack/internal';
import type { Features } from '../features.ts';
import { settle } from './balancers.ts';
import type { Context } from './context.ts';
import { writeMembers, type MemberWrite } from './members.ts';

export type TreePart = 'listener' | 'pool' | 'monitor';

/** An id that is left out is that of the part which an earlier step made for the same port. */
export type TreeWrite =
  | { do: 'create-listener' | 'try-listener'; draft: ListenerDraft }
  | { do: 'replace-listener'; id: string; draft: ListenerDraft; former: ListenerDraft }
  | { do: 'move-listener'; id: string }
  | { do: 'create-pool'; draft: PoolDraft; listenerId?: string | undefined }
  /** Nobody asked for an `optional` one, so the Service is served without it. */
  | { do: 'create-monitor'; draft: MonitorDraft; poolId?: string | undefined; optional: boolean }
  | { do: 'update'; part: TreePart; id: string; fields: object }
  | { do: 'delete'; part: TreePart; id: string }
  | ({ do: 'members'; poolId?: string | undefined } & MemberWrite);

/** The ids of the parts that one port's steps have made or changed. */
export type MadeParts = Partial<Record<`${TreePart}Id`, string>>;

/** OVN leaves a listener pending after a change to its monitor. It serves all the same, and holds no restriction. */
export const isListenerUnfinished = (listener: Listener, { ovn }: Features) =>
  isUnfinished(listener) && !(ovn && listener.provisioning_status === 'PENDING_UPDATE');

export interface TreeTarget {
  context: Context;
  balancer: Balancer;
  features: Features;
  call: Call;
}

/** Writes, and waits until the load balancer takes writes again. */
export async function writeTree(write: TreeWrite, made: MadeParts, target: TreeTarget): Promise<void> {
  const { context, balancer, features, call } = target;
  const { openstack } = context;
  const { listeners, pools, monitors } = openstack.octavia;
  const parts = { listener: listeners, pool: pools, monitor: monitors };
  const settled = () => settle(context, balancer, 'update', call);
  const send = async <T>(request: Promise<T>) => request.then(async (reply) => (await settled(), reply));
  const createListener = async (draft: ListenerDraft) =>
    (
      await send(
        listeners.create({ default_pool_id: made.poolId, ...draft, loadbalancer_id: balancer.id }, call),
      )
    ).id;

  switch (write.do) {
    case 'create-listener':
      return void (made.listenerId = await createListener(write.draft));
    case 'try-listener':
      // A full quota says nothing about the listener, which will take the old one's place.
      return createListener(write.draft).then(
        (id) => send(listeners.delete(id, call)),
        (error: unknown) => (isKind(error, 'quota') ? undefined : Promise.reject(error as Error)),
      );
    case 'replace-listener':
      await send(listeners.delete(write.id, call));
      try {
        return void (made.listenerId = await createListener(write.draft));
      } catch (error) {
        await createListener(write.former).catch(() => undefined);
        throw error;
      }
    case 'move-listener':
      made.listenerId = write.id;
      return void (await send(listeners.update(write.id, { default_pool_id: made.poolId }, call)));
    case 'create-pool': {
      const parent = write.draft.loadbalancer_id ? {} : { listener_id: write.listenerId ?? made.listenerId };
      return void (made.poolId = (await send(pools.create({ ...write.draft, ...parent }, call))).id);
    }
    case 'create-monitor': {
      const draft = { ...write.draft, pool_id: write.poolId ?? made.poolId };
      return void (made.monitorId = (await send(monitors.create(draft, call))).id);
    }
    case 'update':
      if (write.part === 'listener') made.listenerId = write.id;
      return void (await send<unknown>(parts[write.part].update(write.id, write.fields, call)));
    case 'delete':
      return send(parts[write.part].delete(write.id, call));
    case 'members':
      return writeMembers(write, {
        openstack,
        poolId: write.poolId ?? made.poolId ?? '',
        features,
        call,
        settle: settled,
      });
  }
}
