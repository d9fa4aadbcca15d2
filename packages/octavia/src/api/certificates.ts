import { FairleadError, HttpError, path, printable, type Call } from '@fairlead/core';
import type { Context } from './context.ts';

/** Only the id is taken from the reference, so the token goes to the catalog's Barbican and nowhere else. */
export async function checkCertificate(
  { openstack, config }: Context,
  reference: string,
  call: Call,
): Promise<void> {
  if (config.containerStore !== 'barbican') return;
  const refuse = (cause: string, fix: string) =>
    new FairleadError('refused', `TLS reference ${printable(reference, 200)}: ${cause}`, {
      fix,
      retryable: true,
    });
  const [, kind, id] = /\/(containers|secrets)\/([\w-]+)$/.exec(reference) ?? [];
  if (!kind || !id)
    throw refuse('it does not end in containers/<id> or secrets/<id>', 'Use the URL that Barbican gives.');
  if (!openstack.has('key-manager'))
    throw refuse(
      'the catalog has no key-manager',
      'Set container-store=external if Octavia keeps certificates elsewhere.',
    );
  const { signal, priority } = call;
  try {
    await openstack.request('key-manager', {
      method: 'GET',
      path: path`/${kind}/${id}`,
      operation: 'certificate_get',
      signal,
      priority,
    });
  } catch (error) {
    if (!(error instanceof HttpError) || ![403, 404].includes(error.status)) throw error;
    throw refuse(
      'Barbican has none that this project may read',
      'Correct the reference, or grant access to it.',
    );
  }
}
