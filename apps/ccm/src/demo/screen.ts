import type { Description } from '@fairlead/core';
import logUpdate from 'log-update';
import { bold, dim, indent, sanitized, say } from '../terminal/style.ts';
import { describeLine, treeLines } from '../terminal/tree.ts';

/** On a terminal the trees are redrawn in place. Elsewhere each change to them is one plain line. */
export class Screen {
  readonly #live = process.stdout.isTTY;
  #shown = new Set<string>();
  #acts = 0;

  act(title: string): void {
    this.say('', `${dim(`${++this.#acts}.`)} ${bold(title)}`);
  }

  say(...lines: string[]): void {
    if (this.#live) logUpdate.done();
    say(lines);
  }

  draw(unsafe: Description[]): void {
    const trees = sanitized(unsafe, (text) => text);
    if (this.#live) return logUpdate(indent(trees.flatMap(treeLines)).join('\n'));
    const parts = flatten(trees, '');
    say(indent(parts.filter(({ key }) => !this.#shown.has(key)).map(({ line }) => line)));
    this.#shown = new Set(parts.map(({ key }) => key));
  }
}

function flatten(siblings: Description[], path: string): { key: string; line: string }[] {
  return siblings.flatMap((part) => {
    const line = describeLine(part);
    return [{ key: `${path}/${line}`, line }, ...flatten(part.children ?? [], `${path}/${part.label}`)];
  });
}
