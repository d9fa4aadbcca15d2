import { beforeAll } from 'vitest';
import { logIn, type Session, type Target } from './client.ts';
import { keystoneExpectations } from './keystone.ts';
import { neutronExpectations } from './neutron.ts';
import { novaExpectations } from './nova.ts';
import { octaviaExpectations } from './octavia.ts';

/** What OpenStack says on the wire. It runs against the simulator and the real servers; where they differ, the servers are right. */
export function wireExpectations(open: () => Promise<Target>) {
  const session = {} as Session;
  beforeAll(async () => {
    const target = (session.target = await open());
    session.client = await logIn(target.authUrl, 'k8s', target.passwords.k8s);
    session.other = await logIn(target.authUrl, 'other', target.passwords.other);
  });
  keystoneExpectations(session);
  novaExpectations(session);
  neutronExpectations(session);
  octaviaExpectations(session);
}
