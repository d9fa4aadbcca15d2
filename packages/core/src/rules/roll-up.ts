import type { Description, Finding } from '../cloud.ts';

type Health = Description['health'];

const HEALTH_BY_SEVERITY: Health[] = ['failed', 'degraded', 'pending', 'healthy', 'unknown'];

/**
 * The health of a part, given its own and its children's. It has failed when it or all of its children have, and is
 * degraded when some of them are not sound. A child of unknown health counts for nothing.
 */
export function rollUpHealth(own: Health, children: readonly Pick<Description, 'health'>[] = []): Health {
  const allFailed = children.length > 0 && children.every(({ health }) => health === 'failed');
  const fromChildren = children.map(({ health }) =>
    health === 'failed' && !allFailed ? 'degraded' : health,
  );
  return HEALTH_BY_SEVERITY.find((health) => health === own || fromChildren.includes(health)) ?? own;
}

/** The tree with each part's health rolled up from its children's. */
export function rollUp(part: Description): Description {
  const children = part.children?.map(rollUp);
  return children ? { ...part, health: rollUpHealth(part.health, children), children } : part;
}

export function worstLevel(findings: readonly Pick<Finding, 'level'>[]): Finding['level'] {
  return (
    (['error', 'warning'] as const).find((worst) => findings.some(({ level }) => level === worst)) ?? 'ok'
  );
}
