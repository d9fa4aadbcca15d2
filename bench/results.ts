import { UPSTREAM_SETTINGS } from './contenders.ts';
import type { Figures } from './measure.ts';

export interface Result extends Figures {
  suite: string;
  scenario: string;
  contender: string;
}

export const isUpstream = ({ contender }: Result) => contender in UPSTREAM_SETTINGS;

const COLUMNS: [heading: string, field: keyof Figures, digits: number][] = [
  ['Seconds', 'seconds', 2],
  ['Floor', 'floorSeconds', 2],
  ['Requests', 'requests', 0],
  ['Writes', 'writes', 0],
  ['Writes a pool and node', 'writesPerPoolAndNode', 2],
  ['Refused, %', 'refusedPercent', 1],
  ['Served', 'served', 0],
  ['Errors', 'errors', 0],
  ['Peak MiB', 'peakMiB', 0],
  ['Heap MiB', 'heapMiB', 1],
  ['CPU s', 'cpuSeconds', 2],
  ['Longest turn, ms', 'stallMs', 0],
  ['Its CPU, ms', 'busyMs', 0],
  ['Sockets', 'sockets', 0],
  ['Timers', 'timers', 0],
];

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? 0) + (sorted[Math.ceil(middle)] ?? 0)) / 2;
}

/** One result for each scenario and contender, real servers first. Each figure is the median of its runs. */
export function medians(results: readonly Result[]): Result[] {
  const rank = ({ suite }: Result) => Number(!suite.startsWith('real-'));
  const ordered = results.toSorted((a, b) => rank(a) - rank(b));
  const groups = Map.groupBy(ordered, ({ suite, scenario, contender }) =>
    [suite, scenario, contender].join(),
  );
  return [...groups.values()].map((runs) => {
    const figures = COLUMNS.map(([, field]) => [field, runs.flatMap((run) => run[field] ?? [])] as const)
      .filter(([, values]) => values.length > 0)
      .map(([field, values]) => [field, median(values)]);
    return { ...runs[0], ...Object.fromEntries(figures) } as Result;
  });
}

/** A table for each family of suites, with only the columns that it fills. */
export function tables(results: readonly Result[]): string {
  return [...Map.groupBy(results, ({ suite }) => suite.split('/')[0])]
    .map(([family, group]) => `### ${family}\n\n${table(group)}`)
    .join('\n\n');
}

/** Markdown. Beside upstream's figures stands how many times ours they are. */
function table(results: readonly Result[]): string {
  const columns = COLUMNS.filter(([, field]) => results.some((result) => result[field] !== undefined));
  const groups = Map.groupBy(results, ({ suite, scenario }) => `${suite}: ${scenario}`);
  const rows = [...groups].flatMap(([title, group]) => {
    const ours = group.find(({ contender }) => contender === 'fairlead');
    return group.map((result) => [
      title,
      result.contender,
      ...columns.map(([, field, digits]) => {
        const [value, base] = [result[field], ours?.[field]];
        if (value === undefined) return '';
        const comparable = base && isUpstream(result) && field !== 'floorSeconds';
        return value.toFixed(digits) + (comparable ? ` (${(value / base).toFixed(1)}x)` : '');
      }),
    ]);
  });
  const headings = ['Scenario', 'Who', ...columns.map(([heading]) => heading)];
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
