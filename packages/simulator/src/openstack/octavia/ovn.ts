import type { Call } from '../http.ts';
import type { LoadBalancer, Monitor, Pool } from '../records.ts';
import type { World } from '../world.ts';
import { minorVersion } from './schema.ts';

/** What a write to one pool does to the settings that OVN shares between all pools of its protocol. */
export function programOvn(balancer: LoadBalancer, verb: string, pool: Pool): void {
  if (balancer.provider !== 'ovn') return;
  const row = ((balancer.ovnRows ??= {})[pool.protocol] ??= {
    algorithm: pool.lb_algorithm,
    affinity: false,
  });
  if (verb === 'create') row.algorithm = pool.lb_algorithm;
  row.affinity = verb !== 'delete' && (row.affinity || Boolean(pool.session_persistence));
}

/** Only a create sets up the probes. An update of a monitor that failed reports ACTIVE, and mends nothing. */
export function startOvnMonitor(world: World, balancer: LoadBalancer, monitor: Monitor): void {
  if (balancer.provider !== 'ovn' || !world.behaviour.ovnMonitorsFail) return;
  Object.assign(monitor, { inert: true, provisioning_status: 'ERROR' });
}

/**
 * Up to 3.0.0 the provider leaves the listeners out of its report on a new monitor. They stay pending, under an
 * ACTIVE load balancer, until the first probe or another write reports on them.
 */
export function awaitFirstProbe(world: World, call: Call, balancer: LoadBalancer, monitor: Monitor): void {
  const pool = world.octavia.pools.get(monitor.pool_id);
  if (!pool || balancer.provider !== 'ovn' || minorVersion(world) > 26) return;
  const listeners = world.octavia.listenersOf(pool);
  for (const listener of listeners) listener.provisioning_status = 'PENDING_UPDATE';
  if (monitor.inert) return;
  world.operate(call, monitor.id, 'first probe', () => {
    for (const listener of listeners)
      if (listener.provisioning_status === 'PENDING_UPDATE') listener.provisioning_status = 'ACTIVE';
  });
}
