import { isDeepStrictEqual } from 'node:util';
import {
  ADDRESS_PART,
  allFinished,
  explain,
  FairleadError,
  HttpError,
  isKind,
  isOwned,
  notices,
} from '@fairlead/core';
import type { Done, Intent, Notice, Round } from '@fairlead/core';
import { hostKeyOf } from '@fairlead/core/internal';
import { hasCode, type Balancer } from '@fairlead/openstack';
import { attachedAddress, type AddressProgress, type FloatingIpEvidence } from '@fairlead/openstack/internal';
import { annotations } from './annotations.ts';
import { createBalancer, deleteBalancer, settle } from './api/balancers.ts';
import { remember, type Context } from './api/context.ts';
import { deleteLeakedPort } from './api/leaked-ports.ts';
import { isListenerUnfinished, writeTree, type MadeParts } from './api/tree.ts';
import { giveWay, takeWarm } from './api/warm.ts';
import { annotatedId, hasVip, type BalancerUse } from './balancer-use.ts';
import { addressSetting, unmarkedNotice, wantsFloatingIp } from './diff/address.ts';
import { designOf, type Design } from './diff/design.ts';
import type { BalancerOp, OctaviaStep, TreeOp } from './diff/steps.ts';
import { losesAffinity } from './diff/tree.ts';
import { featuresOf } from './features.ts';
import { awaitRest, inError, type Seen } from './observe/index.ts';
import type { Spec } from './parse.ts';
import { addressesOf, statusOf } from './status.ts';

type OctaviaRound = Round<Spec, Seen, BalancerUse, FloatingIpEvidence>;

/** Targets that never rest must not keep a pass from its other steps. */
const LAST_ROUND_TO_RESTART = 4;

export async function execute(
  context: Context,
  steps: OctaviaStep[],
  round: OctaviaRound,
): Promise<Done | 'again'> {
  const { spec, seen, decided } = round;
  const run = new Execution(context, round);
  for (const [index, step] of steps.entries()) {
    if (isSentTogether(steps[index - 1], step)) continue;
    if (index > 0 && step.op.on === 'tree' && step.effect === 'members' && targetsHaveMoved(round))
      return 'again';
    const next = steps[index + 1];
    await allFinished(
      (next && isSentTogether(step, next) ? [step, next] : [step]).map((one) => run.perform(one)),
    );
    if (run.tookWarm) return 'again';
    // The cloud's default provider shows only in the reply to a create, and a replacement is filled afresh.
    if (run.built && (decided.balancer || (run.built.provider === 'ovn') !== seen.layout?.features.ovn))
      return 'again';
  }
  if (spec.goal === 'absent') {
    const deleted = steps.findLast(({ op }) => op.on === 'balancer' && op.do === 'delete');
    context.memories.delete(spec.uid);
    if (deleted) remember(context, spec.uid, { deletedId: deleted.subject });
    return {};
  }
  if (!seen.layout) return 'again';
  if (seen.stalled && decided.balancer) {
    const { evidence } = decided.balancer;
    if (evidence.balancer.provisioning_status === 'ERROR') throw inError(evidence);
    await awaitRest(context, [evidence.balancer], round.call);
    return 'again';
  }
  const design = designOf(spec, seen, seen.layout, decided);
  if (!(await run.isInForce()) || losesAffinity(design, steps)) return 'again';
  const balancer = run.built ?? decided.balancer?.evidence.balancer;
  const isTurnedAway = decided.balancer?.ownership === 'borrowed' && design.isFrozen('widen');
  if (!balancer || isTurnedAway) return { status: spec.service.status?.loadBalancer ?? {} };
  remember(context, spec.uid, { balancerId: balancer.id, servedBy: balancer.id, rejected: undefined });
  const lostTags =
    seen.taggable && run.address.allocated && !(await context.floatingIps.taggable(round.call));
  return {
    ...outcomeOf(design, balancer, run.address),
    notices: [...run.notices, ...(lostTags ? [unmarkedNotice()] : [])],
  };
}

/** Nothing serves until the members have moved to a new node port, so they do not wait for the rule that opens it. */
const isSentTogether = (first: OctaviaStep | undefined, { op, effect, breaksTraffic }: OctaviaStep) =>
  first?.op.do === 'add-rules' && op.do === 'members' && effect === 'members' && breaksTraffic === true;

