import { LOCATION, type Estate } from './estate.ts';
import { ArmError } from './wire.ts';

const TOKEN_SECONDS = 3600;
/** Size, and refill per second. */
const BUCKETS = { reads: [250, 25], writes: [200, 10], deletes: [200, 10] } as const;
/** Microsoft.Network's own allowance for five minutes. */
const NETWORK = { reads: 10_000, writes: 1000 };

/** Who may ask, and how often. */
export class Gate {
  /** What the managed identity's endpoint wants in `X-IDENTITY-HEADER`. */
  readonly identityHeader: string;
  readonly issued: string[] = [];
  readonly #estate: Estate;
  readonly #valid = new Set<string>();
  readonly #levels = new Map<string, { left: number; at: number }>();
  throttled = 0;

  constructor(estate: Estate) {
    this.#estate = estate;
    this.identityHeader = `identity-${estate.engine.random.hex()}`;
  }

  issueToken(): string {
    const token = `token-${LOCATION}-${this.#estate.engine.random.hex()}`;
    this.issued.push(token);
    this.#valid.add(token);
    return token;
  }

  expireTokens(): void {
    this.#valid.clear();
  }

  /** A managed identity's endpoint as App Service has it, which variables can place on loopback. */
  logIn({ headers, url }: Request): Response {
    const resource = new URL(url).searchParams.get('resource');
    if (headers.get('x-identity-header') !== this.identityHeader || !resource) {
      return Response.json(
        { statusCode: 401, message: 'The identity header or resource is wrong.' },
        { status: 401 },
      );
    }
    const expires_on = String(Math.floor(Date.now() / 1000) + TOKEN_SECONDS);
    return Response.json({ access_token: this.issueToken(), expires_on, resource, token_type: 'Bearer' });
  }

  /** Throws to turn a request away. Gives the headers that say how much allowance is left. */
  admit({ headers, method }: Request): Record<string, string> {
    const token = headers.get('authorization')?.replace(/^Bearer /, '') ?? '';
    if (!this.#valid.has(token)) {
      const code = this.issued.includes(token) ? 'ExpiredAuthenticationToken' : 'InvalidAuthenticationToken';
      throw new ArmError(401, code, 'The access token is expired or invalid.');
    }
    const { behaviour, engine } = this.#estate;
    if (!(behaviour.throttle ?? (engine.options.delayMs ?? 0) >= 500)) return {};
    const name = method === 'GET' ? 'reads' : method === 'DELETE' ? 'deletes' : 'writes';
    const [size, perSecond] = BUCKETS[name];
    const left = this.#take(name, size, perSecond);
    const network = name === 'reads' ? name : 'writes';
    this.#take(`network ${network}`, NETWORK[network], NETWORK[network] / 300);
    return { [`x-ms-ratelimit-remaining-subscription-${name}`]: String(left) };
  }

  #take(name: string, size: number, perSecond: number): number {
    const now = performance.now();
    const { left: before, at } = this.#levels.get(name) ?? { left: size, at: now };
    const left = Math.min(size, before + ((now - at) / 1000) * perSecond) - 1;
    if (left < 0) {
      this.throttled++;
      const error = new ArmError(
        429,
        'SubscriptionRequestsThrottled',
        `Number of ${name} exceeded the limit.`,
      );
      error.headers['retry-after'] = String(Math.ceil(-left / perSecond));
      throw error;
    }
    this.#levels.set(name, { left, at: now });
    return Math.floor(left);
  }
}
