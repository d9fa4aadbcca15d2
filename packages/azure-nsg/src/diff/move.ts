/** What a move from another live cluster needs on Azure, beyond a takeover. */
import { FairleadError, isOwned, notices } from '@fairlead/core';
import { step } from '../api/changes.ts';
import { nameOf, parentOf } from '../api/ids.ts';
import type { PublicIp } from '../api/resources.ts';
import { hasOtherServices, isAttachedElsewhere } from '../observe/public-ips.ts';
import type { StepList } from './step-list.ts';

const sourceOf = ({ spec: { cluster } }: StepList) =>
  cluster.move?.direction === 'from' ? cluster.move.clusterId : undefined;

/** The id of the frontend that has a moving public IP, if that is on the other cluster's own load balancer. */
export function frontendToVacate(list: StepList, ip: PublicIp): string | undefined {
  const id = ip.properties.ipConfiguration?.id ?? '';
  const isMoving =
    list.identity.formers.some((former) => former.endsWith(`@${sourceOf(list)}`)) &&
    list.decided.addresses.some((one) => one.evidence.ip === ip && isOwned(one));
  return isMoving && isAttachedElsewhere(ip, list.state) && /\/loadBalancers\//i.test(id) ? id : undefined;
}

/** A public IP can be on one frontend only, so between two load balancers it serves on neither for a while. */
export function vacate(list: StepList, ip: PublicIp): void {
  const [frontendId, clusterId] = [frontendToVacate(list, ip), sourceOf(list)];
  if (!frontendId || !clusterId) return;
  if (hasOtherServices(ip, list.identity)) {
    const cause = `other Services share the public IP ${ip.name}, so it cannot leave their load balancer`;
    throw new FairleadError('refused', cause, { fix: 'Give them another address first.', retryable: true });
  }
  const name = `${nameOf(frontendId)} of load balancer ${nameOf(parentOf(frontendId))}`;
  list.add({ kind: 'vacate', frontendId, clusterId }, { effect: 'widen' }, [
    { ...step('delete', 'frontend', name), breaksTraffic: true },
  ]);
}

/** With floating IP a node drops packets for an address that is not in the Service's status, so that comes first. */
export function waitsForStatus(list: StepList): boolean {
  const { spec, frontends } = list;
  const source = sourceOf(list);
  const waits = frontends.some(
    ({ address = '', family }) =>
      spec.security.floats(family) && spec.families.includes(family) && !spec.published.includes(address),
  );
  if (!source || !waits) return false;
  list.notices.push(
    notices.movePending(source, "this cluster's nodes to learn the address from the status."),
  );
  return true;
}