/** Earlier steps may have taken minutes. Each write reloads HAProxy, so one that is already outdated is not sent. */
function targetsHaveMoved({ spec, newest, number }: OctaviaRound): boolean {
  const targets = ({ nodes, endpoints }: Intent) => [
    nodes.map(({ node, state }) => [node.metadata.name, state]),
    endpoints,
  ];
  return number <= LAST_ROUND_TO_RESTART && !isDeepStrictEqual(targets(spec), targets(newest()));
}

function outcomeOf(design: Design, balancer: Balancer, { serving }: AddressProgress): Done {
  const { spec, decided } = design;
  const { given, loadBalancerIP } = spec;
  // A public Service that cannot have its floating IP does not hand out its private address instead.
  const lacksIp = wantsFloatingIp(design) && !serving && design.isFrozen('widen', ADDRESS_PART);
  if (lacksIp && !hasVip(balancer, ...spec.published))
    return { status: spec.service.status?.loadBalancer ?? {} };
  const addresses = addressesOf(balancer, serving, spec.families);
  const isGuest = decided.balancer?.evidence.isHost === false;
  // An id that someone wrote stays: a guest's may be in Git, and a wrong one must go on being refused.
  const named = decided.balancers.find(({ evidence }) => evidence.id === annotatedId(spec.service));
  const keepsId = isGuest
    ? (given.loadBalancerId ?? hostKeyOf(spec.service)) !== undefined
    : named !== undefined && !isOwned(named);
  const heldIp = design.defers('address') ? loadBalancerIP : undefined;
  return {
    status: statusOf(addresses, spec),
    annotations: {
      ...(!keepsId && { [annotations.loadBalancerId.key]: balancer.id }),
      ...(addresses[0] && { [annotations.loadBalancerAddress.key]: addresses[0] }),
      ...((isGuest || given.guest !== undefined) && { [annotations.guest.key]: isGuest ? 'true' : null }),
      ...((heldIp ?? given.heldIp) && { [annotations.heldIp.key]: heldIp ?? null }),
    },
  };
}

/** Runs one round's steps in order, and carries the ids that they make from one to the next. */
class Execution {
  readonly #context: Context;
  readonly #round: OctaviaRound;
  readonly #group = {};
  /** By port, until the listeners have been seen to be in force. */
  readonly #parts = new Map<string, MadeParts>();
  #building = false;
  #monitorFailed = false;
  readonly address: AddressProgress;
  readonly notices: Notice[] = [];
  built: Balancer | undefined;
  /** The create was met by a warm load balancer, which is still empty. */
  tookWarm = false;

  constructor(context: Context, round: OctaviaRound) {
    const { spec, seen, decided } = round;
    this.#context = context;
    this.#round = round;
    this.address = {
      vipPortId: decided.balancer?.evidence.balancer.vip_port_id ?? spec.given.portId,
      serving: attachedAddress(addressSetting(spec, seen, decided))?.evidence.ip,
    };
  }

