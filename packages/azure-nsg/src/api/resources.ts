import * as z from 'zod';

// A PUT replaces the whole resource, so every object here keeps the fields that it does not name.

const text = z.string().nullish();
const number = z.number().nullish();
const flag = z.boolean().nullish();
const reference = z.looseObject({ id: z.string() });
const references = z.array(reference).nullish();
const texts = z.array(z.string()).nullish();

const child = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.looseObject({ name: z.string(), properties: z.looseObject(shape) });

const resource = <Shape extends z.ZodRawShape>(shape: Shape) =>
  z.looseObject({
    id: z.string(),
    name: z.string(),
    etag: text,
    location: text,
    tags: z.record(z.string(), z.string()).nullish(),
    sku: z.looseObject({ name: text }).nullish(),
    zones: texts,
    properties: z.looseObject({ provisioningState: text, ...shape }),
  });

const securityRule = child({
  access: z.string(),
  direction: z.string(),
  priority: z.number(),
  protocol: z.string(),
  sourceAddressPrefix: text,
  sourceAddressPrefixes: texts,
  sourcePortRange: text,
  destinationAddressPrefix: text,
  destinationAddressPrefixes: texts,
  destinationPortRange: text,
  destinationPortRanges: texts,
});

export const securityGroup = resource({
  securityRules: z.array(securityRule),
  subnets: references,
  networkInterfaces: references,
});

export const publicIp = resource({
  ipAddress: text,
  publicIPAddressVersion: text,
  ipConfiguration: reference.nullish(),
  natGateway: reference.nullish(),
  publicIPPrefix: reference.nullish(),
  ipTags: z.array(z.looseObject({ ipTagType: text, tag: text })).nullish(),
  dnsSettings: z.looseObject({ domainNameLabel: text }).nullish(),
});

const frontend = child({
  publicIPAddress: reference.nullish(),
  subnet: reference.nullish(),
  privateIPAddress: text,
  privateIPAddressVersion: text,
});
const member = child({
  ipAddress: text,
  virtualNetwork: reference.nullish(),
  subnet: reference.nullish(),
  adminState: text,
  networkInterfaceIPConfiguration: reference.nullish(),
});
const pool = child({
  virtualNetwork: reference.nullish(),
  loadBalancerBackendAddresses: z.array(member).nullish(),
  backendIPConfigurations: references,
});
const probe = child({
  protocol: z.string(),
  port: z.number(),
  requestPath: text,
  intervalInSeconds: number,
  probeThreshold: number,
});
const rule = child({
  protocol: z.string(),
  frontendPort: z.number(),
  backendPort: number,
  enableFloatingIP: flag,
  frontendIPConfiguration: reference,
  backendAddressPool: reference.nullish(),
  probe: reference.nullish(),
});
const otherRules = z
  .array(z.looseObject({ properties: z.looseObject({ backendAddressPool: reference.nullish() }).nullish() }))
  .nullish();

export const loadBalancer = resource({
  frontendIPConfigurations: z.array(frontend).default([]),
  backendAddressPools: z.array(pool).default([]),
  loadBalancingRules: z.array(rule).default([]),
  probes: z.array(probe).default([]),
  outboundRules: otherRules,
  inboundNatRules: otherRules,
  inboundNatPools: otherRules,
});

export const subnet = resource({
  addressPrefix: text,
  addressPrefixes: texts,
  networkSecurityGroup: reference.nullish(),
  privateLinkServiceNetworkPolicies: text,
});

const subscriptions = z.looseObject({ subscriptions: texts }).nullish();
export const privateLink = resource({
  loadBalancerFrontendIpConfigurations: z.array(reference).default([]),
  ipConfigurations: z
    .array(child({ privateIPAddress: text, privateIPAllocationMethod: text, subnet: reference.nullish() }))
    .default([]),
  privateEndpointConnections: references,
  fqdns: texts,
  enableProxyProtocol: flag,
  visibility: subscriptions,
  autoApproval: subscriptions,
});

const tableRoute = child({ addressPrefix: text, nextHopType: z.string(), nextHopIpAddress: text });
export const routeTable = resource({ routes: z.array(tableRoute).default([]) });

/** A resource of which only the tags matter. */
export const tagged = resource({});

const nicShape = {
  primary: flag,
  virtualMachine: reference.nullish(),
  ipConfigurations: z.array(
    child({
      primary: flag,
      privateIPAddress: text,
      privateIPAddressVersion: text,
      subnet: reference.nullish(),
      publicIPAddress: reference.nullish(),
      loadBalancerBackendAddressPools: references,
    }),
  ),
};
const nicProfile = z.looseObject({ networkInterfaceConfigurations: z.array(child(nicShape)) });

export const nic = resource(nicShape);

/** A machine of its own, or an instance of a scale set. */
export const machine = resource({
  hardwareProfile: z.looseObject({ vmSize: text }).nullish(),
  osProfile: z.looseObject({ computerName: text }).nullish(),
  networkProfile: z
    .looseObject({
      networkInterfaces: z
        .array(reference.extend({ properties: z.looseObject({ primary: flag }).nullish() }))
        .nullish(),
    })
    .nullish(),
  networkProfileConfiguration: nicProfile.nullish(),
  /** Only on a machine of a Flexible scale set. */
  virtualMachineScaleSet: reference.nullish(),
  availabilitySet: reference.nullish(),
  instanceView: z
    .looseObject({ platformFaultDomain: number, statuses: z.array(z.looseObject({ code: text })).nullish() })
    .nullish(),
});

export const scaleSet = resource({
  orchestrationMode: text,
  virtualMachineProfile: z.looseObject({ networkProfile: nicProfile.nullish() }).nullish(),
});

export type Resource = z.infer<ReturnType<typeof resource<Record<never, never>>>>;
/** A network security group as ARM's REST API gives it. */
export type SecurityGroup = z.infer<typeof securityGroup>;
export type SecurityRule = z.infer<typeof securityRule>;
export type PublicIp = z.infer<typeof publicIp>;
export type Subnet = z.infer<typeof subnet>;
export type RouteTable = z.infer<typeof routeTable>;
export type TableRoute = z.infer<typeof tableRoute>;
export type PrivateLink = z.infer<typeof privateLink>;
export type Balancer = z.infer<typeof loadBalancer>;
export type Frontend = z.infer<typeof frontend>;
export type Member = z.infer<typeof member>;
export type Pool = z.infer<typeof pool>;
export type Probe = z.infer<typeof probe>;
export type Rule = z.infer<typeof rule>;
export type Nic = z.infer<typeof nic>;
export type NicProfile = z.infer<typeof nicProfile>;
export type Machine = z.infer<typeof machine>;
export type ScaleSet = z.infer<typeof scaleSet>;

/** ARM has three final states, and leaves the names of the others to each provider. */
export const isBusy = (resource: Resource | undefined) =>
  !/^(succeeded|failed|canceled|)$/i.test(resource?.properties.provisioningState ?? '');
export const hasFailed = (resource: Resource | undefined) =>
  /^(failed|canceled)$/i.test(resource?.properties.provisioningState ?? '');

export function withProperties<R extends { properties: object }>(
  resource: R,
  changes: Partial<R['properties']>,
): R {
  return { ...resource, properties: { ...resource.properties, ...changes } };
}
