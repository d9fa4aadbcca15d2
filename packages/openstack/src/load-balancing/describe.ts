import type { Description } from '@fairlead/core';
import type { Listener, StatusTree } from '../resources/load-balancers.ts';

interface Statuses {
  provisioning_status: string;
  operating_status: string;
}

const OPERATING: Record<string, Description['health']> = {
  ONLINE: 'healthy',
  DEGRADED: 'degraded',
  DRAINING: 'degraded',
  ERROR: 'failed',
};

export function healthOf(statuses: Statuses): Pick<Description, 'health' | 'detail' | 'provisioning'> {
  const { provisioning_status: provisioning, operating_status: operating } = statuses;
  const detail = [provisioning, operating].filter(Boolean).join(', ');
  if (provisioning.startsWith('PENDING_')) return { health: 'pending', detail, provisioning: 'busy' };
  if (provisioning === 'ERROR') return { health: 'failed', detail, provisioning: 'failed' };
  return { health: OPERATING[operating] ?? 'unknown', detail };
}

const byLabel = (a: Description, b: Description) => a.label.localeCompare(b.label, 'en', { numeric: true });

function node(resource: string, label: string, statuses: Statuses, children?: Description[]): Description {
  return { resource, label, ...healthOf(statuses), children };
}

/** The address, its load balancer, and the given listeners down to their members. */
export function describeTree(address: string, tree: StatusTree, listeners: readonly Listener[]): Description {
  const children = listeners
    .toSorted((a, b) => a.protocol_port - b.protocol_port)
    .map((listener) => {
      const status = tree.listeners.find(({ id }) => id === listener.id);
      const pools = status?.pools.map((pool) =>
        node('pool', pool.name || pool.id, pool, [
          ...(pool.monitor ? [node('monitor', pool.monitor.type, pool.monitor)] : []),
          ...pool.members
            .map((member) =>
              node('member', `${member.address}:${member.protocol_port} ${member.name}`.trim(), member),
            )
            .sort(byLabel),
        ]),
      );
      return node('listener', `${listener.protocol}:${listener.protocol_port}`, status ?? listener, pools);
    });
  const balancer = node('load balancer', `${tree.name} (${tree.id})`, tree, children);
  return { resource: 'address', label: address, health: balancer.health, children: [balancer] };
}
