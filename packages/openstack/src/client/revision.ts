import { HttpError, type Call } from '@fairlead/core';
import type { UpdateCall } from './resource.ts';

const MOST_TRIES = 20;

interface Editable<Item, Update> {
  get(id: string, call?: Call): Promise<Item>;
  update(id: string, changes: Update, call?: UpdateCall): Promise<Item>;
}

/**
 * Changes a list that others change too, such as a port's groups. If someone wrote since `item` was read, it
 * is read and edited again. `edit` returns undefined when there is nothing to do.
 */
export async function editWithRevision<
  Item extends { id: string; revision_number?: number | undefined },
  Update,
>(
  resource: Editable<Item, Update>,
  item: Item,
  edit: (item: Item) => NoInfer<Update> | undefined,
  call: Call = {},
): Promise<void> {
  for (let tries = 1, current = item; ; tries++, current = await resource.get(item.id, call)) {
    const changes = edit(current);
    try {
      if (changes) await resource.update(item.id, changes, { ...call, ifMatch: current.revision_number });
      return;
    } catch (error) {
      if (!(error instanceof HttpError && error.status === 412) || tries === MOST_TRIES) throw error;
    }
  }
}
