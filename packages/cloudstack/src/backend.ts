import { createEngine, serviceRef, uidName, type Cluster, type LoadBalancer } from '@fairlead/core';
import type { Session } from './api/session.ts';
import type { Machines } from './machines.ts';
import { diff } from './diff/index.ts';
import { check, readQuotas } from './doctor.ts';
import { Execution } from './execute/index.ts';
import { Lanes } from './execute/lanes.ts';
import { NewMarks } from './execute/new-marks.ts';
import { facts, memberKeys } from './facts.ts';
import { describe, getStatus, listOwned } from './inspect.ts';
import { Inventory } from './api/inventory.ts';
import { listBalancers } from './listing.ts';
import { observe } from './observe.ts';
import { adoption, capabilities, parse } from './parse.ts';

export function createLoadBalancer(session: Session, machines: Machines, cluster: Cluster): LoadBalancer {
  const parts = {
    session,
    machines,
    cluster,
    inventory: new Inventory(session),
    lanes: new Lanes(session.jobs),
    newMarks: new NewMarks(session),
    allocationJobs: new Map<string, string>(),
  };
  const engine = createEngine(
    {
      capabilities,
      adoption,
      parse,
      observe: (spec, call) => observe(parts, spec, call),
      facts,
      memberKeys,
      usesNode: () => true,
      diff,
      execute: (steps, round) => new Execution(parts, round).run(steps),
    },
    { cluster, runtime: session.runtime },
  );
  return {
    ...engine,
    getLoadBalancerName: (service) => uidName(serviceRef(service)),
    getLoadBalancer: (service, call = {}) => getStatus(parts, service, call),
    listOwned: (call = {}) => listOwned(parts, call),
    describeLoadBalancer: (service, call = {}) => describe(parts, service, call),
    listBalancers: (call = {}) => listBalancers(parts, call),
    readQuotas: (call = {}) => readQuotas(parts, call),
    check: (nodes, call = {}) => check(parts, nodes, call),
  };
}
