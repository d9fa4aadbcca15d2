import * as core from '@fairlead/core';
import * as internal from '@fairlead/core/internal';
import { testService } from '@fairlead/simulator';
import { describe, expect, test } from 'vitest';

const RANGES = 'service.beta.kubernetes.io/load-balancer-source-ranges';
const parse = (spec, annotations = {}) => core.parseService(testService('web', spec, { annotations }));
const web = { uid: '01234567-89ab-cdef-0123-456789abcdef', namespace: 'shop', name: 'web' };

describe('the parsed Service', () => {
  test('ranges are trimmed, masked and made unique, and the field beats the annotation', () => {
    const loadBalancerSourceRanges = [' 192.0.2.7/24', '192.0.2.0/24', '2001:DB8:0::1/32'];
    expect(parse({ loadBalancerSourceRanges }, { [RANGES]: 'junk' }).sourceRanges).toEqual([
      '192.0.2.0/24',
      '2001:db8::/32',
    ]);
    expect(parse({}, { [RANGES]: '10.0.0.0/8 , 192.0.2.0/24' }).sourceRanges).toEqual([
      '10.0.0.0/8',
      '192.0.2.0/24',
    ]);
    expect(parse({}, { [RANGES]: ' ' }).sourceRanges).toBeUndefined();
  });

  test.each(['10.0.0.1', '10.0.0.0/8,', '10.0.0.0/33', '010.0.0.0/8', '10/8'])(
    'range %j fails the whole list',
    (text) => {
      expect(() => parse({}, { [RANGES]: text })).toThrow(/annotation service.beta.*is not a CIDR range/);
    },
  );

  test('a family with no range admits nobody', () => {
    expect(core.rangesIn(parse({ loadBalancerSourceRanges: ['10.0.0.0/8'] }), 'IPv6')).toEqual([]);
    expect(core.rangesIn(parse({}), 'IPv6')).toEqual(['::/0']);
  });

  test.each([
    [{ ports: [] }, 'spec.ports: a load balancer needs at least one port'],
    [{ ports: [{ port: 80 }, { port: 80, protocol: 'TCP' }] }, 'spec.ports: TCP port 80 is listed twice'],
    [{ ports: [{ port: 70_000 }] }, 'spec.ports: "70000" is not a whole number from 1 to 65535'],
    [{ loadBalancerIP: '1.2.3' }, 'spec.loadBalancerIP: "1.2.3" is not an IP address'],
  ])('%j is refused', (spec, cause) => expect(() => parse(spec)).toThrow(cause));

  test('an unknown annotation gets a suggestion', () => {
    const service = testService(
      'web',
      {},
      { annotations: { 'fairlead/pause': 'true', 'other/pause': 'true' } },
    );
    expect(
      core
        .unknownAnnotations(service, internal.commonAnnotations, ['fairlead/'])
        .map(({ message }) => message),
    ).toEqual(['Annotation fairlead/pause is not known, and has no effect. Did you mean fairlead/paused?']);
  });

  test.each([
    [undefined, false],
    ['shop', true],
    ['x, shop/web', true],
    ['shop/api', false],
    ['*', true],
  ])('share-with %j admits shop/web: %s', (list, admitted) => {
    const owner = testService('owner', {}, { annotations: list ? { 'fairlead/share-with': list } : {} });
    expect(internal.sharesWith(owner, testService('web', {}, { namespace: 'shop' }))).toBe(admitted);
  });
});

test("names are upstream's", () => {
  expect(core.uidName(web)).toBe('a0123456789abcdef0123456789abcde');
  expect(core.kubeServiceName('prod', web)).toBe('kube_service_prod_shop_web');
  expect(core.securityGroupName(web)).toBe(`lb-sg-${web.uid}-shop-web`);
  expect(internal.legacySecurityGroupNames('prod', web)).toEqual(['lb-sg-prod-shop-web', 'lb-sg-prod-web']);
  expect(core.kubeServiceName('x'.repeat(300), web)).toHaveLength(255);
  expect(internal.cutName('é'.repeat(200))).toBe('é'.repeat(127));
});

describe('marks', () => {
  const cluster = { name: 'kubernetes', id: 'blue', adoptFrom: ['old'] };

  test('the stored form stays as it is', () => {
    const stored = [
      'fairlead-cluster=blue',
      `fairlead-service-${web.uid}=blue/shop/web`,
      `fairlead-held-${web.uid}=monitor:1c28f2eb`,
    ];
    expect(
      internal.tagsToStrings({
        ...core.markTags(cluster, web),
        ...internal.holdTags(web, { monitor: true }),
      }),
    ).toEqual(stored);
    expect(core.readMarks(internal.tagsFromStrings(['kube_service_x', ...stored]))).toEqual([
      { ...web, clusterId: 'blue' },
    ]);
  });

  test('the longest mark fits a tag', () => {
    const long = 'x'.repeat(63);
    const tags = internal.tagsToStrings(
      core.markTags({ name: 'k', id: long }, { ...web, namespace: long, name: long }),
    );
    expect(Math.max(...tags.map((tag) => tag.length))).toBeLessThanOrEqual(255);
  });

  test("the last mark takes Fairlead's other tags with it", () => {
    const guest = { ...web, uid: 'guest' };
    const rest = { team: 'a', ...core.markTags(cluster, guest) };
    expect(core.withoutMark({ ...rest, ...core.markTags(cluster, web) }, web)).toEqual(rest);
    expect(core.withoutMark(rest, guest)).toEqual({ team: 'a' });
  });

  test('a hold lasts until its field is edited', () => {
    const tags = internal.holdTags(web, { address: '192.0.2.1', monitor: undefined });
    expect(
      Object.keys(internal.heldFields(tags, web, { address: '192.0.2.2', monitor: undefined, deny: 1 })),
    ).toEqual(['monitor']);
  });
});

test("diffFields ignores order and the cloud's nulls", () => {
  const actual = {
    cidrs: ['b', 'a'],
    persistence: { type: 'IP', cookie: null },
    ref: undefined,
    limit: 1,
    name: 'x',
  };
  const wanted = { cidrs: ['a', 'b'], persistence: { type: 'IP' }, ref: null, limit: 2, name: undefined };
  expect(core.diffFields(actual, wanted)).toEqual([{ field: 'limit', from: 1, to: 2 }]);
});

test('text is never cut to half a character', () => {
  expect(core.printable('😀😀😀', 4)).toBe('😀\ufffd…');
});

test('text cannot steer a terminal', () => {
  expect(core.printable('a\u001b[2J\r\nb\u202ec')).toBe('a [2J b c');
});
