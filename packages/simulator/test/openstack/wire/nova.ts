import { describe, expect, it } from 'vitest';
import { NO_SUCH_ID, type Session } from './client.ts';

export function novaExpectations(session: Session) {
  const get = (path: string, headers = {}) => session.client.nova('GET', path, undefined, headers);
  const names = async (query: string) =>
    (await get(`/servers/detail?${query}`)).body.servers.map((server: any) => server.name);

  describe('Nova', () => {
    it('shows a server’s addresses by network name, and the same port as Neutron', async () => {
      const [server] = (await get('/servers/detail?name=%5Enode-0%24')).body.servers;
      expect(server).toMatchObject({
        status: 'ACTIVE',
        accessIPv4: '',
        'OS-EXT-AZ:availability_zone': expect.any(String),
        addresses: { nodes: [{ version: 4, addr: '10.0.0.10', 'OS-EXT-IPS:type': 'fixed' }] },
      });
      expect(Object.keys(server.flavor).sort()).toEqual(['id', 'links']);
      const { name } = (await get(`/flavors/${server.flavor.id}`)).body.flavor;
      const newer = await get(`/servers/${server.id}`, { 'openstack-api-version': 'compute 2.47' });
      expect(newer.body.server.flavor.original_name).toBe(name);
      expect(newer.body.server.flavor.id).toBeUndefined();

      const [port] = (await session.client.neutron('GET', `/ports?device_id=${server.id}`)).body.ports;
      const { interfaceAttachments } = (await get(`/servers/${server.id}/os-interface`)).body;
      expect(interfaceAttachments).toMatchObject([
        { port_id: port.id, net_id: port.network_id, fixed_ips: port.fixed_ips },
      ]);
      expect((await session.other.nova('GET', `/servers/${server.id}`)).status).toBe(404);
    });

    it('takes a name as an unanchored expression without alternatives, and ignores a tenant’s uuid filter', async () => {
      expect(await names('name=ODE-1')).toEqual(['node-1']);
      expect(await names('name=node-0%7Cnode-1')).toEqual([]);
      expect(await names(`name=node-1&uuid=${NO_SUCH_ID}`)).toEqual(['node-1']);
      expect(await names('name=node-1&status=SHUTOFF')).toEqual([]);
    });

    it('pages with links that keep the filters', async () => {
      const { servers, servers_links } = (await get('/servers/detail?name=node-&limit=2')).body;
      const next = new URL(servers_links[0].href).searchParams;
      expect(Object.fromEntries(next)).toEqual({ name: 'node-', limit: '2', marker: servers[1].id });
      expect([...servers.map((server: any) => server.name), ...(await names(String(next)))].sort()).toEqual([
        'node-0',
        'node-1',
        'node-2',
      ]);
      expect((await get(`/servers?marker=${NO_SUCH_ID}`)).status).toBe(400);
    });

    it('refuses a missing server and a version that is too new', async () => {
      expect(await get(`/servers/${NO_SUCH_ID}`)).toMatchObject({
        status: 404,
        body: { itemNotFound: { code: 404 } },
      });
      expect((await get('/servers', { 'openstack-api-version': 'compute 2.200' })).status).toBe(406);
    });
  });
}
