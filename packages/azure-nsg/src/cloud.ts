import { checkClusterId, FairleadError, reconcileWith, serviceRef, uidName } from '@fairlead/core';
import type { Cloud, CloudOptions, LoadBalancer } from '@fairlead/core';
import { check, checkEstate } from './balancer/checks.ts';
import { Estate } from './balancer/estate.ts';
import { describe, findSeats, listOwned } from './balancer/inventory.ts';
import { createReconciler } from './balancer/reconciler.ts';
import { createInstances } from './compute/instances.ts';
import { Machines } from './compute/machines.ts';
import { connect, type AzureOptions } from './connection.ts';

function createLoadBalancer(estate: Estate): LoadBalancer {
  return {
    ...reconcileWith(createReconciler(estate), estate.connection.arm.runtime),
    getLoadBalancerName: (service) => uidName(serviceRef(service)),
    async getLoadBalancer(service, call = {}) {
      const { seats } = await findSeats(estate, service, call);
      const rank = (family: string) => service.spec.ipFamilies?.indexOf(family) ?? 0;
      const ingress = seats
        .toSorted((a, b) => rank(a.family) - rank(b.family))
        .flatMap(({ address }) => (address ? { ip: address } : []));
      return ingress.length > 0 ? { ingress } : undefined;
    },
    listOwned: (call = {}) => listOwned(estate, call),
    describeLoadBalancer: (service, call = {}) => describe(estate, service, call),
    check: (nodes, call = {}) => check(estate, nodes, call.services?.() ?? [], call),
    checkEstate: (services, call = {}) => checkEstate(estate, services, call),
  };
}

/** The whole backend, from an azure.json: addresses, load balancers, security rules and instances. */
export async function createAzureCloud(options: CloudOptions & AzureOptions): Promise<Cloud> {
  const { cluster } = options;
  checkClusterId(cluster.id);
  if (!/^[a-z0-9][\w.-]{0,65}$/i.test(cluster.name)) {
    throw new FairleadError('config', "the cluster's name cannot be part of an Azure resource's name", {
      fix: 'Use up to 66 letters, digits, dots, dashes and underscores.',
    });
  }
  const connection = await connect(options);
  const machines = new Machines(connection);
  return {
    name: 'azure',
    loadBalancer: createLoadBalancer(new Estate(connection, cluster, machines)),
    instances: createInstances(machines),
    warnings: connection.warnings,
    close: () => connection.close(),
  };
}
