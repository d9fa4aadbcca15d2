import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/kubernetes.ts';
import type { TrafficCluster } from './cluster.ts';
import { failures, now, startProbe, type Outcome, type ProbeOptions } from './probe.ts';

const HELD_CONNECTIONS = 9;

/** A connection that hangs is reported only after ten seconds. */
const AFTERMATH_SECONDS = 11;

/** A request that was under way when its node or pod went has a start just before that. */
const IN_FLIGHT_SECONDS = 1;

/** On shared cores Open vSwitch can crash or lag, and drop packets whatever the controller does. */
export const ON_A_BUSY_RIG = { retry: 2 };

export interface Losses {
  requests: number;
  /** Requests with an error, or with no answer in time. */
  failed: Outcome[];
  /** Answered, but in more than 1 s. */
  slow: number;
  held: number;
  /** Long-lived connections that broke while their node and their pod were still there. */
  cut: Outcome[];
}

function tally({ nodes, pods }: TrafficCluster, outcomes: Outcome[], begunAt: number): Losses {
  const requests = outcomes.filter(({ kind }) => kind === 'request');
  const held = outcomes.filter(({ kind }) => kind === 'held');
  const wasCut = ({ at, peer = '', pod = '' }: Outcome) =>
    ![nodes.endedAt.get(peer), pods.endedAt.get(pod)].some((end) => end && end < at + IN_FLIGHT_SECONDS);
  const sinceStart = (outcome: Outcome) => ({ ...outcome, at: outcome.at - begunAt });
  return {
    requests: requests.length,
    failed: failures(requests).map(sinceStart),
    slow: requests.filter(({ error, took = 0 }) => !error && took > 1).length,
    held: held.length - failures(held).length,
    // A connection that never opened names no pod.
    cut: failures(held)
      .filter((one) => one.pod && wasCut(one))
      .map(sinceStart),
  };
}

/** Sends 10 requests a second to the address during `event`, and for a while after it. */
export async function lossesDuring(
  cluster: TrafficCluster,
  address: string,
  event: () => Promise<unknown>,
  options: ProbeOptions = {},
): Promise<Losses> {
  const held = options.udp ? 0 : HELD_CONNECTIONS;
  const probe = startProbe(address, { rate: 10, timeout: 3, held, ...options });
  let begunAt: number;
  try {
    await eventually('the probe to start', () => probe.outcomes.length >= held + 10);
    begunAt = now();
    await event();
    await sleep(AFTERMATH_SECONDS * 1000);
  } finally {
    await probe.stop();
  }
  return tally(cluster, probe.outcomes, begunAt);
}
