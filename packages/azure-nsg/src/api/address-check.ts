import { isKind, type Call } from '@fairlead/core';
import * as z from 'zod';
import type { Arm } from './client.ts';
import { isForbidden } from './lookup.ts';

const availability = z.object({ available: z.boolean() });

/** Whether nothing in a virtual network has a private address. Undefined if Azure may not or cannot say. */
export async function isAddressFree(
  arm: Arm,
  networkId: string,
  ipAddress: string,
  call: Call,
): Promise<boolean | undefined> {
  const reply = await arm
    .get(`${networkId}/CheckIPAddressAvailability`, availability, call, { ipAddress })
    .catch((error: unknown) => {
      if (!isForbidden(error) && !isKind(error, 'refused')) throw error;
    });
  return reply?.available;
}
