import { configError, KeyedLock, reconcileWith } from '@fairlead/core';
import type { CloudFactory, Cluster, LoadBalancer, Pass, Service, ServiceCall } from '@fairlead/core';
import { createOpenStackCloud, type OpenStack } from '@fairlead/openstack';
import { Application } from './apply.ts';
import { createContext } from './context.ts';
import { check, checkEstate } from './doctor.ts';
import { describe, getStatus, listOwned, nameOf } from './inspect.ts';
import { withKnownAddress } from './locate.ts';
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
  function inTurn<T>(service: Service, call: ServiceCall | undefined, work: () => Promise<T>): Promise<T> {
    const id = context.memories.get(service.metadata.uid ?? '')?.balancerId ?? annotatedId(service);
    return id === undefined ? work() : lock.run(id, work, call?.signal);
  }
  const ensure: LoadBalancer['ensureLoadBalancer'] = (service, nodes, call) =>
    inTurn(service, call, () => methods.ensureLoadBalancer(service, nodes, call));

  return {
    ...methods,
    ensureLoadBalancer: ensure,
    updateLoadBalancer: ensure,
    ensureLoadBalancerDeleted: (service, call) =>
      inTurn(service, call, () => methods.ensureLoadBalancerDeleted(service, call)),
    getLoadBalancerName: (service) => nameOf(context, service),
    getLoadBalancer: (service, call = {}) => getStatus(context, withKnownAddress(service), call),
    describeLoadBalancer: (service, call = {}) => describe(context, withKnownAddress(service), call),
    listOwned: (call = {}) => listOwned(context, call.allClusters ?? false, call),
    check: (nodes, call = {}) => check(context, nodes, call),
    checkEstate: (services, call = {}) => checkEstate(context, services, call),
  };
}
