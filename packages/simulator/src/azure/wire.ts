/** ARM's JSON, as far as the simulator acts on it. Other fields are stored and echoed. */

export interface Ref {
  id: string;
}

export interface Child<Properties> {
  name: string;
  id?: string;
  properties: Properties;
}

export interface Body<Properties = object> {
  location?: string;
  tags?: Record<string, string>;
  sku?: { name?: string; tier?: string; capacity?: number };
  zones?: string[];
  properties: Properties;
}

export interface SecurityRule {
  access: string;
  direction: string;
  priority: number;
  protocol: string;
  description?: string;
  sourceAddressPrefix?: string;
  sourceAddressPrefixes?: string[];
  sourceApplicationSecurityGroups?: Ref[];
  sourcePortRange?: string;
  sourcePortRanges?: string[];
  destinationAddressPrefix?: string;
  destinationAddressPrefixes?: string[];
  destinationApplicationSecurityGroups?: Ref[];
  destinationPortRange?: string;
  destinationPortRanges?: string[];
}

export interface SecurityGroup {
  securityRules: Child<SecurityRule>[];
}

export interface PublicIp {
  ipAddress?: string;
  publicIPAddressVersion: string;
  publicIPAllocationMethod: string;
  idleTimeoutInMinutes?: number;
  publicIPPrefix?: Ref;
  ipTags?: { ipTagType: string; tag: string }[];
  dnsSettings?: { domainNameLabel?: string; fqdn?: string };
}

export interface Frontend {
  publicIPAddress?: Ref;
  subnet?: Ref;
  privateIPAddress?: string;
  privateIPAllocationMethod?: string;
  privateIPAddressVersion?: string;
}

export interface Rule {
  protocol: string;
  frontendPort: number;
  backendPort: number;
  enableFloatingIP?: boolean;
  disableOutboundSnat?: boolean;
  idleTimeoutInMinutes?: number;
  loadDistribution?: string;
  frontendIPConfiguration: Ref;
  backendAddressPool?: Ref;
  backendAddressPools?: Ref[];
  probe?: Ref;
}

export interface Probe {
  protocol: string;
  port: number;
  requestPath?: string;
  intervalInSeconds?: number;
  probeThreshold?: number;
  numberOfProbes?: number;
}

export interface Member {
  ipAddress?: string;
  virtualNetwork?: Ref;
  subnet?: Ref;
  adminState?: string;
  networkInterfaceIPConfiguration?: Ref;
}

export interface Pool {
  virtualNetwork?: Ref;
  /** Only the members that are addresses are stored. Interfaces name their own pools. */
  loadBalancerBackendAddresses?: Child<Member>[];
  /** The simulator's own record, by the IP configuration's id in lower case. Replies show it on the members. */
  nicAdminStates?: { id: string; adminState: string }[];
}

export interface LoadBalancer {
  frontendIPConfigurations: (Child<Frontend> & { zones?: string[] })[];
  backendAddressPools: Child<Pool>[];
  loadBalancingRules: Child<Rule>[];
  probes: Child<Probe>[];
  inboundNatRules: Child<
    Pick<Rule, 'protocol' | 'frontendPort' | 'frontendIPConfiguration' | 'backendAddressPool'>
  >[];
  outboundRules: Child<{ frontendIPConfigurations: Ref[]; backendAddressPool?: Ref }>[];
}

export interface IpConfiguration {
  primary?: boolean;
  privateIPAddress?: string;
  privateIPAddressVersion?: string;
  subnet?: Ref;
  privateIPAllocationMethod?: string;
  publicIPAddress?: Ref;
  /** Only in a scale set's profile. */
  publicIPAddressConfiguration?: { name: string; sku?: { name: string } };
  loadBalancerBackendAddressPools?: Ref[];
}

export interface Nic {
  primary?: boolean;
  virtualMachine?: Ref;
  ipConfigurations: Child<IpConfiguration>[];
}

export interface NicProfile {
  networkInterfaceConfigurations: Child<Nic>[];
  healthProbe?: Ref;
  networkApiVersion?: string;
}

export interface Subnet {
  addressPrefix?: string;
  addressPrefixes: string[];
  networkSecurityGroup?: Ref;
  privateLinkServiceNetworkPolicies: string;
}

export interface RouteTable {
  routes: Child<{ addressPrefix: string; nextHopType: string; nextHopIpAddress?: string }>[];
}

