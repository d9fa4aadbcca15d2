import { isKind, reconcileWith, serviceRef, uidName } from '@fairlead/core';
import type { CloudFactory, Cluster, LoadBalancer, Pass } from '@fairlead/core';
import { createOpenStackCloud, type OpenStack } from '@fairlead/openstack';
import { chooseLbaas, type LbaasApi } from '@fairlead/openstack/load-balancing';
import { createContext, type Context } from './context.ts';
import type { LbaasDraft, Made, Stage } from './driver.ts';
import { check, checkEstate, findServing, idleKeys, listOwned } from './inspect.ts';
import { planDeletion, planPresence, statusOf } from './plan.ts';
import { checkConfig } from './spec.ts';
import { V1Driver } from './v1/driver.ts';
import { V2Driver } from './v2/driver.ts';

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
): LoadBalancer {
  const driver = api === 'lbaas-v2' ? new V2Driver(openstack) : new V1Driver(openstack);
  const context = createContext(openstack, cluster, driver);
  if (!standby) {
    checkConfig(context);
    for (const message of idleKeys(context)) openstack.runtime.logger.warn({}, message);
  }
  const reconciling = reconcileWith<LbaasDraft>(
    {
      plan: (pass) => (pass.goal === 'present' ? planPresence(context, pass) : planDeletion(context, pass)),
      apply: (draft, pass) => apply(context, draft, pass),
    },
    openstack.runtime,
  );
  return {
    ...reconciling,
    getLoadBalancerName: (service) => uidName(serviceRef(service)),
    async getLoadBalancer(service, call = {}) {
      const serving = await findServing(context, service, call);
      return serving && statusOf(serving.address);
    },
    async describeLoadBalancer(service, call = {}) {
      const serving = await findServing(context, service, call);
      return serving && context.driver.describe(serving.unit, serving.address, call);
    },
    listOwned: (call = {}) => listOwned(context, call.allClusters ?? false, call),
    check: (nodes, call = {}) => check(context, nodes, call),
    checkEstate: (services, call = {}) => checkEstate(context, services, call),
  };
}

async function runStages({ lastSeen }: Context, stages: Stage[], { service }: Pass): Promise<Made> {
  const made: Made = {};
  for (const stage of stages) {
    await stage.run(made);
    if (made.id) lastSeen.set(serviceRef(service).uid, made.id);
  }
  return made;
}

async function apply(context: Context, draft: LbaasDraft, pass: Pass) {
  try {
    return draft.finish(await runStages(context, draft.stages, pass));
  } catch (error) {
    // The first error is the one to report, whatever becomes of the upkeep.
    if (isKind(error, 'refused', 'quota', 'failed', 'not-found'))
      await draft
        .planUpkeep?.()
        .then((stages) => runStages(context, stages, pass))
        .catch(() => undefined);
    throw error;
  }
}
