import type { Call } from '@fairlead/core';
import type { Balancer } from '@fairlead/openstack';
import { unlessForbidden } from '@fairlead/openstack/internal';
import type { Context, TimeSpan } from './context.ts';

/** Neutron's times are in whole seconds. */
const SLACK_MS = 2000;

const overlap = (one: TimeSpan, other: TimeSpan) =>
  one.from <= other.to + SLACK_MS && other.from <= one.to + SLACK_MS;

/**
 * Octavia leaves the VIP port of a create that it rejects for its children, and does not say which port that is.
 * Call this once a later create has `built` the load balancer. Octavia takes a project's creates in turn, so by then
 * an older VIP port without a load balancer will never get one. Those that were made during the rejected request are
 * deleted, unless there are more of them than our own rejections explain.
 */
export async function deleteLeakedPort(context: Context, rejected: TimeSpan, built: Balancer, call: Call) {
  const { openstack, topology, memories } = context;
  const explained = [...memories.values()].filter((one) => one.rejected && overlap(one.rejected, rejected));
  const madeThen = (await topology.portsOn(built.vip_subnet_id, call)).filter((port) => {
    const at = Date.parse(port.created_at.replace(/Z?$/, 'Z'));
    const isUnused = !port.admin_state_up && port.name === `octavia-${port.device_id}`;
    return isUnused && port.id !== built.vip_port_id && overlap({ from: at, to: at }, rejected);
  });
  const ours = new Set([...memories.values()].map(({ balancerId }) => `lb-${balancerId}`));
  const leaked = [];
  for (const { id, device_id: device } of madeThen.filter((port) => !ours.has(port.device_id)))
    if (!(await openstack.octavia.loadBalancers.find(device.replace(/^lb-/, ''), call))) leaked.push(id);
  if (leaked.length <= explained.length)
    await Promise.all(leaked.map((id) => unlessForbidden(openstack.network.ports.delete(id, call))));
}
