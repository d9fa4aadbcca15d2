import { values } from '@fairlead/core';
import { ignoredFlags, refusedFlags } from './compatibility.ts';
import type { Flags } from './parse.ts';
import { servingFlags } from './serving.ts';
import { boolean, clusterId, file, list, mask, period, rate } from './types.ts';

/** Which cloud and which cluster. The operators' tools share these with the controller. */
export const connectionFlags = {
  provider: {
    key: '--cloud-provider',
    type: values.text,
    doc: '`openstack`, `cloudstack` (or `external-cloudstack`) or `azure`; or the package or file of another cloud. Required.',
  },
  cloudConfig: {
    key: '--cloud-config',
    type: file,
    doc: "The cloud's config file: cloud.conf or azure.json. Required, unless a Secret holds the config.",
  },
  secretName: {
    key: '--cloud-config-secret-name',
    type: values.text,
    doc: 'Read the config from this Secret, and again every 5 s. `--cloud-config` wins if both are given.',
  },
  secretNamespace: {
    key: '--cloud-config-secret-namespace',
    type: values.text,
    default: 'kube-system',
    doc: "That Secret's namespace.",
  },
  secretKey: {
    key: '--cloud-config-key',
    type: values.text,
    default: 'cloud-config',
    doc: 'The key in that Secret.',
  },
  kubeconfig: {
    key: '--kubeconfig',
    type: file,
    doc: "How to reach Kubernetes. Without it: `$KUBECONFIG`, the pod's service account, then `~/.kube/config`.",
  },
  master: {
    key: '--master',
    type: values.text,
    doc: "The address of the API server, in place of the kubeconfig's.",
  },
  clusterName: {
    key: '--cluster-name',
    type: values.text,
    default: 'kubernetes',
    doc: 'Goes into the names of cloud resources. Keep the one that the cluster has used so far.',
  },
  clusterId: {
    key: '--cluster-id',
    type: clusterId,
    doc: 'Marks what this cluster owns. Without it: the UID of the Service `default/kubernetes`.',
  },
  adoptFrom: {
    key: '--adopt-from',
    type: list(clusterId),
    doc: 'Take over what these clusters marked, by Service namespace and name, as after a restore.',
  },
  loadBalancerClass: {
    key: '--load-balancer-class',
    type: values.text,
    doc: 'Serve only Services of this class, beside another controller: with a Lease and a finalizer of its own, and no node or route controller.',
  },
} satisfies Flags;

export const runFlags = {
  controllers: {
    key: '--controllers',
    type: list(values.text),
    default: '*',
    doc: "Which of `service`, `cloud-node`, `cloud-node-lifecycle`, `route` and `node-ipam` run; upstream's longer names work too. `*` is all, `-name` turns one off, and the first mention wins.",
  },
  driftInterval: {
    key: '--drift-interval',
    type: values.duration,
    default: '5m',
    doc: 'How often every load balancer is compared with its Service and repaired. `0` turns this off.',
  },
  warmLoadBalancers: {
    key: '--warm-load-balancers',
    type: values.integer(0, 1000),
    default: '0',
    doc: 'Keep this many empty load balancers built, so that a new Service need not wait for one. Each costs as much as one in use. Octavia only.',
  },
  nodeDrainPeriod: {
    key: '--node-drain-period',
    type: period,
    default: '1h',
    doc: 'How long a leaving Node keeps its security groups, and so its open connections, if it is not deleted first.',
  },
  readinessGateTimeout: {
    key: '--readiness-gate-timeout',
    type: period,
    default: '5m',
    doc: 'How long a pod waits at the readiness gate `fairlead/in-service` before it is opened regardless.',
  },
  nodeMonitorPeriod: {
    key: '--node-monitor-period',
    type: period,
    default: '5s',
    doc: 'How often the machines of Nodes that are not Ready are looked up.',
  },
  nodeStatusUpdateFrequency: {
    key: '--node-status-update-frequency',
    type: period,
    default: '5m',
    doc: 'How often the addresses of Nodes are refreshed.',
  },
  configureCloudRoutes: {
    key: '--configure-cloud-routes',
    type: boolean,
    default: 'true',
    doc: "Give each Node's pod range a route, where the cloud config turns routes on. Elsewhere it has no effect; with `--cluster-cidr` the log warns of this.",
  },
  clusterCidr: {
    key: '--cluster-cidr',
    type: list(values.cidr),
    doc: 'The pod range, or a dual-stack pair. Routes and `node-ipam` need it.',
  },
  routeReconciliationPeriod: {
    key: '--route-reconciliation-period',
    type: period,
    default: '10s',
    doc: 'How often routes are checked.',
  },
  kubeApiQps: {
    key: '--kube-api-qps',
    type: rate,
    default: '200',
    doc: 'The most requests a second to Kubernetes.',
  },
  kubeApiBurst: {
    key: '--kube-api-burst',
    type: values.integer(1),
    doc: 'How many requests to Kubernetes may go at once after a quiet time. Without it: 400, and 5,000 for `node-ipam`.',
  },
  useServiceAccountCredentials: {
    key: '--use-service-account-credentials',
    type: boolean,
    default: 'false',
    doc: 'Each controller acts as a service account of its own in `kube-system`.',
  },
  userAgent: {
    key: '--user-agent',
    type: values.repeated(values.text),
    doc: 'Added to the User-Agent of cloud requests.',
  },
  loggingFormat: {
    key: '--logging-format',
    type: values.oneOf('text', 'json'),
    default: 'text',
    doc: 'Logs go to standard error, one line each, with secrets redacted.',
  },
  verbosity: {
    key: '--v',
    aliases: ['-v'],
    type: values.integer(0),
    default: '0',
    doc: 'From 4 up, the log has debug lines and a line for each HTTP request.',
  },
} satisfies Flags;

