/**
 * What each installer gives upstream's controller: its flags, the keys of its config, and its rights. They were read
 * from upstream's chart at 7b31c76, kops at 0cc198f, Rancher's guide, Gardener's Azure extension at c0ad614, and
 * OpenShift's operator at bc52198 and its installer. Cluster API uses the chart, with a config of its own.
 */

/** From `group resource` to verbs. */
export type Rights = Record<string, string>;

export interface Installer {
  /** `CONFIG`, `KUBECONFIG`, `CERT` and `KEY` stand for files. */
  flags: string;
  /** Beside the keys that name the subscription, the network and the credentials. */
  config: Record<string, unknown>;
  /** The Secret in kube-system that holds the config. Without it, a file does. */
  secret?: string;
  yaml?: boolean;
  rights: Rights;
  /** Rights that hold in one namespace only. */
  rightsIn?: Record<string, Rights>;
  /** Who gives a Node its pod range, and whether it needs a route. */
  podRange?: 'allocated' | 'given';
}

const CHART_RIGHTS = {
  ' events': 'create patch update',
  ' nodes': '*',
  ' nodes/status': 'patch',
  ' services': 'list patch update watch',
  ' services/status': 'list patch update watch',
  ' serviceaccounts': 'create get list watch update',
  ' persistentvolumes': 'get list update watch',
  ' endpoints': 'create get list watch update',
  ' secrets': 'get list watch',
  'coordination.k8s.io leases': 'get create update',
  'discovery.k8s.io endpointslices': 'get list watch',
};

const chart = (flags: string) =>
  `${flags} --cloud-provider=azure --cluster-name=kubernetes --controllers=*,-cloud-node --leader-elect=true
   --route-reconciliation-period=10s --secure-port=10268 --v=2`;
const withRoutes = (range: string) =>
  chart(
    `--allocate-node-cidrs=true --cloud-config=CONFIG --cluster-cidr=${range} --configure-cloud-routes=true`,
  );
const fromSecret = (name: string, range: string) =>
  chart(`--allocate-node-cidrs=false --cloud-config= --cloud-config-secret-name=${name} --cluster-cidr=${range}
         --configure-cloud-routes=false --enable-dynamic-reloading=true`);

export const INSTALLERS: Record<string, Installer> = {
  "upstream's chart": {
    flags: withRoutes('10.244.0.0/16'),
    config: { routeTableName: 'pods', useInstanceMetadata: true },
    rights: CHART_RIGHTS,
    podRange: 'allocated',
  },
  'Cluster API': {
    flags: withRoutes('192.168.0.0/16'),
    config: {
      securityGroupResourceGroup: 'cluster',
      vmType: 'vmss',
      vnetResourceGroup: 'cluster',
      routeTableName: 'pods',
      loadBalancerSku: 'Standard',
      loadBalancerName: '',
      maximumLoadBalancerRuleCount: 250,
      useInstanceMetadata: true,
    },
    rights: CHART_RIGHTS,
    podRange: 'allocated',
  },
  kops: {
    flags: fromSecret('azure-cloud-provider', '100.96.0.0/11'),
    config: { routeTableName: 'pods', useInstanceMetadata: true },
    secret: 'azure-cloud-provider',
    rights: CHART_RIGHTS,
  },
  Rancher: {
    flags: fromSecret('azure-cloud-config', ''),
    config: { useInstanceMetadata: true },
    secret: 'azure-cloud-config',
    rights: CHART_RIGHTS,
  },
  Gardener: {
    flags: `--allocate-node-cidrs=false --cloud-provider=azure --cloud-config=CONFIG --cluster-cidr=100.96.0.0/11
      --cluster-name=shoot--dev--shop --concurrent-service-syncs=1 --configure-cloud-routes=true --controllers=*,-cloud-node
      --route-reconciliation-period=10s --kubeconfig=KUBECONFIG --authentication-kubeconfig=KUBECONFIG
      --authorization-kubeconfig=KUBECONFIG --leader-elect=true --secure-port=10258 --tls-cert-file=CERT
      --tls-private-key-file=KEY --tls-cipher-suites=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_AES_128_GCM_SHA256
      --use-service-account-credentials --v=2`,
    config: {
      routeTableName: 'pods',
      cloudProviderBackoff: true,
      cloudProviderBackoffRetries: 6,
      cloudProviderBackoffExponent: 1.5,
      cloudProviderBackoffDuration: 5,
      cloudProviderBackoffJitter: 1,
      cloudProviderRateLimit: true,
      cloudProviderRateLimitQPS: 10,
      cloudProviderRateLimitBucket: 100,
      cloudProviderRateLimitQPSWrite: 10,
      cloudProviderRateLimitBucketWrite: 100,
    },
    yaml: true,
    rights: { '* *': '*' },
    podRange: 'given',
  },
  OpenShift: {
    flags: `--v=3 --cloud-config=CONFIG --cloud-provider=azure --concurrent-service-syncs=10 --controllers=*,-cloud-node
      --configure-cloud-routes=false --use-service-account-credentials=true --bind-address=127.0.0.1 --cluster-name=shop-x7k2p
      --leader-elect=true --leader-elect-lease-duration=137s --leader-elect-renew-deadline=107s --leader-elect-retry-period=26s
      --leader-elect-resource-namespace=openshift-cloud-controller-manager --tls-min-version=VersionTLS12 --secure-port=0`,
    config: {
      userAssignedIdentityID: '',
      vnetResourceGroup: 'cluster',
      routeTableName: 'shop-x7k2p-node-routetable',
      cloudProviderRateLimit: false,
      cloudProviderBackoff: true,
      cloudProviderBackoffDuration: 6,
      useInstanceMetadata: true,
      vmType: 'standard',
      clusterServiceLoadBalancerHealthProbeMode: 'shared',
    },
    rights: {
      ' nodes': 'get list watch',
      ' services': 'get list watch',
      ' events': 'create patch',
      'authentication.k8s.io tokenreviews': 'create',
      'authorization.k8s.io subjectaccessreviews': 'create',
      'discovery.k8s.io endpointslices': 'get list watch',
    },
    rightsIn: {
      'openshift-cloud-controller-manager': { 'coordination.k8s.io leases': 'get list update create' },
      'kube-system': { ' serviceaccounts': 'create get', ' serviceaccounts/token': 'create' },
    },
  },
};
