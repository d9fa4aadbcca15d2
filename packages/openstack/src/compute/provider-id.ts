import { FairleadError, printable } from '@fairlead/core';

export interface ProviderId {
  /** Empty unless the id is regional. */
  region: string;
  serverId: string;
}

export function formatProviderId({ region, serverId }: ProviderId): string {
  return `openstack://${region}/${serverId}`;
}

/** Reads `openstack://<region>/<id>`, where the scheme and the region may each be missing. */
export function parseProviderId(text: string): ProviderId {
  const [, region, serverId] = /^(?:openstack:\/\/)?([^/]*)\/([\w-]+)$/.exec(text) ?? [];
  if (region !== undefined && serverId !== undefined) return { region, serverId };
  throw new FairleadError('invalid', `"${printable(text, 120)}" is not an OpenStack provider id`, {
    fix: 'It has the form openstack:///<server id>.',
  });
}
