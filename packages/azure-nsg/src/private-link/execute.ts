import { FairleadError, isKind, type Call } from '@fairlead/core';
import type { Arm } from '../api/client.ts';
import type { Collection } from '../api/collection.ts';
import { same } from '../api/ids.ts';
import { withProperties, type PrivateLink, type Subnet } from '../api/resources.ts';
import { editLink, linkChanges, type LinkEdit } from './edit.ts';

export async function writeLink(
  { arm, privateLinks }: { arm: Arm; privateLinks: Collection<PrivateLink> },
  edit: LinkEdit,
  call: Call,
): Promise<void> {
  const { id, wish } = edit;
  let known = await privateLinks.find(id, call);
  // Azure refuses to delete one that still has connections, and takes one write at a time.
  const connections = wish ? [] : (known?.properties.privateEndpointConnections ?? []);
  for (const connection of connections)
    await arm.finish(await arm.write(connection.id, {}, undefined, call), call);
  if (connections.length > 0) known = await privateLinks.find(id, call);
  const differs = (a: PrivateLink | undefined, b: PrivateLink | undefined) => linkChanges(a, b).length > 0;
  const revise = (current: PrivateLink | undefined) => editLink(current, edit);
  await privateLinks.edit({ id, known, differs, revise }, call).catch((error: unknown) => {
    // A quota would fail the whole Service, which can serve without its Private Link service.
    if (!isKind(error, 'quota')) throw error;
    throw new FairleadError('refused', error.message, { fix: error.fix, retryable: true, cause: error });
  });
}

/** A PUT replaces the subnet, so it goes back as it was read, under its ETag. */
export async function disableLinkPolicies(
  subnets: Collection<Subnet>,
  id: string,
  call: Call,
): Promise<void> {
  const revise = (subnet: Subnet | undefined) =>
    subnet && !same(subnet.properties.privateLinkServiceNetworkPolicies, 'Disabled')
      ? withProperties(subnet, { privateLinkServiceNetworkPolicies: 'Disabled' })
      : subnet;
  await subnets.edit({ id, known: await subnets.find(id, call), differs: (a, b) => a !== b, revise }, call);
}
