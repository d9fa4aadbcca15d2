import { Secrets } from '@fairlead/core';
import { expect, test, vi } from 'vitest';
import { loggingRuntime } from '../src/logger.ts';
import { treeLines } from '../src/terminal/tree.ts';

test.each(['text', 'json'] as const)('a %s log line is one line, with no secret at any depth', (format) => {
  const secrets = new Secrets();
  secrets.protect('password', 'hun"ter2');
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  const { logger } = loggingRuntime({ format, verbosity: 0, secrets });
  logger.debug({}, 'unseen');
  logger.warn({ deep: [{ a: 'hun"ter2' }], error: new Error('as hun%22ter2') }, 'said hun"ter2\n\x1b[2J');
  const lines = write.mock.calls.map(([line]) => String(line));
  write.mockRestore();
  expect(lines).toEqual([expect.stringMatching(/^\P{Cc}+\n$/u)]);
  expect(lines[0].match(/\[redacted\]/g)).toHaveLength(3);
  expect(lines[0]).not.toContain('ter2');
});

test('a tree folds many healthy members, and shows each one in trouble', () => {
  const children = Array.from({ length: 50 }, (_, index) => ({
    resource: 'member',
    label: `node-${index}`,
    health: index === 20 ? ('failed' as const) : ('healthy' as const),
  }));
  expect(treeLines({ resource: 'pool', label: 'TCP', health: 'degraded', children })).toEqual([
    '! pool TCP',
    '├─ ✓ member node-0 and 48 more',
    '└─ ✗ member node-20',
  ]);
});
