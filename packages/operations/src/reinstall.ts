import { isKind, publishedAddresses, type ListedBalancer, type Plan, type Service } from '@fairlead/core';
import { commonAnnotations, isPublished } from '@fairlead/core/internal';
import { dryRunner, keyOf, toProblem, type Inquiry, type Problem } from './inquiry.ts';
import { standInUid } from './stand-in-uid.ts';

/** What works now, and would not once the Service, or the whole cluster, is made again from its manifests. */
export interface ReinstallRisk extends Problem {
  /** `namespace/name`. A risk to the whole cluster has none. */
  service?: string | undefined;
}

const ID_ANNOTATION = /\/load-balancer-id$/;
/** These name something that only one Service can have, so a trial beside the real one must do without them. */
const EXCLUSIVE_ANNOTATION =
  /(load-balancer-id|pip-name(-ipv6)?|dns-label-name|pls-name|configuration-ip-address)$/;
/** With these a Service builds nothing of its own, or nothing yet, so a trial would show nothing about it. */
const UNTRIED_ANNOTATION = /^fairlead\/(join|move-from|move-to|paused)$|\/port-id$/;
const LAST_NODE_PORT = 32767;

export const unrecordedIdRisk = (clusterId: string): ReinstallRisk => ({
  message:
    "the cluster's id is not in the flags, so a rebuilt cluster would get another, and would not know its load balancers and kept addresses",
  fix: `Run the controller with --cluster-id=${clusterId}, which changes nothing now.`,
});

/** The published addresses that the Service's own manifest asks for. */
function pinnedAddresses(service: Service): string[] {
  const { annotations = {}, userAnnotations = [] } = service.metadata;
  // A manifest from a backup holds this one, which only reports the address.
  const keys = userAnnotations.filter((key) => !key.endsWith('/load-balancer-address'));
  const asked = [service.spec.loadBalancerIP, ...keys.map((key) => annotations[key])];
  return publishedAddresses(service).filter((address) => asked.some((text) => text?.trim() === address));
}

async function releasedPins(
  { loadBalancer, services, signal }: Inquiry,
  service: Service,
): Promise<Problem[]> {
  const pinned = pinnedAddresses(service);
  if (pinned.length === 0) return [];
  const { steps } = await loadBalancer.planLoadBalancerDeletion(service, {
    signal,
    services: () => services,
  });
  return pinned
    .filter((address) => steps.some(({ releases }) => releases === address))
    .map((address) => ({
      message: `it asks for ${address}, which deleting it would release, so someone else may get it first`,
      fix: "Set the cloud's annotation that keeps the address: keep-floatingip on OpenStack, or keep-ip on CloudStack.",
    }));
}

async function idsInManifest(service: Service, listed: () => Promise<ListedBalancer[]>): Promise<Problem[]> {
  const { annotations = {}, userAnnotations = [] } = service.metadata;
  const key = userAnnotations.find((one) => ID_ANNOTATION.test(one));
  const named = key && (await listed()).find(({ id }) => id === annotations[key]?.trim());
  if (!named || named.borrowed) return [];
  const host = named.namedFor?.[0] ?? keyOf(service);
  return [
    {
      message: `its manifest sets ${key}, and that load balancer goes with its last Service, so the id would lead nowhere`,
      fix:
        host === keyOf(service)
          ? 'Remove the annotation from the manifest. The controller writes it back by itself.'
          : `Name the Service in its place, with the annotation ${commonAnnotations.join.key}: ${host}.`,
    },
  ];
}

const deferredDifferences = ({ notices }: Plan): Problem[] =>
  notices
    .filter(({ reason }) => reason === 'AdoptedDifference')
    .map(({ message }) => ({ message: `a new load balancer would not keep this. ${message}` }));

function finishedMove({ metadata }: Service): Problem[] {
  const { key } = commonAnnotations.moveFrom;
  if (!metadata.annotations?.[key]) return [];
  const message = `it has the annotation ${key}, so as a new Service it would wait for an offer`;
  return [{ message, fix: 'Remove the annotation once the move has ended.' }];
}

