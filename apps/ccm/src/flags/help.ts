import type { Setting } from '@fairlead/core';
import type { Command } from '../command.ts';

const WIDTH = 100;

function wrap(text: string, indent: string): string {
  const lines = text
    .replaceAll('`', '')
    .match(new RegExp(`\\S.{0,${WIDTH - indent.length - 1}}(?=\\s|$)|\\S+`, 'g'));
  return (lines ?? []).map((line) => indent + line).join('\n');
}

function describeFlag({ key, aliases = [], type, default: fallback, doc }: Setting): string {
  const value = type.name === 'boolean' ? '' : ` <${type.name.replaceAll(', ', '|')}>`;
  const note = fallback && fallback !== 'false' ? ` Default: ${fallback}` : '';
  return `  ${[...aliases, key].join(', ')}${value}\n${wrap(doc + note, '      ')}`;
}

export function helpText(
  command: Command,
  others: ReadonlyMap<string, { summary: string }> = new Map(),
): string {
  const sections = {
    Commands: [...others].map(([name, { summary }]) => `  ${name.padEnd(10)}${summary}`),
    Examples: command.examples.map((example) => `  ${example}`),
    Flags: Object.values(command.listed ?? command.flags).map(describeFlag),
    'Exit codes': Object.entries(command.exitCodes).map(([code, meaning]) => `  ${code}  ${meaning}`),
  };
  return [
    `Usage: fairlead ${command.usage}`,
    wrap(command.description, ''),
    ...Object.entries(sections).flatMap(([title, lines]) =>
      lines.length > 0 ? [`${title}:\n${lines.join('\n')}`] : [],
    ),
  ].join('\n\n');
}
