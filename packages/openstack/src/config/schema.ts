import {
  FairleadError,
  values,
  type IniSchema,
  type SettingValues,
  type Settings,
  type ValueType,
} from '@fairlead/core';

const { text, secret, boolean, duration } = values;

const atLeast = (leastMs: number): ValueType<number> => ({
  ...duration,
  parse(value) {
    const ms = duration.parse(value);
    if (ms >= leastMs) return ms;
    throw new FairleadError('invalid', `it must be at least ${leastMs / 1000}s`);
  },
});

const interfaces = values.oneOf('public', 'internal', 'admin');
const endpointType: typeof interfaces = {
  ...interfaces,
  parse: (value) => interfaces.parse(value.replace(/URL$/i, '')),
};

const authUrl: ValueType<string> = {
  ...values.url,
  parse(value) {
    const { username, password, search, hash } = new URL(values.url.parse(value));
    if (username + password + search + hash === '') return value.trim();
    throw new FairleadError('invalid', 'it must hold no user name, password, query or fragment');
  },
};

export const globalKeys = {
  authUrl: { key: 'auth-url', type: authUrl, doc: 'Keystone, with or without `/v3`.' },
  username: { key: 'username', type: text, doc: 'The user, by name. It needs a domain.' },
  userId: { key: 'user-id', type: text, doc: 'The user, by id. It wins over `username`.' },
  password: { key: 'password', type: secret, doc: "The user's password." },
  tenantId: {
    key: 'tenant-id',
    aliases: ['project-id'],
    type: text,
    doc: 'The project, by id. It wins over `tenant-name`.',
  },
  tenantName: {
    key: 'tenant-name',
    aliases: ['project-name'],
    type: text,
    doc: 'The project, by name. It needs a domain.',
  },
  domainId: {
    key: 'domain-id',
    type: text,
    doc: 'The domain of both user and project, unless they have their own.',
  },
  domainName: { key: 'domain-name', type: text, doc: 'The same, by name.' },
  userDomainId: { key: 'user-domain-id', type: text, doc: "The user's domain." },
  userDomainName: { key: 'user-domain-name', type: text, doc: 'The same, by name.' },
  tenantDomainId: {
    key: 'tenant-domain-id',
    aliases: ['project-domain-id'],
    type: text,
    doc: "The project's domain.",
  },
  tenantDomainName: {
    key: 'tenant-domain-name',
    aliases: ['project-domain-name'],
    type: text,
    doc: 'The same, by name.',
  },
  applicationCredentialId: {
    key: 'application-credential-id',
    type: text,
    doc: 'An application credential, by id.',
  },
  applicationCredentialName: {
    key: 'application-credential-name',
    type: text,
    doc: 'The same, by name. It needs the user.',
  },
  applicationCredentialSecret: { key: 'application-credential-secret', type: secret, doc: 'Its secret.' },
  trustId: { key: 'trust-id', type: text, doc: 'A trust, which replaces the project as the scope.' },
  trusteeId: { key: 'trustee-id', type: text, doc: 'With a trust, it replaces `user-id`.' },
  trusteePassword: { key: 'trustee-password', type: secret, doc: 'With a trust, it replaces `password`.' },
  token: { key: 'token', type: secret, doc: 'An existing token. It is tried before any other secret.' },
  region: {
    key: 'region',
    type: text,
    doc: "Picks the catalog's endpoints, and labels the Nodes. Unset, the first endpoint is used.",
  },
  endpointType: {
    key: 'os-endpoint-type',
    type: endpointType,
    doc: 'Which endpoints to use. Unset, the public ones.',
  },
  caFile: {
    key: 'ca-file',
    type: text,
    doc: "PEM certificates that replace the system's roots. An intermediate CA is enough.",
  },
  certFile: { key: 'cert-file', type: text, doc: 'A PEM client certificate.' },
  keyFile: { key: 'key-file', type: text, doc: 'Its private key.' },
  tlsInsecure: { key: 'tls-insecure', type: text, doc: 'Exactly `true` turns certificate checks off.' },
  useClouds: { key: 'use-clouds', type: boolean, doc: 'Fills the keys that are not set from clouds.yaml.' },
  cloudsFile: { key: 'clouds-file', type: text, doc: 'Where clouds.yaml is.' },
  cloud: { key: 'cloud', type: text, doc: 'The entry of clouds.yaml to use.' },
} satisfies Settings;

const placementKeys = {
  floatingNetworkId: {
    key: 'floating-network-id',
    type: text,
    doc: 'The external network that floating IPs come from.',
  },
  floatingSubnetId: { key: 'floating-subnet-id', type: text, doc: 'The subnet that floating IPs come from.' },
  floatingSubnet: {
    key: 'floating-subnet',
    type: text,
    doc: 'That subnet by name: a glob, or `~` and a regular expression. A leading `!` negates.',
  },
  floatingSubnetTags: {
    key: 'floating-subnet-tags',
    type: text,
    doc: 'That subnet by tags: any of `a,b`, or all of `&a,b`. A leading `!` negates.',
  },
  networkId: { key: 'network-id', type: text, doc: "The network of a load balancer's private address." },
  subnetId: { key: 'subnet-id', type: text, doc: "The subnet of a load balancer's private address." },
  memberSubnetId: { key: 'member-subnet-id', type: text, doc: 'The subnet on which the nodes are reached.' },
} satisfies Settings;

