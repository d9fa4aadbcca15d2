import type { Keystone } from './keystone.ts';
import { closesNodePorts } from './options.ts';
import type { ClusterFixture } from './cluster-fixture.ts';
import type { World } from './world.ts';

/** Sections of a cloud.conf by their heading. An array repeats its key, and undefined leaves it out. */
export type ConfigSections = Record<string, Record<string, string | number | boolean | string[] | undefined>>;

function balancerKeys({ options }: World, { ids }: ClusterFixture): ConfigSections[string] {
  if (options.api === 'lbaas-v1') return { 'lb-version': 'v1' };
  if (options.api === 'lbaas-v2')
    return {
      'lb-version': 'v2',
      'manage-security-groups': true,
      'node-security-group': ids.nodeSecurityGroup,
    };
  if (options.lbProvider === 'ovn')
    return { 'lb-provider': 'ovn', 'lb-method': 'SOURCE_IP_PORT', 'manage-security-groups': true };
  return closesNodePorts(options) ? { 'manage-security-groups': true } : {};
}

export function cloudConfig(
  world: World,
  fixture: ClusterFixture,
  { credentials }: Keystone,
  changes: ConfigSections = {},
): string {
  const sections: ConfigSections = {
    Global: {
      'auth-url': `${world.url}/identity/v3`,
      username: credentials.username,
      password: credentials.password,
      'tenant-name': credentials.projectName,
      'domain-name': credentials.domainName,
      region: 'RegionOne',
    },
    LoadBalancer: {
      'subnet-id': fixture.ids.subnet,
      'floating-network-id': fixture.ids.externalNetwork,
      ...balancerKeys(world, fixture),
    },
  };
  for (const [heading, keys] of Object.entries(changes))
    sections[heading] = { ...sections[heading], ...keys };
  const lines = (keys: ConfigSections[string]) =>
    Object.entries(keys).flatMap(([key, value]) =>
      [value ?? []].flat().map((item) => `${key}=${JSON.stringify(item)}\n`),
    );
  return Object.entries(sections)
    .map(
      ([heading, keys]) =>
        `[${heading}]\n${lines(keys)
          .join('')
          .replace(/="([\w./:-]+)"$/gm, '=$1')}`,
    )
    .join('\n');
}
