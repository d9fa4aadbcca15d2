import { once } from 'node:events';
import { STATUS_CODES, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import {
  configError,
  explain,
  FairleadError,
  parseReply,
  readConfigFile,
  unlessMissing,
  type Runtime,
} from '@fairlead/core';
import * as z from 'zod';
import { describeError } from '../describe.ts';
import { connectKubernetes, type KubernetesClient } from '../kubernetes/client.ts';
import type { KubernetesOptions } from '../kubernetes/kubeconfig.ts';
import { Access } from './access.ts';
import type { Metrics } from './metrics.ts';
import { CLIENT_CA_MAP, type ServingOptions } from './options.ts';
import { tlsSource } from './tls.ts';

const REFRESH_MS = 60_000;
const configMapSchema = z.object({ data: z.record(z.string(), z.string()).optional() });

export interface ServerSetup {
  serving: ServingOptions;
  kubernetes: KubernetesOptions | undefined;
  client: KubernetesClient;
  runtime: Runtime;
  metrics: Metrics;
  signal: AbortSignal;
  isHealthy(): boolean;
  isReady(): boolean;
}

async function readClientCa(
  { serving, signal }: ServerSetup,
  client: KubernetesClient,
): Promise<string | undefined> {
  const { clientCaFile, skipClientCaLookup } = serving;
  if (clientCaFile) {
    const pem = await readConfigFile(clientCaFile);
    if (pem.includes('-----BEGIN CERTIFICATE-----')) return pem;
    throw configError(clientCaFile, undefined, 'holds no PEM certificate');
  }
  if (skipClientCaLookup) return undefined;
  const path = `/api/v1/namespaces/${CLIENT_CA_MAP.namespace}/configmaps/${CLIENT_CA_MAP.name}`;
  const request = {
    method: 'GET' as const,
    path,
    operation: 'configmap_get',
    accept: [403],
    timeoutMs: 5000,
    signal,
  };
  const reply = await unlessMissing(client.request(request));
  return reply?.status === 200
    ? parseReply(reply, configMapSchema).data?.['client-ca-file'] || undefined
    : undefined;
}

async function answer(
  setup: ServerSetup,
  access: Access,
  request: IncomingMessage,
): Promise<[number, string?]> {
  const [path = ''] = (request.url ?? '').split('?');
  if (request.method !== 'GET' && request.method !== 'HEAD') return [405];
  if (!['/healthz', '/livez', '/readyz', '/metrics'].includes(path)) return [404];
  const refusal = await access.refusal(request, path);
  if (refusal) return [refusal];
  if (path === '/metrics') return [200, await setup.metrics.render()];
  if (!setup.isHealthy()) return [500, 'the Lease was not renewed in time'];
  return path === '/readyz' && !setup.isReady() ? [503, 'starting'] : [200, 'ok'];
}

/** Serves `/healthz` and `/metrics` over TLS, on standbys too. */
export async function startServer(setup: ServerSetup): Promise<{ port: number; close(): Promise<void> }> {
  const { serving, runtime, signal } = setup;
  // Connections of their own, so that strangers' requests cannot use up the controllers' rate limit.
  const reviewer = async (kubeconfig: string | undefined) =>
    kubeconfig
      ? connectKubernetes({ ...setup.kubernetes, kubeconfig, master: undefined, runtime })
      : setup.client.fork({ maxOpenRequests: 4 });
  const authentication = await reviewer(serving.authenticationKubeconfig);
  const authorization = await reviewer(serving.authorizationKubeconfig);
  const access = new Access(serving, { authentication, authorization }, runtime);
  const readTls = await tlsSource(serving);
  const complain = (error: unknown) => {
    if (!signal.aborted)
      runtime.logger.warn(
        { cause: describeError(error, runtime.secrets) },
        'cannot read the serving certificates',
      );
  };

  // Health must be served while the API server is away; only client certificates wait for it.
  const firstCa = await readClientCa(setup, authentication).catch((error: unknown) => {
    if (serving.clientCaFile) throw error;
    complain(error);
    return undefined;
  });
  let tls = await readTls(firstCa);
  const respond = async (request: IncomingMessage, response: ServerResponse) => {
    const [status, body = STATUS_CODES[status]] = await answer(setup, access, request).catch((): [number] => [
      500,
    ]);
    const type = `text/plain; ${request.url?.startsWith('/metrics') ? 'version=0.0.4; ' : ''}charset=utf-8`;
    response.writeHead(status, { 'content-type': type, 'x-content-type-options': 'nosniff' }).end(body);
  };
  const server = createServer(
    {
      ...tls.options,
      requestCert: true,
      rejectUnauthorized: false,
      SNICallback: (name, use) => use(null, tls.contextFor(name)),
    },
    (request, response) => void respond(request, response),
  );
  await once(server.listen(serving.port, serving.bindAddress), 'listening').catch((error: unknown) => {
    throw new FairleadError(
      'config',
      `cannot serve on ${serving.bindAddress}:${serving.port} (${explain(error)})`,
      {
        fix: 'Choose another --secure-port or --bind-address.',
      },
    );
  });

  void (async () => {
    while (!signal.aborted) {
      try {
        await runtime.clock.sleep(REFRESH_MS, signal);
        tls = await readTls(await readClientCa(setup, authentication));
        server.setSecureContext(tls.options);
      } catch (error) {
        complain(error);
      }
    }
  })();
  const sockets = new Set<{ destroy(): void }>();
  server.on('connection', (socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      const closed = once(server.close(), 'close');
      // Those still in their handshake too, which closeAllConnections leaves open.
      for (const socket of sockets) socket.destroy();
      await Promise.all([closed, authentication.close(), authorization.close()]);
    },
  };
}
