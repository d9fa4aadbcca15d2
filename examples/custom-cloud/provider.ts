import * as core from '@fairlead/core';
import type { Decisions, Effect, Evidence, PlannedStep, Settings, SpecWith } from '@fairlead/core';
import { openApi, type Estate, type Listener, type Write } from './api.ts';

const annotations = {
  idleSeconds: {
    key: 'acme.example/idle-seconds',
    type: core.values.integer(1),
    default: '60',
    doc: 'When a silent connection is closed.',
  },
} satisfies Settings;

type Spec = SpecWith<typeof annotations>;
type Balancer = Evidence & Estate['balancers'][number] & { listeners: Listener[] };
type Decided = Decisions<Balancer>;

const ACTIONS = { POST: 'create', PATCH: 'update', DELETE: 'delete' } as const;
const statusOf = ({ address }: { address: string }) => ({ ingress: [{ ip: address }] });

function step(
  effect: Effect,
  resource: string,
  name: string,
  op: Write,
  more?: Partial<PlannedStep<Write>>,
): PlannedStep<Write> {
  const action = ACTIONS[op.method];
  return { effect, action, resource, summary: `${action} ${resource} ${name}`, op, ...more };
}

/** Says what is there. Core decides whose it is. An address dies with its balancer, so none is listed. */
function facts(spec: Spec, { balancers, listeners, machines }: Estate): core.Facts<Balancer> {
  const listenersOn = Map.groupBy(listeners, ({ balancerId }) => balancerId);
  const evidence = balancers.map((one) => ({
    ...one,
    label: `balancer ${one.address}`,
    marks: core.readMarks(core.fromStrictLabels(one.labels)),
    takenFromUs: core.wasTakenFrom(core.fromStrictLabels(one.labels), spec),
    pointedTo: spec.published.includes(one.address),
    listeners: listenersOn.get(one.id) ?? [],
  }));
  const targets = core
    .decideOwnership(spec, { balancers: evidence, addresses: [] })
    .balancer?.evidence.listeners.flatMap((one) => one.targets);
  const members = targets?.map((key) => ({ key, machineGone: !machines.includes(key) }));
  return { balancers: evidence, addresses: [], wish: { pinned: [], keep: false }, members };
}

/** This cloud lets open connections finish, so a leaving target is simply left out. */
function targetsOf(spec: Spec, decided: Decided, port: core.Port | undefined, current: string[]): string[] {
  const keyOf = (node: core.Node) => core.nodeAddresses(node, 'IPv4')[0];
  const pool = { listener: port, family: 'IPv4', keyOf, current, monitor: 'none' } as const;
  const { wanted, kept } = core.planMembers(spec, pool, decided.keptMembers);
  return [...wanted.map(({ key }) => key), ...kept];
}

/** Each kind of change is a step of its own, so that core can hold one back and run the others. */
function listenerSteps(spec: Spec, decided: Decided, actual: Listener): PlannedStep<Write>[] {
  const [key, path] = [core.listenerKey(actual), `/listeners/${actual.id}`];
  const port = spec.listeners.find((one) => core.listenerKey(one) === key);
  const removal = step('remove', 'listener', key, { method: 'DELETE', path }, { parts: [key] });
  if (!port && !core.isFrozen(decided.freezes, removal)) return [removal];
  const patch = (effect: Effect, from: object, json: object, breaksTraffic = false) => {
    const changes = core.diffFields(from, json);
    const more = { parts: [key], changes, breaksTraffic };
    return changes.length > 0 ? [step(effect, 'listener', key, { method: 'PATCH', path, json }, more)] : [];
  };
  const allow = core.rangesIn(spec, 'IPv4');
  const narrowed = { ...actual, allow: core.intersectRanges(actual.allow, allow) };
  const members = { targets: targetsOf(spec, decided, port, actual.targets), targetPort: port?.nodePort };
  const nodePorts = { from: [actual.targetPort], to: [port?.nodePort ?? actual.targetPort] };
  return [
    ...patch('narrow', actual, { allow: narrowed.allow }),
    ...patch('members', actual, members, core.leavesNodePort(spec, decided, nodePorts)),
    ...patch('widen', narrowed, { allow, idleSeconds: spec.settings.idleSeconds }),
  ];
}

