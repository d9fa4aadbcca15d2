import { KeyedLock, publishedAddresses, reconcileWith, serviceRef, uidName } from '@fairlead/core';
import type { Call, Cluster, LoadBalancer, Service } from '@fairlead/core';
import { annotations } from '../annotations.ts';
import type { Session } from '../api/session.ts';
import type { Machines } from '../machines.ts';
import { Addresses } from './addresses.ts';
import { Applier, statusOf } from './apply.ts';
import { check, checkEstate } from './checks.ts';
import { ownershipTerms } from './desired.ts';
import { Inventory } from './inventory.ts';
import { plan } from './planner.ts';
import { describe, findHolding, listOwned } from './reports.ts';

export function createLoadBalancer(session: Session, machines: Machines, cluster: Cluster): LoadBalancer {
  const inventory = new Inventory(session);
  const parts = { session, cluster, machines, inventory, addresses: new Addresses(session, inventory) };
  const applier = new Applier(parts);
  const reconciling = reconcileWith(
    { plan: (pass) => plan(parts, pass), apply: (draft, pass) => applier.apply(draft, pass) },
    session.runtime,
  );
  const addressLock = new KeyedLock();

  /** Services that share an address take turns, so that one never joins while another releases it. */
  function inTurn<T>(service: Service, call: Call | undefined, work: () => Promise<T>): Promise<T> {
    const addresses = new Set(
      [...publishedAddresses(service), ownershipTerms(service).pinned].filter((ip) => ip !== undefined),
    );
    return [...addresses]
      .sort()
      .reduce((inner, ip) => () => addressLock.run(ip, inner, call?.signal), work)();
  }

  const ensure: LoadBalancer['ensureLoadBalancer'] = (service, nodes, call) =>
    inTurn(service, call, () => reconciling.ensureLoadBalancer(service, nodes, call));
  return {
    ...reconciling,
    ensureLoadBalancer: ensure,
    updateLoadBalancer: ensure,
    ensureLoadBalancerDeleted: (service, call) =>
      inTurn(service, call, () => reconciling.ensureLoadBalancerDeleted(service, call)),
    getLoadBalancerName: (service) => uidName(serviceRef(service)),
    async getLoadBalancer(service, call = {}) {
      const holding = await findHolding(parts, service, call);
      const hostname = service.metadata.annotations?.[annotations.hostname.key]?.trim().toLowerCase();
      return (
        holding &&
        statusOf(
          holding.site.address.ipaddress,
          hostname,
          holding.rules.some(({ protocol }) => protocol === 'tcp-proxy'),
        )
      );
    },
    listOwned: (call = {}) => listOwned(parts, call),
    describeLoadBalancer: (service, call = {}) => describe(parts, service, call),
    checkEstate: (_, call = {}) => checkEstate(parts, call),
    check: (nodes, call = {}) => check(parts, nodes, call),
  };
}
