import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FairleadError } from '@fairlead/core';
import { formatProviderId, parseProviderId } from '@fairlead/openstack/internal';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { namePattern } from '../src/compute/name-pattern.ts';
import { readYaml } from '../src/config/yaml.ts';
import { failure, folderWith } from './support.ts';

const pieces = (...parts: string[]) =>
  fc
    .array(fc.oneof(fc.constantFrom(...parts), fc.string({ maxLength: 2 })), { maxLength: 14 })
    .map((all) => all.join(''));

function yamlReader() {
  const file = join(folderWith({}), 'clouds.yaml');
  return (text: string) => (writeFileSync(file, text), readYaml(file));
}

test('a provider id reads back, with or without its scheme', () => {
  const ids = fc.record({ region: fc.stringMatching(/^[\w .-]*$/), serverId: fc.uuid() });
  fc.assert(
    fc.property(ids, (id) => {
      expect(parseProviderId(formatProviderId(id))).toEqual(id);
      expect(parseProviderId(`${id.region}/${id.serverId}`)).toEqual(id);
    }),
  );
});

test('any text is a provider id that stays one path segment, or a clear error', () => {
  fc.assert(
    fc.property(pieces('openstack://', 'aws://', '/', '..', 'a1', '\n', '?'), (text) => {
      let outcome: string;
      try {
        outcome = parseProviderId(text).serverId;
      } catch (error) {
        outcome = error.kind;
        expect(error.message).toMatch(/^".*" is not an OpenStack provider id$/);
      }
      expect(outcome).toMatch(/^[\w-]+$/);
    }),
    { numRuns: 1000 },
  );
  for (const text of [
    'aws:///zone/i-1',
    'azure:///1',
    'openstack:///',
    'openstack:///..',
    'openstack://1',
    '1',
  ]) {
    expect(() => parseProviderId(text)).toThrow(/not an OpenStack provider id/);
  }
});

test('a name pattern matches every name, and holds no bar for Nova to escape', () => {
  const name = fc.oneof(fc.stringMatching(/^[a-c0-9._-]{1,80}$/), fc.string({ minLength: 1 }));
  fc.assert(
    fc.property(fc.array(name, { minLength: 1 }), (names) => {
      const pattern = namePattern(names);
      expect(pattern).not.toMatch(/[|\\]/);
      expect(names.filter((one) => !new RegExp(pattern).test(one))).toEqual([]);
    }),
    { numRuns: 500 },
  );
  expect(namePattern(['a.b-1', 'a.b-2', 'a.b-10'])).toBe('^a[.]b-[21]0{0,1}$');
});

test('any YAML text is a map, or an error that quotes none of it', async () => {
  const read = yamlReader();
  const text = pieces(
    'hunter2',
    ': ',
    '\n',
    '  ',
    '- ',
    '&a ',
    '*a',
    '<<: ',
    '[',
    ']',
    '{',
    '}',
    '"',
    '!',
    '!!binary ',
    '? ',
    '---\n',
    '|',
    '\t',
  );
  await fc.assert(
    fc.asyncProperty(text, async (yaml) => {
      const outcome = await read(yaml).catch((error) => error);
      if (!(outcome instanceof Error)) return void expect(outcome).toBeTypeOf('object');
      expect(outcome).toBeInstanceOf(FairleadError);
      expect(outcome.message).not.toContain('hunter2');
    }),
    { numRuns: 600 },
  );
});

test('any password that a YAML writer saves reads back', async () => {
  const read = yamlReader();
  await fc.assert(
    fc.asyncProperty(
      fc.string({ unit: 'grapheme-ascii' }),
      async (password) => void expect(await read(stringify({ password }))).toEqual({ password }),
    ),
  );
});

test('nesting is read up to its limit, and refused beyond', async () => {
  const read = yamlReader();
  const nested = (depth: number, block: boolean) =>
    block ? `a:\n ${'- '.repeat(depth)}x` : `a: ${'['.repeat(depth)}${']'.repeat(depth)}`;
  await fc.assert(
    fc.asyncProperty(
      fc.integer({ min: 1, max: 90 }),
      fc.integer({ min: 101, max: 20_000 }),
      fc.boolean(),
      async (low, high, block) => {
        expect(await read(nested(low, block))).toHaveProperty('a');
        await expect(read(nested(high, block))).rejects.toThrow(/nested over 100 levels/);
      },
    ),
    { numRuns: 20 },
  );
});

const laughs = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${`*l${n},`.repeat(9)}]`).join(
  '\n',
);
const merges = Array.from({ length: 40 }, (_, n) => `l${n + 1}: &l${n + 1} { <<: [*l${n}, *l${n}] }`).join(
  '\n',
);

test.each([
  ['size', `a: ${'x'.repeat(2 ** 22)}`, /larger than/],
  ['expansion', `l0: &l0 x\n${laughs}`, /aliases expand too far/],
  ['merges', `l0: &l0 { a: b }\n${merges}`, /aliases expand too far/],
  ['alias count', `a: &a x\nb: [${'*a,'.repeat(300)}]`, /over 200 aliases/],
  ['a loop', 'a: &a [*a]', /:1: this alias has no anchor/],
  ['a repeated key', 'a: 1\nb: 2\na: 3', /:3: this key is given twice/],
  ['an unquoted tag', 'a: 1\npassword: !hunter2', /:2: this is not valid YAML.*/],
  ['an unquoted anchor', 'a: 1\npassword: &hunter2', /:2: this value is only an anchor/],
  ['a list', '- a', /not a YAML map/],
])('YAML is refused for %s', async (_, yaml, message) => {
  expect((await failure(yamlReader()(yaml))).message).toMatch(message);
});
