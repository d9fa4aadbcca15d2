import { planSecurityGroup, type Exposure, type SecurityGroup } from '@fairlead/azure-nsg/security-rules';
import { cidrContains, uidName, type Service } from '@fairlead/core';
import { simulateAzure } from '@fairlead/simulator/azure';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { DENY_ALL, INTERNAL, NO_FLOATING, OFFICE_RANGE, ports, rule, service } from './support.ts';

const groupOf = (...securityRules: any[]): SecurityGroup => ({
  id: 'nsg',
  name: 'nsg',
  location: 'eastus',
  properties: { securityRules },
});
const at = (served: Service, ...addresses: string[]): Exposure => ({ service: served, addresses });
const summary = ({ properties: { securityRules } }: SecurityGroup) =>
  securityRules.map(({ properties: p }: any) => {
    const list = (one: string | undefined, several: string[]) => one ?? several.join();
    const [from, to] = [
      list(p.sourceAddressPrefix, p.sourceAddressPrefixes),
      list(p.destinationAddressPrefix, p.destinationAddressPrefixes),
    ];
    return `${p.priority} ${p.access} ${p.protocol} ${from} > ${to} ${list(p.destinationPortRange, p.destinationPortRanges)}`;
  });

test("rules have upstream's names, and Services with equal sources and ports share one", () => {
  const { group } = planSecurityGroup(groupOf(), [
    at(service('a'), '1.1.1.1'),
    at(service('b'), '1.1.1.2'),
    at(service('c', { ports: ports(80, 443) }), '1.1.1.3'),
    at(
      service('d', {
        ports: [{ protocol: 'UDP', port: 53 }],
        loadBalancerSourceRanges: ['192.168.0.0/16', '10.0.0.0/8'],
      }),
      '1.1.1.4',
    ),
  ]);
  expect(group.properties.securityRules.map(({ name }) => name)).toEqual([
    'k8s-azure-lb_allow_IPv4_d39272f7f57ed937951650d93992ad77',
    'k8s-azure-lb_allow_IPv4_556f7044ec033071ec0dfcf7cd85bc93',
    'k8s-azure-lb_allow_IPv4_545ea50c50ef8635dcabbb5c0e93cbed',
    'k8s-azure-lb_deny-all_IPv4',
  ]);
  expect(summary(group)).toEqual([
    '500 Allow Tcp Internet > 1.1.1.1,1.1.1.2 80',
    '501 Allow Tcp Internet > 1.1.1.3 443,80',
    '502 Allow Udp 10.0.0.0/8,192.168.0.0/16 > 1.1.1.4 53',
    '4095 Deny * * > 1.1.1.4 *',
  ]);
});

test('overlapping ranges are merged, and each rule has one IP family', () => {
  const loadBalancerSourceRanges = [
    '10.0.0.0/25',
    '10.0.0.128/25',
    '10.0.0.7/32',
    '9.9.9.9/32',
    '2001:DB8::/32',
    '2001:db8:1::/48',
  ];
  const web = service(
    'web',
    { ipFamilies: ['IPv4', 'IPv6'], loadBalancerSourceRanges },
    { [DENY_ALL]: 'false' },
  );
  expect(summary(planSecurityGroup(groupOf(), [at(web, '1.1.1.1', '2001:DB8:0::1')]).group)).toEqual([
    '500 Allow Tcp 10.0.0.0/24,9.9.9.9/32 > 1.1.1.1 80',
    '501 Allow Tcp 2001:db8::/32 > 2001:db8::1 80',
  ]);
});

test.for<[string, Service['spec'], Record<string, string>, string[]]>([
  ['an open internal Service needs no rule', {}, { [INTERNAL]: 'true' }, []],
  [
    'a /0 range is written as it is, and denies nothing',
    { loadBalancerSourceRanges: ['0.0.0.0/0'] },
    {},
    ['500 Allow Tcp 0.0.0.0/0 > 1.1.1.1 80'],
  ],
  [
    'SCTP is any protocol',
    { ports: [{ protocol: 'SCTP', port: 9 }] },
    {},
    ['500 Allow * Internet > 1.1.1.1 9'],
  ],
  ['disable-nsg-rule writes none', {}, { 'azure-disable-load-balancer-nsg-rule': 'true' }, []],
  [
    'a port with no_lb_rule is left out',
    { ports: ports(80, 81) },
    { port_81_no_lb_rule: 'true' },
    ['500 Allow Tcp Internet > 1.1.1.1 80'],
  ],
  [
    'each service tag has its own rule, beside the ranges of both annotations',
    {},
    {
      'azure-allowed-service-tags': 'Storage, AzureCloud',
      'azure-allowed-ip-ranges': '9.0.0.0/8',
      'load-balancer-source-ranges': '7.0.0.0/8',
    },
    [
      '500 Allow Tcp AzureCloud > 1.1.1.1 80',
      '501 Allow Tcp Storage > 1.1.1.1 80',
      '502 Allow Tcp 7.0.0.0/8,9.0.0.0/8 > 1.1.1.1 80',
      '4095 Deny * * > 1.1.1.1 *',
    ],
  ],
])('%s', ([, spec, annotations, expected]) => {
  expect(
    summary(planSecurityGroup(groupOf(), [at(service('web', spec, annotations), '1.1.1.1')]).group),
  ).toEqual(expected);
});

