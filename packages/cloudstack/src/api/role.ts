import { HttpError, type Call } from '@fairlead/core';
import type { Client } from './client.ts';
import { lists } from './records.ts';

/** The commands that the role grants. Undefined where API discovery is off, or is itself denied. */
export async function grantedCommands(client: Client, call: Call): Promise<Set<string> | undefined> {
  try {
    const { items } = await client.send(lists.apis.command, {}, lists.apis.page, call);
    return new Set(items.map(({ name }) => name));
  } catch (error) {
    if (error instanceof HttpError && [401, 432].includes(error.status)) return undefined;
    throw error;
  }
}
