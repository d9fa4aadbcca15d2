import {
  findClusterId,
  isAllowed,
  isEligible,
  listEndpoints,
  listNodes,
  listServices,
} from '@fairlead/controller';
import type { ControllerName, ControllerOptions, KubernetesClient, Permission } from '@fairlead/controller';
import { NO_CLUSTER_ID, wantedControllers } from '@fairlead/controller/internal';
import { isKind, type Call, type Cloud, type Cluster, type Finding, type LoadBalancer } from '@fairlead/core';
import { isLibraryOwned, standingOf } from '@fairlead/core/internal';
import type { Node, Service } from '@fairlead/core';
import { goalOf, toProblem, type Inquiry } from './inquiry.ts';
import { unusedSuspects } from './orphans.ts';
import { checkServices } from './service-findings.ts';

export interface DoctorOptions extends Pick<
  ControllerOptions,
  'controllers' | 'routes' | 'warmLoadBalancers'
> {
  /** Both are functions, since a failure to connect is a finding. The caller closes what they open. */
  connect: () => Promise<KubernetesClient>;
  openCloud: (cluster: Cluster) => Promise<Cloud>;
  cluster: Omit<Cluster, 'id'> & { id?: string | undefined };
  /** What the controller will need; see `requiredPermissions`. */
  permissions: readonly Permission[];
  loadBalancerClass?: string | undefined;
  signal?: AbortSignal | undefined;
  onCheck?: ((check: string) => void) | undefined;
}

const DEFAULT_CLUSTER_NAME = 'kubernetes';

const FIXES = {
  kubernetes:
    'Check --kubeconfig, that the API server can be reached, and that this user may list Services and Nodes.',
  rbac: 'Let this user create SelfSubjectAccessReviews, as every signed-in user may by default.',
  config: 'Correct the file of --cloud-config.',
  credentials: 'Check the credentials in the cloud config, and that they have not expired.',
  endpoints: 'Check the addresses in the cloud config, and that they can be reached from here.',
};

const ok = (check: string, message: string): Finding => ({ check, level: 'ok', message });

function failure(check: keyof typeof FIXES, error: unknown): Finding {
  const { message, fix = FIXES[check] } = toProblem(error);
  return { check, level: 'error', message, fix };
}

function cloudFailure(error: unknown): Finding {
  return failure(
    isKind(error, 'config') ? 'config' : isKind(error, 'auth') ? 'credentials' : 'endpoints',
    error,
  );
}

/** Checks everything that it can, whatever else fails. */
export async function diagnose(options: DoctorOptions): Promise<Finding[]> {
  options.onCheck?.('Kubernetes');
  const { findings, ...inCluster } = await checkKubernetes(options);
  options.onCheck?.('the cloud');
  const inCloud = await checkCloud(options, inCluster).catch((error: unknown) => [cloudFailure(error)]);
  options.signal?.throwIfAborted();
  return [...inCloud, ...findings];
}

interface InCluster {
  id?: string | undefined;
  services?: Service[] | undefined;
  nodes?: Node[] | undefined;
  endpointsOf?: Inquiry['endpointsOf'];
}

async function checkKubernetes(options: DoctorOptions): Promise<InCluster & { findings: Finding[] }> {
  const call = { signal: options.signal };
  let rights: Promise<Finding[]> | Finding[] = [];
  try {
    const client = await options.connect();
    // An API server that cannot be reached is reported once, by the lists below.
    rights = checkRights(client, options.permissions, call).catch((error: unknown) =>
      isKind(error, 'unavailable', 'timeout') ? [] : [failure('rbac', error)],
    );
    const [id, services, nodes] = await Promise.all([
      options.cluster.id ?? findClusterId(client, call),
      listServices(client, call),
      listNodes(client, call),
    ]);
    const members = nodes.filter(isEligible);
    const reached = ok('kubernetes', `${client.server} answers, and the cluster's id is ${id}`);
    return {
      id,
      services,
      nodes,
      endpointsOf: await listEndpoints(client, services, call),
      findings: [reached, ...(await rights), checkMembers(members.length, nodes.length)],
    };
  } catch (error) {
    return { id: options.cluster.id, findings: [failure('kubernetes', error), ...(await rights)] };
  }
}

async function checkRights(
  client: KubernetesClient,
  needed: readonly Permission[],
  call: Call,
): Promise<Finding[]> {
  const allowed = await Promise.all(needed.map((permission) => isAllowed(client, permission, call)));
  const missing = needed.filter((_, index) => !allowed[index]);
  if (missing.length === 0) {
    const message = `this user has all ${needed.length} permissions that the controller needs; if the controller runs as another, run doctor as that one`;
    return [ok('rbac', message)];
  }
  return missing.map(({ group, resource, subresource, verb, namespace, purpose, optional }) => {
    const target = subresource ? `${resource}/${subresource}` : resource;
    const role = namespace ? `its role in ${namespace}` : 'its ClusterRole';
    return {
      check: 'rbac',
      level: optional ? 'warning' : 'error',
      message: `this user may not ${verb} ${target}, which ${optional ? 'would let it' : 'it needs to'} ${purpose}`,
      fix: `Add {apiGroups: ["${group}"], resources: ["${target}"], verbs: ["${verb}"]} to ${role}, if the controller runs as this user.`,
    };
  });
}

