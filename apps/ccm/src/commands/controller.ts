import { connectKubernetes, runControllers, type KubernetesClient } from '@fairlead/controller';
import { explain } from '@fairlead/core';
import { cloudOpener } from '../cloud.ts';
import { defineCommand } from '../command.ts';
import { controllerFlags, honouredFlags } from '../flags/controller.ts';
import { loggingRuntime } from '../logger.ts';
import { controllerOptions } from '../options.ts';

export const command = defineCommand({
  usage: '[command] [flags]',
  description:
    'Without a command, runs the cloud controller manager. It accepts the flags of the upstream controllers; those that have no effect are listed in docs/flags.md.',
  flags: controllerFlags,
  listed: honouredFlags,
  examples: [
    'fairlead demo',
    'fairlead --cloud-provider=openstack --cloud-config=cloud.conf --kubeconfig=kubeconfig',
    'fairlead plan --help',
  ],
  exitCodes: { 0: 'Stopped by SIGTERM or Ctrl-C, and handed over', 1: 'Could not start, or lost the Lease' },

  async run(invocation) {
    const { flags, env, signal, secrets } = invocation;
    const openCloud = await cloudOpener(invocation);
    const options = controllerOptions(flags, env);
    const runtime = loggingRuntime({ format: flags.loggingFormat, verbosity: flags.verbosity, secrets });
    let secretReader: KubernetesClient | undefined;
    const connect = async () => (secretReader = await connectKubernetes({ ...options.kubernetes, runtime }));
    if (flags.allocateNodeCidrs && !options.podRanges)
      runtime.logger.info(
        {},
        'on this cloud, pod ranges are allocated only if --controllers names node-ipam',
      );
    try {
      await runControllers({ ...options, cloud: (context) => openCloud(context, connect), runtime, signal });
      return 0;
    } catch (error) {
      runtime.logger.error({}, explain(error));
      return 1;
    } finally {
      await secretReader?.close();
    }
  },
});
