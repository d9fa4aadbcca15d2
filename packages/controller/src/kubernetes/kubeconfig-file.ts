import { dirname, resolve } from 'node:path';
import { configError, printable, readConfigFile, type FairleadError } from '@fairlead/core';
import { checkYamlShape } from '@fairlead/core/internal';
import * as z from 'zod';
import { optional } from './schemas.ts';

/** Blank means "not set", as it does to kubectl. */
const text = optional(z.string().transform((value) => value || undefined));
const base64 = optional(
  z
    .string()
    .transform((value) => value.replace(/\s/g, ''))
    .pipe(z.base64())
    .transform((value) => Buffer.from(value, 'base64').toString() || undefined),
);
const unsupported = (message: string) =>
  z
    .unknown()
    .refine((value) => Object.keys(value ?? {}).length === 0, message)
    .optional();

function kubeconfigSchema(directory: string) {
  const inDirectory = (path: string) => resolve(directory, path);
  const file = optional(z.string().transform((path) => (path ? inDirectory(path) : undefined)));
  const cluster = z.object({
    server: text,
    'certificate-authority': file,
    'certificate-authority-data': base64,
    'insecure-skip-tls-verify': optional(z.boolean()),
    'tls-server-name': text,
    'proxy-url': text.refine((url) => !url || URL.canParse(url), 'it is not a URL'),
    extensions: optional(z.array(z.object({ name: z.string(), extension: z.unknown() }))),
  });
  const exec = z.object({
    apiVersion: z.string(),
    command: z.string().transform((command) => (command.includes('/') ? inDirectory(command) : command)),
    args: optional(z.array(z.string())),
    env: optional(z.array(z.object({ name: z.string(), value: z.string() }))),
    installHint: text,
    provideClusterInfo: optional(z.boolean()),
  });
  const user = z.object({
    token: text,
    tokenFile: file,
    'client-certificate': file,
    'client-certificate-data': base64,
    'client-key': file,
    'client-key-data': base64,
    username: text,
    password: text,
    as: text,
    'as-uid': text,
    exec: optional(exec),
  });
  // Ignoring these would act with other rights than the file asks for.
  const refusals = z.object({
    'auth-provider': unsupported('auth providers are not supported; use an exec plugin'),
    'as-groups': unsupported('impersonating groups is not supported'),
    'as-user-extra': unsupported('impersonating extra fields is not supported'),
  });
  const context = z.object({ cluster: text, user: text, namespace: text });
  return z.object({
    'current-context': text,
    clusters: optional(z.array(z.object({ name: z.string(), cluster }))),
    users: optional(z.array(z.object({ name: z.string(), user: optional(user.extend(refusals.shape)) }))),
    contexts: optional(z.array(z.object({ name: z.string(), context }))),
  });
}

type Content = z.infer<ReturnType<typeof kubeconfigSchema>>;
export type ClusterEntry = NonNullable<Content['clusters']>[number]['cluster'];
export type UserEntry = NonNullable<NonNullable<Content['users']>[number]['user']>;

export interface KubeconfigFile extends Content {
  /** An error at the line of the deepest part of `path` that exists. */
  errorAt(path: PropertyKey[], cause: string, fix?: string): FairleadError;
}

/** Paths in the result are absolute, and `-data` fields are decoded. */
export async function readKubeconfigFile(file: string): Promise<KubeconfigFile> {
  const [saved, yaml] = await Promise.all([readConfigFile(file), import('yaml')]);
  const source = saved.replace(/\r\n?/g, '\n');
  await checkYamlShape(source, file);
  const lineCounter = new yaml.LineCounter();
  const document = yaml.parseDocument(source, { version: '1.1', lineCounter, prettyErrors: false });
  const lineOf = (offset: number) => lineCounter.linePos(offset).line;
  const [syntax] = document.errors;
  if (syntax) {
    // The parser's own message can quote the file, and so a token.
    const cause = syntax.code.toLowerCase().replaceAll('_', ' ');
    throw configError(file, lineOf(syntax.pos[0]), `is not valid YAML (${cause})`);
  }

  function errorAt(path: PropertyKey[], cause: string, fix?: string): FairleadError {
    const node: unknown = document.getIn(path, true);
    const offset = yaml.isNode(node) ? node.range?.[0] : undefined;
    if (offset === undefined && path.length > 0) return errorAt(path.slice(0, -1), cause, fix);
    return configError(file, offset === undefined ? undefined : lineOf(offset), printable(cause, 300), fix);
  }

  let data: unknown;
  try {
    data = document.toJS();
  } catch {
    throw configError(file, undefined, 'has a YAML alias that is undefined, or expands too far');
  }
  const result = kubeconfigSchema(dirname(resolve(file))).safeParse(data ?? {});
  if (result.success) return { ...result.data, errorAt };
  const { path = [], message } = result.error.issues[0] ?? {};
  throw errorAt(path, `${path.join('.') || 'not a kubeconfig'}: ${message}`);
}
