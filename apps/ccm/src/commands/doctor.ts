import { requiredPermissions } from '@fairlead/controller';
import type { Finding } from '@fairlead/core';
import { diagnose } from '@fairlead/operations';
import { fixLines } from '../terminal/problem.ts';
import { count, green, red, yellow } from '../terminal/style.ts';
import { defineTool, EXAMPLE_FLAGS } from '../tool.ts';

export const command = defineTool({
  usage: 'doctor [flags]',
  description:
    "Checks the config, credentials, endpoints, networks, quota, RBAC, cluster name and Services, and says how to fix what it finds. It never writes. Give it the controller's own flags and kubeconfig: the rights that it checks are that user's.",
  flags: {},
  examples: [
    `fairlead doctor ${EXAMPLE_FLAGS} --kubeconfig=kubeconfig`,
    `fairlead doctor ${EXAMPLE_FLAGS} --leader-elect=false -o json`,
  ],
  exitCodes: { 0: 'No error, though there may be warnings', 1: 'At least one error' },

  async run(tool, { signal }) {
    const findings = await diagnose({
      ...tool.options,
      connect: () => tool.kubernetes(),
      openCloud: (cluster) => tool.cloud(cluster),
      permissions: requiredPermissions(tool.options),
      signal,
      onCheck: (what) => tool.progress.show(`Checking ${what}`),
    });
    tool.print({ findings }, render);
    return findings.some(({ level }) => level === 'error') ? 1 : 0;
  },
});

const MARKS = { ok: () => green('✓'), warning: () => yellow('!'), error: () => red('✗') };

function render({ findings }: { findings: Finding[] }): string[] {
  const width = Math.max(...findings.map(({ check }) => check.length));
  const total = (level: string) => count(findings.filter((finding) => finding.level === level).length, level);
  return [
    ...findings.flatMap(({ check, level, message, fix }) => [
      `${MARKS[level]()} ${check.padEnd(width)}  ${message}`,
      ...fixLines(fix).map((line) => ' '.repeat(width + 2) + line),
    ]),
    '',
    `${total('error')}, ${total('warning')}.`,
  ];
}
