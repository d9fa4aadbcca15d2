import { configError, parseReply, path, unlessMissing, type Call } from '@fairlead/core';
import { decodeConfig } from '@fairlead/core/internal';
import * as z from 'zod';
import type { KubernetesClient } from './client.ts';
import { optional } from './schemas.ts';

export interface SecretKey {
  namespace: string;
  name: string;
  key: string;
}

const secretSchema = z.object({ data: optional(z.record(z.string(), z.string())) });

/** One key of a Secret as the `configFile` and `configText` of `CloudOptions`. Each call of `configText` reads it anew. */
export function configFromSecret(
  client: KubernetesClient,
  { namespace, name, key }: SecretKey,
  call: Call = {},
) {
  const configFile = `Secret ${namespace}/${name}[${key}]`;
  async function configText(): Promise<string> {
    const reply = await unlessMissing(
      client.request({
        ...call,
        method: 'GET',
        path: path`/api/v1/namespaces/${namespace}/secrets/${name}`,
        operation: 'secret_get',
      }),
    );
    if (!reply)
      throw configError(
        configFile,
        undefined,
        'there is no such Secret',
        'Create it, or correct its name and namespace.',
      );
    const { data = {} } = parseReply(reply, secretSchema);
    const encoded = Object.hasOwn(data, key) ? data[key] : undefined;
    if (encoded !== undefined) return decodeConfig(configFile, Buffer.from(encoded, 'base64'));
    const keys = Object.keys(data).join(', ') || 'none';
    throw configError(
      configFile,
      undefined,
      `the Secret has no such key; it has ${keys}`,
      'Pass the right one as --cloud-config-key.',
    );
  }
  return { configFile, configText };
}
