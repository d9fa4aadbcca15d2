import { createInterface } from 'node:readline';

/** One line of standard input; undefined if it ends or the signal aborts first. */
export async function ask(prompt: string, signal: AbortSignal): Promise<string | undefined> {
  process.stderr.write(prompt);
  for await (const line of createInterface({ input: process.stdin, signal })) return line;
  process.stderr.write('\n');
  return undefined;
}