export const podRangeFlags = {
  allocateNodeCidrs: {
    key: '--allocate-node-cidrs',
    type: boolean,
    default: 'false',
    doc: 'Give each Node its pod ranges from `--cluster-cidr`. On OpenStack and CloudStack, `--controllers` must name `node-ipam` too.',
  },
  cidrAllocatorType: {
    key: '--cidr-allocator-type',
    type: values.oneOf('RangeAllocator', 'CloudAllocator'),
    default: 'RangeAllocator',
    doc: "With `CloudAllocator`, the cloud can set the size of each Node's ranges. Only Azure does.",
  },
  nodeCidrMaskIpv4: {
    key: '--node-cidr-mask-size-ipv4',
    type: mask(32),
    doc: "The prefix length of a Node's IPv4 range. Without it: 24.",
  },
  nodeCidrMaskIpv6: {
    key: '--node-cidr-mask-size-ipv6',
    type: mask(128),
    doc: "The prefix length of a Node's IPv6 range. Without it: 64.",
  },
  nodeCidrMask: {
    key: '--node-cidr-mask-size',
    type: mask(128),
    doc: 'Stands for the IPv4 flag up to 32, and for the IPv6 flag above that. Those two win.',
  },
  serviceClusterIpRange: {
    key: '--service-cluster-ip-range',
    type: list(values.cidr),
    doc: "No Node's range will overlap these.",
  },
} satisfies Flags;

export const electionFlags = {
  leaderElect: {
    key: '--leader-elect',
    type: boolean,
    default: 'true',
    doc: 'Work only while holding the Lease.',
  },
  leaseDuration: {
    key: '--leader-elect-lease-duration',
    type: period,
    default: '15s',
    doc: 'How long a standby waits for a silent leader.',
  },
  renewDeadline: {
    key: '--leader-elect-renew-deadline',
    type: period,
    default: '10s',
    doc: 'A leader that cannot renew for this long stops writing and exits.',
  },
  retryPeriod: {
    key: '--leader-elect-retry-period',
    type: period,
    doc: 'The pause between tries. Without it the leader renews every 2s, and a standby looks every 250ms.',
  },
  resourceLock: {
    key: '--leader-elect-resource-lock',
    type: values.oneOf('leases'),
    default: 'leases',
    doc: 'The kind of lock.',
  },
  leaseName: {
    key: '--leader-elect-resource-name',
    type: values.text,
    doc: "The Lease's name. Without it: `cloud-controller-manager`, or one made from `--load-balancer-class`.",
  },
  leaseNamespace: {
    key: '--leader-elect-resource-namespace',
    type: values.text,
    default: 'kube-system',
    doc: "The Lease's namespace.",
  },
} satisfies Flags;

export const honouredFlags = {
  ...connectionFlags,
  ...runFlags,
  ...podRangeFlags,
  ...electionFlags,
  ...servingFlags,
};
export const controllerFlags = { ...honouredFlags, ...refusedFlags, ...ignoredFlags };
