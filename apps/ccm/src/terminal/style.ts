import { styleText } from 'node:util';
import { printable } from '@fairlead/core';

const paint = (format: Parameters<typeof styleText>[0]) => (text: string) => styleText(format, text);

/** These add colour only when standard output is a terminal, and heed NO_COLOR. */
export const [bold, dim, green, yellow, red] = [
  paint('bold'),
  paint('dim'),
  paint('green'),
  paint('yellow'),
  paint('red'),
];

export const count = (number: number, noun: string, plural = `${noun}s`) =>
  `${number} ${number === 1 ? noun : plural}`;

export const indent = (lines: string[]) => lines.map((line) => `  ${line}`);

/** A copy in which no string, and no key, can steer a terminal or holds a secret. */
export function sanitized<T>(data: T, redact: (text: string) => string): T {
  const clean = (value: unknown): unknown => {
    if (typeof value === 'string') return printable(redact(value));
    if (Array.isArray(value)) return value.map(clean);
    if (typeof value !== 'object' || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [printable(key), clean(item)]));
  };
  return clean(data) as T;
}

export function say(lines: readonly string[], stream: NodeJS.WriteStream = process.stdout): void {
  stream.write(lines.map((line) => `${line}\n`).join(''));
}