test.for<[Service['spec'], Record<string, string>, RegExp]>([
  [{ loadBalancerSourceRanges: ['10.0.0.1'] }, {}, /not a CIDR/],
  [{ loadBalancerSourceRanges: [OFFICE_RANGE] }, { 'azure-allowed-ip-ranges': '9.0.0.0/8' }, /both set/],
  [{}, { 'azure-allowed-service-tags': '*' }, /not a valid service tag/],
  [
    { loadBalancerSourceRanges: [OFFICE_RANGE] },
    { 'azure-disable-load-balancer-nsg-rule': 'true' },
    /cannot be enforced/,
  ],
  [{}, { [NO_FLOATING]: 'true' }, /need nodeAddresses/],
])('a bad Service is refused alone, and keeps its entries: %j %j', ([spec, annotations, cause]) => {
  const { group } = planSecurityGroup(groupOf(), [at(service('bad', { ports: ports(81) }), '1.1.1.1')]);
  const plan = planSecurityGroup(group, [
    at(service('bad', spec, annotations), '1.1.1.1'),
    at(service('good'), '1.1.1.2'),
  ]);
  expect(plan.refused.get('default/bad')?.message).toMatch(cause);
  expect(summary(plan.group)).toEqual([
    '500 Allow Tcp Internet > 1.1.1.1 81',
    '501 Allow Tcp Internet > 1.1.1.2 80',
  ]);
});

test("priorities stay as they are, and new ones go round others' rules", () => {
  const theirs = rule('ssh', {
    priority: 501,
    sourceAddressPrefix: '*',
    destinationAddressPrefix: '*',
    destinationPortRange: '22',
  });
  const [a, b, c] = [80, 81, 82].map((port) => service(`s${port}`, { ports: ports(port) }));
  const first = planSecurityGroup(groupOf(theirs), [at(a, '1.1.1.1'), at(b, '1.1.1.2')]).group;
  const { group, changes } = planSecurityGroup(first, [
    { service: a, addresses: [], departing: ['1.1.1.1'] },
    at(c, '1.1.1.3'),
  ]);
  expect(summary(group)).toEqual([
    '501 Allow Tcp * > * 22',
    '502 Allow Tcp Internet > 1.1.1.2 81',
    '500 Allow Tcp Internet > 1.1.1.3 82',
  ]);
  expect(group.properties.securityRules[0]).toBe(theirs);
  expect(changes.map(({ action }) => action)).toEqual(['create', 'delete']);
});

test('allows come first, even after a deny rule that was given an early priority', () => {
  const deny = rule('k8s-azure-lb_deny-all_IPv4', {
    access: 'Deny',
    protocol: '*',
    priority: 500,
    sourceAddressPrefix: '*',
    destinationAddressPrefix: '1.1.1.1',
    destinationPortRange: '*',
  });
  const { group } = planSecurityGroup(groupOf(deny), [
    at(service('web', { loadBalancerSourceRanges: [OFFICE_RANGE] }), '1.1.1.1'),
  ]);
  expect(summary(group)).toEqual(['4095 Deny * * > 1.1.1.1 *', `501 Allow Tcp ${OFFICE_RANGE} > 1.1.1.1 80`]);
});

test('rules under the legacy names are replaced in one write, with no leftover', () => {
  const web = service('web', { loadBalancerSourceRanges: [OFFICE_RANGE] });
  const base = uidName({ uid: web.metadata.uid! });
  const old = (name: string, priority: number, more: object) =>
    rule(name, { priority, sourceAddressPrefix: 'Internet', destinationPortRange: '80', ...more });
  const before = groupOf(
    old(`${base}-TCP-80-198.51.100.0_24`, 500, {
      sourceAddressPrefix: OFFICE_RANGE,
      destinationAddressPrefix: '1.1.1.1',
    }),
    old(`${base}-TCP-80-deny_all`, 501, {
      access: 'Deny',
      sourceAddressPrefix: '*',
      destinationAddressPrefix: '1.1.1.1',
    }),
    old(`${base}-TCP-80-30080`, 502, { destinationAddressPrefix: '*' }),
    old('shared-TCP-80-Internet', 503, { destinationAddressPrefixes: ['1.1.1.1', '2.2.2.2'] }),
    old(`a${'0'.repeat(31)}-TCP-80-Internet`, 504, { destinationAddressPrefix: '3.3.3.3' }),
  );
  expect(summary(planSecurityGroup(before, [at(web, '1.1.1.1')]).group)).toEqual([
    '503 Allow Tcp Internet > 2.2.2.2 80',
    '504 Allow Tcp Internet > 3.3.3.3 80',
    `500 Allow Tcp ${OFFICE_RANGE} > 1.1.1.1 80`,
    '4095 Deny * * > 1.1.1.1 *',
  ]);
});

