import { explain, printable, type Secrets } from '@fairlead/core';

const LONGEST_MESSAGE = 1024;

/** Text that is fit for a log, an Event or a condition. */
export function safeText(text: string, secrets: Secrets): string {
  return printable(secrets.redact(text), LONGEST_MESSAGE);
}

export function describeError(error: unknown, secrets: Secrets): string {
  return safeText(explain(error), secrets);
}

/** Kubernetes' timestamps have whole seconds. */
export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+/, '');
}
