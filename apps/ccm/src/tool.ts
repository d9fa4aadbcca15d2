import {
  connectKubernetes,
  findClusterId,
  listNodes,
  listServices,
  type KubernetesClient,
} from '@fairlead/controller';
import {
  FairleadError,
  values,
  type Cloud,
  type Cluster,
  type LoadBalancer,
  type Runtime,
} from '@fairlead/core';
import { abortable } from '@fairlead/core/internal';
import { cloudOpener, type OpenCloud } from './cloud.ts';
import type { Command, Invocation } from './command.ts';
import { connectionFlags, controllerFlags } from './flags/controller.ts';
import type { Flags } from './flags/parse.ts';
import { loggingRuntime } from './logger.ts';
import { controllerOptions } from './options.ts';
import { Progress } from './terminal/progress.ts';
import { sanitized, say } from './terminal/style.ts';

const outputFlags = {
  output: {
    key: '--output',
    aliases: ['-o'],
    type: values.oneOf('text', 'json'),
    default: 'text',
    doc: 'For people, or one JSON document.',
  },
} satisfies Flags;

type ToolFlags = typeof controllerFlags & typeof outputFlags;

const FIRST_REPLY_MS = 15_000;

function refuseWrite(): never {
  throw new FairleadError('fenced', 'a write was stopped, since this command only reads');
}

/** The connections and the output of one of the operators' tools. No write leaves it before `allowCloudWrites`. */
export class Tool {
  readonly options;
  readonly progress = new Progress();
  readonly #invocation: Invocation<ToolFlags>;
  readonly #openCloud;
  readonly #runtime: Partial<Runtime>;
  readonly #opened: { close(): Promise<void> }[] = [];
  #mayWrite = false;

  constructor(invocation: Invocation<ToolFlags>, openCloud: OpenCloud) {
    const { flags, env, secrets } = invocation;
    this.#invocation = invocation;
    this.#openCloud = openCloud;
    this.options = controllerOptions(flags, env);
    const { loggingFormat: format, verbosity } = flags;
    const logging = verbosity > 0 && loggingRuntime({ format, verbosity, secrets });
    this.#runtime = { ...logging, secrets, firstReplyMs: FIRST_REPLY_MS };
  }

  /** For work that can do without a cluster, and so does not go looking for one. */
  get namesCluster(): boolean {
    const { kubeconfig, master, env } = this.options.kubernetes;
    return Boolean(kubeconfig ?? master ?? env.KUBECONFIG);
  }

  allowCloudWrites(): void {
    this.#mayWrite = true;
  }

  async kubernetes(): Promise<KubernetesClient> {
    const client = await connectKubernetes({
      ...this.options.kubernetes,
      runtime: { ...this.#runtime, beforeWrite: refuseWrite },
    });
    this.#opened.push(client);
    return client;
  }

  async readCluster() {
    const call = { signal: this.#invocation.signal };
    this.progress.show('Reading the cluster');
    const client = await this.kubernetes();
    const [id, services, nodes] = await Promise.all([
      this.options.cluster.id ?? findClusterId(client, call),
      listServices(client, call),
      listNodes(client, call),
    ]);
    return { client, id, services, nodes };
  }

  async cloud(cluster: Cluster): Promise<Cloud> {
    const beforeWrite = () => this.#mayWrite || refuseWrite();
    const cloud = await this.#openCloud({ cluster, runtime: { ...this.#runtime, beforeWrite } }, () =>
      this.kubernetes(),
    );
    this.#opened.push(cloud);
    return cloud;
  }

  async loadBalancer(cluster: Cluster): Promise<LoadBalancer> {
    this.progress.show('Reading the cloud');
    const { loadBalancer, warnings } = await this.cloud(cluster);
    this.note(warnings, (lines) => lines.map((line) => `warning: ${line}`));
    if (!loadBalancer) throw new FairleadError('config', 'the cloud config turns load balancers off');
    this.progress.show('Reading the cloud');
    return loadBalancer;
  }

  /** The result, on standard output. `render` sees only text that is safe to print. */
  print<Report>(report: Report, render: (report: Report) => string[]): void {
    const isJson = this.#invocation.flags.output === 'json';
    this.#write(process.stdout, report, isJson ? (safe) => [JSON.stringify(safe, null, 2)] : render);
  }

  /** What is said on the side, on standard error. */
  note<Data>(data: Data, render: (data: Data) => readonly string[]): void {
    this.#write(process.stderr, data, render);
  }

  async close(): Promise<void> {
    this.progress.clear();
    await Promise.all(this.#opened.map((connection) => connection.close()));
  }

  #write<Data>(stream: NodeJS.WriteStream, data: Data, render: (data: Data) => readonly string[]): void {
    this.progress.clear();
    const lines = render(sanitized(data, (text) => this.#invocation.secrets.redact(text)));
    say(lines, stream);
  }
}

interface ToolCommand<F extends Flags> extends Omit<Command<F>, 'run' | 'listed'> {
  run(tool: Tool, invocation: Invocation<ToolFlags & F>): Promise<number>;
}

/** A tool takes all of the controller's flags, so that its arguments can be pasted as they are. */
export function defineTool<F extends Flags>(command: ToolCommand<F>): Command {
  return {
    ...command,
    flags: { ...controllerFlags, ...outputFlags, ...command.flags },
    listed: { ...command.flags, ...outputFlags, ...connectionFlags },
    async run(given) {
      // A command that has failed may leave reads behind, which would go on being retried.
      const ended = new AbortController();
      const signal = AbortSignal.any([given.signal, ended.signal]);
      const invocation = { ...given, signal } as Invocation<ToolFlags & F>;
      const tool = new Tool(invocation, await cloudOpener(invocation));
      try {
        return await abortable(command.run(tool, invocation), signal);
      } finally {
        ended.abort();
        await tool.close();
      }
    },
  };
}

export const EXAMPLE_FLAGS = '--cloud-provider=openstack --cloud-config=cloud.conf';