test('a shared rule that someone edited keeps their entries, and ours move to a new one', () => {
  const web = service('web');
  const { group } = planSecurityGroup(groupOf(), [at(web, '1.1.1.1'), at(service('theirs'), '2.2.2.2')]);
  group.properties.securityRules[0].properties.sourceAddressPrefix = '9.0.0.0/8';
  const after = planSecurityGroup(group, [at(web, '1.1.1.1')]).group;
  expect(summary(after)).toEqual([
    '500 Allow Tcp 9.0.0.0/8 > 2.2.2.2 80',
    '501 Allow Tcp Internet > 1.1.1.1 80',
  ]);
  expect(new Set(after.properties.securityRules.map(({ name }) => name)).size).toBe(2);
});

test('a limit fails only the Service that would break it', () => {
  const many = (count: number) =>
    Array.from({ length: count }, (_, n) => `9.${n >> 7}.${(n & 127) * 2}.0/24`);
  const sources = planSecurityGroup(groupOf(), [
    at(service('greedy', { loadBalancerSourceRanges: many(4001) }), '1.1.1.1'),
    at(service('web'), '1.1.1.2'),
  ]);
  expect([...sources.refused].map(([key, { message }]) => [key, message])).toEqual([
    ['default/greedy', expect.stringContaining('4002 sources')],
  ]);
  expect(summary(sources.group)).toEqual(['500 Allow Tcp Internet > 1.1.1.2 80']);

  const full = planSecurityGroup(
    groupOf(),
    Array.from({ length: 1001 }, (_, n) =>
      at(service(`s${n}`, { ports: ports(n + 1) }), `1.1.${n >> 8}.${n & 255}`),
    ),
  );
  expect([[...full.refused.keys()], full.group.properties.securityRules.length]).toEqual([
    ['default/s1000'],
    1000,
  ]);
  expect(
    planSecurityGroup(full.group, [at(service('fits', { ports: ports(1) }), '2.2.2.2')]).refused.size,
  ).toBe(0);
});

test('the later of two Services that want one port of an address is refused', () => {
  const { refused } = planSecurityGroup(groupOf(), [
    at(service('a'), '1.1.1.1'),
    at(service('b'), '1.1.1.1'),
  ]);
  expect(refused.get('default/b')?.message).toBe('Tcp/80 on 1.1.1.1 is taken by default/a');
});

test("someone else's rule that defeats a restriction is reported", () => {
  const wide = rule('web-from-anywhere', {
    priority: 100,
    sourceAddressPrefix: '*',
    destinationAddressPrefix: '*',
    destinationPortRange: '70-90',
  });
  const restricted = (port: number) =>
    service(`s${port}`, { ports: ports(port), loadBalancerSourceRanges: [OFFICE_RANGE] });
  const { notices } = planSecurityGroup(groupOf(wide), [
    at(restricted(80), '1.1.1.1'),
    at(restricted(443), '1.1.1.2'),
  ]);
  expect([...notices]).toEqual([
    [
      'default/s80',
      [expect.objectContaining({ level: 'refusal', message: expect.stringContaining('web-from-anywhere') })],
    ],
  ]);
});

const RANGES = [
  '10.0.0.0/8',
  '10.0.128.0/24',
  '192.168.0.0/17',
  '192.168.128.0/17',
  '172.16.0.1/32',
  'fd00::/8',
  'fd77::/16',
];
const SOURCES = [
  '10.0.128.10',
  '10.9.9.9',
  '192.168.1.1',
  '192.168.200.1',
  '172.16.0.1',
  '172.16.0.2',
  'fd77::1',
  'fc00::1',
  '8.8.8.8',
  '20.1.1.1',
  '2001:db8:f::1',
];
const SLOTS = [0, 1, 2].flatMap((owner) =>
  (['TCP', 'UDP'] as const).flatMap((protocol) =>
    [0, 1].map((n) => ({ owner, protocol, port: 80 + owner * 2 + n })),
  ),
);

