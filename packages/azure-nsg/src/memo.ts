import { cached } from '@fairlead/core/internal';

/** Computes once for each object. Every Service of a sweep looks at the same reply, which nobody changes. */
export function memo<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => cached(known, key, () => compute(key));
}

interface Branch<Value> {
  branches: WeakMap<object, Branch<Value>>;
  values: Map<string, Value>;
}

const NOTHING = {};
const newBranch = <Value>(): Branch<Value> => ({ branches: new WeakMap(), values: new Map() });

/** Like `memo`, for a result that depends on several objects and on what `variant` spells out. */
export function memoBy<Value>() {
  const root = newBranch<Value>();
  return (keys: (object | undefined)[], variant: string, compute: () => Value): Value => {
    const leaf = keys.reduce<Branch<Value>>(
      (at, key) => cached(at.branches, key ?? NOTHING, newBranch<Value>),
      root,
    );
    return cached(leaf.values, variant, compute);
  };
}
