import { configError, KeyedLock, reconcileWith } from '@fairlead/core';
import type { CloudFactory, Cluster, LoadBalancer, Pass, Service, ServiceCall } from '@fairlead/core';
import { createOpenStackCloud, type OpenStack } from '@fairlead/openstack';
import { Application } from './apply.ts';
import { createContext } from './context.ts';
import { check, checkEstate } from './doctor.ts';
import { describe, getStatus, listOwned, nameOf } from './inspect.ts';
import { locate, withKnownAddress } from './locate.ts';
import { annotatedId } from './ownership.ts';
import { planDeletion } from './plan-deletion.ts';
import { planPresence } from './plan.ts';
import type { OctaviaDraft } from './steps.ts';

/** Reads cloud.conf, logs in, and gives load balancers on Octavia beside OpenStack's nodes and routes. */
export const createOctaviaCloud: CloudFactory = (options) =>
  createOpenStackCloud(options, (openstack) => ({
    name: 'octavia',
    loadBalancer: createOctaviaLoadBalancer(openstack, options.cluster),
  }));

/** The backend alone, on a connection that the caller opens and closes. */
export function createOctaviaLoadBalancer(openstack: OpenStack, cluster: Cluster): LoadBalancer {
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
  const plan = (given: Pass) => {
    const pass = { ...given, service: withKnownAddress(given.service) };
    return pass.goal === 'present' ? planPresence(context, pass) : planDeletion(context, pass);
  };
  const methods = reconcileWith<OctaviaDraft>(
    { plan, apply: (draft, pass) => new Application(context, draft, pass).run() },
    openstack.runtime,
  );

  // Services that share a load balancer take turns, from the first read to the last write.
  const lock = new KeyedLock();
  const knownId = (service: Service) =>
    context.memories.get(service.metadata.uid ?? '')?.balancerId ?? annotatedId(service);
  const inTurn = <T>(id: string | undefined, call: ServiceCall | undefined, work: () => Promise<T>) =>
    id === undefined ? work() : lock.run(id, work, call?.signal);
  const ensure: LoadBalancer['ensureLoadBalancer'] = (service, nodes, call) =>
    inTurn(knownId(service), call, () => methods.ensureLoadBalancer(service, nodes, call));
  const remove: LoadBalancer['ensureLoadBalancerDeleted'] = async (service, call) => {
    // A Service that is made from a mark says nothing of its load balancer.
    const id = knownId(service) ?? (await locate(context, service, call ?? {})).tenancies[0]?.balancer.id;
    return inTurn(id, call, () => methods.ensureLoadBalancerDeleted(service, call));
  };

  return {
    ...methods,
    ensureLoadBalancer: ensure,
    updateLoadBalancer: ensure,
    ensureLoadBalancerDeleted: remove,
    getLoadBalancerName: (service) => nameOf(context, service),
    getLoadBalancer: (service, call = {}) => getStatus(context, withKnownAddress(service), call),
    describeLoadBalancer: (service, call = {}) => describe(context, withKnownAddress(service), call),
    listOwned: (call = {}) => listOwned(context, call.allClusters ?? false, call),
    check: (nodes, call = {}) => check(context, nodes, call),
    checkEstate: (services, call = {}) => checkEstate(context, services, call),
  };
}
