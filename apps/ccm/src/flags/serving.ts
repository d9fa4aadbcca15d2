import { FairleadError, values, type ValueType } from '@fairlead/core';
import type { Flags } from './parse.ts';
import { boolean, file, folder, list } from './types.ts';

/** Go names a key exchange by its number in the TLS registry, and OpenSSL by name. */
const CURVES = { 23: 'P-256', 24: 'P-384', 25: 'P-521', 29: 'X25519', 4588: 'X25519MLKEM768' };
const curveId = values.oneOf('23', '24', '25', '29', '4588');
const curve: ValueType<string> = { name: curveId.name, parse: (text) => CURVES[curveId.parse(text)] };

const sniCertKey: ValueType<{ certFile: string; keyFile: string; names: string[] }> = {
  name: 'cert,key:names',
  parse(text) {
    const [, certFile, keyFile, names = ''] = /^([^,:]+),([^,:]+)(?::(.+))?$/.exec(text) ?? [];
    if (!certFile || !keyFile)
      throw new FairleadError('invalid', `"${text}" is not cert,key or cert,key:name,name`);
    return { certFile: certFile.trim(), keyFile: keyFile.trim(), names: list(values.text).parse(names) };
  },
};

/** Each field has the name of the controller's serving option that it sets. */
export const servingFlags = {
  bindAddress: {
    key: '--bind-address',
    type: values.ip,
    default: '0.0.0.0',
    doc: 'Where `/healthz` and `/metrics` are served.',
  },
  port: {
    key: '--secure-port',
    type: values.integer(0, 65535),
    default: '10258',
    doc: 'Their HTTPS port. `0` serves nothing.',
  },
  certFile: {
    key: '--tls-cert-file',
    type: file,
    doc: 'The serving certificate. Without it a self-signed one is made.',
  },
  keyFile: { key: '--tls-private-key-file', type: file, doc: 'Its key.' },
  certDir: {
    key: '--cert-dir',
    type: folder,
    doc: 'Where the self-signed certificate is kept. Without it, in memory.',
  },
  sniCertKeys: {
    key: '--tls-sni-cert-key',
    type: values.repeated(sniCertKey),
    doc: 'A certificate for particular host names.',
  },
  cipherSuites: {
    key: '--tls-cipher-suites',
    type: list(values.text),
    doc: "The allowed cipher suites, by Go's names.",
  },
  minVersion: {
    key: '--tls-min-version',
    type: values.oneOf('VersionTLS10', 'VersionTLS11', 'VersionTLS12', 'VersionTLS13'),
    doc: 'The oldest TLS that is accepted. Without it, 1.2.',
  },
  curves: {
    key: '--tls-curve-preferences',
    type: list(curve),
    doc: "The allowed key exchanges, by Go's numbers.",
  },
  clientCaFile: {
    key: '--client-ca-file',
    type: file,
    doc: 'The authorities whose client certificates identify a caller.',
  },
  skipClientCaLookup: {
    key: '--authentication-skip-lookup',
    type: boolean,
    default: 'false',
    doc: 'Do not ask the cluster for its client CA.',
  },
  authenticationKubeconfig: {
    key: '--authentication-kubeconfig',
    type: file,
    doc: 'The API server that reviews bearer tokens.',
  },
  authorizationKubeconfig: {
    key: '--authorization-kubeconfig',
    type: file,
    doc: 'The API server that decides who may read `/metrics`.',
  },
  alwaysAllowPaths: {
    key: '--authorization-always-allow-paths',
    type: list(values.text),
    default: '/healthz,/readyz,/livez',
    doc: 'The paths that anyone may read.',
  },
  authenticationCacheMs: {
    key: '--authentication-token-webhook-cache-ttl',
    type: values.duration,
    default: '10s',
    doc: 'How long a token review is remembered.',
  },
  allowedCacheMs: {
    key: '--authorization-webhook-cache-authorized-ttl',
    type: values.duration,
    default: '10s',
    doc: 'How long a permission is remembered.',
  },
  deniedCacheMs: {
    key: '--authorization-webhook-cache-unauthorized-ttl',
    type: values.duration,
    default: '10s',
    doc: 'How long a denial is remembered.',
  },
} satisfies Flags;
