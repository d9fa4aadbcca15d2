import { FairleadError, values } from '@fairlead/core';
import { readManifests, type ServiceManifest } from '@fairlead/operations';
import { defineCommand } from '../command.ts';
import { setStage } from '../demo/stage.ts';
import { tellStory } from '../demo/story.ts';
import { manifestsFlag } from '../flags/manifests.ts';
import { boolean } from '../flags/types.ts';
import { SIMULATOR_NAMES, simulators } from '../simulators.ts';
import { ask } from '../terminal/ask.ts';
import { bold, count, dim } from '../terminal/style.ts';

const EXAMPLE: ServiceManifest = {
  metadata: { namespace: 'default', name: 'web' },
  spec: { type: 'LoadBalancer', ports: [{ name: 'http', protocol: 'TCP', port: 80 }] },
};

export const command = defineCommand({
  usage: 'demo [flags]',
  description:
    'Runs the real controller against a simulated cluster and cloud. It builds a load balancer, sends requests through it, replaces a node and cleans up. It needs no credentials, and nothing leaves this machine.',
  flags: {
    provider: {
      key: '--provider',
      type: values.oneOf(...SIMULATOR_NAMES),
      default: 'octavia',
      doc: 'The cloud to simulate.',
    },
    files: manifestsFlag('Your own Services, instead of the example.'),
    once: {
      key: '--once',
      type: boolean,
      default: 'false',
      doc: 'Do not wait for Enter between the steps. Without a terminal it never does.',
    },
    delay: {
      key: '--delay',
      type: values.duration,
      default: '500ms',
      doc: 'Each operation of the cloud takes this long, ± 50%.',
    },
  },
  examples: ['fairlead demo', 'fairlead demo --provider azure --once', 'fairlead demo -f my-service.yaml'],
  exitCodes: { 0: 'Traffic got through', 1: 'It did not, or something was left in the cloud' },

  async run({ flags: { provider, files, once, delay }, signal }) {
    const services = files ? await loadBalancersIn(files) : [EXAMPLE];
    const cloud = await simulators[provider]({ delayMs: delay });
    const stage = await setStage(cloud, signal);
    try {
      const nodes = count(cloud.nodes().length, 'node');
      stage.screen.say(
        `${bold('Fairlead')}, on a simulated ${provider} cloud and a simulated cluster of ${nodes}.`,
      );
      const pauses = !once && process.stdin.isTTY;
      await tellStory(
        stage,
        services,
        async (prompt) => pauses && (await ask(`\n${dim(prompt)}`, signal)) === undefined,
      );
      return 0;
    } finally {
      await stage.close();
      await cloud.close();
    }
  },
});

async function loadBalancersIn(files: string[]): Promise<ServiceManifest[]> {
  const services = (await readManifests(files)).services.filter(({ spec }) => spec.type === 'LoadBalancer');
  if (services.length > 0) return services;
  throw new FairleadError('invalid', `there is no Service of type LoadBalancer in ${files.join(', ')}`);
}
