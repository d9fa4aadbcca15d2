import { problems, type Problem } from '@fairlead/core';
import type { Listener } from '@fairlead/openstack';
import { portKey } from '@fairlead/openstack/internal';
import { admitsEveryone, isRestricted, type Design, type ServedPort } from './design.ts';
import { listenerProtocol } from './wanted.ts';

// An amphora opens one TCP port to everyone for each listener, whatever the ranges say: first 1025, then one above
// the highest in use. The API hides these peer ports, so each listener that we make records the highest possible.
const PEER_TAG = 'fairlead-peer=';
const FIRST_PEER_PORT = 1025;
/** For the gaps that deleted listeners may have left below a listener with no record. */
const UNRECORDED_GAP = 16;

function highestInUse({ tree }: Design): number {
  const recorded = ({ tags }: Listener) =>
    Number(tags.find((tag) => tag.startsWith(PEER_TAG))?.slice(PEER_TAG.length));
  const all = [...tree.listeners, ...tree.otherListeners].map(recorded);
  const unrecorded = all.filter(Number.isNaN).length;
  const base = FIRST_PEER_PORT - 1 + (unrecorded > 0 ? UNRECORDED_GAP : 0);
  return Math.max(base, ...all.filter(Number.isInteger)) + unrecorded;
}

const needsListener = ({ spec }: Design, { frozen, listener, port }: ServedPort) =>
  !frozen && listener?.protocol !== listenerProtocol(spec, port);

const highestAfter = (design: Design, ports: ServedPort[]) =>
  highestInUse(design) + ports.filter((port) => needsListener(design, port)).length;

/** For each listener that this round makes. */
export const peerTags = (design: Design, ports: ServedPort[]) =>
  design.features.amphora ? [PEER_TAG + highestAfter(design, ports)] : [];

/** No restricted port may be a peer port, whether it is this Service's or another's on the same load balancer. */
export function peerPortProblems(design: Design, ports: ServedPort[]): Problem[] {
  if (!design.features.amphora) return [];
  const [now, after] = [highestInUse(design), highestAfter(design, ports)];
  const own = ports.find(
    ({ port }) => port.protocol === 'TCP' && port.port >= FIRST_PEER_PORT && port.port <= after,
  );
  if (own && isRestricted(design)) {
    const cause = `an amphora may open TCP port ${own.port.port} to everyone, for its own use`;
    return [problems.sourceRangesDefeated(cause, `Use a port outside ${FIRST_PEER_PORT} to ${after}.`)];
  }
  const exposed = design.tree.otherListeners.find((other) => {
    const isReached =
      portKey(other).startsWith('TCP') && other.protocol_port > now && other.protocol_port <= after;
    return isReached && other.allowed_cidrs.length > 0 && !admitsEveryone(design, other.allowed_cidrs);
  });
  if (!exposed) return [];
  const cause = `with one more listener, the amphora would open the restricted port ${exposed.protocol_port} to everyone`;
  return ports
    .filter((port) => needsListener(design, port))
    .map(({ key }) => problems.port(key, cause, 'Use another load balancer.', { retryable: true }));
}
