/** Computes once for each object. Every Service of a sweep looks at the same reply, which nobody changes. */
export function memo<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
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
    let at = root;
    for (const key of keys.map((one) => one ?? NOTHING)) {
      const next = at.branches.get(key) ?? newBranch();
      at.branches.set(key, next);
      at = next;
    }
    if (!at.values.has(variant)) at.values.set(variant, compute());
    return at.values.get(variant) as Value;
  };
}
