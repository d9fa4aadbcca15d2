import type { IpFamily } from '../ip.ts';
import { refusal, warning, type Notice } from '../plan.ts';

const info = (reason: string, message: string): Notice => ({ level: 'info', reason, message });

/** The first five, and how many more there are. */
export function listSome(names: readonly string[]): string {
  return names.slice(0, 5).join(', ') + (names.length > 5 ? ` and ${names.length - 5} more` : '');
}

/** Every notice that two clouds can have in common, so that one alert fits them all. */
export const notices = {
  paused: () =>
    warning(
      'LoadBalancerPaused',
      'Nothing is written to the cloud for this Service. Remove the annotation fairlead/paused to go on.',
    ),
  unknownAnnotation: (key: string, guess: string | undefined) =>
    warning(
      'UnknownAnnotation',
      `Annotation ${key} is not known, and has no effect.${guess ? ` Did you mean ${guess}?` : ''}`,
    ),
  /** A field or an annotation that is known, and that this cloud does nothing with. */
  ignored: (what: string, cause: string) => warning('SettingIgnored', `${what} has no effect: ${cause}`),
  addressChanged: (from: readonly string[], to: readonly string[]) =>
    warning(
      'AddressChanged',
      `The Service no longer has ${from.join(' and ') || 'its earlier address'}. Its address is now ${to.join(' and ')}.`,
    ),
  familyNotServed: (family: IpFamily, cause: string) =>
    warning('IPFamilyNotServed', `The Service gets no ${family} address: ${cause}`),
  /** `difference` is a clause. `edit` names what to edit, such as `spec.sessionAffinity`. */
  deferred: (difference: string, edit: string) =>
    warning('AdoptedDifference', `Left as it was adopted: ${difference}. Edit ${edit} to apply it.`),
  takenOver: (label: string, owner: string) =>
    info('LoadBalancerTakenOver', `The Service takes ${label} over from ${owner}.`),
  inherited: (label: string) =>
    info('LoadBalancerInherited', `The Service inherits ${label} from an earlier Service of its name.`),
  moveOffered: (clusterId: string) =>
    info(
      'MoveOffered',
      `The load balancer is offered to cluster ${clusterId}, and serves here until it is taken.`,
    ),
  /** `what` completes "waits for". */
  movePending: (clusterId: string, what: string) =>
    refusal('MovePending', `The move from cluster ${clusterId} waits for ${what}`),
  moved: (clusterId: string, ownId: string) =>
    refusal(
      'LoadBalancerMoved',
      `The load balancer has moved to cluster ${clusterId}. Delete this Service once the one there is ready. ` +
        `To bring it back, set fairlead/move-to: "${ownId}" there, and replace fairlead/move-to with fairlead/move-from here.`,
    ),
  twoLoadBalancers: (label: string, clusterId: string) =>
    warning(
      'DuplicateLoadBalancer',
      `Cluster ${clusterId} also has a load balancer for this Service (${label}), so nothing is taken over and both go on serving. ` +
        `To keep only this one, delete the Service in cluster ${clusterId}, or run fairlead gc if that cluster is gone. ` +
        'To take that one over, delete this Service and create it again, which gives up its address.',
    ),
  namesakeLeft: (label: string, clusterId: string) =>
    warning(
      'LoadBalancerNamesake',
      `Another Service of this name has marked ${label}, which serves none of this cluster's nodes, so it is left. ` +
        `If another cluster has the id ${clusterId}, give each its own --cluster-id. If not, fairlead gc removes it.`,
    ),
  surplusRemoved: (labels: readonly string[]) =>
    warning('SurplusRemoved', `The Service needs one load balancer, so this goes: ${listSome(labels)}.`),
  /** Tags are forbidden or absent. */
  marksUnavailable: (cause: string) =>
    warning(
      'MarksUnavailable',
      `The cloud's resources are not marked as this Service's, because ${cause}. They serve, but fairlead gc cannot remove them.`,
    ),
  noNodes: () => warning('NoNodes', 'No node can be a member, so the members stay as they are.'),
  nodesSkipped: (names: readonly string[], cause: string) =>
    warning('NodesSkipped', `These nodes get no traffic, because ${cause}: ${listSome(names)}.`),
  membersHeld: (keys: readonly string[]) =>
    warning(
      'MembersHeld',
      `Many Nodes vanished at once while their machines may still run, so these members stay for now: ${listSome(keys)}. Check the kubeconfig and the Nodes.`,
    ),
  /** The cloud cannot tell a dead node, or one with no pod, from a sound one. */
  monitorUnavailable: (cause: string) =>
    warning('HealthMonitorUnavailable', `The load balancer does not check its members: ${cause}`),
};