const wish = fc.record({
  where: fc.subarray([0, 1, 2]),
  slots: fc.subarray([0, 1, 2, 3], { minLength: 1 }),
  ranges: fc.option(fc.subarray([...RANGES, '8.8.0.0/16', '2001:db8::/32'], { minLength: 1 })),
  tag: fc.boolean(),
  deny: fc.constantFrom('', 'true', 'false'),
  floating: fc.boolean(),
});
const foreign = fc.uniqueArray(
  fc.record({
    priority: fc.constantFrom(100, 500, 501, 503, 4094, 4095),
    access: fc.constantFrom('Allow', 'Deny'),
    byGroup: fc.boolean(),
  }),
  {
    selector: ({ priority }) => priority,
  },
);

test('for random Services, edits and foreign rules, a packet is admitted exactly when some Service allows it', async () => {
  // The simulator validates each group and judges each packet.
  const sim = await simulateAzure();
  onTestFinished(() => sim.close());
  const frontends = ['198.18.0.1', '198.18.0.2', '2001:db8:a::1'];
  const members = ['10.0.128.10', 'fd00:10::1', '10.0.128.11'];
  const id = sim.id('networkSecurityGroups', 'nsg');
  const v6 = (address: string) => address.includes(':');

  const property = fc.property(
    foreign,
    fc.array(fc.tuple(wish, wish, wish), { minLength: 1, maxLength: 3 }),
    (others, rounds) => {
      const theirs = others.map(({ priority, access, byGroup }) =>
        rule(`theirs-${priority}`, {
          priority,
          access,
          sourceAddressPrefix: '*',
          destinationPortRange: byGroup ? '80' : '22',
          novelField: { kept: true },
          ...(byGroup
            ? { destinationApplicationSecurityGroups: [{ id: 'asg' }] }
            : { destinationAddressPrefix: '*' }),
        }),
      );
      let group = groupOf(...theirs);
      let before: string[][] = [[], [], []];
      for (const wishes of rounds) {
        const exposures = wishes.map(({ where, slots, ranges, tag, deny, floating }, owner) => {
          const own = slots
            .map((n) => SLOTS[owner * 4 + n])
            .map(({ protocol, port }) => ({ protocol, port, nodePort: 30000 + port }));
          const made = service(
            `s${owner}`,
            { ports: own, loadBalancerSourceRanges: ranges ?? undefined },
            {
              [DENY_ALL]: deny,
              [NO_FLOATING]: String(!floating),
              'azure-allowed-service-tags': tag ? 'AzureCloud' : '',
            },
          );
          made.metadata.uid = `uid-${owner}`;
          const addresses = where.map((n) => frontends[n]);
          return {
            service: made,
            addresses,
            nodeAddresses: members,
            departing: before[owner].filter((address) => !addresses.includes(address)),
          };
        });
        before = exposures.map(({ addresses }) => addresses);
        const plan = planSecurityGroup(group, exposures);
        group = plan.group;
        sim.call('PUT', id, group);
        expect(plan.refused.size).toBe(0);
        expect(group.properties.securityRules.slice(0, theirs.length)).toEqual(theirs);
        expect(planSecurityGroup(group, exposures).changes).toEqual([]);

        for (const { owner, protocol, port } of SLOTS) {
          const { ranges, tag, deny, floating } = wishes[owner];
          const { addresses, service: made } = exposures[owner];
          const hasPort = made.spec.ports!.some(
            (known) => known.port === port && known.protocol === protocol,
          );
          for (const to of [...frontends, ...members.slice(0, 2)]) {
            const onNode = members.includes(to);
            const served =
              hasPort &&
              (onNode
                ? !floating && addresses.some((address) => v6(address) === v6(to))
                : floating && addresses.includes(to));
            for (const from of SOURCES.filter((source) => v6(source) === v6(to))) {
              const inside = !/^(8|20)\.|^2001/.test(from);
              // On a port that nobody serves, the default rule for the virtual network is not ours to judge.
              if (!served && inside) continue;
              const listed =
                ranges?.some((range) => cidrContains(range, from)) || (tag && from.startsWith('20.'));
              const allowed = served && Boolean((!ranges && !tag) || listed || (inside && deny === 'false'));
              const admitted = sim.admits({ from, to, protocol, port: onNode ? 30000 + port : port });
              if (admitted !== allowed)
                expect.fail(
                  `${from} to ${to} ${protocol}/${port}: ${admitted}\n${summary(group).join('\n')}`,
                );
            }
          }
        }
      }
      const gone = before.map((departing, owner) => ({
        service: { metadata: { name: `s${owner}`, uid: `uid-${owner}` }, spec: {} },
        addresses: [],
        departing,
      }));
      const emptied = planSecurityGroup(group, gone).group;
      expect([emptied.properties.securityRules, emptied.tags ?? {}]).toEqual([theirs, {}]);
    },
  );
  await fc.assert(property, { numRuns: Number(process.env.FAIRLEAD_PROPERTY_RUNS ?? 60) });
}, 300_000);
