import { STATUS_CODES } from 'node:http';
import { ok, refuse, type ApiService, type Call } from './http.ts';
import type { World } from './world.ts';

/** Look-ups only. */
export function barbican(world: World): ApiService {
  const version = ({ base }: Call) => ({
    id: 'v1',
    status: 'stable',
    links: [{ rel: 'self', href: `${base}/v1/` }],
  });
  const lookUp = (kind: string, details: object) => (call: Call) => {
    const path = `${kind}s/${call.id}`;
    if (!world.certificates.has(path)) refuse(404, `Not Found. Sorry but your ${kind} is in another castle.`);
    return ok({ name: 'tls', status: 'ACTIVE', [`${kind}_ref`]: `${call.base}/v1/${path}`, ...details });
  };
  return {
    type: 'key-manager',
    name: 'barbican',
    path: '/key-manager',
    error: ({ status, message }) => ({ code: status, title: STATUS_CODES[status], description: message }),
    routes(router) {
      router.on('GET', '/', (call) => ({ status: 300, body: { versions: { values: [version(call)] } } }), {
        open: true,
      });
      router.on('GET', '/v1', (call) => ok({ version: version(call) }));
      router.on('GET', '/v1/containers/{id}', lookUp('container', { type: 'certificate', secret_refs: [] }));
      router.on('GET', '/v1/secrets/{id}', lookUp('secret', { secret_type: 'opaque' }));
    },
  };
}