/** The Service as its manifest would make it anew, with another name and other node ports, so that it meets nothing. */
function trialCopy(service: Service, freePorts: readonly number[]): Service {
  const { namespace, annotations = {} } = service.metadata;
  const own = publishedAddresses(service);
  const shareable = Object.entries(annotations).filter(
    ([key, value]) => !EXCLUSIVE_ANNOTATION.test(key) && !own.includes(value.trim()),
  );
  const { ports, healthCheckNodePort } = service.spec;
  const spec = {
    ...service.spec,
    loadBalancerIP: undefined,
    healthCheckNodePort: healthCheckNodePort && freePorts[0],
    ports: ports?.map((port, index) => ({ ...port, nodePort: port.nodePort && freePorts[index + 1] })),
  };
  const metadata = { namespace, name: 'reinstalled', annotations: Object.fromEntries(shareable) };
  return { metadata: { ...metadata, uid: standInUid(JSON.stringify([metadata, spec])) }, spec };
}

function freeNodePorts(services: readonly Service[]): number[] {
  const taken = new Set(
    services.flatMap(({ spec }) => [
      spec.healthCheckNodePort,
      ...(spec.ports ?? []).map(({ nodePort }) => nodePort),
    ]),
  );
  return Array.from({ length: LAST_NODE_PORT }, (_, index) => LAST_NODE_PORT - index).filter(
    (port) => !taken.has(port),
  );
}

/** Plans each kind of Service once as if it were new, which shows what works only because it is already built. */
function createTrial(inquiry: Inquiry): (service: Service) => Promise<Problem[]> {
  const { services, signal, endpointsOf } = inquiry;
  const freePorts = freeNodePorts(services);
  const results = new Map<string | undefined, Promise<Problem[]>>();

  async function attempt(service: Service, copy: Service): Promise<Problem[]> {
    const dryRun = dryRunner(
      { ...inquiry, endpointsOf: () => endpointsOf?.(service) },
      { signal, services: () => services },
    );
    // A full quota is no risk, since the Service would first give its share back.
    try {
      const { notices } = await dryRun(copy);
      return notices.filter(({ level, reason }) => level === 'refusal' && reason !== 'QuotaExceeded');
    } catch (error) {
      if (isKind(error, 'quota')) return [];
      if (!isKind(error, 'invalid', 'refused', 'config', 'not-found')) throw error;
      return [toProblem(error)];
    }
  }

  return async (service) => {
    const { annotations = {}, userAnnotations = [] } = service.metadata;
    const isGuest = userAnnotations.some((key) => ID_ANNOTATION.test(key));
    if (isGuest || Object.keys(annotations).some((key) => UNTRIED_ANNOTATION.test(key))) return [];
    const copy = trialCopy(service, freePorts);
    const result = results.get(copy.metadata.uid) ?? attempt(service, copy);
    results.set(copy.metadata.uid, result);
    return (await result).map(({ message, fix }) => ({
      message: `as a new Service it would be refused: ${message}`,
      fix,
    }));
  };
}

/** Gives the function that finds one Service's risks, given a plan of it that has no error. It never writes. */
export function createRiskFinder(
  inquiry: Inquiry,
): (service: Service, plan: Plan) => Promise<ReinstallRisk[]> {
  const { loadBalancer, signal } = inquiry;
  const trial = createTrial(inquiry);
  let listing: Promise<ListedBalancer[]> | undefined;
  const listed = () => (listing ??= loadBalancer.listBalancers?.({ signal }) ?? Promise.resolve([]));

  return async (service, plan) => {
    if (!isPublished(service)) return [];
    const looks = await Promise.all(
      [releasedPins(inquiry, service), idsInManifest(service, listed), trial(service)].map((look) =>
        look.catch((error: unknown) => [
          { message: `this could not be checked: ${toProblem(error).message}` },
        ]),
      ),
    );
    return [...deferredDifferences(plan), ...finishedMove(service), ...looks.flat()].map((risk) => ({
      service: keyOf(service),
      ...risk,
    }));
  };
}
