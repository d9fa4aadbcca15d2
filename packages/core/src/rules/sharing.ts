import { commonAnnotations, parseAnnotations, sharesWith } from '../annotations.ts';
import { familyOf } from '../ip.ts';
import type { Service } from '../kubernetes.ts';
import {
  isPublished,
  listenerKey,
  parseSpec,
  publishedAddresses,
  serviceKey,
  type ParsedService,
} from '../service.ts';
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
  return notInvited(`${label} is in use by Service ${serviceKey(first.metadata)}`, owner.namespace);
}

const notInvited = (lead: string, namespace: string) =>
  problems.address(
    `${lead}, in another namespace`,
    `Its owner can allow this with the annotation ${commonAnnotations.shareWith.key}: "${namespace}".`,
    { retryable: true },
  );

function parseJoin(service: Service) {
  const { values, problems: unreadable } = parseAnnotations(service, { join: commonAnnotations.join });
  const isBare = values.join !== undefined && !values.join.includes('/');
  const key = isBare ? serviceKey({ ...service.metadata, name: values.join ?? '' }) : values.join;
  return { key, unreadable };
}

/** The `namespace/name` of the Service that this one asks to join. */
export const hostKeyOf = (service: Service) => parseJoin(service).key;

interface JoinWish {
  host?: Service | undefined;
  /** The host's address, on a cloud where Services share by pinning the same one. */
  address?: string | undefined;
  problems: Problem[];
}

/** Finds the Service that `fairlead/join` names. While it cannot be joined, a guest keeps the address that it has. */
export function readJoin(
  guest: Service,
  spec: Pick<ParsedService, 'namespace' | 'ports' | 'families' | 'loadBalancerIP'>,
  { services = [], joining }: { services: Owner['services']; joining: 'address' | 'balancer' | undefined },
): JoinWish {
  const { key, unreadable } = parseJoin(guest);
  // One manifest can then serve the host and its guests.
  if (key === undefined || key === serviceKey(guest.metadata)) return { problems: unreadable };
  const annotation = commonAnnotations.join.key;
  const refuse = (cause: string, fix: string, retryable = true) => ({
    problems: [problems.address(cause, fix, { retryable })],
  });
  if (!joining)
    return refuse(
      'Services cannot share an address on this cloud',
      `Remove the annotation ${annotation}.`,
      false,
    );

  const host = services.find(({ metadata }) => serviceKey(metadata) === key && !metadata.deletionTimestamp);
  if (!host)
    return refuse(
      `there is no Service ${key} of type LoadBalancer to join`,
      `Create it, or correct or remove the annotation ${annotation}.`,
    );
  const addresses = publishedAddresses(host);
  const hasJoined = publishedAddresses(guest).some((one) => addresses.includes(one));
  if (!hasJoined && !sharesWith(host, guest))
    return { problems: [notInvited(`${annotation} names Service ${key}`, spec.namespace)] };
  const address = addresses.find((one) => familyOf(one) === spec.families[0]);
  if (!isPublished(host)) {
    // Once the host is built, the cloud's own listeners decide.
    const taken = parseSpec(host).ports.map(listenerKey);
    const clash = spec.ports.map(listenerKey).find((port) => taken.includes(port));
    return clash
      ? refuse(`Service ${key} has port ${clash} too`, 'Choose another port.')
      : { problems: [problems.joinPending(key)] };
  }
  if (joining === 'address' && !address)
    return refuse(`Service ${key} has no ${spec.families[0]} address`, 'Give both Services one IP family.');
  if (address && spec.loadBalancerIP && !addresses.includes(spec.loadBalancerIP))
    return refuse(`Service ${key} has ${address}, not ${spec.loadBalancerIP}`, 'Remove spec.loadBalancerIP.');
  return { host, address: joining === 'address' ? address : undefined, problems: [] };
}
