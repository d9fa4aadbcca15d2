import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { configError, explain } from '../errors.ts';
import type { Runtime } from '../runtime.ts';

export const MAX_CONFIG_BYTES = 4 * 2 ** 20;
const CHECK_EVERY_MS = 5000;

/** A UTF-8 file without its byte-order mark. */
export async function readConfigFile(file: string, maxBytes = MAX_CONFIG_BYTES): Promise<string> {
  const bytes = await buffer(createReadStream(file, { end: maxBytes })).catch((error: unknown) => {
    throw configError(file, undefined, `cannot be read (${explain(error).replace(/, \w+ '.*/, '')})`);
  });
  if (bytes.length > maxBytes) throw configError(file, undefined, `is larger than ${maxBytes / 2 ** 20} MiB`);
  return decodeConfig(file, bytes);
}

/** UTF-8 bytes as text, without their byte-order mark. `file` names them in an error. */
export function decodeConfig(file: string, bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw configError(file, undefined, 'is not UTF-8 text', 'Save it as UTF-8.');
  }
}

export interface ConfigSource {
  /** The path of the config file. With `configText`, it only names the config in messages. */
  configFile: string;
  /** Gives the config in place of the file. It is asked again from time to time, as a file is. */
  configText?: (() => Promise<string>) | undefined;
}

/** Reads the config, and any file that the config names. */
export function configReader({ configFile, configText }: ConfigSource): (file: string) => Promise<string> {
  return (file) => (configText && file === configFile ? configText() : readConfigFile(file));
}

export interface ConfigWatch {
  /** The default is `readConfigFile`. */
  read?: ((file: string) => Promise<string>) | undefined;
  runtime: Runtime;
  signal: AbortSignal;
  /** Asked again each time, since a config can name other files. */
  files(): readonly string[];
  /** Each file's text as the running config read it, so that a change during start-up is seen too. */
  loaded: ReadonlyMap<string, string>;
  /** Loads and proves the new config. While it throws, the old one stays and it is tried again. */
  reload(): Promise<void>;
}

/**
 * Calls `reload` when a file's content changes, until the signal aborts. It compares content because
 * a mounted Secret changes by a symlink swap, which file events miss.
 */
export async function watchConfig(watch: ConfigWatch): Promise<void> {
  const { runtime, signal, read = readConfigFile } = watch;
  const contents = async () =>
    JSON.stringify(await Promise.all(watch.files().map((file) => read(file).catch(() => null))));
  let loaded = JSON.stringify(watch.files().map((file) => watch.loaded.get(file) ?? null));
  let failed: { content: string; tries: number; skip: number } | undefined;
  while (!signal.aborted) {
    await runtime.clock.sleep(CHECK_EVERY_MS, signal, { idle: true }).catch(() => {});
    const content = await contents();
    if (signal.aborted || content === loaded) continue;
    // Ever rarer tries, so that a wrong password does not lock the account.
    if (failed?.content === content && failed.skip-- > 0) continue;
    try {
      await runtime.secrets.during(() => watch.reload());
      [loaded, failed] = [content, undefined];
      runtime.logger.info({ files: watch.files() }, 'reloaded the cloud config');
    } catch (error) {
      const tries = failed?.content === content ? failed.tries + 1 : 1;
      failed = { content, tries, skip: Math.min(2 ** (tries - 1) - 1, 60) };
      const cause = runtime.secrets.redact(explain(error));
      runtime.logger.error({ cause }, 'the changed cloud config does not work; keeping the old one');
    }
  }
}
