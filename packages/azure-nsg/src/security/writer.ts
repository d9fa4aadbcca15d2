import { FairleadError, type Call, type Notice } from '@fairlead/core';
import { securityGroup, type SecurityGroup } from '../api/resources.ts';
import { SharedResource } from '../api/shared-resource.ts';
import { connect, securityGroupId, type AzureOptions, type Connection } from '../connection.ts';
import { applyClaims, groupSteps, type Claim } from './claims.ts';
import { findOpenings, openingNotices } from './openings.ts';
import { toClaim, type Exposure } from './plan.ts';

/** The configured group, which must exist: Fairlead never creates it. */
export class GroupWriter {
  readonly #id: string;
  readonly #resource: SharedResource<SecurityGroup, Claim>;

  constructor({ arm, config }: Connection) {
    this.#id = securityGroupId(config);
    this.#resource = new SharedResource(arm, {
      id: this.#id,
      schema: securityGroup,
      differs: (current, next) => groupSteps(current, next).length > 0,
      revise: (current, claims, refuse) => applyClaims(this.#present(current), claims, refuse),
    });
  }

  async read(call: Call): Promise<SecurityGroup> {
    return this.#present(await this.#resource.read(call));
  }

  async submit(claim: Claim, call: Call): Promise<SecurityGroup> {
    return this.#present(await this.#resource.submit(claim, call));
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
  const connection = await connect(options);
  const writer = new GroupWriter(connection);
  return {
    read: (call = {}) => writer.read(call),
    async apply(exposure, call = {}) {
      const claim = toClaim(exposure);
      const group = await writer.submit(claim, call);
      return { group, notices: openingNotices(findOpenings(group, claim)) };
    },
    close: () => connection.close(),
  };
}
