import { createHmac } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { simulateCloudStack } from '@fairlead/simulator/cloudstack';

interface Keys {
  apiUrl: string;
  apiKey: string;
  secretKey: string;
}

/** A server with a network that has three running machines of the keys' account. */
export interface Server extends Keys {
  networkId: string;
  /** Makes the router fail the next load balancer command. Undefined where nothing can. */
  failRouterOnce?: (() => Promise<void>) | undefined;
  close(): Promise<void>;
}

/** Runs a command and its job. It shares no code with the backend or the simulator. */
export async function command(keys: Keys, name: string, values: Record<string, unknown> = {}): Promise<any> {
  const all = { ...values, command: name, response: 'json', apiKey: keys.apiKey };
  const form = new URLSearchParams(
    Object.entries(all).map(([key, value]): [string, string] => [key, String(value)]),
  );
  form.sort();
  const signed = [...form].map(([key, value]) => `${key}=${encodeURIComponent(value)}`).join('&');
  form.set('signature', createHmac('sha1', keys.secretKey).update(signed.toLowerCase()).digest('base64'));
  const response = await fetch(keys.apiUrl, { method: 'POST', body: form });
  const [reply] = Object.values<any>((await response.json()) as object);
  if (!response.ok) throw new Error(`${reply.errorcode} ${reply.errortext}`);
  if (!reply.jobid || name === 'queryAsyncJobResult') return reply;
  for (;;) {
    const { jobstatus, jobresult } = await command(keys, 'queryAsyncJobResult', { jobid: reply.jobid });
    if (jobstatus === 1) return jobresult;
    if (jobstatus === 2) throw new Error(`job ${jobresult.errorcode} ${jobresult.errortext}`);
    await sleep(100);
  }
}

export async function simulatedServer(network: 'isolated' | 'vpc'): Promise<Server> {
  const sim = await simulateCloudStack({ network, role: 'user', delayMs: 10 });
  async function failRouterOnce() {
    let left = 1;
    sim.behaviour.routerFails = (operation) => operation.includes('rule') && left-- > 0;
  }
  return { ...sim.credentials, networkId: sim.network.id, failRouterOnce, close: () => sim.close() };
}

const setting = (name: string) => process.env[`FAIRLEAD_CLOUDSTACK_${name}`] ?? '';

export const hasRealServer = setting('URL') !== '';

export async function realServer(): Promise<Server> {
  const missing = ['API_KEY', 'SECRET_KEY', 'NETWORK_ID'].filter((name) => !setting(name));
  if (missing.length > 0)
    throw new Error(`FAIRLEAD_CLOUDSTACK_URL needs FAIRLEAD_CLOUDSTACK_${missing[0]} too`);
  const apiUrl = setting('URL');
  const admin = { apiUrl, apiKey: setting('ADMIN_API_KEY'), secretKey: setting('ADMIN_SECRET_KEY') };
  // Only a server with the simulator hypervisor has this command.
  const failure = { name: 'LoadBalancerConfigCommand', value: 'result:fail', count: 1 };
  return {
    ...{
      apiUrl,
      apiKey: setting('API_KEY'),
      secretKey: setting('SECRET_KEY'),
      networkId: setting('NETWORK_ID'),
    },
    failRouterOnce: admin.apiKey ? () => command(admin, 'configureSimulator', failure) : undefined,
    close: async () => {},
  };
}
