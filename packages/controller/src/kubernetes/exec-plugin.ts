import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { FairleadError, printable, type Environment, type Runtime } from '@fairlead/core';
import { parseJson } from '@fairlead/core/internal';
import * as z from 'zod';
import type { Credential } from './credential.ts';
import type { UserEntry } from './kubeconfig-file.ts';
import type { KubeConfig } from './kubeconfig.ts';
import { optional } from './schemas.ts';

const TIMEOUT_MS = 60_000;
const text = optional(z.string());
const execCredential = z.object({
  status: z
    .object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text })
    .refine((status) => status.token || status.clientCertificateData),
});

type Plugin = NonNullable<UserEntry['exec']>;

function execInfo(
  { apiVersion, provideClusterInfo }: Plugin,
  { server, tls, proxyUrl, execConfig }: KubeConfig,
) {
  const cluster = {
    server,
    'certificate-authority-data': tls.ca && Buffer.from(tls.ca).toString('base64'),
    'tls-server-name': tls.serverName,
    'insecure-skip-tls-verify': tls.insecure,
    'proxy-url': proxyUrl,
    config: execConfig,
  };
  const spec = { interactive: false, cluster: provideClusterInfo ? cluster : undefined };
  return JSON.stringify({ apiVersion, kind: 'ExecCredential', spec });
}

export async function runExecPlugin(
  plugin: Plugin,
  config: KubeConfig,
  inherited: Environment,
  { secrets }: Runtime,
): Promise<Credential> {
  const { command, args = [], env: variables = [] } = plugin;
  for (const { name, value } of variables)
    if (/secret|token|password|key/i.test(name)) secrets.protect(`exec ${name}`, value);
  const own = Object.fromEntries(variables.map(({ name, value }) => [name, value]));
  const env = { ...inherited, ...own, KUBERNETES_EXEC_INFO: execInfo(plugin, config) };
  const fail = (cause: string, fix?: string) =>
    new FairleadError('auth', `${config.source}: the exec plugin ${command} ${cause}`, { fix });

  const running = promisify(execFile)(command, args, { env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL' });
  running.child.stdin?.end();
  // The library's message is not shown: it quotes the arguments, which can hold a secret.
  const { stdout } = await running.catch((error: { code?: unknown; killed?: boolean; stderr?: string }) => {
    if (error.code === 'ENOENT') throw fail('was not found', plugin.installHint);
    if (error.killed) throw fail(`gave no answer within ${TIMEOUT_MS / 1000} s`);
    throw fail(`failed (${String(error.code)}): ${printable(secrets.redact(error.stderr ?? ''), 300)}`);
  });
  const status = execCredential.safeParse(parseJson(stdout)).data?.status;
  if (!status) throw fail('did not print an ExecCredential with a token or a certificate');
  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = status;
  return { token, cert, key, expiresAt: expirationTimestamp };
}
