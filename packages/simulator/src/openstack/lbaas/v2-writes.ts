import { isPending } from '../balancers.ts';
import { refuse, type Call } from '../http.ts';
import { find, type Kind } from '../neutron/resource.ts';
import type { LoadBalancer, Part } from '../records.ts';
import type { Table } from '../table.ts';
import type { World } from '../world.ts';

interface Write {
  verb: string;
  noun: string;
  part: Part;
  edit: () => void;
}

export const kind = <T extends Part>(table: Table<T>, noun: string): Kind<T> & { legacy: true } => ({
  table,
  legacy: true,
  missing: (id) => refuse(404, `${noun} ${id} could not be found`, 'EntityNotFound'),
});
export const balancerOf = (world: World, id: string, call: Call) =>
  find(kind(world.v2.loadBalancers, 'loadbalancer'), id, call);
export const poolOf = (world: World, id: string, call: Call) => find(kind(world.v2.pools, 'pool'), id, call);
export const inUse = (user: string, { id }: Part, used: string) =>
  refuse(409, `${user} ${id} is using this ${used}`, 'EntityInUse');

/** One in ERROR can be written, unlike Octavia's. */
export function writable(world: World, id: string, call: Call): LoadBalancer {
  const balancer = balancerOf(world, id, call);
  if (!isPending(balancer)) return balancer;
  const message = `Invalid state ${balancer.provisioning_status} of loadbalancer resource ${id}`;
  return refuse(world.options.liberty ? 500 : 409, message, 'StateInvalid');
}

/** Until the agent has loaded a change, HAProxy runs what it ran before. */
function keepRunning({ staleConfigs, v2 }: World, balancer: LoadBalancer): void {
  if (!staleConfigs.has(balancer.id)) staleConfigs.set(balancer.id, v2.frontends(balancer));
}

/** A write that keeps the load balancer pending. If the agent fails, only the part shows it. */
export function change(world: World, call: Call, balancer: LoadBalancer, write: Write): void {
  const { verb, noun, part, edit } = write;
  const fails = world.behaviour.failingParts.includes(noun);
  keepRunning(world, balancer);
  world.v2.change(
    call,
    balancer,
    `${verb} ${noun}`,
    () => (edit(), [part]),
    () => {
      if (!fails) return void world.staleConfigs.delete(balancer.id);
      keepRunning(world, balancer);
      part.provisioning_status = 'ERROR';
    },
  );
}

/** HAProxy's driver drops the row and reports ACTIVE before it tells the agent, whose failure nothing records. */
function drop(world: World, call: Call, balancer: LoadBalancer, { noun, part, edit }: Write): void {
  if (balancer.provider !== 'haproxy') {
    const pend = () => ((part.provisioning_status = 'PENDING_DELETE'), []);
    return world.v2.change(call, balancer, `delete ${noun}`, pend, edit);
  }
  const fails = world.behaviour.failingParts.includes(noun);
  keepRunning(world, balancer);
  edit();
  balancer.provisioning_status = 'ACTIVE';
  world.operate(call, balancer.id, `delete ${noun} ${balancer.name}`, () => {
    if (!fails && !isPending(balancer)) world.staleConfigs.delete(balancer.id);
  });
}

/** The three writes of a child. */
export function writes<T extends Part>(
  world: World,
  noun: string,
  table: Table<T>,
  parent: (record: T, call: Call) => string,
) {
  const above = (part: T, call: Call) => writable(world, parent(part, call), call);
  return {
    add: (part: T, call: Call, link?: () => void) => {
      const edit = () => (link?.(), void table.add(part));
      change(world, call, above(part, call), { verb: 'create', noun, part, edit });
      return part;
    },
    update: (part: T, input: object, call: Call) => {
      const edit = () => void Object.assign(part, input);
      change(world, call, above(part, call), { verb: 'update', noun, part, edit });
    },
    remove: (part: T, call: Call, edit = () => table.delete(part)) => {
      drop(world, call, above(part, call), { verb: 'delete', noun, part, edit });
    },
  };
}
