import { HttpError } from '@fairlead/core';

/** For a request that a Service can do without. Undefined where a policy forbids it, or the cloud lacks the API. */
export async function unlessForbidden<T>(work: Promise<T>): Promise<T | undefined> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof HttpError && [403, 404, 405, 501].includes(error.status)) return undefined;
    throw error;
  }
}
