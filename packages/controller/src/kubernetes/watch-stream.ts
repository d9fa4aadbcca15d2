import { FairleadError } from '@fairlead/core';
import { parseJson } from '@fairlead/core/internal';
import * as z from 'zod';

/** etcd holds objects of up to 1.5 MiB, and JSON can make one several times larger. */
const MAX_LINE_BYTES = 16 * 2 ** 20;
const NEWLINE = 0x0a;

export type WatchEvent<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED'; object: T }
  | { type: 'BOOKMARK'; object: { metadata: { resourceVersion: string } } }
  | { type: 'ERROR'; object: { code?: number | undefined; message?: string | undefined } };

type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** A last line without its newline was cut short, and is left out: the next watch sends it again. */
async function* lines(chunks: Chunks, maxBytes: number): AsyncGenerator<string> {
  let parts: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf(NEWLINE, start);
      const part = chunk.subarray(start, end < 0 ? undefined : end);
      size += part.length;
      if (size > maxBytes)
        throw new FairleadError('failed', `a watch event is larger than ${maxBytes} bytes`);
      parts.push(part);
      if (end < 0) break;
      yield Buffer.concat(parts).toString();
      [parts, size, start] = [[], 0, end + 1];
    }
  }
}

/** The events in a watch's body. Anything else in it is a `failed` error, never skipped. */
export async function* watchEvents<T>(
  chunks: Chunks,
  object: z.ZodType<T>,
  maxLineBytes = MAX_LINE_BYTES,
): AsyncGenerator<WatchEvent<T>> {
  const schema = z.discriminatedUnion('type', [
    z.object({ type: z.enum(['ADDED', 'MODIFIED', 'DELETED']), object }),
    z.object({
      type: z.literal('BOOKMARK'),
      object: z.object({ metadata: z.object({ resourceVersion: z.string() }) }),
    }),
    z.object({
      type: z.literal('ERROR'),
      object: z.object({ code: z.number(), message: z.string() }).partial(),
    }),
  ]);
  for await (const line of lines(chunks, maxLineBytes)) {
    if (line.trim() === '') continue;
    const body = parseJson(line);
    if (body === undefined)
      throw new FairleadError('failed', 'a watch event is not JSON, or is nested too deep');
    const { data, error } = schema.safeParse(body);
    const issue = error?.issues[0];
    if (!data)
      throw new FairleadError(
        'failed',
        `unexpected watch event at "${issue?.path.join('.')}": ${issue?.message}`,
      );
    yield data;
  }
}
