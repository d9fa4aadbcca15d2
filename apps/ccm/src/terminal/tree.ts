import type { Description } from '@fairlead/core';
import { dim, green, red, yellow } from './style.ts';

const MOST_ALIKE = 6;

/** The shapes differ as well as the colours, for output that has none. */
const MARKS = {
  healthy: () => green('✓'),
  pending: () => yellow('…'),
  degraded: () => yellow('!'),
  failed: () => red('✗'),
  unknown: () => dim('·'),
};

export function describeLine({ resource, label, health, detail }: Description): string {
  return `${MARKS[health]()} ${resource} ${label}${detail ? `  ${dim(detail)}` : ''}`;
}

export function treeLines(root: Description): string[] {
  const children = folded(root.children ?? []);
  const branches = children.flatMap((child, index) => {
    const [head, body] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    return treeLines(child).map((line, row) => dim(row === 0 ? head : body) + line);
  });
  return [describeLine(root), ...branches];
}

/** A long run of leaves that are well, such as members, becomes one line. Those in trouble are all shown. */
function folded(siblings: Description[]): Description[] {
  const groups = Map.groupBy(siblings, ({ resource, health, detail, children }, index) =>
    children?.length || health === 'failed' || health === 'degraded'
      ? index
      : `${resource} ${health} ${detail}`,
  );
  return [...groups.values()].flatMap((alike) => {
    const [first] = alike;
    return first && alike.length > MOST_ALIKE
      ? [{ ...first, label: `${first.label} and ${alike.length - 1} more` }]
      : alike;
  });
}
