/** What Microsoft.Compute accepts. Unlike Network, it keeps what a PUT leaves out. */
import { isDeepStrictEqual } from 'node:util';
import type { Estate, Machine, OperationFailure, ScaleSet, Stored } from './estate.ts';
import { nicOf } from './machines.ts';
import { checkPoolReferences, checkRoomInPools } from './membership.ts';
import { checkProbeIsActive } from './rules.ts';
import { ArmError, demand, lower, nameOf, parentOf, poolsOf, type Body, type NicProfile } from './wire.ts';

const MAX_MODELS = 10;

const markedForDeletion = (id: string) =>
  `The operation is not allowed on ${id} since it is marked for deletion.`;

function checkWritable({ id, held }: Stored): void {
  if (held === 'Deleting') throw new ArmError(409, 'OperationNotAllowed', markedForDeletion(id));
  if (held === 'Updating' || held === 'Creating')
    throw new ArmError(409, 'Conflict', 'The request failed due to conflict with a concurrent request.');
}

function checkProfile(estate: Estate, profile: NicProfile): void {
  for (const { properties } of profile.networkInterfaceConfigurations)
    checkPoolReferences(estate, properties, 'scale set');
}

/** An instance stays on the model that it was made from, and a change to its own pools makes one more. */
function modelOf(base: number | undefined, profile: NicProfile | undefined): string {
  const pools =
    profile?.networkInterfaceConfigurations.flatMap(({ properties }) => poolsOf(properties)) ?? [];
  return lower(
    `${base ?? 0} ${pools
      .map(({ id }) => id)
      .sort()
      .join()}`,
  );
}

/** `changed` is the scale set or the instance that takes the model. */
function checkModelCount(estate: Estate, set: Stored<ScaleSet>, changed: Stored, model: string): void {
  const others = estate.machines
    .all()
    .filter((machine) => machine !== changed && machine.id.startsWith(`${set.id}/`));
  if (others.length < MAX_MODELS) return;
  const models = new Set(
    others.map((other) => modelOf(other.model, other.body.properties.networkProfileConfiguration)),
  );
  demand(
    models.has(model) || models.size < MAX_MODELS,
    'VMScaleSetActiveModelsCountLimitReached',
    `The instances of ${set.id} can refer to at most ${MAX_MODELS} models.`,
  );
}

export function acceptInstance(estate: Estate, id: string, body: Body<Partial<Machine>>): Body<Machine> {
  const set = estate.scaleSets.byId(parentOf(id));
  if (!set) throw new ArmError(404, 'ParentResourceNotFound', `Resource ${parentOf(id)} was not found.`);
  if (set.held === 'Deleting') checkWritable(set);
  const old = estate.machines.byId(id);
  demand(
    old && old.held !== 'Deleting',
    'InvalidParameter',
    `The provided instanceId ${nameOf(id)} is not an active Virtual Machine Scale Set VM instanceId.`,
  );
  checkWritable(old);
  const profile = body.properties.networkProfileConfiguration;
  if (!profile) return old.body;
  checkProfile(estate, profile);
  checkModelCount(estate, set, old, modelOf(old.model, profile));
  for (const { properties } of profile.networkInterfaceConfigurations)
    checkRoomInPools(estate, nicOf(estate, old)?.body.properties, properties);
  return { ...old.body, properties: { ...old.body.properties, networkProfileConfiguration: profile } };
}

export function acceptScaleSet(estate: Estate, id: string, body: Body<Partial<ScaleSet>>): Body<ScaleSet> {
  const old = estate.scaleSets.existing(id);
  checkWritable(old);
  const { orchestrationMode, virtualMachineProfile: profile } = old.body.properties;
  const given = body.properties.virtualMachineProfile?.networkProfile;
  const tags = body.tags ?? old.body.tags;
  if (!given) return { ...old.body, tags };
  demand(
    orchestrationMode !== 'Flexible' || given.networkApiVersion,
    'InvalidParameter',
    'A Flexible scale set needs networkApiVersion beside its networkInterfaceConfigurations.',
  );
  // Azure does not show the API version again, so a client cannot just send back what it read.
  const networkProfile = { ...profile.networkProfile, ...given };
  delete networkProfile.networkApiVersion;
  checkProfile(estate, networkProfile);
  const { healthProbe } = networkProfile;
  if (healthProbe)
    checkProbeIsActive(healthProbe, estate.loadBalancers.byId(parentOf(healthProbe.id))?.body.properties);
  if (!isDeepStrictEqual(networkProfile, profile.networkProfile)) {
    const next = (old.model ?? 0) + 1;
    checkModelCount(estate, old, old, modelOf(next, networkProfile));
    old.model = next;
  }
  return {
    ...old.body,
    tags,
    properties: { ...old.body.properties, virtualMachineProfile: { ...profile, networkProfile } },
  };
}

/** A broken extension fails every later operation, though the change to the network is made. */
export function extensionFailure({ held }: Stored): OperationFailure | undefined {
  const message = 'VM has reported a failure when processing an extension.';
  return held === 'Failed' ? { code: 'VMExtensionProvisioningError', message, applied: true } : undefined;
}

/** An interface's write updates its machine too. */
export function nicFailure(
  estate: Estate,
  nic: Stored<{ virtualMachine?: { id: string } }>,
): OperationFailure | undefined {
  const machine = estate.machines.byId(nic.body.properties.virtualMachine?.id);
  if (machine?.held === 'Deleting')
    return { code: 'OperationNotAllowed', message: markedForDeletion(machine.id) };
  return nic.held === 'Failed' ? { code: 'InternalServerError', message: 'An error occurred.' } : undefined;
}