const loadBalancerKeys = {
  enabled: { key: 'enabled', type: boolean, default: 'true', doc: 'False leaves Services alone.' },
  useOctavia: {
    key: 'use-octavia',
    type: boolean,
    doc: 'Octavia, or else Neutron LBaaS. Unset, the catalog decides.',
  },
  lbVersion: {
    key: 'lb-version',
    type: values.oneOf('v1', 'v2'),
    doc: 'The version of the load balancing API. Octavia is `v2`.',
  },
  lbProvider: {
    key: 'lb-provider',
    type: values.textOrBlank,
    default: 'amphora',
    doc: "Octavia's provider. Blank takes the cloud's default.",
  },
  lbMethod: {
    key: 'lb-method',
    type: values.oneOf('ROUND_ROBIN', 'LEAST_CONNECTIONS', 'SOURCE_IP', 'SOURCE_IP_PORT'),
    doc: 'The algorithm. Unset, `ROUND_ROBIN`, or `SOURCE_IP_PORT` on OVN.',
  },
  ...placementKeys,
  internalLb: { key: 'internal-lb', type: boolean, default: 'false', doc: 'Makes every Service internal.' },
  createMonitor: { key: 'create-monitor', type: boolean, doc: 'Gives each pool a health monitor.' },
  monitorDelayMs: {
    key: 'monitor-delay',
    type: atLeast(1000),
    default: '5s',
    doc: 'The time between checks, cut to whole seconds.',
  },
  monitorTimeoutMs: {
    key: 'monitor-timeout',
    type: atLeast(1000),
    default: '3s',
    doc: 'How long a check may take, cut to whole seconds.',
  },
  monitorMaxRetries: {
    key: 'monitor-max-retries',
    type: values.integer(1, 10),
    default: '1',
    doc: 'Good checks before a member is up.',
  },
  monitorMaxRetriesDown: {
    key: 'monitor-max-retries-down',
    type: values.integer(1, 10),
    default: '3',
    doc: 'Failed checks before a member is down.',
  },
  manageSecurityGroups: {
    key: 'manage-security-groups',
    type: boolean,
    default: 'false',
    doc: 'Keeps a security group for each Service.',
  },
  nodeSecurityGroup: {
    key: 'node-security-group',
    type: text,
    doc: "The id of the nodes' security group, for Neutron LBaaS v2.",
  },
  nodeSelector: {
    key: 'node-selector',
    type: text,
    doc: 'Labels that a member node must have, as `key=value,key`.',
  },
  cascadeDelete: {
    key: 'cascade-delete',
    type: boolean,
    default: 'true',
    doc: 'Deletes a load balancer and its parts in one request.',
  },
  flavorId: { key: 'flavor-id', type: text, doc: 'The flavor of new load balancers.' },
  availabilityZone: { key: 'availability-zone', type: text, doc: 'The zone of new load balancers.' },
  enableIngressHostname: {
    key: 'enable-ingress-hostname',
    type: boolean,
    default: 'false',
    doc: 'With PROXY protocol, the status holds a host name, not an address.',
  },
  ingressHostnameSuffix: {
    key: 'ingress-hostname-suffix',
    type: values.hostname,
    default: 'nip.io',
    doc: 'What follows the address in that name.',
  },
  defaultTlsContainerRef: {
    key: 'default-tls-container-ref',
    type: text,
    doc: 'Terminates TLS for every Service, with this certificate.',
  },
  containerStore: {
    key: 'container-store',
    type: text,
    default: 'barbican',
    doc: 'Any other value skips looking the certificate up.',
  },
  maxSharedLb: {
    key: 'max-shared-lb',
    type: values.integer(0),
    default: '2',
    doc: 'How many Services may share a load balancer.',
  },
  providerRequiresSerialApiCalls: {
    key: 'provider-requires-serial-api-calls',
    type: boolean,
    default: 'false',
    doc: 'Creates each part and each member with a request of its own.',
  },
} satisfies Settings;

const networkingKeys = {
  ipv6SupportDisabled: {
    key: 'ipv6-support-disabled',
    type: boolean,
    default: 'false',
    doc: 'Leaves IPv6 addresses off the Nodes.',
  },
  publicNetworkNames: {
    key: 'public-network-name',
    type: values.repeated(text),
    doc: "Addresses on these networks are a Node's ExternalIP.",
  },
  internalNetworkNames: {
    key: 'internal-network-name',
    type: values.repeated(text),
    doc: "Only these networks give a Node's InternalIP.",
  },
  addressSortOrder: {
    key: 'address-sort-order',
    type: text,
    doc: "CIDRs, separated by commas, that order a Node's addresses.",
  },
} satisfies Settings;

export const cloudConfSchema = {
  sections: {
    Global: { keys: globalKeys },
    Networking: { keys: networkingKeys },
    LoadBalancer: { keys: loadBalancerKeys },
    LoadBalancerClass: { keys: placementKeys, labelled: true },
    Metadata: {
      keys: {
        searchOrder: {
          key: 'search-order',
          type: values.list(values.oneOf('configDrive', 'metadataService')),
          doc: 'Checked, and has no effect.',
        },
        requestTimeoutMs: {
          key: 'request-timeout',
          type: duration,
          default: '60s',
          doc: 'The deadline of every OpenStack request.',
        },
      },
    },
    Route: {
      keys: {
        routerId: { key: 'router-id', type: text, doc: "The router that gets a route for each node's pods." },
      },
    },
  },
  retired: ['BlockStorage', 'Global.secret-name', 'Global.secret-namespace', 'Global.kubeconfig-path'],
} as const satisfies IniSchema;

export type GlobalSettings = Partial<SettingValues<typeof globalKeys>>;
export type NetworkingSettings = SettingValues<typeof networkingKeys>;
export type LoadBalancerSettings = SettingValues<typeof loadBalancerKeys>;
export type LoadBalancerClass = SettingValues<typeof placementKeys>;
