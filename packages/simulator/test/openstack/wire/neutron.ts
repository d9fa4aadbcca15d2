import { afterEach, describe, expect, it } from 'vitest';
import { byRelease, NO_SUCH_ID, outcome, type Client, type Session } from './client.ts';

export function neutronExpectations(session: Session) {
  const neutron: Client['neutron'] = (...args) => session.client.neutron(...args);
  const create: Client['create'] = (...args) => session.client.create(...args);
  const attempt = async (...args: Parameters<Client['neutron']>) => outcome(await neutron(...args));
  const newPort = (fields = {}) => create('port', { network_id: session.target.ids.network, ...fields });
  const newGroup = () => create('security-group', { name: 'wire' });

  describe('Neutron', () => {
    afterEach(() => session.client.cleanUp());

    it('checks rules for duplicates and conflicts, all or nothing', async () => {
      const [group, second] = [await newGroup(), await newGroup()];
      expect(group.security_group_rules.map((rule: any) => rule.direction)).toEqual(['egress', 'egress']);
      const web = {
        security_group_id: group.id,
        direction: 'ingress',
        protocol: 'tcp',
        port_range_min: 80,
        port_range_max: 80,
      };
      const bulk = (...changes: object[]) =>
        attempt('POST', '/security-group-rules', {
          security_group_rules: changes.map((change) => ({ ...web, ...change })),
        });
      expect(await bulk({}, { remote_ip_prefix: '10.1.2.3/24' }, { remote_ip_prefix: '10.1.2.0/24' })).toBe(
        '201',
      );
      expect(
        await bulk({ protocol: 'udp' }, { protocol: '6', remote_ip_prefix: '0.0.0.0/0', description: 'x' }),
      ).toBe('409 SecurityGroupRuleExists');
      expect(await bulk({ protocol: 'udp' }, { protocol: 'udp' })).toBe(
        '409 DuplicateSecurityGroupRuleInPost',
      );
      expect(await bulk({ protocol: 'udp' }, { security_group_id: second.id })).toBe(
        '400 SecurityGroupNotSingleGroupRules',
      );
      expect(await bulk()).toMatch(/^400/);
      expect(await bulk({ protocol: 'ipv6-icmp' })).toBe('400 SecurityGroupEthertypeConflictWithProtocol');
      expect(await bulk({ remote_ip_prefix: '2001:db8::/32' })).toBe(
        '400 SecurityGroupRuleParameterConflict',
      );
      expect(await bulk({ port_range_min: 90 })).toBe('400 SecurityGroupInvalidPortRange');

      const rules = (
        await neutron('GET', `/security-group-rules?security_group_id=${group.id}&direction=ingress`)
      ).body.security_group_rules;
      expect(rules).toHaveLength(3);
      const path = `/security-group-rules/${rules[0].id}`;
      expect(await attempt('PUT', path, { security_group_rule: { description: 'x' } })).toMatch(/^500/);
      expect(await attempt('PUT', `${path}/tags/x`)).toMatch(/^404/);
      expect([await attempt('DELETE', path), await attempt('DELETE', path)]).toEqual([
        '204',
        '404 SecurityGroupRuleNotFound',
      ]);
    });

    it('echoes rules in its own spelling', async () => {
      const { id } = await newGroup();
      const echo = (rule: object) =>
        create('security-group-rule', { security_group_id: id, direction: 'ingress', ...rule });
      expect(
        await echo({ ethertype: 'IPv6', protocol: 'icmp', port_range_min: 2, port_range_max: 0 }),
      ).toMatchObject({ protocol: 'ipv6-icmp', port_range_max: 0 });
      expect(await echo({ ethertype: 'IPv6', protocol: '58', port_range_min: 3 })).toMatchObject({
        protocol: '58',
        port_range_max: null,
      });
      expect(await echo({ protocol: 'TCP', port_range_min: 1, port_range_max: 65535 })).toMatchObject({
        protocol: 'tcp',
        port_range_min: null,
        port_range_max: null,
      });
      expect(await echo({ remote_ip_prefix: '10.1.2.3/24' })).toMatchObject({
        remote_ip_prefix: '10.1.2.3/24',
        normalized_cidr: '10.1.2.0/24',
      });
      expect(await echo({ remote_ip_prefix: '10.1.2.3' })).toMatchObject({
        remote_ip_prefix: '10.1.2.3/32',
        ethertype: 'IPv4',
      });
    });

    it('takes tags only after a create', async () => {
      const floatingip = { floating_network_id: session.target.ids.externalNetwork, tags: ['a'] };
      const refused = await neutron('POST', '/floatingips', { floatingip });
      expect([refused.status, refused.body.NeutronError.message]).toEqual([
        400,
        "Attribute 'tags' not allowed in POST",
      ]);
      expect(
        await attempt('POST', '/security-groups', { security_group: { name: 'wire', tags: ['a'] } }),
      ).toBe('400 HTTPBadRequest');
      const port = await newPort({ tags: ['a'] });
      expect(port.tags).toEqual([]);

      const path = `/ports/${port.id}/tags`;
      expect(await attempt('PUT', path, { tags: ['wire-a', 'x'.repeat(255)] })).toBe('200');
      expect(await neutron('PUT', `${path}/wire-b`)).toMatchObject({ status: 201, body: null });
      expect(await attempt('PUT', path, { tags: ['a', 'a'] })).toMatch(/^400/);
      expect(await attempt('PUT', path, { tags: ['x'.repeat(256)] })).toMatch(/^400/);
      expect(await attempt('PUT', `${path}/a%2Fb`)).toBe('404 HTTPNotFound');
      expect(await attempt('PUT', path, { tags: ['a'] }, { 'if-match': 'revision_number=77' })).toMatch(
        /^500/,
      );
      const tooLong = await neutron('PUT', path, { tags: ['x'.repeat(256)] });
      expect(tooLong.body.NeutronError.message).toContain('exceeds maximum length of 255');
      const onAbsent = byRelease(session, { newest: /^500/, zed: /^404/ });
      expect(await attempt('PUT', `/floatingips/${NO_SUCH_ID}/tags`, { tags: ['a'] })).toMatch(onAbsent);
      expect(await attempt('DELETE', `/floatingips/${NO_SUCH_ID}/tags/a`)).toMatch(onAbsent);
      expect(await attempt('DELETE', `${path}/absent`)).toBe('404 TagNotFound');
      const found = async (query: string) => (await neutron('GET', `/ports?fields=id&${query}`)).body.ports;
      expect(await found('tags=wire-a,wire-b')).toEqual([{ id: port.id }]);
      expect(await found('tags=wire-a,absent')).toEqual([]);
      expect(await found('tags-any=wire-a,absent')).toEqual([{ id: port.id }]);
      const tags = Array.from({ length: 51 }, (_, n) => `wire-${n}`);
      expect(await attempt('PUT', path, { tags })).toBe(
        byRelease(session, { newest: '400 BadRequest', zed: '200' }),
      );
    });

    it('filters and pages lists', async () => {
      const { network, twinNetwork } = session.target.ids;
      const fixed_ips = [{ ip_address: '10.0.9.9' }];
      await newPort({ name: 'wire-a', fixed_ips });
      await newPort({ name: 'wire-b', fixed_ips, network_id: twinNetwork });
      expect(await attempt('POST', '/ports', { port: { network_id: network, fixed_ips } })).toBe(
        '409 IpAddressAlreadyAllocated',
      );
      const both = (await neutron('GET', '/ports?fixed_ips=ip_address%3D10.0.9.9')).body;
      expect(both.ports.map((port: any) => port.name).sort()).toEqual(['wire-a', 'wire-b']);
      expect(both.ports_links).toBeUndefined();

      const page = (await neutron('GET', '/ports?name=wire-a&name=wire-b&fields=id&fields=name&limit=1'))
        .body;
      const next = new URL(page.ports_links.find((link: any) => link.rel === 'next').href);
      const rest = (await neutron('GET', `/ports${next.search}`)).body;
      expect([...page.ports, ...rest.ports].map((port) => port.name).sort()).toEqual(['wire-a', 'wire-b']);
      expect(Object.keys(rest.ports[0]).sort()).toEqual(['id', 'name']);
      expect(await attempt('GET', '/ports?colour=red')).toBe('400 HTTPBadRequest');
      expect(await attempt('GET', `/ports?${`id=${NO_SUCH_ID}&`.repeat(200)}`)).toBe('200');
      // The web server in front decides the status: gunicorn says 400, and the others 414.
      const tooLong = await neutron('GET', `/ports?${`id=${NO_SUCH_ID}&`.repeat(220)}`);
      expect(`${tooLong.status} ${tooLong.body}`).toMatch(/^414|^400 .*Request Line is too large/s);
      expect(await attempt('GET', '/lbaas/loadbalancers')).toBe('404 HTTPNotFound');
    });

    it('guards a port with If-Match, unless its groups do not change', async () => {
      const group = await newGroup();
      const port = await newPort({ security_groups: [] });
      const path = `/ports/${port.id}`;
      const put = (security_groups: string[], match: string) =>
        attempt('PUT', path, { port: { security_groups } }, { 'if-match': match });
      const first = `revision_number=${port.revision_number}`;
      expect(await put([group.id], first)).toBe('200');
      expect(await put([], first)).toBe('412 RevisionNumberConstraintFailed');
      expect(await put([group.id], first)).toBe('200');
      expect((await neutron('GET', `/ports?security_groups=${group.id}`)).body.ports).toMatchObject([
        { id: port.id },
      ]);
      expect(await attempt('DELETE', `/security-groups/${group.id}`)).toBe('409 SecurityGroupInUse');
      expect(await put([NO_SUCH_ID], 'nonsense')).toBe('404 SecurityGroupNotFound');
      expect(await put([], 'nonsense')).toBe('200');
      expect(outcome(await session.other.neutron('GET', path))).toBe('404 PortNotFound');
    });

    it('ties groups and address pairs to port security', async () => {
      const group = await newGroup();
      const [open, secured] = [await newPort({ port_security_enabled: false }), await newPort()];
      const put = ({ id }: any, port: object) => attempt('PUT', `/ports/${id}`, { port });
      const pairs = (count: number) => ({
        allowed_address_pairs: Array.from({ length: count }, (_, n) => ({ ip_address: `10.244.${n}.0/24` })),
      });
      expect(await put(open, { security_groups: [group.id] })).toBe(
        '400 PortSecurityAndIPRequiredForSecurityGroups',
      );
      expect(await put(open, pairs(1))).toBe('409 AddressPairAndPortSecurityRequired');
      expect(await put(secured, pairs(11))).toBe('400 AllowedAddressPairExhausted');
      const { port } = (await neutron('PUT', `/ports/${secured.id}`, { port: pairs(1) })).body;
      expect(port.allowed_address_pairs).toEqual([
        { ip_address: '10.244.0.0/24', mac_address: port.mac_address },
      ]);
    });

    it('moves a floating IP without complaint, and unbinds it on an empty update', async () => {
      const [first, second] = [await newPort(), await newPort()];
      const floating = await create('floatingip', {
        floating_network_id: session.target.ids.externalNetwork,
        port_id: first.id,
      });
      expect(floating).toMatchObject({
        router_id: session.target.ids.router,
        fixed_ip_address: first.fixed_ips[0].ip_address,
      });
      const path = `/floatingips/${floating.id}`;
      const boundAfter = async (floatingip: object) =>
        (await neutron('PUT', path, { floatingip })).body.floatingip.port_id;
      expect(await boundAfter({ port_id: second.id })).toBe(second.id);
      expect(await boundAfter({ description: 'x' })).toBe(second.id);
      const stale = { 'if-match': `revision_number=${floating.revision_number}` };
      expect(await attempt('PUT', path, { floatingip: { port_id: first.id } }, stale)).toBe(
        '412 RevisionNumberConstraintFailed',
      );
      expect(await attempt('DELETE', path, undefined, stale)).toBe('412 RevisionNumberConstraintFailed');
      expect(await boundAfter({})).toBeNull();
    });

    it('refuses floating IPs that cannot be', async () => {
      const { externalNetwork, externalSubnet, network, twinNetwork } = session.target.ids;
      const [routed, unrouted] = [await newPort(), await newPort({ network_id: twinNetwork })];
      const post = (fields: object) =>
        attempt('POST', '/floatingips', { floatingip: { floating_network_id: externalNetwork, ...fields } });
      await create('floatingip', {
        floating_network_id: externalNetwork,
        subnet_id: externalSubnet,
        port_id: routed.id,
      });
      expect(await post({ port_id: routed.id })).toBe('409 FloatingIPPortAlreadyAssociated');
      expect(await post({ port_id: unrouted.id })).toBe('404 ExternalGatewayForFloatingIPNotFound');
      expect(await post({ floating_network_id: network })).toBe('400 BadRequest');
      expect(await post({ description: 'x'.repeat(256) })).toMatch(/^400/);
      expect(await post({ floating_ip_address: '198.18.0.77' })).toBe('403 PolicyNotAuthorized');
      expect((await neutron('GET', '/networks?router:external=true')).body.networks).toMatchObject([
        { subnets: [externalSubnet] },
      ]);
      expect((await neutron('GET', `/subnets?network_id=${externalNetwork}`)).body.subnets).toMatchObject(
        byRelease(session, { newest: [{ id: externalSubnet }], zed: [] }),
      );
    });

    it('enforces quotas, and reports their use', async () => {
      const { target } = session;
      const floatingip = { floating_network_id: target.ids.externalNetwork };
      await create('floatingip', floatingip);
      const used = (await neutron('GET', '/floatingips')).body.floatingips.length;
      await target.setQuota('network', 'floatingip', used);
      try {
        expect(
          (await neutron('GET', `/quotas/${target.ids.project}/details`)).body.quota.floatingip,
        ).toMatchObject({ limit: used, used });
        const { status, body } = await neutron('POST', '/floatingips', { floatingip });
        expect([status, body.NeutronError]).toEqual([
          409,
          { type: 'OverQuota', message: "Quota exceeded for resources: ['floatingip'].", detail: '' },
        ]);
      } finally {
        await target.setQuota('network', 'floatingip', -1);
      }
    });

    it('adds and removes routes one by one, and only to connected addresses', async () => {
      const path = `/routers/${session.target.ids.router}`;
      const route = { destination: '10.250.0.0/24', nexthop: '10.0.0.10' };
      const change = (verb: string, changed = route) =>
        neutron('PUT', `${path}/${verb}_extraroutes`, { router: { routes: [changed] } });
      expect(outcome(await change('add', { ...route, nexthop: '192.0.2.1' }))).toBe('400 InvalidRoutes');
      await change('add');
      expect(
        (await change('add')).body.router.routes.filter(
          (each: any) => each.destination === route.destination,
        ),
      ).toEqual([route]);
      await change('remove');
      expect((await change('remove')).body.router.routes).not.toContainEqual(route);
    });
  });
}
