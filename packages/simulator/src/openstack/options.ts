import type { SimulatorOptions } from '../cloud.ts';

const RELEASES = {
  newest: { octaviaVersion: '2.30', neutronRelease: 29, novaVersion: '2.104', rangesFollowFirstVip: false },
  zed: { octaviaVersion: '2.26', neutronRelease: 21, novaVersion: '2.93', rangesFollowFirstVip: true },
};

/** What can be changed while the cloud runs, through `behaviour`. */
export interface Behaviour {
  /** Older versions reject newer fields and values. The OVN provider is of the same release. */
  octaviaVersion: string;
  /** Neutron's major version. */
  neutronRelease: number;
  /** Nova's newest microversion. */
  novaVersion: string;
  /** The most bytes in a body for Octavia. Undefined follows the release: 114,688 from API 2.28. */
  octaviaBodyLimit: number | undefined;
  /** The most bytes in a body for Neutron, which has no limit unless a proxy sets one. */
  neutronBodyLimit: number;
  /** The most characters in a path and its query. */
  longestUrl: number;
  /** Requests that policy answers with 403: regular expressions for labels, as in `requestCounts()`. */
  forbidden: (string | RegExp)[];
  /** Neutron's policy answers 403 to every tag write. */
  forbidTags: boolean;
  /** Octavia 11.0.0, 11.0.1 and 12.0.0: `allowed_cidrs` must all be of the first VIP's family. */
  rangesFollowFirstVip: boolean;
  /** Octavia 12.0.0 to 14.0.0: a single-call create fails if a listener has `allowed_cidrs`. */
  rangesFailSingleCall: boolean;
  /** The OVN provider finds no port to probe from, so a new monitor ends in ERROR and never probes. */
  ovnMonitorsFail: boolean;
  /** Octavia cannot fetch what Barbican shows to the caller, as under an application credential on Octavia 11. */
  secretsUnreadable: boolean;
  /** The least length of a new token. */
  tokenLength: number;
  /** What a create without a `provider` gets. */
  defaultProvider: string;
  /** 60 before Neutron 19. */
  neutronTagLength: number;
  /** Octavia 11.0.0: a single-call create leaves every child in PENDING_CREATE. */
  stuckChildren: boolean;
  /** New load balancers end in ERROR. */
  noCapacity: boolean;
  /** The kinds of part, such as `member`, that the LBaaS agent fails to put in force. They end in ERROR. */
  failingParts: string[];
  /** Neutron's policy lets a tenant ask for a particular floating address. */
  mayChooseAddress: boolean;
  /** The longest page of Octavia and Nova. */
  pageSize: number;
  neutronPageSize: number;
  tokenTtlMs: number;
  /** Aliases of the Neutron extensions that this cloud lacks. */
  hiddenExtensions: string[];
  /** For each project, by the service's own name for the resource. What is absent is unlimited. */
  quotas: Record<string, number>;
}

export interface OpenStackOptions extends SimulatorOptions, Partial<Behaviour> {
  /** The default, `newest`, is Keystone 30, Neutron 29, Octavia 19 and Nova 34. */
  release?: keyof typeof RELEASES | undefined;
  /** The default is `octavia`. */
  api?: 'octavia' | 'lbaas-v2' | 'lbaas-v1' | 'none' | undefined;
  /** Another external network is listed first, and no router leads to it. */
  twoExternalNetworks?: boolean | undefined;
  /** Neutron serves LBaaS v2 beside Octavia. */
  alsoLbaasV2?: boolean | undefined;
  /** LBaaS v2 as it was in Liberty. */
  liberty?: boolean | undefined;
  /** The provider that `cloudConfig` names. Octavia always has both. */
  lbProvider?: 'amphora' | 'ovn' | undefined;
  /** The nodes' own group admits nothing, so that managed groups matter. The default is true for OVN. */
  closedNodePorts?: boolean | undefined;
  /** The project's default group, which an LBaaS VIP port starts with, admits anyone. The default is true for v1. */
  openDefaultGroup?: boolean | undefined;
  /** Nova has `reclaim_instance_interval`, and keeps a deleted server as SOFT_DELETED. */
  softDelete?: boolean | undefined;
  /** The nodes' network has an IPv6 subnet too. */
  dualStack?: boolean | undefined;
  /** False leaves the key manager out of the catalog. */
  barbican?: boolean | undefined;
}

/** LBaaS v1 ended with Mitaka, before Neutron had these. */
function laterExtensions({ api, liberty }: OpenStackOptions): string[] {
  const afterMitaka = ['standard-attr-tag', 'revision-if-match', 'port-security-groups-filtering'];
  return liberty ? [...afterMitaka, 'standard-attr-description'] : api === 'lbaas-v1' ? afterMitaka : [];
}

/** Each LBaaS runs on the last Neutron that had it. */
function lbaasRelease({ api, liberty }: OpenStackOptions): number | undefined {
  if (liberty) return 7;
  if (api === 'lbaas-v1') return 8;
  return api === 'lbaas-v2' ? 14 : undefined;
}

export function behaviourOf(options: OpenStackOptions): Behaviour {
  const release = RELEASES[options.release ?? 'newest'];
  const neutronRelease = options.neutronRelease ?? lbaasRelease(options) ?? release.neutronRelease;
  return {
    octaviaVersion: options.octaviaVersion ?? release.octaviaVersion,
    neutronRelease,
    novaVersion: options.novaVersion ?? release.novaVersion,
    octaviaBodyLimit: options.octaviaBodyLimit,
    neutronBodyLimit: options.neutronBodyLimit ?? Infinity,
    longestUrl: options.longestUrl ?? 8192,
    forbidden: [...(options.forbidden ?? [])],
    forbidTags: options.forbidTags ?? false,
    rangesFollowFirstVip: options.rangesFollowFirstVip ?? release.rangesFollowFirstVip,
    rangesFailSingleCall: options.rangesFailSingleCall ?? false,
    ovnMonitorsFail: options.ovnMonitorsFail ?? false,
    secretsUnreadable: options.secretsUnreadable ?? false,
    tokenLength: options.tokenLength ?? 0,
    defaultProvider: options.defaultProvider ?? 'amphora',
    neutronTagLength: options.neutronTagLength ?? (neutronRelease < 19 ? 60 : 255),
    stuckChildren: options.stuckChildren ?? false,
    noCapacity: options.noCapacity ?? false,
    failingParts: [...(options.failingParts ?? [])],
    mayChooseAddress: options.mayChooseAddress ?? false,
    pageSize: options.pageSize ?? 1000,
    neutronPageSize: options.neutronPageSize ?? Infinity,
    tokenTtlMs: options.tokenTtlMs ?? 3_600_000,
    hiddenExtensions: [...laterExtensions(options), ...(options.hiddenExtensions ?? [])],
    quotas: { ...options.quotas },
  };
}

export const closesNodePorts = ({ closedNodePorts, lbProvider }: OpenStackOptions) =>
  closedNodePorts ?? lbProvider === 'ovn';
