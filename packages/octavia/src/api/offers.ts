import { FairleadError, parseReply, printable, SharedRead, unlessMissing, type Call } from '@fairlead/core';
import type { BalancerDraft, OpenStack } from '@fairlead/openstack';
import { unlessForbidden } from '@fairlead/openstack/internal';
import * as z from 'zod';

const FRESH_MS = 5 * 60_000;

const flavors = z
  .object({ flavors: z.array(z.object({ id: z.string() })) })
  .transform((reply) => reply.flavors.map(({ id }) => id));
const zones = z
  .object({ availability_zones: z.array(z.object({ name: z.string() })) })
  .transform((reply) => reply.availability_zones.map(({ name }) => name));

/**
 * Throws for a flavor or a zone that Octavia does not offer. A create would tell as well, but creates go in turn, so
 * many Services with a typo would hold up the others.
 */
export function createOfferCheck(openstack: OpenStack) {
  const { clock } = openstack.runtime;
  function checker(label: string, collection: string, schema: z.ZodType<string[]>) {
    const request = { method: 'GET', path: `/lbaas/${collection}`, operation: `${collection}_list` } as const;
    const offered = new SharedRead({
      clock,
      async read(call) {
        const reply = await unlessMissing(
          unlessForbidden(openstack.request('load-balancer', { ...call, ...request })),
        );
        return reply && parseReply(reply, schema);
      },
    });
    return async (asked: string | null | undefined, call: Call) => {
      if (!asked) return;
      // Where the list is hidden, the create decides.
      const lacks = (names?: string[]) => names?.every((name) => name.toLowerCase() !== asked.toLowerCase());
      if (!lacks(await offered.get(call, clock.now() - FRESH_MS)) || !lacks(await offered.get(call))) return;
      throw new FairleadError('refused', `Octavia has no ${label} ${printable(asked, 80)}`, {
        fix: `Correct the ${label} in the Service's annotations or in the config.`,
        retryable: true,
      });
    };
  }
  const checkFlavor = checker('flavor', 'flavors', flavors);
  const checkZone = checker('availability zone', 'availabilityzones', zones);
  return (draft: BalancerDraft, call: Call) =>
    Promise.all([checkFlavor(draft.flavor_id, call), checkZone(draft.availability_zone, call)]);
}
