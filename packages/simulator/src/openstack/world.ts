import { Balancers } from './balancers.ts';
import { Infrastructure } from './infrastructure.ts';

/** Everything that one cloud's services share. */
export class World extends Infrastructure {
  readonly octavia = new Balancers(this);
  readonly v2 = new Balancers(this);
}
