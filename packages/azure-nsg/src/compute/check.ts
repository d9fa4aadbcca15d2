import type { Call, Finding, Node } from '@fairlead/core';
import { collectionOf, lower, parentOf } from '../api/ids.ts';
import { isForbidden } from '../api/lookup.ts';
import { hasFailed, isBusy, type Machine } from '../api/resources.ts';
import { describeHolder, kindOf, namesPool } from './holders.ts';
import { inScaleSet, primaryNicId, type Machines } from './machines.ts';
import type { Obstacles } from './obstacles.ts';

type Verdict = Omit<Finding, 'check'>;

const SHOWN = 10;

function warn(troubles: string[], prefix: string, fix: string): Verdict[] {
  const distinct = [...new Set(troubles)];
  const more = distinct.length > SHOWN ? `; and ${distinct.length - SHOWN} more` : '';
  const message = `${prefix}${distinct.slice(0, SHOWN).join('; ')}${more}`;
  return distinct.length > 0 ? [{ level: 'warning', message, fix }] : [];
}

async function troublesOf(
  machines: Machines,
  obstacles: Obstacles,
  machine: Machine,
  poolIds: readonly string[],
  call: Call,
): Promise<string[]> {
  const holder = lower(inScaleSet(machine.id) ? machine.id : primaryNicId(machine));
  const kind = kindOf(machines, holder);
  const found = inScaleSet(holder) ? machine : holder && (await kind.lookup.find(holder, call));
  if (!found) return [`the machine ${machine.name} has no network interface`];
  if (isBusy(found) || hasFailed(found))
    return [`${describeHolder(found.id)} is in the state ${found.properties.provisioningState}`];
  const missing = poolIds.filter((poolId) => !namesPool(kind.interfacesOf(found), poolId));
  const reasons = await Promise.all(
    missing.map((poolId) => obstacles.find({ holder, poolId, joins: true }, found, call)),
  );
  return reasons.filter((reason) => reason !== undefined);
}

/** The lists that save requests, and that the role forbids. */
async function forbiddenLists(machines: Machines, found: Machine[], call: Call): Promise<string[]> {
  const sets = new Set(found.flatMap(({ id }) => (inScaleSet(id) ? parentOf(id) : [])));
  const reads = [...sets].flatMap((id) => [
    [machines.scaleSets, collectionOf(id)] as const,
    [machines.nics, `${id}/networkInterfaces`] as const,
  ]);
  const lists = await Promise.all(reads.map(([lookup, path]) => lookup.listIfAllowed(path, call)));
  return reads.flatMap(([, path], at) => (lists[at] ? [] : path));
}

export async function checkMachines(
  machines: Machines,
  obstacles: Obstacles,
  nodes: readonly Node[],
  poolIds: readonly string[],
  call: Call,
): Promise<Verdict[]> {
  const matches = await Promise.all(nodes.map((node) => machines.find(node, call)));
  const found = matches.filter((machine) => machine !== undefined);
  const troubles = await Promise.all(
    (poolIds.length > 0 ? found : []).map((machine) =>
      troublesOf(machines, obstacles, machine, poolIds, call).catch((error: unknown) => {
        if (isForbidden(error)) return [error.message];
        throw error;
      }),
    ),
  );
  const verdicts = [
    ...warn(
      nodes.flatMap(({ metadata }, at) => (matches[at] ? [] : metadata.name)),
      'no machine matches ',
      "Check the Nodes' provider ids, and resourceGroup in the cloud config.",
    ),
    ...warn(
      troubles.flat(),
      'some machines cannot join or leave a pool: ',
      'Mend or replace them. While a network interface in a pool is Failed, Azure refuses to change its load balancer.',
    ),
    ...warn(
      await forbiddenLists(machines, found, call),
      'each machine costs a request of its own, since the identity may not list ',
      "In a large cluster, give the controller's identity the Reader role on the scale sets' resource group.",
    ),
  ];
  return verdicts.length > 0
    ? verdicts
    : [{ level: 'ok', message: `each of the ${nodes.length} eligible nodes has its machine` }];
}
