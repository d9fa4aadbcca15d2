import type { Finding } from '@fairlead/core';
import { listSome } from '@fairlead/core/internal';
import { dryRunServices, type PlanOptions } from './plan.ts';

type About = Finding & { service?: string | undefined };

/** One finding for all the Services that share a cause. */
function merged(findings: About[]): Finding[] {
  const groups = Map.groupBy(findings, ({ check, message, fix }) => `${check} ${message} ${fix}`);
  return [...groups.values()].flatMap((alike) => {
    const names = listSome(alike.flatMap(({ service }) => service ?? []));
    return alike.slice(0, 1).map(({ check, level, message, fix }) => ({
      check,
      level,
      message: names ? `${names}: ${message}` : message,
      fix,
    }));
  });
}

/** What `plan` refuses and warns of, as findings. They come from the same dry run, so the two cannot disagree. */
export async function checkServices(options: PlanOptions): Promise<Finding[]> {
  const { services: plans, reinstallRisks } = await dryRunServices(options);
  const refusals = plans.flatMap(({ service, notices, error }) =>
    [...notices.filter(({ level }) => level === 'refusal'), ...(error ? [error] : [])].map(
      (problem): About => ({ ...problem, service, check: 'services', level: 'error' }),
    ),
  );
  const risks = reinstallRisks.map((risk): About => ({ ...risk, check: 'reinstall', level: 'warning' }));
  const accepted: Finding = { check: 'services', level: 'ok', message: `none of ${plans.length} is refused` };
  return merged([...(refusals.length === 0 && plans.length > 0 ? [accepted] : refusals), ...risks]);
}
