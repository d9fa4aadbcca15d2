import { values, type Settings } from '@fairlead/core';
import { groupName, resourceName, tagList } from '../annotations.ts';

const tagMap: typeof tagList = { ...tagList, name: 'map' };

const declare = <const S extends Record<string, Omit<Settings[string], 'key'>>>(settings: S) =>
  Object.fromEntries(Object.entries(settings).map(([key, setting]) => [key, { key, ...setting }])) as {
    [Key in keyof S]: S[Key] & { key: string };
  };

const { text, secret, boolean, oneOf } = values;
const inGroup = (what: string) => ({
  type: groupName,
  doc: `The resource group of ${what}. The default is \`resourceGroup\`.`,
});

/** These load without a restart. */
export const credentialKeys = declare({
  tenantId: { type: text, doc: 'Needed unless a managed identity is used. `AZURE_TENANT_ID` beats it.' },
  networkResourceTenantID: { type: text, doc: 'Refused unless it is the same tenant.' },
  aadClientId: { type: text, doc: "The application's id. `AZURE_CLIENT_ID` beats it." },
  useFederatedWorkloadIdentityExtension: {
    type: boolean,
    default: 'false',
    doc: 'Logs in with `aadFederatedTokenFile`.',
  },
  aadFederatedTokenFile: {
    type: text,
    doc: '`AZURE_FEDERATED_TOKEN_FILE` beats it, and turns workload identity on.',
  },
  useManagedIdentityExtension: {
    type: boolean,
    default: 'false',
    doc: "Logs in with the machine's managed identity.",
  },
  userAssignedIdentityID: {
    type: text,
    doc: "The client id or resource id of a managed identity other than the machine's own.",
  },
  aadClientSecret: { type: secret, doc: '`AZURE_CLIENT_SECRET` beats it.' },
  aadClientCertPath: { type: text, doc: 'A PEM or PFX file with the certificate and its key.' },
  aadClientCertPassword: { type: secret, doc: "The password of the certificate's key." },
});

/** The keys of azure.json. */
export const configKeys = {
  ...declare({
    cloud: {
      type: text,
      default: 'AzurePublicCloud',
      doc: 'Or `AzureUSGovernmentCloud`, `AzureChinaCloud`, `AzureStackCloud`, or a name that `resourceManagerEndpoint` knows.',
    },
    resourceManagerEndpoint: { type: values.url, doc: 'A custom cloud, which is asked for its endpoints.' },
    disableAzureStackCloud: {
      type: boolean,
      default: 'false',
      doc: "With `AzureStackCloud`, keeps the public cloud's API versions and zones.",
    },
    subscriptionId: { type: resourceName, doc: 'Required.' },
    networkResourceSubscriptionID: {
      type: resourceName,
      doc: 'The subscription of the network resources. The default is `subscriptionId`.',
    },
    resourceGroup: { type: groupName, doc: 'Required.' },
    location: { type: text, doc: 'Required.' },
    securityGroupName: { type: resourceName, doc: 'Required. The group must exist.' },
    securityGroupResourceGroup: inGroup('the security group'),
    vnetName: { type: resourceName, doc: 'Needed for internal Services and `nodeIP` pools.' },
    vnetResourceGroup: inGroup('the virtual network'),
    subnetName: { type: resourceName, doc: 'The default subnet of internal Services.' },
    routeTableName: {
      type: resourceName,
      doc: 'The table for the pod routes, which `--configure-cloud-routes` turns on. It is made if it is missing.',
    },
    routeTableResourceGroup: inGroup('the route table'),
    privateLinkServiceResourceGroup: inGroup('the Private Link services'),
    loadBalancerSku: { type: oneOf('standard', 'basic'), default: 'standard', doc: '`basic` is refused.' },
    loadBalancerName: {
      type: resourceName,
      doc: "The default is the cluster's name. The internal one adds `-internal`.",
    },
    loadBalancerResourceGroup: inGroup('the load balancers'),
    loadBalancerBackendPoolConfigurationType: {
      type: oneOf('nodeIPConfiguration', 'nodeIP'),
      default: 'nodeIPConfiguration',
      doc: 'Whether nodes join a pool by their network interface or by their address.',
    },
    preConfiguredBackendPoolLoadBalancerTypes: {
      type: oneOf('internal', 'external', 'all'),
      doc: 'The load balancers whose members someone else maintains.',
    },
    vmType: {
      type: oneOf('vmss', 'standard', 'vmssflex'),
      default: 'vmss',
      doc: 'With `vmss`, a Node that has no provider id is also sought in scale sets.',
    },
    nodeInstanceNotFoundGracePeriodInSeconds: {
      type: values.integer(0, 2 ** 31 - 1),
      default: '0',
      doc: 'A Node younger than this is not deleted, even if Azure does not show its machine yet.',
    },
    excludeMasterFromStandardLB: {
      type: boolean,
      default: 'true',
      doc: 'Keeps control-plane nodes out of the pools.',
    },
    disableOutboundSNAT: {
      type: boolean,
      default: 'false',
      doc: "Outbound traffic does not use the Services' addresses.",
    },
    clusterServiceLoadBalancerHealthProbeMode: {
      type: oneOf('servicenodeport', 'shared'),
      default: 'servicenodeport',
      doc: '`shared` uses one probe for all Services whose traffic policy is `Cluster`.',
    },
    clusterServiceSharedLoadBalancerHealthProbePort: {
      type: values.integer(0, 65535),
      default: '10256',
      doc: "The shared probe's port.",
    },
    clusterServiceSharedLoadBalancerHealthProbePath: {
      type: text,
      default: '/healthz',
      doc: "The shared probe's path.",
    },
    tags: {
      type: tagList,
      doc: 'Added to the load balancers, the security group and the public IPs that Fairlead allocates.',
    },
    systemTags: {
      type: text,
      doc: 'A comma-separated list. With it, those resources lose each tag that is not configured and begins with none of these. Tags that record ownership stay.',
    },
    tagsMap: { type: tagMap, doc: 'The same, as a map. It beats `tags`.' },
  }),
  ...credentialKeys,
};

export const ONE_TENANT = 'Fairlead uses one tenant. Keep the network resources in it, and remove the key.';

/** Each is refused when it is set, with this advice. */
export const REFUSED_KEYS: Record<string, string> = {
  multipleStandardLoadBalancerConfigurations:
    'Fairlead keeps one public and one internal load balancer. Move the Services to those, and remove the key.',
  serviceGatewayEnabled: 'Fairlead builds Standard load balancers only. Remove the key.',
  extendedLocationName: 'Fairlead builds in regions only, not in edge zones.',
  auxiliaryTokenProvider: ONE_TENANT,
  aadMSIDataPlaneIdentityPath: 'Use workload identity, a managed identity, a secret or a certificate.',
};

/** Upstream's tuning, its caches, and what belongs to its other components. */
export const IDLE_KEYS =
  /^(cloudProvider(Backoff|RateLimit)\w*|\w+(RateLimit|InSeconds)|primary\w+SetName|useInstanceMetadata|cloudConfigType|userAgent|identitySystem|disableAvailabilitySetNodes|enable(VmssFlexNodes|MigrateToIPBasedBackendPoolAPI|IPTagMutationForExistingPublicIP|MinimumRetryAfter)|disableAPICallCache|maximumLoadBalancerRuleCount|putVMSSVMBatchSize|listVmssVirtualMachinesWithoutInstanceView|extendedLocationType|providerVault\w+|providerKey\w+)$/i;
