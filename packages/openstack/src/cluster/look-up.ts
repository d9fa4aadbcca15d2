import { FairleadError, HttpError, isKind, printable, type Call } from '@fairlead/core';

const CREATE_TRIES = 3;

/** `what` completes "there is no …". */
export function exactlyOne<Item extends object>(items: readonly Item[], what: string): Item {
  const [item, ...others] = items;
  if (!item) throw new FairleadError('not-found', `there is no ${printable(what)}`);
  if (others.length === 0) return item;
  const ids = items.flatMap((one) => ('id' in one ? [String(one.id)] : []));
  throw new FairleadError(
    'refused',
    `there is more than one ${printable(what)}: ${printable(ids.join(', '), 400)}`,
  );
}

interface Creatable<Item, Match, Create> {
  all(filter?: Match, call?: Call): Promise<Item[]>;
  create(draft: Create, call?: Call): Promise<Item>;
}

/** The one item that the filter matches, created if there is none. After a lost reply it looks again first. */
export async function findOrCreate<Item extends object, Match, Create>(
  resource: Creatable<Item, Match, Create>,
  filter: NoInfer<Match>,
  draft: NoInfer<Create>,
  call?: Call,
): Promise<Item> {
  let failure: FairleadError | undefined;
  for (let tries = 0; ; tries++) {
    const found = await resource.all(filter, call);
    if (found.length > 0) return exactlyOne(found, `match for ${JSON.stringify(filter)}`);
    // Only a create that has surely ended is repeated. One that timed out may still be running.
    const ended = failure instanceof HttpError && (failure.status === 500 || failure.status === 503);
    if (failure && (tries === CREATE_TRIES || !ended)) throw failure;
    try {
      return await resource.create(draft, call);
    } catch (error) {
      if (!isKind(error, 'unavailable', 'timeout') || !error.outcomeUnknown) throw error;
      failure = error;
    }
  }
}
