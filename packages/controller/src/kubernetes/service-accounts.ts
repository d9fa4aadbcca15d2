import { isKind, parseReply, path, type Runtime } from '@fairlead/core';
import * as z from 'zod';
import type { KubernetesClient } from './client.ts';
import { Credentials } from './credentials.ts';

const ACCOUNTS = '/api/v1/namespaces/kube-system/serviceaccounts';
const tokenRequest = z.object({ status: z.object({ token: z.string(), expirationTimestamp: z.string() }) });

/** Tokens for a service account in kube-system, which is created if it is missing. */
export function serviceAccountCredentials(
  client: KubernetesClient,
  name: string,
  runtime: Runtime,
): Credentials {
  const requestToken = () =>
    client.request({
      method: 'POST',
      path: ACCOUNTS + path`/${name}/token`,
      operation: 'token_create',
      effect: 'read',
      json: {
        apiVersion: 'authentication.k8s.io/v1',
        kind: 'TokenRequest',
        spec: { expirationSeconds: 3600 },
      },
    });
  const createAccount = () =>
    client.request({
      method: 'POST',
      path: ACCOUNTS,
      operation: 'serviceaccount_create',
      effect: 'repeatable',
      accept: [409],
      json: { metadata: { name } },
    });
  return new Credentials(`service account ${name}`, runtime, async () => {
    const reply = await requestToken().catch((error: unknown) => {
      if (!isKind(error, 'not-found')) throw error;
      return createAccount().then(requestToken);
    });
    const { token, expirationTimestamp } = parseReply(reply, tokenRequest).status;
    return { token, expiresAt: expirationTimestamp };
  });
}
