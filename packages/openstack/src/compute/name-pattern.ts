const POSITIONS = 64;

function characterClass(characters: Iterable<string>): string {
  // Sorted in reverse, a dash comes last, where it stands for itself.
  const distinct = [...new Set(characters)].sort().reverse().join('');
  if (!/^[\w.-]+$/.test(distinct)) return '.';
  return /^[\w-]$/.test(distinct) ? distinct : `[${distinct}]`;
}

/**
 * A pattern for Nova's `name` filter that matches all these names and few others. Nova escapes `|`, so it
 * cannot list alternatives. It names the characters that occur at each position instead.
 */
export function namePattern(names: readonly string[]): string {
  const spelled = names.map((name) => Array.from(name));
  const shortest = spelled.reduce((least, { length }) => Math.min(least, length), POSITIONS);
  const head = Array.from({ length: shortest }, (_, at) =>
    characterClass(spelled.map((name) => name[at] ?? '')),
  );
  const rest = spelled.flatMap((name) => name.slice(shortest));
  const longest = spelled.reduce((most, { length }) => Math.max(most, length), 0);
  const tail = rest.length === 0 ? '' : `${characterClass(rest)}{0,${longest - shortest}}`;
  return `^${head.join('')}${tail}$`;
}
