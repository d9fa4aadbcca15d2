import {
  diffFields,
  FairleadError,
  isPublished,
  kubeServiceName,
  markTags,
  refusal,
  tagsToStrings,
  uidName,
} from '@fairlead/core';
import type { Mark, Node, Notice, Pass } from '@fairlead/core';
import type { BalancerDraft } from '@fairlead/openstack';
import { diffTree, portKey, type TreeStep, type WantedPort } from '@fairlead/openstack/load-balancing';
import {
  addressesOf,
  addressView,
  planAddresses,
  statusOf,
  writtenBack,
  type AddressWork,
} from './address.ts';
import { Holds } from './adoption.ts';
import { checkCertificate } from './certificates.ts';
import { remember, type Context } from './context.ts';
import { wasRejected } from './create.ts';
import { featuresOf, type Features } from './features.ts';
import { planNodeAccess, rangesUnsupported, type NodeAccess } from './node-access.ts';
import { designNotices } from './notices.ts';
import { observeParts, observeTree } from './observe.ts';
import { balancerDescription, type Tenancy } from './ownership.ts';
import { memberSubnets, newPlacement, presentPlacement, type Placement } from './placement.ts';
import { planDeletion } from './plan-deletion.ts';
import { locateAtRest, needsNewVip, resolve, type Resolution } from './resolve.ts';
import { readSpec, type Spec } from './spec.ts';
import { createStep, deleteStep, draftOf, tagStep, type OctaviaDraft, type Stage } from './steps.ts';
import { checkSupport, keyOf, wantedMembers, wantedPorts, type Design } from './wanted.ts';

const TREE = { poolTakesMonitor: true };

export async function planPresence(context: Context, pass: Pass): Promise<OctaviaDraft> {
  const spec = readSpec(pass.service, context.openstack.config);
  const located = await locateAtRest(context, pass);
  const resolution = await resolve(context, spec, located, pass);
  const [predecessor] = located.predecessors;
  const clearing: Stage[] = [
    ...(predecessor ? (await planDeletion(context, passOf(predecessor, pass))).stages : []),
    { kind: 'balancer', steps: resolution.failed.map((balancer) => deleteStep(balancer)) },
  ];
  // What is in the way may hold the very addresses that the rest needs, so it gets a round of its own.
  const cleared = draftOf(clearing, [], () => 'again');
  if (cleared.steps.length > 0 && !pass.dryRun) return cleared;
  const draft = await planResolved(context, spec, resolution, pass);
  return { ...draft, steps: [...cleared.steps, ...draft.steps] };
}

/** The deletion that an earlier Service of this name never got. It spares an address that the new one pins. */
function passOf({ uid, namespace, name }: Mark, pass: Pass): Pass {
  const spec = { loadBalancerIP: pass.service.spec.loadBalancerIP };
  return { ...pass, goal: 'absent', service: { metadata: { uid, namespace, name }, spec } };
}

/** Everything that a plan is made from. */
interface Survey {
  tenancy: Tenancy | undefined;
  holds: Holds;
  placement: Placement;
  design: Design;
  nodes: readonly Node[];
  address: AddressWork;
  access: NodeAccess;
}

async function planResolved(
  context: Context,
  spec: Spec,
  resolution: Resolution,
  pass: Pass,
): Promise<OctaviaDraft> {
  const { tenancy } = resolution;
  const features = featuresOf(
    await context.openstack.octaviaVersion(pass),
    tenancy?.balancer.provider ?? context.config.lbProvider,
  );
  if (tenancy) checkUsable(tenancy, features);
  // Without tags, a name that holds the UID is the mark.
  const adopting =
    tenancy?.marks.length === 0 &&
    !resolution.joining &&
    (features.tags || tenancy.balancer.name !== uidName(spec));
  const holds = new Holds(pass.service, spec, tenancy, adopting);
  if (tenancy && (await needsNewVip(context, spec, tenancy, pass)) && !holds.holds('address', true)) {
    const survey = await surveyOf(
      context,
      spec,
      features,
      undefined,
      new Holds(pass.service, spec, undefined, false),
      pass,
    );
    const { stages, notices } = assemble(context, survey, resolution, pass);
    // The next round finds two, and deletes the old one.
    const draft = draftOf(stages, notices, () => 'again');
    return {
      ...draft,
      steps: [
        ...draft.steps,
        ...(pass.dryRun ? [{ ...deleteStep(tenancy.balancer), breaksTraffic: true }] : []),
      ],
    };
  }
  const adopted = holds.asAdopted();
  const survey = await surveyOf(
    context,
    adopted ? readSpec(adopted, context.openstack.config) : spec,
    features,
    tenancy,
    holds,
    pass,
  );
  return assemble(context, survey, resolution, pass);
}

