import * as core from '@fairlead/core';
import type { Backend, Cluster, LoadBalancer, Runtime } from '@fairlead/core';
import { blankFront, diff, facts, type FrontEvidence, type Op } from './diff.ts';
import type { Front, Gateway } from './gateway.ts';
import { capabilities, parse, type Spec } from './parse.ts';

const statusOf = (front: Front) => ({ ingress: [{ ip: front.address, ipMode: 'VIP' }] });

function backendOn(gateway: Gateway): Backend<Spec, Front[], Op, FrontEvidence> {
  return {
    capabilities,
    parse,
    observe: (_, call) => gateway.fronts(call),
    facts,
    diff,
    async findGoneMachines(addresses, _, call) {
      const running = await gateway.machines(call);
      return addresses.filter((address) => !running.includes(address));
    },
    async execute(steps, { spec, decided, call, perform }) {
      let front = decided.balancer?.evidence.front;
      const patches = steps.filter(({ op }) => op.kind === 'patch');
      if (patches.length > 0) {
        const fields = patches.map(({ op }) => (op.kind === 'patch' ? op.fields : {}));
        const to = fields.reduce<Front>((sum, more) => ({ ...sum, ...more }), front ?? blankFront(spec));
        // The cloud gives an address of the right kind to a front that has none.
        if (to.internal !== front?.internal) delete to.address;
        front = await perform(patches, () => gateway.change({ from: front, to }, call));
      }
      for (const step of steps) {
        const { op } = step;
        if (op.kind === 'delete') await perform(step, () => gateway.change({ from: op.front }, call));
      }
      return front && spec.goal === 'present' ? { status: statusOf(front) } : {};
    },
  };
}

export function createLoadBalancer(gateway: Gateway, cluster: Cluster, runtime: Runtime): LoadBalancer {
  return {
    ...core.createEngine(backendOn(gateway), { cluster, runtime }),
    getLoadBalancerName: (service) => core.uidName(core.serviceRef(service)),
    async getLoadBalancer(service, call) {
      const spec = parse(core.readIntent(service, { cluster, capabilities }));
      const { balancer } = core.decideOwnership(spec, facts(spec, await gateway.fronts(call)));
      return balancer?.ownership === 'ours' ? statusOf(balancer.evidence.front) : undefined;
    },
    async listOwned(call) {
      return (await gateway.fronts(call)).flatMap(({ id, address, tags }) => {
        const marks = core
          .readMarks(tags)
          .filter(({ clusterId }) => call?.allClusters || clusterId === cluster.id);
        return marks.length > 0
          ? [{ resource: 'front', id, address, marks, standing: 'owned' as const }]
          : [];
      });
    },
  };
}
