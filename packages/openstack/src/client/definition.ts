import type { Call, HttpReply, HttpRequest, Query, Runtime } from '@fairlead/core';
import type * as z from 'zod';
import type { ServiceName } from './catalog.ts';

export interface ServiceRequest extends Omit<HttpRequest, 'url'> {
  /** Below the service's versioned root. */
  path: string;
  query?: Query | undefined;
  /** Counts `path` from the root that has no version. */
  unversioned?: boolean | undefined;
}

/** What a resource needs of the connection. */
export interface Requester {
  readonly runtime: Runtime;
  request(service: ServiceName, request: ServiceRequest): Promise<HttpReply>;
  bodyLimit(service: ServiceName): number;
  filterLimit(service: ServiceName): number;
  networkExtensions(call?: Call): Promise<ReadonlySet<string>>;
}

/** For a filter that is not simply a field's value. */
export interface FilterRule {
  /** The item's field that answers it. */
  field: string;
  /** The values that the field holds. */
  read?(value: unknown): unknown[];
  /** The text to send, or undefined to check it only here. */
  send?(value: string): string | undefined;
}

/** All that is particular to one kind of resource. */
export interface Definition<Item> {
  service: ServiceName;
  /** Below the service's versioned root. */
  path: string;
  /** Where it differs from `path`, such as `/servers/detail`. */
  listPath?: string;
  /** The key that wraps one item. Glance and Designate have none. */
  one?: string;
  many: string;
  /** The first half of the metric label, as in `floating_ip_create`. */
  label: string;
  /** Names only the fields that are used. */
  schema: z.ZodObject & z.ZodType<Item>;
  filters?: Record<string, FilterRule>;
  /** Each item of a list is wrapped in `one` too. */
  wrappedItems?: boolean;
  pagedByOffset?: boolean;
  /** A field of a request body that goes beside `one`, not inside it. */
  beside?: string;
  createHeaders?(draft: unknown): Record<string, string | undefined>;
  /** The path holds a parent's id, so a 404 for the list means that the parent is gone. */
  nested?: boolean;
}