function checkUsable({ balancer, owner }: Tenancy, features: Features): void {
  if (balancer.provisioning_status === 'ERROR') {
    throw new FairleadError(
      'failed',
      `load balancer ${balancer.id} is in ERROR; it may still serve, so it is left as it is`,
      {
        fix: "Ask the cloud's operator to fail it over. Or delete it with --cascade, and it is rebuilt on the same address.",
      },
    );
  }
  if (!owner && !features.tags) {
    throw new FairleadError('refused', 'sharing a load balancer needs tags, which came with Octavia 2.5', {
      fix: 'Give the Service a load balancer of its own.',
    });
  }
}

async function surveyOf(
  context: Context,
  spec: Spec,
  features: Features,
  tenancy: Tenancy | undefined,
  holds: Holds,
  pass: Pass,
): Promise<Survey> {
  const { config, cluster, floatingIps, groups } = context;
  checkSupport(spec, features, config);
  const placement = await (tenancy
    ? presentPlacement(context, tenancy.balancer, pass)
    : newPlacement(context, spec, features, pass));
  const found = await addressView(context, pass.service, tenancy?.balancer, pass);
  const view = { ...found, vipPortId: found.vipPortId ?? spec.given.portId };
  const [actual, ips, subnets, unmanaged] = await Promise.all([
    tenancy ? observeOwn(context, spec, tenancy, pass) : { listeners: [], pools: [] },
    floatingIps.observe(view, pass),
    memberSubnets(context, spec, placement, pass),
    tenancy && !config.manageSecurityGroups ? groups.plan(spec, undefined, pass) : { open: [], close: [] },
  ]);
  const nodes = pass.nodes();
  const tag = tenancy?.tag ?? kubeServiceName(cluster.name, spec);
  const bare = {
    spec,
    config,
    features,
    tag,
    vipFamilies: placement.families,
    memberSubnets: subnets,
    actual,
  };
  const design = { ...bare, leave: tenancy ? holds.leaveInTree(bare, nodes) : {} };
  if (
    spec.tlsRef &&
    !actual.listeners.some((listener) => listener.default_tls_container_ref === spec.tlsRef)
  ) {
    await checkCertificate(context, spec.tlsRef, pass);
  }
  const [address, access] = await Promise.all([
    planAddresses(context, { ips, view, spec, placement, tenancy, holds }, pass),
    config.manageSecurityGroups ? planNodeAccess(context, design, nodes, pass) : unmanaged,
  ]);
  return { tenancy, holds, placement, design, nodes, address, access };
}

async function observeOwn(context: Context, spec: Spec, tenancy: Tenancy, pass: Pass) {
  const ports = spec.ports.map(keyOf);
  const parts = await observeParts(context, tenancy, ports, pass);
  const taken = parts.otherListeners.find((listener) => ports.includes(portKey(listener)));
  if (taken) {
    const cause = `${portKey(taken)} on load balancer ${tenancy.balancer.id} is held by listener ${taken.name || taken.id}`;
    throw new FairleadError('refused', cause, {
      fix: 'Use another port, or another load balancer.',
      retryable: true,
    });
  }
  return observeTree(context, tenancy, parts, { uid: spec.uid, monitored: spec.monitor !== undefined }, pass);
}

/** A restriction that is not in force stops a new Service. A live one is told, and goes on following its nodes. */
function brokenRestrictions({ design, address, access, tenancy }: Survey, live: boolean): Notice[] {
  const broken = [
    [
      'LoadBalancerSourceRangesRefused',
      'the source ranges cannot be enforced',
      rangesUnsupported(design) ?? access.unenforced,
    ],
    ['LoadBalancerInternalRefused', 'the Service cannot be internal', address.exposed],
  ] as const;
  return broken.flatMap(([reason, what, problem]) => {
    if (!problem) return [];
    if (!tenancy || !live)
      throw new FairleadError('refused', `${what}: ${problem.cause}`, { fix: problem.fix, retryable: true });
    return [refusal(reason, `No port or address is added while ${what}: ${problem.cause}. ${problem.fix}`)];
  });
}

