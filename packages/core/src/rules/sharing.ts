import { commonAnnotations, sharesWith } from '../annotations.ts';
import type { Service } from '../kubernetes.ts';
import { serviceKey } from '../service.ts';
import { describeOwner, type Evidence, type Owner } from './ownership.ts';
import { problems, type Problem } from './problems.ts';

export interface Joining extends Pick<Evidence, 'label' | 'marks'> {
  /** The `namespace/name` of the Service that it was made for. */
  host?: string | undefined;
  /** Services of this cluster that use it and have not marked it. */
  unmarkedUsers?: readonly Service[] | undefined;
}

/** Why the Service may not newly join a load balancer or an address that others use, if it may not. */
export function objectionToJoining(
  owner: Owner,
  { label, marks, host, unmarkedUsers = [] }: Joining,
): Problem | undefined {
  const stranger = marks.find(({ clusterId }) => clusterId !== owner.cluster.id);
  if (stranger) {
    const fix = 'Ask for another, or for none.';
    return problems.address(`${label} is in use by ${describeOwner(stranger)}`, fix, { retryable: true });
  }
  const marked = marks.map(
    ({ uid, namespace, name }): Service =>
      owner.services?.find(({ metadata }) => metadata.uid === uid) ?? {
        metadata: { namespace, name },
        spec: {},
      },
  );
  const users = [...marked, ...unmarkedUsers];
  // While the Service that it was made for is there, a guest cannot invite others.
  const made = users.filter(({ metadata }) => serviceKey(metadata) === host);
  const [first, ...others] = made.length > 0 ? made : users;
  const guest = { metadata: { namespace: owner.namespace, name: owner.name }, spec: {} };
  if (!first || [first, ...others].some((one) => sharesWith(one, guest))) return undefined;
  return problems.address(
    `${label} is in use by Service ${serviceKey(first.metadata)}, in another namespace`,
    `Its owner can allow this with the annotation ${commonAnnotations.shareWith.key}: "${owner.namespace}".`,
    { retryable: true },
  );
}
