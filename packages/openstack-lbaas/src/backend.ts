import { createEngine, serviceRef, uidName } from '@fairlead/core';
import type { Backend, CloudFactory, Cluster, LoadBalancer, LoadBalancerClient } from '@fairlead/core';
import { createOpenStackCloud, type OpenStack } from '@fairlead/openstack';
import { chooseLbaas, type FloatingIpEvidence, type LbaasApi } from '@fairlead/openstack/internal';
import { createContext } from './context.ts';
import { diff } from './diff/index.ts';
import type { Op } from './diff/steps.ts';
import { execute, statusOf } from './execute/index.ts';
import { facts } from './facts.ts';
import { check, checkEstate, findServing, idleKeys, listOwned, readQuotas } from './inspect.ts';
import { listBalancers } from './listing.ts';
import { observe } from './observe/index.ts';
import { goneMachines } from './observe/ownership.ts';
import { adoption, capabilities, checkConfig, parse, type Spec } from './parse.ts';
import type { Found, Seen } from './seen.ts';

export interface LbaasOptions {
  api: LbaasApi;
  /** It only looks after what exists, so a config that suits another API fails no sooner than a Service needs it. */
  standby?: boolean | undefined;
}

/** Reads cloud.conf, logs in, and gives load balancers on the version of LBaaS that Neutron has. */
export const createLbaasCloud: CloudFactory = (options) =>
  createOpenStackCloud(options, async (openstack) => {
    const api = await chooseLbaas(openstack);
    return { name: api, loadBalancer: createLbaasLoadBalancer(openstack, options.cluster, { api }) };
  });

/** The backend alone, on a connection that the caller opens and closes. */
export function createLbaasLoadBalancer(
  openstack: OpenStack,
  cluster: Cluster,
  { api, standby }: LbaasOptions,
): LoadBalancerClient {
  const context = createContext(openstack, cluster, api);
  if (!standby) {
    checkConfig(context);
    for (const message of idleKeys(context)) openstack.runtime.logger.warn({}, message);
  }
  const backend: Backend<Spec, Seen, Op, Found, FloatingIpEvidence> = {
    capabilities: capabilities[api],
    adoption,
    parse: (intent) => parse(context, intent),
    observe: (spec, call) => observe(context, spec, call),
    facts: (spec, seen) => facts(context, spec, seen),
    usesNode: () => true,
    diff,
    execute: (steps, round) => execute(context, steps, round),
    async findGoneMachines(keys, { placement }, call) {
      return placement?.memberSubnet ? goneMachines(context, keys, placement.memberSubnet.id, call) : [];
    },
  };
  const loadBalancer: LoadBalancer = {
    ...createEngine(backend, { cluster, runtime: openstack.runtime }),
    getLoadBalancerName: (service) => uidName(serviceRef(service)),
    async getLoadBalancer(service, call = {}) {
      const serving = await findServing(context, service, call);
      return serving && statusOf(serving.address);
    },
    async describeLoadBalancer(service, call = {}) {
      const serving = await findServing(context, service, call);
      return serving && context.api.describe(serving.balancer, serving.address, call);
    },
    listOwned: (call = {}) => listOwned(context, call.allClusters ?? false, call),
    listBalancers: (call = {}) => listBalancers(context, call),
    readQuotas: (call = {}) => readQuotas(context, call),
    check: (nodes, call = {}) => check(context, nodes, call),
    checkEstate: (services, call = {}) => checkEstate(context, services, call),
  };
  return loadBalancer;
}
