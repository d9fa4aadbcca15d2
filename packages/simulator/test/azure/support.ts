import { simulateAzure, type AzureOptions } from '@fairlead/simulator/azure';
import { onTestFinished } from 'vitest';

export const location = 'eastus';
export const IP = { location, sku: { name: 'Standard' }, properties: { publicIPAllocationMethod: 'Static' } };
export const NEVER = 3_600_000;

export async function useArm(options: AzureOptions = {}) {
  const sim = await simulateAzure(options);
  onTestFinished(() => sim.close());
  const authorization = `Bearer ${sim.issueToken()}`;
  async function send(method: string, target: string, body?: object, headers: Record<string, string> = {}) {
    const url = target.startsWith('http')
      ? target
      : `${sim.url}${target}${target.includes('?') ? '&' : '?'}api-version=2025-05-01`;
    const reply = await fetch(url, {
      method,
      headers: { authorization, ...headers },
      body: body && JSON.stringify(body),
    });
    const json: any = await reply.json().catch(() => undefined);
    return {
      status: reply.status,
      json,
      operation: reply.headers.get('azure-asyncoperation') ?? '',
      retryAfter: reply.headers.get('retry-after'),
    };
  }
  return { sim, send, ip: sim.id('publicIPAddresses', 'ip'), group: sim.id('networkSecurityGroups', 'nsg') };
}

export const times = <T>(count: number, make: (n: number) => T) =>
  Array.from({ length: count }, (_, n) => make(n));

/** A public load balancer `lb` with the frontend `f`, the pool `p`, the probe `h` and the rule `r`. */
export async function useBalancer(options: AzureOptions = {}) {
  const arm = await useArm(options);
  const { sim, ip } = arm;
  const id = sim.id('loadBalancers', 'lb');
  const [pool, probe] = [`${id}/backendAddressPools/p`, `${id}/probes/h`];
  const rule = (name: string, port: number, changes: object = {}) => ({
    name,
    properties: {
      protocol: 'Tcp',
      frontendPort: port,
      backendPort: port,
      frontendIPConfiguration: { id: `${id}/frontendIPConfigurations/f` },
      backendAddressPool: { id: pool },
      probe: { id: probe },
      ...changes,
    },
  });
  const body: any = {
    ...IP,
    properties: {
      frontendIPConfigurations: [{ name: 'f', properties: { publicIPAddress: { id: ip } } }],
      backendAddressPools: [{ name: 'p' }],
      probes: [{ name: 'h', properties: { protocol: 'Tcp', port: 30080 } }],
      loadBalancingRules: [rule('r', 80)],
    },
  };
  sim.call('PUT', ip, IP);
  /** Reads, edits and writes over HTTP. Gives the code of the refusal or of the failed operation, or `ok`. */
  async function edit(target: string, change: (properties: any) => unknown = () => {}) {
    const { json } = await arm.send('GET', target);
    change(json.properties);
    const reply = await arm.send('PUT', target, json);
    await sim.settled();
    return (reply.json.error ?? (await arm.send('GET', reply.operation)).json.error)?.code ?? 'ok';
  }
  /** For the properties of an interface, an instance or a scale set. */
  const join =
    (target = pool) =>
    (properties: any) => {
      const profile =
        properties.networkProfileConfiguration ?? properties.virtualMachineProfile?.networkProfile;
      const [{ properties: configuration }] = (
        profile?.networkInterfaceConfigurations[0].properties ?? properties
      ).ipConfigurations;
      (configuration.loadBalancerBackendAddressPools ??= []).push({ id: target });
    };
  return { ...arm, id, pool, probe, rule, body, edit, join, create: () => sim.call('PUT', id, body) };
}
