import type { Figures } from './measure.ts';

export interface Result extends Figures {
  suite: string;
  scenario: string;
  contender: string;
}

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

/** One result for each scenario and contender. Each figure is the median of its runs. */
export function medians(results: readonly Result[]): Result[] {
  const groups = Map.groupBy(results, ({ suite, scenario, contender }) =>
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
        const comparable =
          base && ours !== result && result.contender !== 'library' && field !== 'floorSeconds';
        return value.toFixed(digits) + (comparable ? ` (${(value / base).toFixed(1)}x)` : '');
      }),
    ]);
  });
  const headings = ['Scenario', 'Who', ...columns.map(([heading]) => heading)];
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

/** One bar a contender for each race that upstream ran. Each race has its own scale. */
export function chart(results: readonly Result[]): string {
  const timed = results.filter(({ seconds, contender }) => seconds !== undefined && contender !== 'library');
  const races = [...Map.groupBy(timed, ({ suite, scenario }) => `${suite}: ${scenario}`)].filter(
    ([, group]) => group.length > 1,
  );
  let y = 10;
  const text = (x: number, content: string, style = '') =>
    `<text x="${x}" y="${y + 12}"${style}>${content}</text>`;
  const marks = races.flatMap(([title, group]) => {
    const longest = Math.max(...group.map(({ seconds = 0 }) => seconds));
    const heading = text(10, title, ' font-weight="bold"');
    const bars = group.map(({ contender, seconds = 0 }) => {
      y += 18;
      const width = Math.max(1, Math.round((480 * seconds) / longest));
      const fill = contender === 'fairlead' ? '#0b7285' : '#adb5bd';
      const bar = `<rect x="160" y="${y}" width="${width}" height="14" fill="${fill}"/>`;
      const label = contender === 'fairlead' ? 'Fairlead' : `upstream, ${contender}`;
      return text(20, label) + bar + text(166 + width, `${seconds.toFixed(1)} s`);
    });
    y += 28;
    return [heading, ...bars];
  });
  const open = `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="${y}" font-family="sans-serif" font-size="12">`;
  return [open, '<rect width="100%" height="100%" fill="white"/>', ...marks, '</svg>', ''].join('\n');
}