export interface PrivateLinkService {
  loadBalancerFrontendIpConfigurations: Ref[];
  ipConfigurations: Child<IpConfiguration>[];
  privateEndpointConnections: Child<object>[];
  visibility?: { subscriptions?: string[] };
}

export interface PublicIpPrefix {
  ipPrefix: string;
  prefixLength: number;
  publicIPAddressVersion: string;
}

export interface ErrorBody {
  code: string;
  message: string;
  details?: ErrorBody[];
}

export class ArmError extends Error {
  readonly status: number;
  readonly body: ErrorBody;
  readonly headers: Record<string, string> = {};

  constructor(status: number, code: string, message: string, detailCode?: string) {
    super(message);
    this.status = status;
    this.body = { code, message, details: detailCode ? [{ code: detailCode, message }] : [] };
  }

  toResponse(): Response {
    return Response.json({ error: this.body }, { status: this.status, headers: this.headers });
  }
}

/** One violation rejects a whole write. */
export function demand(
  condition: unknown,
  code: string,
  message: string,
  detail?: string,
): asserts condition {
  if (!condition) throw new ArmError(400, code, message, detail);
}

export const lower = (text: string | undefined) => (text ?? '').toLowerCase();
export const same = (a: string | undefined, b: string | undefined) => lower(a) === lower(b);
export const nameOf = (id: string) => id.slice(id.lastIndexOf('/') + 1);
/** The id of the resource that a child's id lies under. */
export const parentOf = (id: string) => id.split('/').slice(0, -2).join('/');
export const either = (one: string | undefined, several: string[] = []) => (one ? [one] : several);

export const poolsOf = ({ ipConfigurations }: Nic) =>
  ipConfigurations.flatMap(({ properties }) => properties.loadBalancerBackendAddressPools ?? []);

const PATH =
  /^\/subscriptions\/([^/]+)(?:\/resourcegroups\/([^/]+))?\/providers\/microsoft\.(network|compute)(?:\/(.+))?$/i;

/** `type` is a path's types without its names, such as `loadBalancers/backendAddressPools`. */
export function parsePath(pathname: string) {
  const [, subscription, group, provider, rest] = PATH.exec(pathname) ?? [];
  const [, whole] = /^\/subscriptions\/([^/]+)\/resources$/i.exec(pathname) ?? [];
  if (whole)
    return { subscription: whole, group, provider: 'Microsoft.Resources', type: 'resources', isList: true };
  const segments = rest?.split('/') ?? [];
  return {
    subscription,
    group,
    provider: same(provider, 'compute') ? 'Microsoft.Compute' : 'Microsoft.Network',
    type: segments.filter((_, at) => at % 2 === 0).join('/'),
    isList:
      segments.length % 2 === 1 &&
      !/^(instanceView|checkIpAddressAvailability)$/i.test(segments.at(-1) ?? ''),
  };
}

export function repeated<T>(items: T[], key: (item: T) => string): T | undefined {
  const seen = new Set<string>();
  return items.find((item) => seen.size === seen.add(key(item)).size);
}

export function checkName(name: string): void {
  const valid = /^[a-z0-9]([\w.-]{0,78}\w)?$/i.test(name);
  demand(valid, 'InvalidResourceName', `Resource name ${name} is invalid.`);
}

export function checkChildNames(children: { name: string }[]): void {
  for (const { name } of children) checkName(name);
  const twice = repeated(children, ({ name }) => lower(name));
  const message = `Resource has two child resources with the same name (${twice?.name}).`;
  demand(!twice, 'InvalidRequestFormat', message, 'DuplicateResourceName');
}

export function checkTags(tags: Record<string, string> = {}): void {
  const entries = Object.entries(tags);
  demand(entries.length <= 50, 'InvalidTag', `Too many tags: ${entries.length}; the maximum is 50.`);
  const twice = repeated(entries, ([key]) => lower(key));
  demand(!twice, 'DuplicateTagName', `Two tags are named ${twice?.[0]}, since case does not count.`);
  for (const [key, value] of entries) {
    const validKey = key.length <= 512 && !/[<>%&\\?/]/.test(key);
    demand(validKey, 'InvalidTagNameCharacters', `The tag name ${key} is invalid.`);
    demand(value.length <= 256, 'InvalidTagValueLength', `The value of tag ${key} is too long.`);
  }
}
