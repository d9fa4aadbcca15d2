import { isDeepStrictEqual } from 'node:util';
import { commonAnnotations, parseAnnotations } from '../annotations.ts';
import { KeyedLock } from '../async/keyed-lock.ts';
import type { ClusterNodes, LoadBalancer, Outcome, ServiceCall } from '../cloud.ts';
import { FairleadError } from '../errors.ts';
import type { Node, Service, ServiceObject } from '../kubernetes.ts';
import type { Cluster } from '../marks.ts';
import type { Plan } from '../plan.ts';
import type { AddressEvidence } from '../rules/addresses.ts';
import { notices } from '../rules/notices.ts';
import type { Evidence } from '../rules/ownership.ts';
import { errorOf } from '../rules/problems.ts';
import type { Runtime } from '../runtime.ts';
import { isPublished, serviceKey, serviceRef } from '../service.ts';
import type { Backend } from './backend.ts';
import { Convergence, despiteConflicts } from './converge.ts';
import { publicStep } from './draft.ts';
import { readIntent, type Intent } from './intent.ts';
import { ListedNodes } from './listed-nodes.ts';
import { Planner, type Pass } from './planner.ts';
import { Turns } from './turns.ts';

export type EngineMethods = Pick<
  LoadBalancer,
  | 'ensureLoadBalancer'
  | 'updateLoadBalancer'
  | 'ensureLoadBalancerDeleted'
  | 'planLoadBalancer'
  | 'planLoadBalancerDeletion'
  | 'nodeFilter'
>;

/** A mistyped pause still pauses a deletion, and is an error otherwise. */
function isPaused(service: Service, deletes: boolean): boolean {
  const { values, problems } = parseAnnotations(service, { paused: commonAnnotations.paused });
  if (problems[0] && !deletes) throw errorOf([problems[0]]);
  return values.paused || problems.length > 0;
}

/** Any annotation counts, since each cloud has its own for turning internal. */
function mayHaveNarrowed(service: Service, services: readonly Service[] | undefined): boolean {
  const restrictions = ({ metadata, spec }: Service) => [metadata.annotations, spec.loadBalancerSourceRanges];
  const newest =
    isPublished(service) && services?.find(({ metadata }) => metadata.uid === service.metadata.uid);
  return newest ? !isDeepStrictEqual(restrictions(newest), restrictions(service)) : false;
}

/** Makes create, edit, node change, repair, deletion and dry run out of one backend, under one set of rules. */
export function createEngine<Spec extends Intent, Seen, Op, B extends Evidence, A extends AddressEvidence>(
  given: Backend<Spec, Seen, Op, B, A>,
  { cluster, runtime: { clock } }: { cluster: Cluster; runtime: Pick<Runtime, 'clock'> },
): EngineMethods {
  // The engine hands a backend only the evidence that the same backend gave.
  const backend = given as unknown as Backend<Spec, Seen, Op>;
  const parts = { backend, clock, planner: new Planner(backend, clock), turns: new Turns() };
  const lock = new KeyedLock();
  const listedNodes = new ListedNodes();

  /** No nodes means deletion. */
  function passFor(
    given: Service,
    listed: readonly Node[] | undefined,
    call: ServiceCall,
    dryRun: boolean,
  ): Pass {
    // A generated client may leave out the spec, which only a deletion can do without.
    const hasSpec = (given as ServiceObject).spec !== undefined;
    if (listed && !hasSpec) throw new FairleadError('invalid', 'the Service has no spec');
    const service = hasSpec ? given : { ...given, spec: {} };
    const { signal, priority, onWaiting, beforeSteps, onStep } = call;
    function nodes(): ClusterNodes {
      if (!listed) return { all: [] };
      return call.clusterNodes?.() ?? listedNodes.note(call.latestNodes?.() ?? listed);
    }
    const fixed = {
      cluster,
      capabilities: backend.capabilities,
      goal: listed ? 'present' : 'absent',
    } as const;
    return {
      call: {
        signal,
        priority,
        dryRun,
        waitingFor: (what) => onWaiting?.(what),
        isOutdated: () => listed !== undefined && mayHaveNarrowed(service, call.services?.()),
      },
      nodes,
      watchesNodes: call.clusterNodes !== undefined,
      intent: () =>
        readIntent(service, {
          ...fixed,
          services: call.services?.(),
          nodes: nodes(),
          silentNodes: call.silentNodes,
          endpoints: call.endpoints?.(),
        }),
      beforeSteps,
      onStep,
      problems: [],
      freezes: [],
    };
  }

  async function run(
    service: Service,
    nodes: readonly Node[] | undefined,
    call: ServiceCall = {},
  ): Promise<Outcome> {
    const key = serviceKey(serviceRef(service));
    if (isPaused(service, !nodes)) {
      const fix = `Remove the annotation ${commonAnnotations.paused.key} to go on.`;
      if (!nodes) throw new FairleadError('fenced', 'deletion is paused', { fix });
      return {
        status: service.status?.loadBalancer ?? {},
        annotations: {},
        notices: [notices.paused()],
        applied: [],
      };
    }
    // By name, not UID: a Service that is made again must wait for its namesake's deletion.
    return lock.run(
      key,
      () => new Convergence(parts, passFor(service, nodes, call, false)).run(),
      call.signal,
    );
  }

  async function preview(
    service: Service,
    nodes: readonly Node[] | undefined,
    call: ServiceCall = {},
  ): Promise<Plan> {
    // It refuses a Service with no identity, before anything reads its metadata.
    serviceRef(service);
    if (isPaused(service, !nodes)) return { steps: [], notices: [notices.paused()] };
    const pass = passFor(service, nodes, call, true);
    const draft = await despiteConflicts(clock, pass, () => parts.planner.plan(pass));
    // With steps left to show, the refusal is among the notices.
    if (draft.error && draft.steps.length === 0) throw draft.error;
    const adopts = nodes && draft.decided.balancer?.ownership === 'adopted';
    return {
      steps: draft.steps.map(publicStep),
      notices: nodes ? draft.notices : [],
      ...(adopts && { adopts }),
    };
  }

  return {
    ensureLoadBalancer: run,
    updateLoadBalancer: run,
    ensureLoadBalancerDeleted: async (service, call) => void (await run(service, undefined, call)),
    planLoadBalancer: preview,
    planLoadBalancerDeletion: (service, call) => preview(service, undefined, call),
    nodeFilter(service) {
      if (!backend.usesNode) return undefined;
      const spec = backend.parse(readIntent(service, { cluster, capabilities: backend.capabilities }));
      return (node) => backend.usesNode?.(spec, node) ?? true;
    },
  };
}
