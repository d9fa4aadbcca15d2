export interface ServingOptions {
  bindAddress: string;
  /** 0 takes a free port. */
  port: number;
  /** PEM files, read again each minute. Without them the certificate is self-signed. */
  certFile?: string | undefined;
  keyFile?: string | undefined;
  /** Holds `cloud-controller-manager.crt` and `.key`, or gets the self-signed pair. */
  certDir?: string | undefined;
  /** Without `names`, a pair serves the names in its certificate. */
  sniCertKeys?: readonly { certFile: string; keyFile: string; names: readonly string[] }[] | undefined;
  /** By their IANA names, as Go has them. */
  cipherSuites?: readonly string[] | undefined;
  /** Such as `VersionTLS13`. The default is `VersionTLS12`. */
  minVersion?: string | undefined;
  /** By their OpenSSL names. */
  curves?: readonly string[] | undefined;
  /** Signs the certificates of clients. The default is the cluster's own client CA. */
  clientCaFile?: string | undefined;
  /** Does not read the cluster's client CA. */
  skipClientCaLookup?: boolean | undefined;
  /** The default for both is the controller's own connection. */
  authenticationKubeconfig?: string | undefined;
  authorizationKubeconfig?: string | undefined;
  /** Need no credentials; a closing `*` matches any ending. The default is `/healthz`, `/readyz` and `/livez`. */
  alwaysAllowPaths?: readonly string[] | undefined;
  /** How long the API server's answers are remembered. The default for each is 10 s. */
  authenticationCacheMs?: number | undefined;
  allowedCacheMs?: number | undefined;
  deniedCacheMs?: number | undefined;
}

/** Where the API server publishes the CA of its clients. */
export const CLIENT_CA_MAP = { namespace: 'kube-system', name: 'extension-apiserver-authentication' };
