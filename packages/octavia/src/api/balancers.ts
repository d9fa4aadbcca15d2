import { FairleadError, HttpError, isKind, type Call } from '@fairlead/core';
import type { Balancer, BalancerDraft } from '@fairlead/openstack';
import { remember, type Context } from './context.ts';
import type { Write } from './inventory.ts';

const REJECTIONS = new Set([400, 403, 404, 409, 413, 500, 501]);
const SLOW_CREATE_MS = 5000;
const LATE_LOOKS_MS = [1000, 2000, 4000, 8000, 15_000, 30_000];

/** `onSend` hears when the request's turn has come. */
export async function sendCreate(context: Context, draft: BalancerDraft, call: Call, onSend?: () => void) {
  const send = () => (onSend?.(), context.openstack.octavia.loadBalancers.create(draft, call));
  const balancer = await context.creates.run(send, call, SLOW_CREATE_MS);
  if (!draft.provider && !draft.flavor_id) context.defaults.provider = balancer.provider;
  return balancer;
}

export async function createBalancer(
  context: Context,
  uid: string,
  draft: BalancerDraft,
  call: Call,
): Promise<Balancer> {
  let from = Date.now();
  try {
    const balancer = await sendCreate(context, draft, call, () => (from = Date.now()));
    remember(context, uid, { balancerId: balancer.id, servedBy: undefined });
    return balancer;
  } catch (error) {
    if (isKind(error, 'timeout') && (await arrivesLate(context, draft, call)))
      throw new FairleadError('conflict', 'the load balancer was created after its request timed out');
    if (!draft.listeners || !(error instanceof HttpError) || !REJECTIONS.has(error.status)) throw error;
    if (concernsItself(error)) throw error;
    // A create that is rejected for its children leaks the VIP port. Part by part, only the part at fault fails.
    remember(context, uid, { rejected: { from, to: Date.now() } });
    throw new FairleadError('conflict', `Octavia rejected the load balancer: ${error.message}`, {
      cause: error,
    });
  }
}

/** Its own quota or its VIP is at fault, so it would fail without its children too. */
const concernsItself = ({ code = '', message }: HttpError) =>
  code.startsWith('IpAddress') ||
  (code === 'OverQuota' && /resources: (Load Balancer|\['port'\])/.test(message));

/** Octavia goes on with a create whose client has given up. */
async function arrivesLate(
  { openstack }: Context,
  { name, tags = [] }: BalancerDraft,
  call: Call,
): Promise<boolean> {
  for (const pauseMs of LATE_LOOKS_MS) {
    await openstack.runtime.clock.sleep(pauseMs, call.signal);
    const found = await openstack.octavia.loadBalancers.all({ name }, call);
    if (found.some((balancer) => tags.every((tag) => balancer.tags.includes(tag)))) return true;
  }
  return false;
}

export async function deleteBalancer(context: Context, balancer: Balancer, cascade: boolean, call: Call) {
  await context.openstack.octavia.loadBalancers.delete(balancer.id, {
    ...call,
    query: { cascade: cascade || undefined },
  });
  const status = await context.inventory.settled(balancer, 'delete', call);
  if (status === undefined) return;
  throw new FairleadError(
    status === 'ERROR' ? 'failed' : 'conflict',
    `Octavia did not delete load balancer ${balancer.id}, which is ${status}`,
    { fix: "If this lasts, ask the cloud's operator." },
  );
}

/** Waits until the load balancer takes writes again, and throws if it never will. */
export async function settle(
  { inventory }: Context,
  balancer: Balancer,
  after: Write,
  call: Call,
): Promise<void> {
  const status = await inventory.settled(balancer, after, call);
  if (status === undefined)
    throw new FairleadError('conflict', `load balancer ${balancer.id} was deleted during a change`);
  if (status !== 'ERROR') return;
  throw new FairleadError('failed', `load balancer ${balancer.id} went to ERROR`, {
    fix: "One that never served is built again. If this lasts, ask the cloud's operator about Octavia's capacity.",
  });
}
