import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { inside, python } from './namespaces.ts';

/** The two addresses of the client outside the cloud. */
export const CLIENT = '203.0.113.10';
export const OTHER_CLIENT = '198.51.100.10';

/** One line of probe.py. Times are in seconds, and `at` counts from 1970. */
export interface Outcome {
  kind: 'request' | 'held';
  at: number;
  took?: number;
  error?: string;
  /** The pod that answered, and the address that it saw the request come from. */
  pod?: string;
  peer?: string;
  /** The version and the client address of a PROXY header. */
  proxy?: string;
}

export interface ProbeOptions {
  /** A node to send from, in place of the client outside the cloud. */
  from?: number | undefined;
  source?: string;
  /** Requests a second, each on a new connection. */
  rate?: number;
  /** How many connections stay open. */
  held?: number;
  count?: number;
  timeout?: number;
  udp?: boolean;
  tls?: boolean;
}

export const now = () => Date.now() / 1000;

/** Sends requests from the client to port 80 of an address, until `stop` or the `count`. */
export function startProbe(address: string, { from, ...options }: ProbeOptions = {}) {
  const [namespace, source] =
    from === undefined ? (['client', CLIENT] as const) : ([`node-${from}`, '0.0.0.0'] as const);
  const flags = Object.entries({ source, ...options })
    .filter(([, value]) => value !== false)
    .map(([name, value]) => (value === true ? `--${name}` : `--${name}=${value}`));
  const [command = '', ...args] = inside(namespace, ...python('probe.py'), address, '80', ...flags);
  const child = spawn(command, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const outcomes: Outcome[] = [];
  createInterface(child.stdout).on('line', (line) => outcomes.push(JSON.parse(line) as Outcome));
  const finished = once(child, 'close').then(([code]) => {
    if (code !== 0) throw new Error(`The probe exited with ${String(code)}`);
    return outcomes;
  });
  return {
    outcomes,
    finished,
    stop() {
      child.stdin.end();
      return finished;
    },
  };
}

/** A few requests in quick succession. */
export const ask = (address: string, options: ProbeOptions = {}) =>
  startProbe(address, { count: 12, rate: 50, timeout: 2, ...options }).finished;

export const failures = (outcomes: Outcome[]) => outcomes.filter(({ error }) => error !== undefined);
