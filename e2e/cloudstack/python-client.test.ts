import { join } from 'node:path';
import { simulateCloudStack } from '@fairlead/simulator/cloudstack';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { startProgram } from '../support/program.ts';
import { run } from '../support/rigs.ts';

const PYTHON = '/usr/bin/python3';

beforeAll(async () => {
  const install = '$sudo apt-get install -y --no-install-recommends python3-cs';
  const script = `[ "$(id -u)" = 0 ] || sudo=sudo; ${install} || { $sudo apt-get update && ${install}; }`;
  await run(PYTHON, ['-c', 'import cs']).catch(() => run('sh', ['-c', script]));
});

test.for(['get', 'post'])(
  "Debian's python3-cs builds a load balancer on the simulator over %s",
  async (method) => {
    const sim = await simulateCloudStack({ nodes: 501, delayMs: 10, role: 'user' });
    onTestFinished(() => sim.close());
    const { apiUrl, apiKey, secretKey } = sim.credentials;
    const client = startProgram([
      PYTHON,
      join(import.meta.dirname, 'client.py'),
      apiUrl,
      apiKey,
      secretKey,
      method,
    ]);
    const { code, stdout, stderr } = await client.exited;
    expect(code, stderr).toBe(0);

    const { address, ...seen } = JSON.parse(stdout);
    expect(seen).toEqual({
      machines: { paged: 501, unpaged: 500 },
      tags: Array(12).fill("A b*!'()ü&=+"),
      errors: { portTaken: 537, adminOnly: 432, wrongSecret: 401, assignedTwice: 530 },
    });
    const reach = (from: string) => sim.reach({ from, to: address, port: 80, protocol: 'TCP' });
    expect([reach('198.51.100.7'), reach('192.0.2.1')]).toEqual([['10.0.0.11:30080', '10.0.0.12:30080'], []]);
  },
);