  async perform(step: OctaviaStep): Promise<void> {
    const { floatingIps, groups } = this.#context;
    const { perform, call, seen } = this.#round;
    const { op } = step;
    if (op.on === 'tree') return this.#writeTree(step, op);
    await this.#checkParts();
    if (op.on === 'balancer') return perform(step, () => this.#writeBalancer(op));
    if (op.on === 'group') return perform(step, () => groups.execute(op, this.#group, call));
    // An address without a mark would be lost with a build that fails.
    if (!seen.taggable) await this.#awaitBuild();
    return perform(step, () => floatingIps.execute(op, this.address, call));
  }

  /** False where another round has something to finish or to report. */
  async isInForce(): Promise<boolean> {
    await this.#awaitBuild();
    await this.#checkParts();
    // Octavia 11 calls a load balancer ACTIVE and leaves its children pending.
    const ids = this.built?.listeners.map(({ id }) => id) ?? [];
    return !this.#monitorFailed && !(await this.#unfinishedListener(ids));
  }

  /** Without an id, the one that serves the Service. */
  #balancer(id?: string): Balancer {
    const { balancers, balancer } = this.#round.decided;
    const named = balancers.find(({ evidence }) => evidence.id === id)?.evidence.balancer;
    const found = named ?? this.built ?? balancer?.evidence.balancer;
    if (!found) throw new Error('A step needs a load balancer that was never made');
    return found;
  }

  #features(id?: string) {
    return featuresOf(this.#round.seen.minor, this.#balancer(id).provider);
  }

  async #awaitBuild(): Promise<void> {
    if (this.#building) await settle(this.#context, this.#balancer(), 'create', this.#round.call);
    this.#building = false;
  }

  async #writeBalancer(op: BalancerOp): Promise<void> {
    const [context, { spec, call }] = [this.#context, this.#round];
    if (op.do === 'delete') return deleteBalancer(context, this.#balancer(op.id), op.cascade, call);
    if (op.do === 'tag') {
      await context.openstack.octavia.loadBalancers.update(op.id, { tags: op.tags }, call);
      return settle(context, { ...this.#balancer(op.id), tags: op.tags }, 'update', call);
    }
    this.tookWarm = await takeWarm(context, spec.uid, op.draft, call);
    if (this.tookWarm) return;
    this.built = await createBalancer(context, spec.uid, op.draft, call).catch(async (error: unknown) => {
      if (!(await giveWay(context, spec.uid, op.draft, error, call))) throw error;
      throw new FairleadError('conflict', `a warm load balancer has made room after: ${explain(error)}`);
    });
    this.address.vipPortId = this.built.vip_port_id;
    this.#building = true;
    const { rejected } = context.memories.get(spec.uid) ?? {};
    // The Service does not depend on this, and `gc` lists a port that stays.
    if (rejected)
      await deleteLeakedPort(context, rejected, this.built, call).catch((error: unknown) =>
        context.openstack.runtime.logger.warn(
          { cause: explain(error) },
          'could not delete a leaked VIP port',
        ),
      );
  }

  async #writeTree(step: OctaviaStep, op: TreeOp): Promise<void> {
    const [context, { perform, spec, call }] = [this.#context, this.#round];
    await this.#awaitBuild();
    const made = this.#parts.get(op.port) ?? {};
    this.#parts.set(op.port, made);
    if (op.do === 'members') remember(context, spec.uid, { members: undefined });
    const target = {
      context,
      balancer: this.#balancer(op.balancerId),
      features: this.#features(op.balancerId),
      call,
    };
    const limit = context.openstack.bodyLimit('load-balancer');
    try {
      await perform(step, () => writeTree(op, made, target));
    } catch (error) {
      if (hasCode(error, 'TooLarge') && context.openstack.bodyLimit('load-balancer') < limit)
        throw new FairleadError('conflict', 'Octavia takes smaller requests than most', { cause: error });
      const isDeclined =
        isKind(error, 'quota', 'refused') || (error instanceof HttpError && error.status === 403);
      if (op.do !== 'create-monitor' || !op.optional || !isDeclined) throw error;
      this.notices.push(notices.monitorUnavailable(explain(error)));
    }
  }

  /** A failed change leaves the load balancer ACTIVE, and the restriction that it carried out of force. */
  async #checkParts(): Promise<void> {
    const made = [...this.#parts.values()];
    this.#parts.clear();
    if (made.length === 0 || this.#round.spec.goal === 'absent') return;
    const monitorIds = made.flatMap(({ monitorId }) => (monitorId && this.#features().ovn ? monitorId : []));
    const [failed, monitors] = await Promise.all([
      this.#unfinishedListener(made.flatMap(({ listenerId }) => listenerId ?? [])),
      this.#context.inventory.monitors.get(this.#balancer(), monitorIds, this.#round.call),
    ]);
    this.#monitorFailed ||= monitors.some((monitor) => monitor.provisioning_status === 'ERROR');
    if (!failed) return;
    throw new FairleadError(
      'failed',
      `listener ${failed.name} is ${failed.provisioning_status} after a change`,
      {
        fix: "It is tried again. If this lasts, ask the cloud's operator.",
      },
    );
  }

  async #unfinishedListener(ids: string[]) {
    if (ids.length === 0) return undefined;
    const listeners = await this.#context.inventory.listeners.get(this.#balancer(), ids, this.#round.call);
    return listeners.find((listener) => isListenerUnfinished(listener, this.#features()));
  }
}
