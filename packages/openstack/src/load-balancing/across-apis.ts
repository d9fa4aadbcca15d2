import {
  serviceRef,
  type LoadBalancer,
  type OwnedResource,
  type Service,
  type ServiceCall,
} from '@fairlead/core';
import { mergeListings } from './listing.ts';

const STANDINGS: OwnedResource['standing'][] = ['suspect', 'kept', 'owned'];

/** Two APIs of one cloud as one backend. A Service goes to `chosen`, unless it has a load balancer only on `other`. */
export function acrossApis(chosen: LoadBalancer, other: LoadBalancer): LoadBalancer {
  /** The UIDs of the Services that are known to be on the chosen API. */
  const settled = new Set<string>();

  // A look-up that fails must not pass for "none there", so it fails the call.
  async function homeOf(service: Service, call?: ServiceCall): Promise<LoadBalancer> {
    if (settled.has(serviceRef(service).uid) || !(await other.getLoadBalancer(service, call))) return chosen;
    // Neutron's proxy for Octavia shows the same load balancers on both.
    return (await chosen.getLoadBalancer(service, call)) ? chosen : other;
  }

  /** The home comes first: the two share floating IPs and groups, which must go with their load balancer. */
  async function both(service: Service, call?: ServiceCall): Promise<LoadBalancer[]> {
    return (await homeOf(service, call)) === chosen ? [chosen, other] : [other, chosen];
  }

  const ensure: LoadBalancer['ensureLoadBalancer'] = async (service, nodes, call) => {
    const home = await homeOf(service, call);
    const outcome = await home.ensureLoadBalancer(service, nodes, call);
    if (home === chosen) settled.add(serviceRef(service).uid);
    return outcome;
  };

  return {
    getLoadBalancerName: (service) => chosen.getLoadBalancerName(service),
    getLoadBalancer: async (service, call) =>
      (await chosen.getLoadBalancer(service, call)) ?? other.getLoadBalancer(service, call),
    ensureLoadBalancer: ensure,
    updateLoadBalancer: ensure,
    planLoadBalancer: async (service, nodes, call) =>
      (await homeOf(service, call)).planLoadBalancer(service, nodes, call),
    describeLoadBalancer: async (service, call) =>
      (await homeOf(service, call)).describeLoadBalancer?.(service, call),
    async ensureLoadBalancerDeleted(service, call) {
      for (const backend of await both(service, call)) await backend.ensureLoadBalancerDeleted(service, call);
      settled.delete(serviceRef(service).uid);
    },
    planLoadBalancerDeletion: async (service, call) =>
      (await homeOf(service, call)).planLoadBalancerDeletion(service, call),
    async listOwned(call) {
      const listed = (await Promise.all([other.listOwned(call), chosen.listOwned(call)])).flat();
      const surestLast = listed.toSorted(
        (a, b) => STANDINGS.indexOf(a.standing) - STANDINGS.indexOf(b.standing),
      );
      return [...new Map(surestLast.map((resource) => [resource.id, resource])).values()];
    },
    warmPool: chosen.warmPool,
    async listBalancers(call) {
      const lists = await Promise.all([other.listBalancers?.(call), chosen.listBalancers?.(call)]);
      return mergeListings(lists.flatMap((rows) => rows ?? []));
    },
    readQuotas: async (call) => (await chosen.readQuotas?.(call)) ?? [],
    check: async (nodes, call) => (await chosen.check?.(nodes, call)) ?? [],
    async checkEstate(services, call) {
      const homes = await Promise.all(services.map((service) => homeOf(service, call)));
      for (const backend of [chosen, other]) {
        const own = services.filter((_, index) => homes[index] === backend);
        if (backend === chosen || own.length > 0) await backend.checkEstate?.(own, call);
      }
    },
  };
}
