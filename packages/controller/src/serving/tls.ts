import { X509Certificate } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createSecureContext, getCiphers, type SecureContext, type SecureContextOptions } from 'node:tls';
import { configError, explain, FairleadError, printable, readConfigFile } from '@fairlead/core';
import type { ServingOptions } from './options.ts';
import { selfSignedPair } from './self-signed.ts';

interface Pair {
  cert: string;
  key: string;
}

const refuse = (cause: string, fix?: string) => new FairleadError('config', cause, { fix });

function openSslName(iana: string): string {
  if (!iana.includes('_WITH_')) return iana;
  return iana
    .replace(/^TLS_(RSA_)?|WITH_|_CBC/g, '')
    .replace(/AES_(\d+)/, 'AES$1')
    .replace('POLY1305_SHA256', 'POLY1305')
    .replaceAll('_', '-');
}

function ciphersOf(suites: readonly string[]): string {
  const known = new Set(getCiphers().map((name) => name.toUpperCase()));
  // OpenSSL no longer has these, and leaving them out only narrows the choice.
  const usable = suites.filter((suite) => !/_(RC4|3DES)_/.test(suite));
  const unknown = usable.length === 0 ? suites[0] : usable.find((suite) => !known.has(openSslName(suite)));
  if (unknown === undefined) return usable.map(openSslName).join(':');
  throw refuse(
    `"${printable(unknown, 80)}" is not a supported cipher suite`,
    'Use names such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256.',
  );
}

function checkCurve(ecdhCurve: string): string {
  try {
    createSecureContext({ ecdhCurve });
    return ecdhCurve;
  } catch {
    throw refuse(`"${printable(ecdhCurve, 80)}" is not a supported curve`);
  }
}

function policyOf({
  cipherSuites,
  minVersion = 'VersionTLS12',
  curves,
}: ServingOptions): SecureContextOptions {
  if (!/^VersionTLS1[0-3]$/.test(minVersion))
    throw refuse(`"${printable(minVersion, 80)}" is not a TLS version`, 'Use VersionTLS12 or VersionTLS13.');
  return {
    minVersion: minVersion === 'VersionTLS13' ? 'TLSv1.3' : 'TLSv1.2',
    ciphers: cipherSuites?.length ? ciphersOf(cipherSuites) : undefined,
    ecdhCurve: curves?.length ? curves.map(checkCurve).join(':') : undefined,
  };
}

async function readPair(certFile: string, keyFile: string): Promise<Pair> {
  const pair = { cert: await readConfigFile(certFile), key: await readConfigFile(keyFile) };
  try {
    new X509Certificate(pair.cert);
    createSecureContext(pair);
    return pair;
  } catch (error) {
    throw configError(
      certFile,
      undefined,
      `is not the PEM certificate of the key in ${keyFile} (${explain(error)})`,
    );
  }
}

/** Resolves to the way to get the present pair. */
async function pairSource({
  certFile,
  keyFile,
  certDir,
}: ServingOptions): Promise<() => Pair | Promise<Pair>> {
  if (certFile && keyFile) return () => readPair(certFile, keyFile);
  if (certFile || keyFile) throw refuse('the serving certificate and its key must be given together');
  if (!certDir) return selfSignedPair().then((pair) => () => pair);
  const file = (ending: string) => join(certDir, `cloud-controller-manager.${ending}`);
  if (!existsSync(file('crt')) && !existsSync(file('key'))) {
    const { cert, key } = await selfSignedPair();
    try {
      await mkdir(certDir, { recursive: true });
      await Promise.all([writeFile(file('crt'), cert), writeFile(file('key'), key, { mode: 0o600 })]);
    } catch (error) {
      throw configError(certDir, undefined, `cannot take the self-signed certificate (${explain(error)})`);
    }
  }
  return () => readPair(file('crt'), file('key'));
}

export interface TlsState {
  options: SecureContextOptions;
  contextFor(serverName: string): SecureContext | undefined;
}

/** Resolves to a function that reads the certificates as they are now. */
export async function tlsSource(
  serving: ServingOptions,
): Promise<(clientCa: string | undefined) => Promise<TlsState>> {
  const policy = policyOf(serving);
  const mainPair = await pairSource(serving);
  return async (clientCa) => {
    // An empty list, because by default the public roots would vouch for clients.
    const common = { ...policy, ca: clientCa ?? [] };
    const named = await Promise.all(
      (serving.sniCertKeys ?? []).map(async ({ certFile, keyFile, names }) => {
        const pair = await readPair(certFile, keyFile);
        const certificate = new X509Certificate(pair.cert);
        const serves = (host: string) =>
          names.length > 0
            ? names.includes(host) || names.includes(host.replace(/^[^.]+/, '*'))
            : certificate.checkHost(host);
        return { serves, context: createSecureContext({ ...common, ...pair }) };
      }),
    );
    return {
      options: { ...common, ...(await mainPair()) },
      contextFor: (host) => named.find(({ serves }) => serves(host))?.context,
    };
  };
}
