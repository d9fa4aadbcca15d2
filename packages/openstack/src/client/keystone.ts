import { FairleadError, HttpError, isKind, parseReply } from '@fairlead/core';
import type { HttpClient, HttpReply } from '@fairlead/core';
import * as z from 'zod';
import type { Login } from '../config/login.ts';
import { Catalog, catalogSchema } from './catalog.ts';

const tokenSchema = z.object({
  token: z.object({
    expires_at: z.string(),
    issued_at: z.string().optional(),
    project: z.object({ id: z.string() }).optional(),
    catalog: catalogSchema.default([]),
  }),
});

export interface Grant {
  token: string;
  /** Empty for a token that is scoped to a domain. */
  projectId: string;
  catalog: Catalog;
  lifetimeMs: number;
}

/** Tries each of the login's methods in turn, so that an expired token falls back to a password. */
export async function logIn(http: HttpClient, login: Login): Promise<Grant> {
  const url = `${login.authUrl.replace(/\/+$/, '').replace(/\/v[23](\.\d+)?$/, '')}/v3/auth/tokens`;
  const request = { url, operation: 'token_create', effect: 'read' } as const;
  let refusal = '';
  for (const method of login.methods) {
    try {
      if ('auth' in method) {
        return readGrant(await http.request({ ...request, method: 'POST', json: method }), login);
      }
      const headers = { 'x-auth-token': method.token, 'x-subject-token': method.token };
      return readGrant(await http.request({ ...request, method: 'GET', headers }), login, method.token);
    } catch (error) {
      if (!(error instanceof HttpError && isKind(error, 'auth'))) throw error;
      refusal = error.message;
    }
  }
  throw new FairleadError('auth', `Keystone refused the credentials: ${refusal}`, { fix: login.hint });
}

function readGrant(reply: HttpReply, login: Login, existing?: string): Grant {
  const { expires_at, issued_at, project, catalog } = parseReply(reply, tokenSchema).token;
  const token = existing ?? reply.headers['x-subject-token'];
  if (!token) throw new FairleadError('unavailable', `${reply.source}: the reply has no X-Subject-Token`);
  if (!project && catalog.length === 0) {
    throw new FairleadError('config', 'Keystone gave a token for no project', {
      fix: 'Set tenant-id, or tenant-name and its domain.',
    });
  }
  // Both times are the server's, so a wrong clock here does not matter.
  const begun = issued_at === undefined || existing ? Date.now() : Date.parse(issued_at);
  const projectId = project?.id ?? '';
  const lifetimeMs = Date.parse(expires_at) - begun;
  return {
    token,
    projectId,
    catalog: new Catalog(catalog, login, projectId),
    lifetimeMs: lifetimeMs > 0 ? lifetimeMs : Infinity,
  };
}