function checkMembers(members: number, nodes: number): Finding {
  const message = `${members} of ${nodes} Nodes can be members of a load balancer`;
  if (members > 0) return ok('nodes', message);
  const fix =
    'Join a worker, or take the label node.kubernetes.io/exclude-from-external-load-balancers off a Node.';
  return { check: 'nodes', level: 'warning', message, fix };
}

async function checkCloud(
  options: DoctorOptions,
  { id, services, nodes = [], endpointsOf }: InCluster,
): Promise<Finding[]> {
  const cluster = { ...options.cluster, id: id ?? NO_CLUSTER_ID };
  const cloud = await options.openCloud(cluster);
  const { name, warnings, loadBalancer } = cloud;
  const fix = 'Correct or remove what this names.';
  const opened: Finding[] = [
    ok('config', `the config loads, and the backend is ${name}`),
    ...warnings.map((message) => ({ check: 'config', level: 'warning' as const, message, fix })),
  ];
  const wanted = wantedControllers(options);
  const machines = checkMachines(cloud, wanted, nodes, { signal: options.signal });
  if (!loadBalancer || !wanted.includes('service'))
    return [...opened, ok('config', 'load balancers are turned off'), ...(await machines)];

  const call = { signal: options.signal, services: services && (() => services) };
  const served = services?.filter((service) => goalOf(service, options.loadBalancerClass));
  const checks = [
    loadBalancer.check?.(nodes.filter(isEligible), call),
    served &&
      loadBalancer.checkEstate?.(served, call).then(
        () => [],
        (error: unknown) => [{ ...cloudFailure(error), check: 'estate' }],
      ),
    checkWarmPool(loadBalancer, options.warmLoadBalancers, call),
    // Without its id, this cluster's own marks would pass for another's.
    id === undefined ? undefined : checkClusterName(loadBalancer, cluster, services, call),
    services &&
      checkServices({
        ...options,
        loadBalancer,
        services,
        nodes,
        endpointsOf,
        unrecordedClusterId: options.cluster.id ? undefined : id,
      }),
  ];
  const results = await Promise.all(
    checks.map(async (check) => (await check?.catch((error: unknown) => [cloudFailure(error)])) ?? []),
  );
  const findings = results.flat();
  const loggedIn = findings.some(({ check }) => check === 'credentials')
    ? []
    : [ok('credentials', 'the cloud accepts them')];
  return [...opened, ...loggedIn, ...findings, ...(await machines)];
}

async function checkWarmPool({ warmPool }: LoadBalancer, count = 0, call: Call): Promise<Finding[]> {
  if (count === 0) return [];
  const check = 'warm pool';
  const fix = 'Remove --warm-load-balancers.';
  if (!warmPool)
    return [{ check, level: 'error', message: 'this backend keeps no warm load balancers', fix }];
  return warmPool.check(call).then(
    () => [ok(check, `the cloud can keep ${count} warm`)],
    (error: unknown) => [{ ...cloudFailure(error), check }],
  );
}

/** What the node and route controllers need. One Node stands for all. */
async function checkMachines(
  { instances, routes }: Cloud,
  wanted: ControllerName[],
  nodes: Node[],
  call: Call,
): Promise<Finding[]> {
  const sample = nodes.find((node) => standingOf(node).state === 'active') ?? nodes[0];
  const asksMachines = wanted.includes('cloud-node') || wanted.includes('cloud-node-lifecycle');
  const checks = {
    machines:
      asksMachines && sample
        ? instances
            ?.instanceMetadata(sample, call)
            .then(() => `the machine of Node ${sample.metadata.name} is found`)
        : undefined,
    routes: wanted.includes('route')
      ? routes?.listRoutes(nodes, call).then(() => 'the route table can be read')
      : undefined,
  };
  const findings = Object.entries(checks).flatMap(
    ([check, work]) =>
      work?.then(
        (message) => ok(check, message),
        (error: unknown) => ({ ...cloudFailure(error), check }),
      ) ?? [],
  );
  return Promise.all(findings);
}

async function checkClusterName(
  loadBalancer: LoadBalancer,
  cluster: Cluster,
  services: Service[] = [],
  call: Call,
): Promise<Finding[]> {
  const check = 'cluster name';
  if (cluster.name !== DEFAULT_CLUSTER_NAME) return [ok(check, `"${cluster.name}" is not the default`)];
  const [own, everything] = await Promise.all([
    loadBalancer.listOwned(call),
    loadBalancer.listOwned({ ...call, allClusters: true }),
  ]);
  const uids = new Set(services.map(({ metadata }) => metadata.uid));
  const strangers = everything
    .flatMap(({ marks }) => marks)
    .filter((mark) => mark.clusterId !== cluster.id && !uids.has(mark.uid) && !isLibraryOwned(mark));
  const others = [...new Set(strangers.map(({ clusterId }) => clusterId))];
  const lookAlikes = unusedSuspects(own, services).filter(({ name }) => name).length;
  if (others.length + lookAlikes === 0)
    return [ok(check, `"${cluster.name}" is the default, and no other cluster shows here`)];

  const signs = [
    ...(others.length > 0 ? [`other clusters have resources here (${others.join(', ')})`] : []),
    ...(lookAlikes > 0 ? [`unmarked resources have names like this cluster's (${lookAlikes})`] : []),
  ];
  return [
    {
      check,
      level: 'warning',
      message: `"${cluster.name}" is the default, and ${signs.join(' and ')}`,
      fix: 'Give each new cluster its own --cluster-name. Fairlead tells clusters apart by marks, but other controllers and clean-up tools go by names; `fairlead gc` lists the unmarked ones.',
    },
  ];
}
