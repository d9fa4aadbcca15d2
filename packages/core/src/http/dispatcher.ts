import { Agent, EnvHttpProxyAgent, type Dispatcher } from 'undici';
import { cidrContains, isCidr, isIp } from '../ip.ts';

/** PEM text, not paths. */
export interface TlsOptions {
  /** Replaces the system's roots. */
  ca?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  serverName?: string | undefined;
  insecure?: boolean | undefined;
}

export type Environment = Readonly<Record<string, string | undefined>>;

/** A token can arrive in a header, and some are larger than Node's 16 KiB. */
const MAX_HEADER_BYTES = 2 ** 20;

export interface Connections {
  for(url: URL): Dispatcher;
  close(): Promise<void>;
}

export function createConnections(tls: TlsOptions, env: Environment): Connections {
  const { ca, cert, key, serverName, insecure } = tls;
  const connect = {
    ca,
    cert,
    key,
    servername: serverName,
    rejectUnauthorized: !insecure,
    // As in Go, a configured CA is trusted even if it is an intermediate and its root is not given.
    allowPartialTrustChain: ca !== undefined,
  };
  // On HTTP/1.1 a request that times out takes its dead connection with it; HTTP/2 would use it again.
  const pooling = { connect, allowH2: false, maxHeaderSize: MAX_HEADER_BYTES };
  const direct = new Agent(pooling);
  const variable = (name: string) => env[name.toUpperCase()] || env[name] || '';
  const withScheme = (proxy: string) => (proxy === '' || proxy.includes('://') ? proxy : `http://${proxy}`);
  const httpProxy = withScheme(variable('http_proxy'));
  const httpsProxy = withScheme(variable('https_proxy'));
  const noProxy = variable('no_proxy');
  const proxied =
    httpProxy || httpsProxy
      ? new EnvHttpProxyAgent({ httpProxy, httpsProxy, noProxy, ...pooling, requestTls: connect })
      : direct;

  // Clusters write NO_PROXY for Go programs, which exempt loopback and understand CIDRs. undici does neither.
  const exempt = ['127.0.0.0/8', '::1/128', ...noProxy.split(/[\s,]+/).filter(isCidr)];
  return {
    for({ hostname, protocol }) {
      if (!(protocol === 'https:' ? httpsProxy : httpProxy)) return direct;
      const host = hostname.replace(/^\[|\]$/g, '');
      const local = host === 'localhost' || (isIp(host) && exempt.some((cidr) => cidrContains(cidr, host)));
      return local ? direct : proxied;
    },
    async close() {
      await Promise.all([...new Set([direct, proxied])].map((agent) => agent.destroy()));
    },
  };
}
