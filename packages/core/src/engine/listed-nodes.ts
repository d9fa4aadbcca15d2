import type { ClusterNodes } from '../cloud.ts';
import { FairleadError } from '../errors.ts';
import type { Node, NodeObject } from '../kubernetes.ts';

const MOST_DEPARTED = 5000;

/** A Node can move to another machine or address under its name, and its old member has then left. */
const memberIdOf = ({ metadata, spec, status }: Node) =>
  [metadata.name, spec?.providerID, status?.addresses?.map(({ address }) => address)].join();

/** For a caller that only lists its nodes: one that an earlier call listed, and this one does not, has left. */
export class ListedNodes {
  readonly #everListed = new Map<string, Node>();

  note(all: readonly Node[]): ClusterNodes {
    if (all.some(({ metadata }: NodeObject) => !metadata?.name))
      throw new FairleadError('invalid', 'a Node has no metadata.name');
    const listed = new Map(all.map((node) => [memberIdOf(node), node]));
    for (const [identity, node] of listed) this.#everListed.set(identity, node);
    const departed = [...this.#everListed].flatMap(([identity, node]) => (listed.has(identity) ? [] : node));
    for (const node of departed.slice(0, -MOST_DEPARTED)) this.#everListed.delete(memberIdOf(node));
    return { all, departed };
  }
}
