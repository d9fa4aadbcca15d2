import { readFile } from 'node:fs/promises';
import type { Service } from '@fairlead/core';

export type Send = (method: string, path: string, body: unknown) => unknown;

/**
 * Builds what release 14a2f9b built for five Services on two nodes, and gives the Services as it left them.
 * Each line of a file is a write that the release sent to Neutron, or one that the in-tree provider sent
 * before it. `<7.id>` is that field of the reply to line 7, counted from 0, and `<subnet>` is one of `ids`.
 * Only the first `writes` are sent.
 */
export async function replay(file: string, ids: Record<string, string>, send: Send, writes = Infinity) {
  const lines = (await readFile(new URL(`${file}.txt`, import.meta.url), 'utf8')).trim().split('\n');
  const replies: any[] = [];
  const services: Record<string, Service> = {};
  for (const line of lines) {
    const filled = line.replace(
      /<(?:(\d+)\.)?(\w+)>/g,
      (_, at, key) => (at ? replies[at] : ids)?.[key] ?? '',
    );
    const [, method, path, json] = /^(\w+) (\S+) (.*)$/.exec(filled)!;
    const body = JSON.parse(json);
    if (method === 'SERVICE') services[body.metadata.name] = body;
    else if (replies.length < writes) replies.push(Object.values((await send(method, path, body))!)[0]);
  }
  return services;
}
