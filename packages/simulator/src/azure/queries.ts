import type { Estate } from './estate.ts';
import { isAddressAvailable } from './frontends.ts';
import { ZONES } from './public-ips.ts';
import { instanceView } from './views.ts';

/** The reads that name no stored resource. `type` is in lower case. Undefined if there is no such read. */
export function answerQuery(
  estate: Estate,
  type: string,
  path: string,
  query: URLSearchParams,
): object | undefined {
  const subject = path.replace(/\/[^/]+$/, '');
  switch (type) {
    case '': {
      const zoneMappings = [{ location: 'East US', zones: ZONES }];
      return {
        namespace: 'Microsoft.Compute',
        resourceTypes: [{ resourceType: 'virtualMachines', zoneMappings }],
      };
    }
    case 'virtualmachines/instanceview':
    case 'virtualmachinescalesets/virtualmachines/instanceview':
      return instanceView(estate, estate.machines.existing(subject));
    case 'virtualnetworks/checkipaddressavailability':
      return { available: isAddressAvailable(estate, subject, query.get('ipAddress') ?? '') };
    case 'locations/usages': {
      const limit = Math.min(estate.addressLimit, 2 ** 31 - 1);
      const name = { value: 'StaticPublicIPAddresses' };
      return { value: [{ name, currentValue: estate.publicIps.size, limit, unit: 'Count' }] };
    }
    default:
      return undefined;
  }
}
