import type { Description } from '@fairlead/core';
import logUpdate from 'log-update';
import { bold, dim, indent, sanitized, say } from '../terminal/style.ts';
import { describeLine, treeLines } from '../terminal/tree.ts';

/** On a terminal the trees are redrawn in place. Elsewhere each part under way is a line, and the last frame follows. */
export class Screen {
  readonly #live = process.stdout.isTTY;
  readonly #told = new Set<string>();
  #acts = 0;

  act(title: string): void {
    this.#told.clear();
    this.say('', `${dim(`${++this.#acts}.`)} ${bold(title)}`);
  }

  say(...lines: string[]): void {
    if (this.#live) logUpdate.done();
    say(lines);
  }

  draw(unsafe: Description[], isLast: boolean): void {
    // Simulated ids mean nothing to the reader, and would make the lines wrap.
    const trees = sanitized(unsafe, (text) => text.replace(/ \([\da-f-]{36}\)/, ''));
    const frame = indent(trees.flatMap(treeLines));
    if (this.#live) return frame.length > 0 ? logUpdate(frame.join('\n')) : logUpdate.clear();
    if (isLast) return say(frame);
    for (const line of new Set(trees.flatMap(underWay)).difference(this.#told)) {
      this.#told.add(line);
      say(indent([line]));
    }
  }
}

function underWay(part: Description): string[] {
  return [
    ...(part.health === 'pending' ? [describeLine(part)] : []),
    ...(part.children ?? []).flatMap(underWay),
  ];
}
