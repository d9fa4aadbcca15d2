/** What one side of a connection to the API server presents. */
export interface Credential {
  token?: string | undefined;
  /** `user:password` in base64. */
  basic?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  /** The authorities that may sign the server's certificate. */
  ca?: string | undefined;
  headers?: Record<string, string | undefined> | undefined;
  /** RFC 3339. Without it the credential lasts until it is refused. */
  expiresAt?: string | undefined;
}
