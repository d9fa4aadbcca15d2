import { cidrContains, FairleadError, familyOf, nodeAddresses, unlessMissing } from '@fairlead/core';
import type { Call, IpFamily, Node } from '@fairlead/core';
import { serviceKey } from '@fairlead/core/internal';
import type { Balancer, BalancerDraft, Subnet } from '@fairlead/openstack';
import type { MemberSubnet } from '@fairlead/openstack/internal';
import type { Context } from '../api/context.ts';
import type { Features } from '../features.ts';
import type { Spec } from '../parse.ts';
import { parseServiceTag, vipsOf } from '../balancer-use.ts';

/** Where a load balancer's private addresses are, or will be. */
export interface Placement {
  /** The primary VIP's comes first. */
  families: IpFamily[];
  /** Those of the VIPs' subnets that the project can see. */
  subnets: Subnet[];
  /** For a create. */
  draft: BalancerDraft;
}

/** The provider that a new load balancer gets. Blank until a create has shown the cloud's default. */
export const providerFor = ({ defaults }: Context, spec: Spec) =>
  spec.config.lbProvider || (spec.flavorId ? '' : (defaults.provider ?? ''));

/** All that Octavia fixes at creation. */
export const placedDraft = (spec: Spec, features: Features, { draft }: Placement): BalancerDraft => ({
  ...draft,
  provider: spec.config.lbProvider || undefined,
  flavor_id: (features.flavors && spec.flavorId) || undefined,
  availability_zone: (features.zones && spec.availabilityZone) || undefined,
});

export async function presentPlacement(
  { topology }: Context,
  balancer: Balancer,
  call: Call,
): Promise<Placement> {
  const vips = vipsOf(balancer);
  const subnets = await Promise.all(
    vips.map(({ subnetId }) => unlessMissing(topology.subnet(subnetId, call))),
  );
  return {
    families: vips.map(({ address }) => familyOf(address)),
    subnets: subnets.filter((one) => one !== undefined),
    draft: {},
  };
}

/** Whether the Service names a subnet that would not have given this load balancer. */
export async function namesOtherSubnet(
  { topology }: Context,
  { own: { subnetId }, given }: Spec,
  balancer: Balancer,
  call: Call,
): Promise<boolean> {
  if (!subnetId || given.portId || vipsOf(balancer).some((vip) => vip.subnetId === subnetId)) return false;
  // One of the other family stands for its network.
  const subnet = await unlessMissing(topology.subnet(subnetId, call));
  return (
    subnet?.network_id !== balancer.vip_network_id || familyOf(subnet.cidr) === familyOf(balancer.vip_address)
  );
}

function refused(message: string, fix: string) {
  return new FairleadError('refused', message, { fix, retryable: true });
}

export async function newPlacement(
  context: Context,
  spec: Spec,
  features: Features,
  call: Call,
): Promise<Placement> {
  if (spec.given.portId) return placeOnPort(context, spec.given.portId, call);
  const [family, second] = spec.families;
  const pinned = spec.pinnedVip;
  // A rebuilt load balancer takes its published private addresses again.
  const addresses = [pinned ?? [], spec.published].flat();
  const addressOn = ({ cidr }: Subnet) => addresses.find((address) => cidrContains(cidr, address));

  const choices = await primarySubnets(context, spec, call);
  const primary = choices.find(addressOn) ?? choices[0];
  if (!primary) {
    throw refused(
      `no ${family} subnet was found for the load balancer`,
      'Set subnet-id in the config, or as an annotation.',
    );
  }
  const extra =
    second && features.additionalVips ? await context.topology.inFamily(primary, second, call) : undefined;
  // OVN gives each VIP a port of its own, and the floating IP goes on the first one's.
  const [main, other] = extra && features.ovn && family === 'IPv6' ? [extra, primary] : [primary, extra];
  const subnets = other ? [main, other] : [main];
  if (pinned && !subnets.some(({ cidr }) => cidrContains(cidr, pinned))) {
    throw refused(
      `spec.loadBalancerIP ${pinned} is not in the load balancer's subnet ${primary.cidr}`,
      'Choose a free address of that subnet.',
    );
  }
  // Among a network's subnets Octavia knows best which has room, unless more depends on the choice.
  const free =
    choices.length > 1 &&
    family === 'IPv4' &&
    !extra &&
    !addressOn(primary) &&
    !context.config.manageSecurityGroups;
  const draft = {
    ...(free ? { vip_network_id: primary.network_id } : { vip_subnet_id: main.id }),
    vip_address: addressOn(main),
    additional_vips: other && [{ subnet_id: other.id, ip_address: addressOn(other) }],
  };
  return { families: subnets.map(({ cidr }) => familyOf(cidr)), subnets, draft };
}

