import type { ClusterNodes } from '../cloud.ts';
import type { Node } from '../kubernetes.ts';

const MOST_DEPARTED = 5000;

/** For a caller that only lists its nodes: one that an earlier call listed, and this one does not, has left. */
export class ListedNodes {
  readonly #everListed = new Map<string, Node>();

  note(all: readonly Node[]): ClusterNodes {
    const names = new Set(all.map(({ metadata }) => metadata.name));
    for (const node of all) this.#everListed.set(node.metadata.name, node);
    const departed = [...this.#everListed.values()].filter(({ metadata }) => !names.has(metadata.name));
    for (const { metadata } of departed.slice(0, -MOST_DEPARTED)) this.#everListed.delete(metadata.name);
    return { all, departed };
  }
}
