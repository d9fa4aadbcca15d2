import { describe, expect, it } from 'vitest';
import { byRelease, passwordLogin, send, type Session } from './client.ts';

export function keystoneExpectations(session: Session) {
  const login = (body: object) => send('POST', `${session.target.authUrl}/auth/tokens`, body);

  describe('Keystone and discovery', () => {
    it('lists each service’s versions without a token, and nothing else', async () => {
      const { target, client } = session;
      const root = await send('GET', target.authUrl.replace(/v3$/, ''));
      expect(root).toMatchObject({
        status: 300,
        body: { versions: { values: [{ id: 'v3.14', status: 'stable' }] } },
      });
      expect((await send('GET', target.authUrl)).body.version.id).toBe('v3.14');
      expect((await send('GET', client.endpoint('network'))).body.versions).toMatchObject([
        { id: 'v2.0', status: 'CURRENT' },
      ]);
      expect((await send('GET', client.endpoint('compute'))).body.version).toMatchObject({
        min_version: '2.1',
        version: byRelease(session, { newest: '2.104', zed: '2.93' }),
      });
      const { versions } = (await send('GET', client.endpoint('load-balancer'))).body;
      const minor = byRelease(session, { newest: 30, zed: 26 });
      expect(versions).toHaveLength(minor + 1);
      expect(versions.at(-1)).toMatchObject({ id: `v2.${minor}`, status: 'CURRENT' });

      const error = {
        code: 401,
        title: 'Unauthorized',
        message: 'The request you have made requires authentication.',
      };
      for (const url of [`${client.endpoint('network')}/v2.0`, `${client.endpoint('load-balancer')}/v2`])
        expect(await send('GET', url)).toMatchObject({ status: 401, body: { error } });
    });

    it('logs in by password, within the user’s own project', async () => {
      const { passwords, ids } = session.target;
      const { status, body } = await login(passwordLogin('k8s', passwords.k8s));
      expect(status).toBe(201);
      expect(body.token.project.id).toBe(ids.project);
      expect(body.token.expires_at).toMatch(/^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}Z$/);
      expect(Object.keys(body.token.catalog[0].endpoints[0]).sort()).toEqual([
        'id',
        'interface',
        'region',
        'region_id',
        'url',
      ]);
      expect((await login(passwordLogin('k8s', 'wrong'))).status).toBe(401);
      expect((await login(passwordLogin('k8s', passwords.k8s, 'other'))).status).toBe(401);
      const noDomain = {
        methods: ['password'],
        password: { user: { name: 'k8s', password: passwords.k8s } },
      };
      expect((await login({ auth: { identity: noDomain } })).status).toBe(400);
    });

    it('logs in by application credential, which takes no scope', async () => {
      const { applicationCredential, ids } = session.target;
      const attempt = (changes: object, scope?: object) => {
        const application_credential = { ...applicationCredential, ...changes };
        return login({
          auth: { identity: { methods: ['application_credential'], application_credential }, scope },
        });
      };
      expect((await attempt({})).body.token.project.id).toBe(ids.project);
      const scoped = await attempt({}, { project: { id: ids.project } });
      expect([scoped.status, scoped.body.error.message]).toEqual([
        401,
        expect.stringContaining('cannot request a scope'),
      ]);
      expect((await attempt({ secret: 'wrong' })).status).toBe(401);
      expect((await attempt({ id: 'f'.repeat(32) })).status).toBe(404);
    });

    it('trades a token for another, and refuses one that was revoked', async () => {
      const { target, client } = session;
      const trade = (id: string) =>
        login({
          auth: {
            identity: { methods: ['token'], token: { id } },
            scope: { project: { id: target.ids.project } },
          },
        });
      expect((await trade('junk')).status).toBe(404);
      const first = (await login(passwordLogin('k8s', target.passwords.k8s))).headers['x-subject-token'];
      expect((await trade(first)).status).toBe(201);
      const headers = { 'x-auth-token': first, 'x-subject-token': first };
      expect((await send('DELETE', `${target.authUrl}/auth/tokens`, undefined, headers)).status).toBe(204);
      const refused = await client.neutron('GET', '/networks', undefined, { 'x-auth-token': first });
      expect(refused).toMatchObject({
        status: 401,
        headers: { 'www-authenticate': expect.stringMatching(/^Keystone uri=/) },
      });
    });
  });
}
