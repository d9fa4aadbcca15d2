import { explain, isKind, warning } from '@fairlead/core';
import { isRejection } from '../api/commit.ts';
import type { PublicIp, Resource } from '../api/resources.ts';
import { memo } from '../memo.ts';
import { marksOf, tagsOf } from '../tags.ts';
import { SIDES, type Estate, type World } from './estate.ts';
import { hasOtherTenants, identityOf, seatsOf, sparesIn, type Identity } from './holding.ts';
import { frontendWith, leaveIp } from './public-ips.ts';
import { leaving, reviseBalancer } from './revise.ts';
import type { Run } from './run.ts';

const spareIps = memo((ips: World['ips']) =>
  [...ips.values()].filter((ip) => sparesIn(tagsOf(ip)).length > 0),
);

/**
 * Finishes the deletions that had to leave a last frontend, once Azure allows it. Each edit looks for the tag
 * again in the version that it writes over, since a Service that comes back removes it. The tag is
 * its cluster's consent that another finishes, as the last to leave a shared load balancer must.
 */
export class Spares {
  readonly #estate: Estate;
  #releasing = 0;

  constructor(estate: Estate) {
    this.#estate = estate;
  }

  /**
   * Any Service's pass does this for the others, and a refusal does not fail it. With `yields` it leaves the
   * work to a pass that has begun; a deletion cannot, since no pass may follow it.
   */
  async release(run: Run, self: Identity, yields: boolean): Promise<void> {
    if (yields && this.#releasing > 0) return;
    this.#releasing++;
    try {
      await this.#walk(run, self);
    } catch (error) {
      if (!isRejection(error) && !isKind(error, 'auth')) throw error;
      run.notices.push(
        warning('AddressNotReleased', `An earlier Service's address cannot be released: ${explain(error)}`),
      );
    } finally {
      this.#releasing--;
    }
  }

  async #walk(run: Run, self: Identity): Promise<void> {
    const estate = this.#estate;
    const leaversOf = (resource: Resource | undefined) =>
      sparesIn(tagsOf(resource)).flatMap(({ uid }) => (self.uids.includes(uid) ? [] : uid));
    for (const side of SIDES) {
      for (const uid of leaversOf(run.world[side])) {
        const identity = identityOf({ uid, namespace: '', name: '' });
        const intent = leaving({ estate, side, identity, stage: 'release' });
        const seats = seatsOf(run.world, identity);
        await run.editBalancer(side, (current) =>
          leaversOf(current).includes(uid) ? reviseBalancer(current, intent) : current,
        );
        for (const { ip } of seats) if (ip) await run.rereadIp(ip.id);
      }
    }
    const leave = (ip: PublicIp | undefined) => {
      const mark = marksOf(ip).find(({ uid }) => leaversOf(ip).includes(uid));
      if (!ip || !mark) return ip;
      const identity = identityOf(mark);
      const waits = frontendWith(ip, run.world) && !hasOtherTenants(ip, identity);
      return waits ? ip : leaveIp(ip, estate.cluster, identity, { metadata: mark, spec: {} }, run.world);
    };
    for (const ip of spareIps(run.world.ips)) if (leaversOf(ip).length > 0) await run.editIp(ip.id, leave);
  }
}
