import { configError } from '../errors.ts';

const MAX_DEPTH = 100;
const MAX_TOKENS = 300_000;
const MAX_KEYS = 5000;
const MAX_ALIASES = 200;

/**
 * Call it before parsing YAML. The parser needs stack for each level, about 600 bytes for each token,
 * and time that grows with the square of a map's keys and of the aliases.
 */
export async function checkYamlShape(text: string, file: string): Promise<void> {
  const { Lexer, Parser } = await import('yaml');
  const parser = new Parser();
  let [tokens, aliases] = [0, 0];
  const refuse = (cause: string) => configError(file, undefined, cause);
  for (const lexeme of new Lexer().lex(text)) {
    for (const { type } of parser.next(lexeme)) if (type === 'document') [tokens, aliases] = [0, 0];
    if (parser.stack.length > MAX_DEPTH) throw refuse(`is nested over ${MAX_DEPTH} levels deep`);
    if (++tokens > MAX_TOKENS) throw refuse(`has a document of over ${MAX_TOKENS} YAML tokens`);
    if (lexeme.startsWith('*') && ++aliases > MAX_ALIASES) throw refuse(`has over ${MAX_ALIASES} aliases`);
    const top = parser.stack.at(-1);
    const isMap = top?.type === 'block-map' || (top?.type === 'flow-collection' && top.start.source === '{');
    if (isMap && top.items.length > MAX_KEYS) throw refuse(`has a map of over ${MAX_KEYS} keys`);
  }
}
