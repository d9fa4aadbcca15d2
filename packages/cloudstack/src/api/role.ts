import { HttpError, type Call } from '@fairlead/core';
import type { Client } from './client.ts';
import { lists } from './records.ts';

/** Fairlead needs these, and upstream does not, so a role that was cut to fit upstream lacks them. */
export const EXTRA_COMMANDS = ['createTags', 'deleteTags', 'listPortForwardingRules'];

/** Those of `commands` that the role denies; none, where API discovery is off and cannot say. */
export async function deniedCommands(client: Client, commands: string[], call: Call): Promise<string[]> {
  const isListed = async (name: string) => {
    try {
      return (await client.send(lists.apis.command, { name }, lists.apis.page, call)).items.length > 0;
    } catch (error) {
      if (error instanceof HttpError && [401, 432, 530].includes(error.status)) return false;
      throw error;
    }
  };
  const listed = await Promise.all(commands.map(isListed));
  const missing = commands.filter((_, index) => !listed[index]);
  return missing.length > 0 && (await isListed('listApis')) ? missing : [];
}
