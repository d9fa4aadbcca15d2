import { createEngine, FairleadError, serviceRef, uidName } from '@fairlead/core';
import { checkClusterId } from '@fairlead/core/internal';
import type { Cloud, CloudOptions, LoadBalancer } from '@fairlead/core';
import { createInstances } from './compute/instances.ts';
import { isUnmanaged, Machines } from './compute/machines.ts';
import { openConnection, type AzureOptions } from './connection.ts';
import { diff } from './diff/index.ts';
import { execute } from './execute/index.ts';
import { describe, statusOf } from './inspect/describe.ts';
import { check, checkEstate, readQuotas } from './inspect/doctor.ts';
import { listOwned } from './inspect/inventory.ts';
import { listBalancers } from './inspect/listing.ts';
import { adoption } from './observe/adoption.ts';
import { facts } from './facts.ts';
import { observe, type Observed } from './observe/index.ts';
import { addressesOf } from './observe/pools.ts';
import { capabilities, parse } from './parse/index.ts';
import { AzureResources } from './resources/index.ts';
import { TableRoutes } from './routes.ts';

function createLoadBalancer(azure: AzureResources): LoadBalancer {
  const { cluster, config, arm } = azure;
  const engine = createEngine(
    {
      capabilities,
      adoption,
      parse: (intent) => parse(intent, config),
      observe: (spec, call, since) => observe(azure, spec, call, since),
      facts: (spec, seen: Observed) => facts(spec, seen),
      usesNode: (_, node) => !isUnmanaged(node),
      memberKeys: addressesOf,
      diff,
      execute: (steps, round) => execute(azure, steps, round),
    },
    { cluster, runtime: arm.runtime },
  );
  return {
    ...engine,
    getLoadBalancerName: (service) => uidName(serviceRef(service)),
    getLoadBalancer: (service, call = {}) => statusOf(azure, service, call),
    listOwned: (call = {}) => listOwned(azure, call),
    describeLoadBalancer: (service, call = {}) => describe(azure, service, call),
    listBalancers: (call = {}) => listBalancers(azure, call),
    readQuotas: (call = {}) => readQuotas(azure, call),
    check: (nodes, call = {}) => check(azure, nodes, call.services?.() ?? [], call),
    checkEstate: (services, call = {}) => checkEstate(azure, services, call),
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
  const connection = await openConnection(options);
  const { routeTableName } = connection.config;
  const machines = new Machines(connection);
  return {
    name: 'azure',
    loadBalancer: createLoadBalancer(new AzureResources(connection, cluster, machines)),
    instances: createInstances(machines),
    routes: routeTableName ? new TableRoutes(machines, routeTableName) : undefined,
    warnings: connection.warnings,
    close: () => connection.close(),
  };
}
