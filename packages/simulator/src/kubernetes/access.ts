import { randomUUID } from 'node:crypto';
import { ApiError, type Json } from './objects.ts';

/** What a request asks for, as RBAC sees it. One that names no resource has a `path`. */
export interface Attributes {
  verb: string;
  resource?: string | undefined;
  subresource?: string | undefined;
  namespace?: string | undefined;
  name?: string | undefined;
  path?: string | undefined;
}

export type Policy = (attributes: Attributes) => boolean;

interface ReviewSpec {
  token?: string;
  user?: string;
  resourceAttributes?: Attributes;
  nonResourceAttributes?: Attributes;
}

/** Users, their tokens and their rights. */
export class Access {
  readonly #users = new Map<string, string>();
  readonly #policies = new Map<string, Policy>();

  addUser(name: string, policy: Policy): string {
    this.#policies.set(name, policy);
    return this.issueToken(name);
  }

  issueToken(user: string): string {
    const token = randomUUID();
    this.#users.set(token, user);
    return token;
  }

  revoke(token: string): void {
    this.#users.delete(token);
  }

  userOf(header: string | undefined): string {
    const user = this.#users.get(header?.replace(/^Bearer /, '') ?? '');
    if (user === undefined) throw new ApiError(401, 'Unauthorized', 'Unauthorized');
    return user;
  }

  authorize(user: string, attributes: Attributes): void {
    const { verb, resource, subresource } = attributes;
    if (resource === 'selfsubjectaccessreviews' || this.#allows(user, attributes)) return;
    const target = subresource ? `${resource}/${subresource}` : resource;
    throw new ApiError(
      403,
      'Forbidden',
      `${resource} is forbidden: User "${user}" cannot ${verb} resource "${target}"`,
    );
  }

  /** The status of a TokenReview, a SubjectAccessReview or a SelfSubjectAccessReview. */
  review(resource: string, spec: ReviewSpec, caller: string): Json {
    if (resource === 'tokenreviews') {
      const username = this.#users.get(spec.token ?? '');
      if (username === undefined) return { user: {}, error: 'invalid bearer token' };
      return { authenticated: true, user: { username, groups: ['system:authenticated'] } };
    }
    const user = resource === 'selfsubjectaccessreviews' ? caller : (spec.user ?? '');
    const attributes = spec.resourceAttributes ?? spec.nonResourceAttributes;
    return { allowed: attributes !== undefined && this.#allows(user, attributes) };
  }

  #allows(user: string, attributes: Attributes): boolean {
    return this.#policies.get(user)?.(attributes) ?? false;
  }
}
