import { randomBytes } from 'node:crypto';
import { parseArgs } from 'node:util';
import { canonicalCidr, explain } from '@fairlead/core';
import { connectCluster } from '@fairlead/openstack/cluster';
import { build } from './build.ts';
import { remove } from './remove.ts';

const USAGE = `Builds a small cluster's network, servers and API load balancer, and removes them again.

  --image NAME             the servers' image (required)
  --external-network NAME  for the router and the API's address (default: public)
  --flavor NAME            default: the smallest that is enough for each role
  --api-source CIDR        who may reach the API (default: 192.0.2.0/24, which is nobody)
  --remove NAME            only remove what an interrupted run of that name left`;

async function main(): Promise<void> {
  const { values } = parseArgs({
    options: {
      image: { type: 'string', default: '' },
      'external-network': { type: 'string', default: 'public' },
      flavor: { type: 'string' },
      'api-source': { type: 'string', default: '192.0.2.0/24' },
      remove: { type: 'string' },
    },
  });
  if (!values.image && !values.remove) throw new Error(USAGE);
  // Parts are removed by name, so the name must be one that nothing else has.
  const name = values.remove ?? `example-${randomBytes(4).toString('hex')}.k8s.local`;
  if (!/^example-\w{8}\.k8s\.local$/.test(name))
    throw new Error(`${name} is not a name that this example gives`);
  const settings = {
    name,
    image: values.image,
    flavor: values.flavor,
    apiSource: canonicalCidr(values['api-source']),
  };

  const cloud = await connectCluster({
    name,
    router: { externalNetwork: values['external-network'] },
    loadBalancer: { useOctavia: true },
  });
  console.log(`cluster ${name}`);
  if (!values.remove) await build(cloud, settings, console.log).catch(fail);
  await remove(cloud, name).finally(cloud.close);
  console.log('removed');
}

function fail(error: unknown): void {
  console.error(explain(error));
  process.exitCode = 1;
}

await main().catch(fail);
