import { parseArgs } from 'node:util';
import { FairleadError, type Setting } from '@fairlead/core';
import { closest, defaultValues, isUnset } from '@fairlead/core/internal';

/** Its key is written as on the command line: `--cluster-name`, and `-o` among the aliases. */
export type Flags = Record<string, Setting>;

interface Parsed {
  flags: Record<string, unknown>;
  argument: string | undefined;
  asks: 'help' | 'version' | undefined;
}

const SEE_HELP = 'See --help.';
const ASKS = new Map<string, Parsed['asks']>([
  ['help', 'help'],
  ['h', 'help'],
  ['version', 'version'],
]);

export const flagError = (message: string, fix = SEE_HELP) => new FairleadError('config', message, { fix });

/** Names the flag in an error about its value. */
export function blame<T>(key: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof FairleadError)) throw error;
    throw new FairleadError('config', `${key}: ${error.message}`, { fix: error.fix });
  }
}

function tokenize(argv: string[], declared: Flags) {
  const options = Object.values(declared).map(({ key, aliases = [], type }) => {
    const short = aliases.map((alias) => alias.slice(1)).at(0);
    return [
      key.slice(2),
      { type: type.name === 'boolean' ? 'boolean' : 'string', ...(short && { short }) },
    ] as const;
  });
  // Go reads `--log_dir` as `--log-dir`, and `-v=2` as `-v2`.
  const args = argv.map((arg) =>
    arg.replace(/^--[\w-]+/, (name) => name.replaceAll('_', '-')).replace(/^(-[a-z])=(?=.)/, '$1'),
  );
  return parseArgs({ args, options: Object.fromEntries(options), strict: false, tokens: true }).tokens;
}

/** Reads flags as Go's pflag does: a boolean takes a value only after `=`, and the last scalar wins. */
export function parseFlags(
  argv: string[],
  command: { flags: Flags; takesArgument?: boolean | undefined },
  subcommands: string[] = [],
): Parsed {
  const declared = new Map(Object.entries(command.flags).map(([field, flag]) => [flag.key, { field, flag }]));
  const defaults = defaultValues(command.flags);
  const given: Record<string, unknown> = {};
  let argument: string | undefined;

  for (const token of tokenize(argv, command.flags)) {
    if (token.kind === 'positional') {
      if (!command.takesArgument || argument !== undefined) throw unexpected(token.value, subcommands);
      argument = token.value;
    }
    if (token.kind !== 'option') continue;
    if (ASKS.has(token.name) && token.value !== 'false')
      return { flags: {}, argument, asks: ASKS.get(token.name) };
    if (ASKS.has(token.name)) continue;

    const { field, flag } =
      declared.get(`--${token.name}`) ?? unknownFlag(argv[token.index], declared.keys());
    const text = token.value ?? (flag.type.name === 'boolean' ? 'true' : undefined);
    // Go would take the next flag as the value, and so drop it unnoticed.
    if (text === undefined || (token.inlineValue === false && text.startsWith('--')))
      throw flagError(`${flag.key} needs a value`);
    const value = isUnset(flag, text) ? defaults[field] : blame(flag.key, () => flag.type.parse(text));
    const earlier = given[field];
    given[field] = earlier && value && flag.type.merge ? flag.type.merge(earlier, value) : value;
  }
  return { flags: { ...defaults, ...given }, argument, asks: undefined };
}

function unexpected(argument: string, subcommands: string[]) {
  if (subcommands.includes(argument))
    return flagError(
      `"${argument}" comes after a flag`,
      `Put the command first: fairlead ${argument} [flags].`,
    );
  const fix = /^(true|false)$/i.test(argument) ? `Write a boolean flag as --name=${argument}.` : undefined;
  return flagError(`unexpected argument "${argument}"`, fix);
}

/** Takes the whole word, since the tokens of `-kubeconfig` are its letters. */
function unknownFlag(word: string | undefined, known: Iterable<string>): never {
  const [name = ''] = word?.split('=') ?? [];
  const guess = closest(name, known);
  throw flagError(`unknown flag ${name}`, guess && `Did you mean ${guess}?`);
}
