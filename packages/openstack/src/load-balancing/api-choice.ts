import { configError, type LoadBalancer } from '@fairlead/core';
import type { Backend } from '../cloud.ts';
import type { OpenStack } from '../connection.ts';
import { acrossApis } from './across-apis.ts';

export type LbaasApi = 'lbaas-v2' | 'lbaas-v1';
export type LoadBalancingApi = 'octavia' | LbaasApi;

/** Opens the backend of one API. On `standby` it only looks after load balancers that exist. */
export type BackendLoader = (api: LoadBalancingApi, standby: boolean) => Promise<LoadBalancer>;

async function lbaasOnOffer(openstack: OpenStack): Promise<LbaasApi | undefined> {
  const extensions = await openstack.networkExtensions();
  return extensions.has('lbaasv2') ? 'lbaas-v2' : extensions.has('lbaas') ? 'lbaas-v1' : undefined;
}

function refuse({ config }: OpenStack, key: string, cause: string, fix: string) {
  const line = config.lineOf('LoadBalancer', key);
  return configError(config.file, line, line === undefined ? cause : `${key}: ${cause}`, fix);
}

/** The version of LBaaS that Neutron has. It throws if there is none, or if `lb-version` names the other. */
export async function chooseLbaas(openstack: OpenStack): Promise<LbaasApi> {
  const { lbVersion } = openstack.config.LoadBalancer;
  const offered = await lbaasOnOffer(openstack);
  if (offered && (!lbVersion || offered === `lbaas-${lbVersion}`)) return offered;
  if (offered)
    throw refuse(
      openstack,
      'lb-version',
      `Neutron has ${offered}, not ${lbVersion}`,
      'Correct or remove the key.',
    );
  if (openstack.has('load-balancer'))
    throw refuse(
      openstack,
      'lb-version',
      'Neutron has no LBaaS extension',
      'Use Octavia, which this cloud has.',
    );
  const cause = 'the catalog has no load-balancer endpoint, and Neutron has no LBaaS extension';
  throw refuse(
    openstack,
    'lb-version',
    cause,
    'Check region and os-endpoint-type, or set enabled=false under [LoadBalancer].',
  );
}

async function chooseApi(openstack: OpenStack): Promise<{ api: LoadBalancingApi; reason: string }> {
  const { useOctavia, lbVersion } = openstack.config.LoadBalancer;
  if (useOctavia) return { api: 'octavia', reason: 'use-octavia is true' };
  if (lbVersion === 'v1') return { api: await chooseLbaas(openstack), reason: 'lb-version is v1' };
  if (!openstack.has('load-balancer'))
    return { api: await chooseLbaas(openstack), reason: 'the catalog has no Octavia' };
  if (useOctavia === undefined) return { api: 'octavia', reason: 'the catalog has it' };
  if (await lbaasOnOffer(openstack))
    return { api: await chooseLbaas(openstack), reason: 'use-octavia is false' };
  // cloud-provider-openstack has long ignored the key, so files in use still hold it.
  return { api: 'octavia', reason: 'Neutron has no LBaaS, so use-octavia=false has no effect' };
}

/** Picks the API for new load balancers. Where the cloud has another too, Services that live there stay there. */
export async function chooseBackend(openstack: OpenStack, load: BackendLoader): Promise<Backend> {
  const { api, reason } = await chooseApi(openstack);
  const octavia = openstack.has('load-balancer') ? 'octavia' : undefined;
  const other = api === 'octavia' ? await lbaasOnOffer(openstack) : octavia;
  const chosen = await load(api, false);
  openstack.runtime.logger.info({ api, standby: other }, `load balancers are built on ${api}: ${reason}`);
  return { name: api, loadBalancer: other ? acrossApis(chosen, await load(other, true)) : chosen };
}
