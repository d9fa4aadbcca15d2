import { LOCATION, type Estate } from './estate.ts';
import { Throttle } from './throttling.ts';
import { ArmError } from './wire.ts';

const TOKEN_SECONDS = 3600;

/** Who may ask, and how often. */
export class Gate {
  /** What the managed identity's endpoint wants in `X-IDENTITY-HEADER`. */
  readonly identityHeader: string;
  readonly issued: string[] = [];
  readonly #estate: Estate;
  readonly #valid = new Set<string>();
  readonly throttle = new Throttle();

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
  admit({ headers, method }: Request, id: string): Record<string, string> {
    const token = headers.get('authorization')?.replace(/^Bearer /, '') ?? '';
    if (!this.#valid.has(token)) {
      const code = this.issued.includes(token) ? 'ExpiredAuthenticationToken' : 'InvalidAuthenticationToken';
      throw new ArmError(401, code, 'The access token is expired or invalid.');
    }
    const { behaviour, engine } = this.#estate;
    if (!(behaviour.throttle ?? (engine.options.delayMs ?? 0) >= 500)) return {};
    return this.throttle.charge(method, id);
  }
}
