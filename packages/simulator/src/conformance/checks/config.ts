import assert from 'node:assert/strict';
import { explain, isKind } from '@fairlead/core';
import type { Checks } from '../check.ts';

/** A key at the start of a line, in INI, JSON or YAML. */
const KEY = /^(\s*"?[\w-]+"?)(?=\s*[=:])/gm;

const AS_SAVED: Record<string, (text: string) => string> = {
  'a byte-order mark and CRLF': (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`,
  'blank lines, trailing spaces and no last newline': (text) =>
    `\n${text.replaceAll('\n', ' \t\n\n').trimEnd()}`,
  'keys in capitals': (text) => text.replace(KEY, (key) => key.toUpperCase()),
};

export const config: Checks = (check) => {
  for (const [form, save] of Object.entries(AS_SAVED)) {
    check(`a config file with ${form} works like a clean one`, async (world) => {
      const web = await world.create();
      const { warnings } = world.main.cloud;
      await world.main.start(save(world.simulator.cloudConfig));
      assert.equal(world.main.cloud.warnings.length, warnings.length, world.main.cloud.warnings.join('\n'));
      await world.expectNoWrite('the same config in another form', () => world.apply(web));
    });
  }

  check('a broken config file is refused with its name and the cause', async (world) => {
    const { error } = await world.attempt(world.main.start(`${world.simulator.cloudConfig}\n["unclosed`));
    assert.ok(isKind(error, 'config'), `not a config error: ${explain(error)}`);
    assert.match(error.message, /cloud-config:\d+: \S/);
    await world.main.start();
  });
};
