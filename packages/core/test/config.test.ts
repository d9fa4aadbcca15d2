import { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as core from '@fairlead/core';
import * as internal from '@fairlead/core/internal';
import { hurriedClock } from '@fairlead/simulator';
import * as fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';

const { FairleadError, parseDuration, readConfigFile, readIni, values } = { ...core, ...internal };
const key = (name, type, more = {}) => ({ key: name, type, doc: 'A | B', ...more });
const schema = {
  sections: {
    Global: {
      keys: {
        url: key('auth-url', values.url),
        user: key('username', values.text, { aliases: ['user'] }),
        password: key('password', values.secret),
        monitor: key('create-monitor', values.boolean, { default: 'false' }),
        delay: key('monitor-delay', values.duration, { default: '5s' }),
        networks: key('network', values.repeated(values.text)),
      },
    },
    Class: { labelled: true, keys: { subnet: key('subnet-id', values.text) } },
  },
  retired: ['BlockStorage', 'Global.secret-name'],
} as const;
const read = (text) => readIni(text, 'cloud.conf', schema);
const global = (lines) => read(`[Global]\n${lines}`).sections.Global;

function scratch() {
  const directory = mkdtempSync(join(tmpdir(), 'fairlead-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

describe('cloud.conf', () => {
  test.each([
    ['password=plain', 'plain'],
    ['  PassWord \t=  two words  ', 'two words'],
    ['password="a#b;c$d"', 'a#b;c$d'],
    ['password=" padded "', ' padded '],
    ['password="q\\"b\\\\n\\t"', 'q"b\\n\t'],
    ['password=abc # the old one', 'abc'],
    ['password="abc"; quoted', 'abc'],
    ['password=a=b==', 'a=b=='],
    ["password='ab'", "'ab'"],
    ['password=ab\\\ncd', 'abcd'],
    ['password=old\npassword=new', 'new'],
    ['password=""', undefined],
    ['password = # none yet', undefined],
  ])('%j', (line, value) => expect(global(line).password).toBe(value));

  test.each([
    ['password=ab#cd', /^cloud.conf:2: password holds an unquoted #/],
    ['password = ;abcd', /^cloud.conf:2: password holds an unquoted #/],
    ['\npassword = `ab#cd`', /^cloud.conf:3: password holds an unquoted #/],
    ['password="ab"cd"', /^cloud.conf:2: a double quote is never closed/],
    ['password=ab\\cd', /^cloud.conf:2: a backslash/],
    ['password: abcd', /^cloud.conf:2: expected key = value/],
    ['password', /^cloud.conf:2: password has no value/],
    ['monitor-delay=5', /^cloud.conf:2: monitor-delay: "5" is not a duration with a unit/],
    ['create-monitor=maybe', /^cloud.conf:2: create-monitor: "maybe" is not true or false/],
    ['auth-url=u:abcd@host', /^cloud.conf:2: auth-url: it is not an http/],
    ['[Global,omitempty]', /^cloud.conf:2: this is not a section header/],
    ['[Class]', /^cloud.conf:2: write this section as \[Class "name"\]/],
  ])('%j is refused without showing a secret', (line, cause) => {
    expect(() => global(line)).toThrow(cause);
    expect(() => global(line)).not.toThrow(/ab.?cd/);
  });

  test('defaults, bare keys, aliases, repeats and labelled sections', () => {
    const { sections, warnings, lineOf } = read(
      '[global]\ncreate-monitor\nuser=me\nnetwork=a\nnetwork="b c"\nauth_url=https://id.test\n[CLASS "my.Class"]\nsubnet-id=s',
    );
    expect(sections.Global).toEqual({
      monitor: true,
      delay: 5000,
      user: 'me',
      networks: ['a', 'b c'],
      url: 'https://id.test',
    });
    expect([...sections.Class]).toEqual([['my.Class', { subnet: 's' }]]);
    expect([warnings, lineOf('Global', 'username'), lineOf('Global', 'password')]).toEqual([
      [],
      3,
      undefined,
    ]);
  });

  test('unknown keys get a suggestion, and retired ones share one warning', () => {
    expect(
      read('[Global]\nusernam=x\nsecret-name=y\n[BlockStorage]\nbs-version=v2\n[Globl]').warnings,
    ).toEqual([
      'cloud.conf:2: unknown key usernam in [Global] is ignored; did you mean username?',
      'cloud.conf:6: unknown section [Globl] is ignored; did you mean Global?',
      'cloud.conf: retired settings are ignored: Global.secret-name, BlockStorage',
    ]);
  });

  test('any quoted secret survives any line ending and a byte-order mark', () => {
    const secrets = fc.string({ unit: 'grapheme' }).filter((text) => text.trim() !== '');
    fc.assert(
      fc.property(
        secrets,
        fc.constantFrom('\n', '\r\n', '\r'),
        fc.constantFrom('', '\uFEFF'),
        (secret, end, mark) => {
          const text = [`${mark}[Global] `, `\tpassword = "${secret.replace(/["\\]/g, '\\$&')}" `, ''].join(
            end,
          );
          expect(read(text).sections.Global.password).toBe(secret);
        },
      ),
    );
  });

  test('any text gives a value or an error with its line', () => {
    const pieces = fc.oneof(
      fc.constantFrom('[Global]\n', '[Class "', 'password', 'network', ...'="\\#; \n]'),
      fc.string(),
    );
    fc.assert(
      fc.property(fc.array(pieces), (parts) => {
        try {
          expect(read(parts.join('')).sections.Global.delay).toBe(5000);
        } catch (error) {
          expect(error).toMatchObject({
            kind: 'config',
            message: expect.stringMatching(/^cloud.conf:\d+: /),
          });
        }
      }),
      { numRuns: 2000 },
    );
  });

  test.each([' ', '"', '\\\\', 'a', '[', '\nnetwork=a', '\nunknown=a'])(
    'a megabyte of %j does not hang',
    (piece) => {
      for (const start of ['', '[Class ', 'user']) {
        const text = `[Global]\n${start}${piece.repeat(2 ** 20 / piece.length)}?`;
        const outcome = (() => {
          try {
            return read(text).sections.Global.delay;
          } catch (error: any) {
            return error.kind;
          }
        })();
        expect([5000, 'config']).toContain(outcome);
      }
    },
  );
});

describe('values', () => {
  test.each([
    ['0', 0],
    ['1m30s', 90_000],
    ['1.5h', 5_400_000],
    ['.5s', 500],
    ['250ms', 250],
  ])('duration %s', (text, ms) => expect(parseDuration(text)).toBe(ms));

  test.each(['', '10', '1d', '1m junk', '-5s', 's', '1e3s', '9999h'])('%j is no duration', (text) =>
    expect(() => parseDuration(text)).toThrow(/is not a duration/),
  );

  test('every type gives a value or a clear error for any text', () => {
    const { boolean, duration, ip, cidr, url } = values;
    const types = fc.constantFrom<any>(
      boolean,
      duration,
      ip,
      cidr,
      url,
      values.integer(0),
      values.list(cidr),
    );
    const texts = fc.oneof(
      fc.string(),
      fc.string({ unit: fc.constantFrom(...'0129.:/,fsmh% ') }),
      fc.ipV6(),
      fc.ipV4Extended(),
    );
    fc.assert(
      fc.property(types, texts, fc.constantFrom('', '/0', '/24', '/129'), (type, text, suffix) => {
        try {
          expect(type.parse(text + suffix)).not.toBeNaN();
        } catch (error) {
          expect(error).toBeInstanceOf(FairleadError);
        }
      }),
      { numRuns: 5000 },
    );
  });

  test('a reference table escapes its cells', () => {
    expect(internal.referenceTable({ delay: schema.sections.Global.keys.delay }).split('\n')[2]).toBe(
      '| `monitor-delay` | duration | `5s` | A \\| B |',
    );
  });
});

describe('files', () => {
  test.each([
    [Buffer.from('\uFEFF[Global]', 'utf16le'), /is not UTF-8 text/],
    [Buffer.alloc(internal.MAX_CONFIG_BYTES + 1), /is larger than 4 MiB/],
    [undefined, /cannot be read \(ENOENT: no such file or directory\)/],
  ])('an unreadable file names the cause (%#)', async (bytes, cause) => {
    const file = join(scratch(), 'cloud.conf');
    if (bytes) writeFileSync(file, bytes);
    await expect(readConfigFile(file)).rejects.toThrow(cause);
  });

  test('a symlink swap reloads, even one before the watch began, and a reload that fails is tried again', async () => {
    const directory = scratch();
    const mount = (version) => {
      mkdirSync(join(directory, version));
      writeFileSync(join(directory, version, 'conf'), `\uFEFF${version}`);
      symlinkSync(version, join(directory, 'next'));
      renameSync(join(directory, 'next'), join(directory, 'data'));
    };
    mount('one');
    const file = join(directory, 'data/conf');
    const loaded: string[] = [];
    const reload = vi
      .fn(async () => void loaded.push(await readConfigFile(file)))
      .mockRejectedValueOnce(new Error('401'));
    const watch = { files: () => [file], loaded: new Map([[file, await readConfigFile(file)]]), reload };
    mount('two');
    const stop = new AbortController();
    const runtime = core.createRuntime({ clock: hurriedClock });
    const watching = core.watchConfig({ runtime, signal: stop.signal, ...watch });
    await vi.waitFor(() => expect(loaded).toEqual(['two']), 30_000);
    stop.abort();
    await watching;
    expect(reload).toHaveBeenCalledTimes(2);
  });
});

test('the secret in use stays redacted, however many wrong ones are tried after it', async () => {
  const file = join(scratch(), 'cloud.conf');
  const runtime = core.createRuntime({ clock: hurriedClock });
  const stop = new AbortController();
  let tries = 0;
  writeFileSync(file, 'wrong-0');
  runtime.secrets.protect('password', 'in-use');
  async function reload() {
    runtime.secrets.protect('password', await readConfigFile(file));
    if (++tries === 5) stop.abort();
    writeFileSync(file, `wrong-${tries}`);
    throw new Error('401');
  }
  await core.watchConfig({ runtime, signal: stop.signal, files: () => [file], loaded: new Map(), reload });
  expect(runtime.secrets.redact('in-use wrong-4')).toBe('[redacted] [redacted]');
}, 30_000);

describe('the shape of YAML', () => {
  const keys = (count) => Array.from({ length: count }, (_, index) => `"k${index}": 1`);
  test.each([
    ['['.repeat(2 ** 20), 'is nested over 100 levels deep'],
    ['- '.repeat(2 ** 20), 'is nested over 100 levels deep'],
    [`[${'1,'.repeat(2 ** 20)}]`, 'has a document of over 300000 YAML tokens'],
    [keys(6000).join('\n'), 'has a map of over 5000 keys'],
    [`{${keys(6000)}}`, 'has a map of over 5000 keys'],
    [`a: &a x\nb: [${'*a,'.repeat(300)}]`, 'has over 200 aliases'],
  ])('is refused past a limit (%#)', async (text, cause) => {
    await expect(internal.checkYamlShape(text, 'a.yaml')).rejects.toThrow(`a.yaml: ${cause}`);
  });

  test('is judged a document at a time', async () => {
    const text = '---\na: &a x\nb: *a\n'.repeat(300);
    await expect(internal.checkYamlShape(text, 'a.yaml')).resolves.toBeUndefined();
  });
});
