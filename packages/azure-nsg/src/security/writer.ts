import {
  FairleadError,
  HttpError,
  problems,
  type Call,
  type Clock,
  type Notice,
  type Problem,
} from '@fairlead/core';
import { securityAnnotations } from '../annotations.ts';
import { lower, same } from '../api/ids.ts';
import { securityGroup, type SecurityGroup } from '../api/resources.ts';
import { SharedResource, type Verdict } from '../api/shared-resource.ts';
import { openConnection, securityGroupId, type AzureOptions, type Connection } from '../connection.ts';
import { memo } from '../memo.ts';
import { tagsOf, withConfigured, withTags, type ConfiguredTags } from '../tags.ts';
import { withEntries, type WantedEntries } from './entries.ts';
import { groupChanges } from './group.ts';
import { withNodeEntries, type NodeEntriesChange } from './node-entries.ts';
import { findOpenings, openingNotices } from './openings.ts';
import { toWantedEntries, type Exposure } from './plan.ts';
import { sourcesOf } from './rule-table.ts';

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

/** Azure adds service tags from time to time, so one that it has refused is sent again after this. */
const TAG_REFUSED_FOR_MS = 60 * 60_000;

const serviceTagsOf = (edit: GroupEdit) => ('uids' in edit && edit.access?.restriction?.tags) || [];

const INVALID_SOURCE = 'SecurityRuleInvalidAddressPrefix';
const unknownTag = (tag: string) =>
  problems.sourceRanges(
    `Azure knows no service tag ${tag} (${INVALID_SOURCE})`,
    `Correct the annotation ${securityAnnotations.serviceTags.key}.`,
  );

/** The source that Azure has refused, in lower case. */
const refusedSource = (error: unknown) =>
  error instanceof FairleadError && error.message.includes(INVALID_SOURCE)
    ? /Value provided: ([\w.]*\w)/.exec(error.message)?.[1]?.toLowerCase()
    : undefined;

const sourcesIn = memo(
  (group: SecurityGroup) => new Set(group.properties.securityRules.flatMap(sourcesOf).map(lower)),
);
const untriedIn = (group: SecurityGroup | undefined, tags: readonly string[]) =>
  tags.filter((tag) => !(group && sourcesIn(group).has(lower(tag))));

/** A service tag is the one part of a rule that cannot be checked first, so one that the group lacks is suspect. */
function blame(error: FairleadError, edits: GroupEdit[], group: SecurityGroup | undefined): Verdict[] {
  const refused = refusedSource(error);
  return edits.map((edit) => {
    const untried = untriedIn(group, serviceTagsOf(edit));
    if (untried.length === 0) return 'clear';
    return untried.some((tag) => same(tag, refused)) ? 'at fault' : 'suspect';
  });
}

/** The configured group, which must exist: Fairlead never creates it. */
export class GroupWriter {
  readonly #id: string;
  readonly #resource: SharedResource<SecurityGroup, GroupEdit>;
  readonly #clock: Clock;
  /** When Azure refused each service tag, by its name in lower case. */
  readonly #refusedAt = new Map<string, number>();

  constructor({ arm, config }: Connection) {
    this.#id = securityGroupId(config);
    this.#clock = arm.runtime.clock;
    this.#resource = new SharedResource(arm, {
      id: this.#id,
      schema: securityGroup,
      blame,
      differs: (current, next) => groupChanges(current, next).length > 0,
      revise: (current, requests, refuse) => reviseGroup(this.#present(current), requests, refuse),
    });
  }

  async read(call: Call, since?: number): Promise<SecurityGroup> {
    return this.#present(await this.#resource.read(call, since));
  }

  async settled(call: Call): Promise<SecurityGroup> {
    return this.#present(await this.#resource.settled(call));
  }

  async submit(request: GroupEdit, call: Call): Promise<SecurityGroup> {
    try {
      return this.#present(await this.#resource.submit(request, call));
    } catch (error) {
      const tag = serviceTagsOf(request).find((one) => same(one, refusedSource(error)));
      if (!tag) throw error;
      this.#noteRefused(lower(tag));
      const { cause, fix } = unknownTag(tag);
      throw new HttpError('refused', cause, { fix, status: 400, code: INVALID_SOURCE, cause: error });
    }
  }

  /** For the service tags that Azure has lately refused, so that nothing is built or sent for them again. */
  tagProblems(group: SecurityGroup, tags: readonly string[] = []): Problem[] {
    const since = this.#clock.now() - TAG_REFUSED_FOR_MS;
    return untriedIn(group, tags)
      .filter((tag) => (this.#refusedAt.get(lower(tag)) ?? since) > since)
      .map(unknownTag);
  }

  #noteRefused(tag: string): void {
    const now = this.#clock.now();
    for (const [known, at] of this.#refusedAt)
      if (now - at > TAG_REFUSED_FOR_MS) this.#refusedAt.delete(known);
    this.#refusedAt.set(tag, now);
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
