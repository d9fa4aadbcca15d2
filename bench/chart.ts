import { isUpstream, type Result } from './results.ts';

const COLUMN_WIDTH = 440;
const LABEL_WIDTH = 130;
const LONGEST_BAR = 200;
const LINE = 16;

type Timed = Result & { seconds: number };

/** Fairlead, upstream as it is shipped, and upstream's quickest setting. None where upstream did not run. */
function contendersOf(race: Timed[]): Timed[] {
  const ours = race.find(({ contender }) => contender === 'fairlead');
  const theirs = race.filter(isUpstream).sort((a, b) => a.seconds - b.seconds);
  if (!ours || theirs.length === 0) return [];
  return [ours, ...theirs.filter(({ contender }, place) => place === 0 || contender === 'shipped')];
}

function panel(title: string, results: Timed[]): string {
  const longest = Math.max(...results.map(({ seconds }) => seconds));
  const base = results[0]?.seconds ?? 0;
  const bars = results.map((result, index) => {
    const { contender, seconds } = result;
    const [y, width] = [LINE * (index + 1), Math.max(1, Math.round((LONGEST_BAR * seconds) / longest))];
    const [label, fill, ratio] = isUpstream(result)
      ? [`upstream, ${contender}`, '#adb5bd', ` (${(seconds / base).toFixed(1)}x)`]
      : ['Fairlead', '#0b7285', ''];
    return (
      `<text y="${y}">${label}</text><rect x="${LABEL_WIDTH}" y="${y - 10}" width="${width}" height="12" fill="${fill}"/>` +
      `<text x="${LABEL_WIDTH + width + 6}" y="${y}">${seconds.toFixed(1)} s${ratio}</text>`
    );
  });
  return [`<text font-weight="bold">${title}</text>`, ...bars].join('\n');
}

/** A panel for each race that upstream ran, two to a row. Each has its own scale. */
export function chart(results: readonly Result[]): string {
  const timed = results.filter((result): result is Timed => result.seconds !== undefined);
  const races = [...Map.groupBy(timed, ({ suite, scenario }) => `${suite}: ${scenario}`)]
    .map(([title, race]) => ({ title, contenders: contendersOf(race) }))
    .filter(({ contenders }) => contenders.length > 0);
  const panels: string[] = [];
  let y = 20;
  for (let first = 0; first < races.length; first += 2) {
    const row = races.slice(first, first + 2);
    for (const [column, { title, contenders }] of row.entries())
      panels.push(
        `<g transform="translate(${10 + column * COLUMN_WIDTH} ${y})">${panel(title, contenders)}</g>`,
      );
    y += LINE * (Math.max(...row.map(({ contenders }) => contenders.length)) + 2);
  }
  const open = `<svg xmlns="http://www.w3.org/2000/svg" width="${2 * COLUMN_WIDTH + 10}" height="${y - LINE}" font-family="sans-serif" font-size="11">`;
  return [open, '<rect width="100%" height="100%" fill="white"/>', ...panels, '</svg>', ''].join('\n');
}