function assemble(context: Context, survey: Survey, resolution: Resolution, pass: Pass): OctaviaDraft {
  const { tenancy, holds, design, nodes, address } = survey;
  const { spec, config } = design;
  const live =
    !resolution.joining &&
    (isPublished(pass.service) || context.memories.get(spec.uid)?.servedBy !== undefined);
  const broken = brokenRestrictions(survey, live);
  const notices = [
    ...resolution.notices,
    ...broken,
    ...address.notices,
    ...holds.refuseFixedEdits(address.ip),
    ...holds.notices(),
    ...designNotices(design, pass.service, nodes),
  ];
  const frozen = broken.length > 0;
  const wanted = wantedPorts(design, nodes);
  const stages = tenancy
    ? changeStages(context, survey, tenancy, wanted, frozen)
    : createStages(context, survey, wanted, pass);
  stages.push({ kind: 'balancer', steps: resolution.surplus.map((balancer) => deleteStep(balancer)) });

  const draft = draftOf(stages, notices, (made) => {
    const balancer = made.balancer ?? tenancy?.balancer;
    // A surplus load balancer may have left an address of ours loose.
    if (!balancer || resolution.surplus.length > 0) return 'again';
    const ip = frozen && address.ip?.port_id !== balancer.vip_port_id ? undefined : (made.ip ?? address.ip);
    const addresses = addressesOf(balancer, ip, spec.families);
    remember(context, spec.uid, { balancerId: balancer.id, servedBy: balancer.id, rejected: false });
    // An id that someone changed stays as they wrote it, so that the refusal stays too.
    const id = resolution.notices.length > 0 ? undefined : balancer.id;
    return {
      status: statusOf(addresses, spec.given, config),
      annotations: writtenBack(id, addresses[0], tenancy?.owner === false, pass.service),
    };
  });
  const nodeWork = {
    planned: nodes,
    members: (key: string, newest: readonly Node[]) =>
      spec.ports.filter((port) => keyOf(port) === key).flatMap((port) => wantedMembers(design, port, newest)),
    access: config.manageSecurityGroups
      ? (newest: readonly Node[]) => planNodeAccess(context, design, newest, pass)
      : undefined,
  };
  return { ...draft, nodeWork, rebuilds: resolution.rebuilds };
}

function changeStages(
  { cluster }: Context,
  survey: Survey,
  tenancy: Tenancy,
  wanted: WantedPort[],
  frozen: boolean,
): Stage[] {
  const { holds, design, address, access } = survey;
  const { balancer } = tenancy;
  const vipPortId = balancer.vip_port_id;
  const tags = holds.tags(cluster, tenancy);
  const unmarked = design.features.tags && diffFields(balancer, { tags }).length > 0;
  const tree = diffTree(design.actual, wanted, TREE);
  return [
    { kind: 'balancer', steps: unmarked ? [tagStep(balancer, tags, 'mark')] : [] },
    { kind: 'address', steps: address.first, vipPortId },
    { kind: 'open', steps: access.open },
    { kind: 'tree', steps: frozen ? withoutNewListeners(tree) : tree, balancer },
    { kind: 'close', steps: access.close },
    { kind: 'address', steps: frozen ? [] : address.last, vipPortId, source: address.source },
  ];
}

function withoutNewListeners(steps: TreeStep[]): TreeStep[] {
  const ports = new Set(steps.filter(({ op }) => op === 'create-listener').map(({ port }) => port));
  return steps.filter(({ port }) => !ports.has(port));
}

/** The restrictions are part of the create, so the floating IP can be made while the load balancer builds. */
function createStages(context: Context, survey: Survey, wanted: WantedPort[], pass: Pass): Stage[] {
  const { design, address, access } = survey;
  const stepwise = design.config.providerRequiresSerialApiCalls || wasRejected(context, pass.service);
  const draft = balancerDraft(context, survey);
  const listeners = wanted.map(({ listener, pool, members, monitor }) => ({
    ...listener,
    default_pool: { ...pool, members, healthmonitor: monitor },
  }));
  const contents = wanted.map(({ listener, members, monitor }) => ({
    field: `listener ${portKey(listener)}`,
    to: {
      protocol: listener.protocol,
      allowed_cidrs: listener.allowed_cidrs,
      members: members.length,
      monitor: monitor?.type,
    },
  }));
  const settings = diffFields({}, { ...draft, tags: undefined });
  const create = stepwise
    ? createStep(draft, settings)
    : createStep({ ...draft, listeners }, [...settings, ...contents]);
  const target = { vipPortId: design.spec.given.portId, source: address.source };
  return [
    { kind: 'address', steps: address.first, ...target },
    { kind: 'open', steps: [...access.open, ...access.close] },
    { kind: 'balancer', steps: [create] },
    { kind: 'tree', steps: stepwise ? diffTree(design.actual, wanted, TREE) : [], balancer: undefined },
    { kind: 'address', steps: address.last, ...target },
  ];
}

function balancerDraft(
  { cluster }: Context,
  { design: { spec, config, features, tag }, placement }: Survey,
): BalancerDraft {
  return {
    ...placement.draft,
    name: features.tags ? tag : uidName(spec),
    description: balancerDescription(cluster.name, spec),
    tags: features.tags ? [tag, ...tagsToStrings(markTags(cluster, spec))] : undefined,
    provider: config.lbProvider || undefined,
    flavor_id: (features.flavors && spec.flavorId) || undefined,
    availability_zone: (features.zones && spec.availabilityZone) || undefined,
  };
}
