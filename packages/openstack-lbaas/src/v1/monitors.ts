import { createHash } from 'node:crypto';
import { diffFields, path, unlessMissing, type Call, type Clock } from '@fairlead/core';
import type { MonitorDraft } from '@fairlead/openstack';
import { write, type Stage } from '../driver.ts';
import { lookUpBy, readerOf } from '../reads.ts';
import type { Monitor, Pool, V1Resources } from './resources.ts';

/**
 * A v1 monitor has no name, so a crash would leave one that is off its pool unrecognisable. Whenever it is
 * off its pool, it is therefore switched off and its two times hold 58 bits of a hash of the Service's name.
 */
function signature(name: string) {
  const hash = createHash('sha256').update(name).digest();
  return {
    admin_state_up: false,
    delay: 2 ** 30 + (hash.readUInt32BE(0) >>> 3),
    timeout: 2 ** 29 + (hash.readUInt32BE(4) >>> 3),
  };
}

const isSigned = (monitor: Monitor, name: string) => diffFields(monitor, signature(name)).length === 0;
const about = (action: 'create' | 'update' | 'delete', label: string) => ({
  action,
  resource: 'monitor',
  label,
});

export class Monitors {
  readonly #api: V1Resources;
  readonly #read;
  readonly #byDelay;

  constructor(api: V1Resources, clock: Clock) {
    this.#api = api;
    this.#read = readerOf<Monitor>(clock, api.monitors);
    this.#byDelay = lookUpBy<Monitor>(clock, api.monitors, 'delay');
  }

  attachedTo(pool: Pool | undefined, call: Call): Promise<Monitor[]> {
    return this.#read(pool?.health_monitors ?? [], call);
  }

  /** No controller makes any other type, so those are an operator's. */
  async ownOn(pool: Pool | undefined, call: Call): Promise<Monitor[]> {
    return (await this.attachedTo(pool, call)).filter(({ type }) => type === 'TCP');
  }

  /** Those that a crash left on their way to or from a pool. */
  async loose(name: string, call: Call): Promise<Monitor[]> {
    const alike = await this.#byDelay.find([String(signature(name).delay)], call);
    return alike.filter((monitor) => monitor.pools.length === 0 && isSigned(monitor, name));
  }

  /** Leaves the pool with the wanted monitor. One that other pools share is never changed or deleted. */
  plan(name: string, monitors: Monitor[], wanted: MonitorDraft | undefined, call: Call): Stage[] {
    const kept = monitors.find(({ type }) => type === wanted?.type);
    const removals = monitors.filter((one) => one !== kept).flatMap((one) => this.#removal(name, one, call));
    if (!wanted) return removals;
    const { type, delay, timeout, max_retries } = wanted;
    const settings = { delay, timeout, max_retries };
    if (!kept || kept.pools.length === 0) {
      const attach = write(about('create', type), async (made) => {
        const { id } =
          kept ?? (await this.#api.monitors.create({ type, max_retries, ...signature(name) }, call));
        const json = { health_monitor: { id } };
        await this.#api.pools.send(
          'POST',
          path`/${made.id ?? ''}/health_monitors`,
          'monitor_attach',
          { json },
          call,
        );
        await this.#api.monitors.update(id, { ...settings, admin_state_up: true }, call);
      });
      return [attach, ...removals];
    }
    const fields = { ...settings, admin_state_up: isSigned(kept, name) || undefined };
    const changes = kept.pools.length > 1 ? [] : diffFields(kept, fields);
    if (changes.length === 0) return removals;
    return [
      write({ ...about('update', kept.id), changes }, () => this.#api.monitors.update(kept.id, fields, call)),
      ...removals,
    ];
  }

  #removal(name: string, { id, pools }: Monitor, call: Call): Stage[] {
    if (pools.length > 1) return [];
    const { monitors } = this.#api;
    return [
      write(about('delete', id), async () => {
        for (const { pool_id } of pools) {
          await unlessMissing(monitors.update(id, signature(name), call));
          await unlessMissing(
            this.#api.pools.send(
              'DELETE',
              path`/${pool_id}/health_monitors/${id}`,
              'monitor_detach',
              {},
              call,
            ),
          );
        }
        await monitors.delete(id, call);
      }),
    ];
  }
}
