/** What the caller's role and the management locks allow. */
import type { Estate } from './estate.ts';
import { ArmError, lower, parsePath } from './wire.ts';

/**
 * What upstream's page "Azure Permissions" lists for these resources, and the two join actions that
 * upstream's own writes need besides.
 */
const MINIMAL = new Set(
  [
    ...['read', 'write', 'delete'].flatMap((verb) =>
      ['loadBalancers', 'loadBalancers/backendAddressPools', 'publicIPAddresses', 'privateLinkServices'].map(
        (type) => `Network/${type}/${verb}`,
      ),
    ),
    ...['read', 'write'].flatMap((verb) => [
      `Network/networkSecurityGroups/${verb}`,
      `Network/networkInterfaces/${verb}`,
      `Network/routeTables/${verb}`,
      `Network/virtualNetworks/subnets/${verb}`,
      `Compute/virtualMachines/${verb}`,
      `Compute/virtualMachineScaleSets/${verb}`,
      `Compute/virtualMachineScaleSets/virtualMachines/${verb}`,
    ]),
    'Network/virtualNetworks/read',
    'Network/publicIPPrefixes/join/action',
    'Network/privateLinkServices/privateEndpointConnections/delete',
    'Network/publicIPAddresses/join/action',
    'Network/networkSecurityGroups/join/action',
    'Network/virtualNetworks/subnets/join/action',
    'Network/applicationSecurityGroups/joinNetworkSecurityRule/action',
    'Compute/virtualMachineScaleSets/virtualMachines/instanceView/read',
    'Compute/virtualMachineScaleSets/virtualMachines/networkInterfaces/read',
    'Compute/virtualMachineScaleSets/virtualMachines/networkInterfaces/ipConfigurations/publicIPAddresses/read',
    'Network/loadBalancers/backendAddressPools/join/action',
    'Network/virtualNetworks/joinLoadBalancer/action',
  ].map((action) => lower(`Microsoft.${action}`)),
);

/** The action that a body needs on a resource of each type that it refers to. */
const JOINS = new Map(
  Object.entries({
    publicIPAddresses: 'join',
    publicIPPrefixes: 'join',
    networkSecurityGroups: 'join',
    'virtualNetworks/subnets': 'join',
    'loadBalancers/backendAddressPools': 'join',
    virtualNetworks: 'joinLoadBalancer',
    applicationSecurityGroups: 'joinNetworkSecurityRule',
  }).map(([type, verb]) => [lower(type), `Microsoft.Network/${type}/${verb}/action`]),
);

function allows({ behaviour: { role, denies } }: Estate, action: string, id: string): boolean {
  if (denies?.(action, id)) return false;
  if (role === 'contributor') return true;
  return parsePath(id).group !== undefined && (role === 'group' || MINIMAL.has(lower(action)));
}

function checkLinks(estate: Estate, id: string, body: string): void {
  const { role, denies } = estate.behaviour;
  if (role === 'contributor' && !denies) return;
  const own = lower(id).split('/').slice(0, 9).join('/');
  for (const [, linked = ''] of body.matchAll(/"id":\s*"([^"]+)"/g)) {
    const action = JOINS.get(lower(parsePath(linked).type));
    if (!action || `${lower(linked)}/`.startsWith(`${own}/`) || allows(estate, action, linked)) continue;
    const message = `The client may write ${id}, but has no permission to perform '${action}' on ${linked}.`;
    throw new ArmError(403, 'LinkedAuthorizationFailed', message);
  }
}

function checkLocks({ locks }: Estate, method: string, id: string): void {
  for (const [scope, level] of locks) {
    if (!`${lower(id)}/`.startsWith(`${scope}/`) || (level === 'CanNotDelete' && method !== 'DELETE'))
      continue;
    throw new ArmError(409, 'ScopeLocked', `The scope ${id} cannot be changed because ${scope} is locked.`);
  }
}

/** Throws unless the caller may make this request. Anyone may read a provider and poll an operation. */
export function authorize(estate: Estate, method: string, id: string, body: string): void {
  const { provider, type } = parsePath(id);
  if (type === '' || /^locations\/operation/i.test(type)) return;
  const verb = method === 'GET' ? 'read' : method === 'DELETE' ? 'delete' : 'write';
  const action = `${provider}/${type}/${verb}`;
  if (!allows(estate, action, id)) {
    const message = `The client does not have authorization to perform action '${action}' over scope '${id}'.`;
    throw new ArmError(403, 'AuthorizationFailed', message);
  }
  if (method === 'GET') return;
  checkLinks(estate, id, body);
  checkLocks(estate, method, id);
}
