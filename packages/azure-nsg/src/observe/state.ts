import { uidName, type ServiceRef } from '@fairlead/core';
import { lower } from '../api/ids.ts';
import type { Balancer, PublicIp, SecurityGroup } from '../api/resources.ts';

/** The network resources that a cluster's Services share, as they were read or as a plan will leave them. */
export interface NetworkState {
  group: SecurityGroup;
  /** The public load balancer's id, whether it exists or not. */
  publicId: string;
  public: Balancer | undefined;
  internal: Balancer | undefined;
  /** By id, in lower case. */
  ips: ReadonlyMap<string, PublicIp>;
}

/** Who a Service is in the cloud. Azure cannot rename, so what it got from another Service keeps that one's name. */
export interface Identity extends ServiceRef {
  /** Its own first. */
  uids: [string, ...string[]];
  /** The others, as `uid@cluster`. */
  formers: string[];
  /** What the names of its frontends, rules and probes begin with. */
  bases: string[];
}

export function identityOf({ uid, namespace, name }: ServiceRef, formers: readonly string[] = []): Identity {
  const others = new Set(
    formers.map((former) => former.split('@')[0] ?? '').filter((other) => other !== uid),
  );
  const uids: Identity['uids'] = [uid, ...others];
  const bases = uids.map((one) => lower(uidName({ uid: one })));
  return { uid, namespace, name, uids, formers: [...new Set(formers)].sort(), bases };
}

/** Edits a load balancer without touching any Service's parts. */
export const NOBODY = identityOf({ uid: '-', namespace: '', name: '' });

/** Whether a frontend, rule or probe is named after the Service. */
export function owns({ bases }: Identity, name: string): boolean {
  // Every Service asks this of every name, and one character rules out nearly all of them.
  const second = name.charAt(1).toLowerCase();
  return bases.some((base) => base.charAt(1) === second && base === lower(name.split('-', 1)[0]));
}
