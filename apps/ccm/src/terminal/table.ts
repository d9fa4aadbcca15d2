import { stripVTControlCharacters } from 'node:util';
import { dim } from './style.ts';

const widthOf = (cell: string) => stripVTControlCharacters(cell).length;

/** Aligns the cells under their headings. An empty cell shows a dash. */
export function tableLines(headings: string[], rows: string[][]): string[] {
  const all = [headings.map(dim), ...rows.map((row) => row.map((cell) => cell || '-'))];
  const widths = headings.map((_, at) =>
    all.reduce((most, row) => Math.max(most, widthOf(row[at] ?? '')), 0),
  );
  const padded = (cell: string, at: number) => cell + ' '.repeat((widths[at] ?? 0) - widthOf(cell));
  return all.map((row) => row.map(padded).join('  ').trimEnd());
}
