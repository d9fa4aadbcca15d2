import { configError, createEngine } from '@fairlead/core';
import type { CloudFactory, Cluster, LoadBalancer, LoadBalancerClient } from '@fairlead/core';
import { createOpenStackCloud, type OpenStack } from '@fairlead/openstack';
import { createContext } from './api/context.ts';
import { diff } from './diff/index.ts';
import { check, checkEstate, readQuotas } from './doctor.ts';
import { execute } from './execute.ts';
import { adoption, facts } from './facts.ts';
import { describe, getStatus, listOwned, nameOf } from './inspect.ts';
import { listBalancers } from './listing.ts';
import { findGoneMachines, observe } from './observe/index.ts';
import type { Seen } from './observe/index.ts';
import { capabilities, parse } from './parse.ts';
import { createWarmPool } from './warm-pool.ts';

/** Reads cloud.conf, logs in, and gives load balancers on Octavia beside OpenStack's nodes and routes. */
export const createOctaviaCloud: CloudFactory = (options) =>
  createOpenStackCloud(options, (openstack) => ({
    name: 'octavia',
    loadBalancer: createOctaviaLoadBalancer(openstack, options.cluster),
  }));

/** The backend alone, on a connection that the caller opens and closes. */
export function createOctaviaLoadBalancer(openstack: OpenStack, cluster: Cluster): LoadBalancerClient {
  const { config } = openstack;
  if (config.LoadBalancer.lbVersion === 'v1') {
    throw configError(
      config.file,
      config.lineOf('LoadBalancer', 'lb-version'),
      'lb-version: Octavia has only v2',
    );
  }
  openstack.endpoint('load-balancer');
  const context = createContext(openstack, cluster);
  const engine = createEngine(
    {
      capabilities,
      adoption,
      parse: (intent) => parse(intent, config),
      observe: (spec, call): Promise<Seen> => observe(context, spec, call),
      facts,
      usesNode: (spec, node) => spec.isSelected(node),
      diff,
      execute: (steps, round) => execute(context, steps, round),
      findGoneMachines: (addresses, seen, call) => findGoneMachines(context, addresses, seen, call),
    },
    { cluster, runtime: openstack.runtime },
  );
  const backend: LoadBalancer = {
    ...engine,
    getLoadBalancerName: (service) => nameOf(context, service),
    getLoadBalancer: (service, call = {}) => getStatus(context, service, call),
    describeLoadBalancer: (service, call = {}) => describe(context, service, call),
    listOwned: (call = {}) => listOwned(context, call.allClusters ?? false, call),
    listBalancers: (call = {}) => listBalancers(openstack, call),
    readQuotas: (call = {}) => readQuotas(context, call),
    check: (nodes, call = {}) => check(context, nodes, call),
    warmPool: createWarmPool(context),
    checkEstate: (services, call = {}) => checkEstate(context, services, call),
  };
  return backend;
}