async function primarySubnets({ topology }: Context, spec: Spec, call: Call): Promise<Subnet[]> {
  const {
    subnetId,
    networkId,
    own,
    families: [family],
  } = spec;
  const subnet = subnetId ? await topology.subnet(subnetId, call) : undefined;
  // A Service that names only a network overrides the config's subnet on another one.
  const overridden = own.networkId !== undefined && !own.subnetId && subnet?.network_id !== networkId;
  if (networkId && (!subnet || overridden)) {
    return (await topology.subnetsOf(networkId, call)).filter(({ cidr }) => familyOf(cidr) === family);
  }
  const found = subnet
    ? await topology.inFamily(subnet, family, call)
    : await topology.subnetOfNodes(
        spec.nodes.map(({ node }) => node),
        family,
        call,
      );
  return found ? [found] : [];
}

async function placeOnPort({ openstack, topology }: Context, portId: string, call: Call): Promise<Placement> {
  const [port] = await topology.portsWithIds([portId], call);
  const [fixed] = port?.fixed_ips ?? [];
  const fix = 'Set the port-id annotation to a free port with an address.';
  if (!port || !fixed) throw refused(`port ${portId} does not exist, or has no address`, fix);
  // Octavia would take it, and replace its security groups.
  const [balancer] = await openstack.octavia.loadBalancers.all({ vip_port_id: portId }, call);
  const service = parseServiceTag(balancer?.name ?? '');
  if (service) throw refused(`port ${portId} is in use by Service ${serviceKey(service)}`, fix);
  const user = balancer?.id ?? (port.device_owner === 'Octavia' ? '' : port.device_id);
  if (user) throw refused(`port ${portId} is in use by ${user}`, fix);
  const subnet = await topology.subnet(fixed.subnet_id, call);
  return {
    families: [familyOf(subnet.cidr)],
    subnets: [subnet],
    draft: { vip_port_id: portId, vip_subnet_id: subnet.id },
  };
}

/** One for the Service's first family, and one for its second if the load balancer has that too. */
export async function memberSubnets(
  { topology }: Context,
  spec: Spec,
  placement: Placement,
  features: Features,
  call: Call,
): Promise<MemberSubnet[]> {
  const nodes = spec.nodes.map(({ node }) => node);
  const families = spec.families.filter(
    (family, index) => index === 0 || placement.families.includes(family),
  );
  const find = async (family: IpFamily): Promise<MemberSubnet> => {
    const vip = placement.subnets.find(({ cidr }) => familyOf(cidr) === family);
    let subnet;
    if (spec.memberSubnetId)
      subnet = await topology.inFamily(await topology.subnet(spec.memberSubnetId, call), family, call);
    else if (vip && holdsNode(vip, nodes)) subnet = vip;
    else if (!spec.networkId || features.ovn) subnet = await topology.subnetOfNodes(nodes, family, call);
    // A member without a subnet is reached from the VIP's, and OVN refuses one that lies outside it.
    return { family, id: subnet?.id, cidr: (subnet ?? vip)?.cidr };
  };
  return Promise.all(families.map(find));
}

function holdsNode({ cidr }: Subnet, nodes: readonly Node[]): boolean {
  return nodes.some((node) =>
    nodeAddresses(node, familyOf(cidr)).some((address) => cidrContains(cidr, address)),
  );
}
