import type { Dispatcher } from 'undici';
import { systemClock, type Clock } from './clock.ts';
import { Secrets } from './secrets.ts';

type Log = (fields: Record<string, unknown>, message: string) => void;

/** pino's shape, so a pino logger fits. */
export interface Logger {
  debug: Log;
  info: Log;
  warn: Log;
  error: Log;
}

export interface RequestRecord {
  /** The client's name, such as `openstack` or `kubernetes`. */
  api: string;
  /** A label of low cardinality, such as `loadbalancer_create`. */
  operation: string;
  method: string;
  host: string;
  /** Undefined when no reply came. */
  status: number | undefined;
  durationMs: number;
  budget: { open: number; waiting: number; limit: number };
}

/** What a backend takes from the program around it. */
export interface Runtime {
  clock: Clock;
  logger: Logger;
  secrets: Secrets;
  /** Replaces the connection pool, and with it the TLS and proxy settings. */
  dispatcher?: Dispatcher | undefined;
  /** For when a person waits: a server that has never answered gets this long, retries included. */
  firstReplyMs?: number | undefined;
  onRequest?: ((record: RequestRecord) => void) | undefined;
  /** Runs just before each write is sent, and throws to stop it: a dry run, or a lost Lease. */
  beforeWrite?: (() => void) | undefined;
  /** Runs when a write that `beforeWrite` let through has ended, however it ended. */
  afterWrite?: (() => void) | undefined;
}

const ignore = () => {};

export function createRuntime(overrides: Partial<Runtime> = {}): Runtime {
  return {
    ...overrides,
    clock: overrides.clock ?? systemClock,
    logger: overrides.logger ?? { debug: ignore, info: ignore, warn: ignore, error: ignore },
    secrets: overrides.secrets ?? new Secrets(),
  };
}

/** Goes with every call, down to the HTTP request. */
export interface Call {
  signal?: AbortSignal | undefined;
  /** Edits are `urgent`, which is the default. They go before node changes (`normal`), and those before resyncs. */
  priority?: 'urgent' | 'normal' | 'background' | undefined;
}
