import {
  Batcher,
  canonicalCidr,
  canonicalIp,
  FairleadError,
  isKind,
  path,
  SharedRead,
  type Call,
} from '@fairlead/core';
import type { OpenStack } from '../connection.ts';
import { editWithRevision } from '../client/revision.ts';
import type { Router } from '../resources/network.ts';

export type RouterRoute = Router['routes'][number];

interface RouteChange {
  route: RouterRoute;
  wanted: boolean;
}

const GATHER_MS = 10;

export const keyOf = ({ destination, nexthop }: RouterRoute) =>
  `${canonicalCidr(destination)} ${canonicalIp(nexthop)}`;

/** One router's routes. Changes that arrive together go in one request. */
export class RouteTable {
  readonly #openstack: OpenStack;
  readonly routerId: string;
  readonly #changes: Batcher<RouteChange, undefined>;
  readonly #state: SharedRead<{
    routes: RouterRoute[];
    networkIds: Set<string>;
    gatewayNetworkId: string | undefined;
  }>;

  constructor(openstack: OpenStack, routerId: string) {
    const { clock } = openstack.runtime;
    this.#openstack = openstack;
    this.routerId = routerId;
    this.#changes = new Batcher({
      clock,
      gatherMs: GATHER_MS,
      run: (changes, call) => this.#apply(changes, call),
    });
    this.#state = new SharedRead({ clock, read: (call) => this.#read(call) });
  }

  /** The routes, and the networks that a next hop can be on. */
  read(call?: Call) {
    return this.#state.get(call);
  }

  async set(route: RouterRoute, wanted: boolean, call?: Call): Promise<void> {
    await this.#changes.submit({ route, wanted }, call);
  }

  async #read(call: Call) {
    const { routers, ports } = this.#openstack.network;
    const [router, interfaces, extensions] = await Promise.all([
      routers.find(this.routerId, call),
      ports.select('network_id').all({ device_id: this.routerId }, call),
      this.#openstack.networkExtensions(call),
    ]);
    if (!router) {
      throw new FairleadError('config', `router ${this.routerId} does not exist`, {
        fix: 'Correct router-id in [Route].',
      });
    }
    if (!extensions.has('extraroute') && !extensions.has('extraroute-atomic')) {
      throw new FairleadError('refused', 'Neutron has no extraroute extension', {
        fix: 'Remove router-id from [Route].',
      });
    }
    const connected = [...interfaces, router.external_gateway_info].flatMap((one) => one?.network_id ?? []);
    return {
      routes: router.routes,
      networkIds: new Set(connected),
      gatewayNetworkId: router.external_gateway_info?.network_id,
    };
  }

  /** One bad route fails the whole request, so a refused batch is halved until that route is alone. */
  async #apply(changes: RouteChange[], call: Call): Promise<(Error | undefined)[]> {
    try {
      await this.#write([...new Map(changes.map((change) => [keyOf(change.route), change])).values()], call);
      return changes.map(() => undefined);
    } catch (error) {
      if (changes.length === 1 || !isKind(error, 'refused', 'quota'))
        return changes.map(() => error as Error);
      const half = changes.length >> 1;
      return [
        ...(await this.#apply(changes.slice(0, half), call)),
        ...(await this.#apply(changes.slice(half), call)),
      ];
    }
  }

  async #write(changes: RouteChange[], call: Call): Promise<void> {
    const { routers } = this.#openstack.network;
    const added = changes.filter(({ wanted }) => wanted).map(({ route }) => route);
    const removed = changes.filter(({ wanted }) => !wanted).map(({ route }) => route);
    if ((await this.#openstack.networkExtensions(call)).has('extraroute-atomic')) {
      for (const [action, routes] of Object.entries({
        add_extraroutes: added,
        remove_extraroutes: removed,
      })) {
        if (routes.length > 0)
          await routers.send(
            'PUT',
            path`/${this.routerId}/${action}`,
            'update',
            { json: { router: { routes } } },
            call,
          );
      }
      return;
    }
    const touched = new Set(changes.map(({ route }) => keyOf(route)));
    const edit = ({ routes }: Router) => ({
      routes: [...routes.filter((route) => !touched.has(keyOf(route))), ...added],
    });
    await editWithRevision(routers, await routers.get(this.routerId, call), edit, call);
  }
}
