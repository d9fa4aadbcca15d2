import { FairleadError, type Call, type Notice } from '@fairlead/core';
import { securityGroup, type SecurityGroup } from '../api/resources.ts';
import { SharedResource } from '../api/shared-resource.ts';
import { openConnection, securityGroupId, type AzureOptions, type Connection } from '../connection.ts';
import { tagsOf, withConfigured, withTags, type ConfiguredTags } from '../tags.ts';
import { withEntries, type WantedEntries } from './entries.ts';
import { groupChanges } from './group.ts';
import { withNodeEntries, type NodeEntriesChange } from './node-entries.ts';
import { findOpenings, openingNotices } from './openings.ts';
import { toWantedEntries, type Exposure } from './plan.ts';

export type GroupEdit = WantedEntries | NodeEntriesChange | ConfiguredTags;

export function reviseGroup(
  group: SecurityGroup,
  edits: GroupEdit[],
  refuse: (edit: GroupEdit, error: Error) => void,
): SecurityGroup {
  // Every Service asks for the same change of nodes, which is made once.
  const ofNodes = Map.groupBy(
    edits.filter((edit) => 'add' in edit),
    (edit) => JSON.stringify(edit),
  );
  const entries = edits.filter((edit) => 'uids' in edit);
  let revised = entries.length > 0 ? withEntries(group, entries, refuse) : group;
  for (const copies of ofNodes.values()) {
    try {
      if (copies[0]) revised = withNodeEntries(revised, copies[0]);
    } catch (error) {
      if (!(error instanceof FairleadError)) throw error;
      for (const copy of copies) refuse(copy, error);
    }
  }
  const configured = edits.findLast((edit) => 'tags' in edit);
  return configured ? withTags(revised, withConfigured(tagsOf(revised), configured)) : revised;
}

/** The configured group, which must exist: Fairlead never creates it. */
export class GroupWriter {
  readonly #id: string;
  readonly #resource: SharedResource<SecurityGroup, GroupEdit>;

  constructor({ arm, config }: Connection) {
    this.#id = securityGroupId(config);
    this.#resource = new SharedResource(arm, {
      id: this.#id,
      schema: securityGroup,
      differs: (current, next) => groupChanges(current, next).length > 0,
      revise: (current, requests, refuse) => reviseGroup(this.#present(current), requests, refuse),
    });
  }

  async read(call: Call): Promise<SecurityGroup> {
    return this.#present(await this.#resource.read(call));
  }

  async settled(call: Call): Promise<SecurityGroup> {
    return this.#present(await this.#resource.settled(call));
  }

  async submit(request: GroupEdit, call: Call): Promise<SecurityGroup> {
    return this.#present(await this.#resource.submit(request, call));
  }

  #present(group: SecurityGroup | undefined): SecurityGroup {
    if (group) return group;
    throw new FairleadError('not-found', `the security group ${this.#id} does not exist`, {
      fix: "Create it, and attach it to the nodes' subnet.",
    });
  }
}

export interface SecurityGroupWriter {
  read(call?: Call): Promise<SecurityGroup>;
  /** Resolves once the Service's entries are in force. Concurrent calls share one PUT, and fail separately. */
  apply(exposure: Exposure, call?: Call): Promise<{ group: SecurityGroup; notices: Notice[] }>;
  close(): Promise<void>;
}

/** The security rules alone, for a load balancer that something else manages. */
export async function openSecurityGroup(options: AzureOptions): Promise<SecurityGroupWriter> {
  const connection = await openConnection(options);
  await connection.checkGroup({}).catch(async (error: unknown) => {
    await connection.close();
    throw error;
  });
  const writer = new GroupWriter(connection);
  return {
    read: (call = {}) => writer.read(call),
    async apply(exposure, call = {}) {
      // A call shows one Service. Only a record tells the next call which entries on the address are not its own.
      const request = { ...toWantedEntries(exposure), remembered: [] };
      const group = await writer.submit(request, call);
      return { group, notices: openingNotices(findOpenings(group, request)) };
    },
    close: () => connection.close(),
  };
}