function diff(spec: Spec, _: Estate, decided: Decided): core.Diff<Write> {
  const deletion = ({ evidence: { id, address } }: core.Judged<Balancer>) =>
    step('remove', 'balancer', address, { method: 'DELETE', path: `/balancers/${id}` }, { subject: id });
  if (spec.goal === 'absent') return { steps: decided.balancers.filter(core.isOwned).map(deletion) };

  const { evidence: found, ownMarks = [] } = decided.balancer ?? {};
  const tags = core.fromStrictLabels(found?.labels ?? {});
  const ours = { ...core.markTags(spec.cluster, spec), ...core.takenFromTags(tags, spec, ownMarks) };
  const json = { labels: core.toStrictLabels({ ...ownMarks.reduce(core.withoutMark, tags), ...ours }) };
  const marking = found
    ? step(
        'mark',
        'balancer',
        found.address,
        { method: 'PATCH', path: `/balancers/${found.id}`, json },
        { subject: found.id },
      )
    : step('widen', 'balancer', spec.name, { method: 'POST', path: '/balancers', json });
  const present = found?.listeners ?? [];
  const additions = spec.listeners.flatMap((asked) => {
    const [key, { protocol, port, nodePort: targetPort }] = [core.listenerKey(asked), asked];
    if (present.some((one) => core.listenerKey(one) === key)) return [];
    const [allow, targets] = [core.rangesIn(spec, 'IPv4'), targetsOf(spec, decided, asked, [])];
    const json = { protocol, port, targetPort, targets, allow, ...spec.settings };
    return step('widen', 'listener', key, { method: 'POST', path: '/listeners', json }, { parts: [key] });
  });
  const steps = [
    ...(core.diffFields(found ?? {}, json).length > 0 ? [marking] : []),
    ...present.flatMap((one) => listenerSteps(spec, decided, one)),
    ...additions,
    ...decided.surplus.map(deletion),
  ];
  return { steps: core.inSafeOrder(steps) };
}

export default core.defineProvider({
  name: 'acme',
  config: {
    url: { key: 'url', type: core.values.url, doc: 'Where the API is.' },
    token: { key: 'token', type: core.values.secret, doc: 'The API token.' },
  },
  annotationPrefix: 'acme.example/',
  annotations,
  capabilities: {
    ...{ protocols: ['TCP', 'UDP'], families: ['IPv4'], sourceRanges: true },
    ...{ pinnedAddress: false, podTargets: false, clientIpAffinity: false, lastingAddresses: false },
  },
  backend({ config, ...options }): core.ProviderBackend<Spec, Estate, Write, Balancer> {
    const api = openApi(config, options);
    return {
      facts,
      diff,
      statusOf,
      close: api.close,
      /** An operation that a crash left running must end before the cloud is compared. */
      async observe(spec, call) {
        const estate = await api.read(call);
        const busy = core
          .decideOwnership(spec, facts(spec, estate))
          .balancers.find((one) => core.isOwned(one) && one.evidence.busy);
        if (!busy || call.dryRun) return estate;
        call.waitingFor(`${busy.evidence.label} to finish an operation`);
        await api.settled(busy.evidence.id, call);
        return api.read(call);
      },
      async execute(steps, { decided, call, perform }) {
        let balancer: { id: string; address: string } | undefined = decided.balancer?.evidence;
        for (const one of steps) {
          const { op } = one;
          const json = op.path === '/listeners' ? { ...op.json, balancerId: balancer?.id } : op.json;
          const changed = await perform(one, () => api.write({ ...op, json }, call));
          balancer ??= changed;
        }
        return { status: balancer && statusOf(balancer) };
      },
      list: async (call) =>
        (await api.read(call)).balancers.map(({ id, address, labels }) => {
          return { resource: 'balancer', id, address, marks: core.readMarks(core.fromStrictLabels(labels)) };
        }),
    };
  },
});
