import { isKind, type LoadBalancer, type Service } from '@fairlead/core';

interface EstateCheckSetup {
  backend: LoadBalancer | undefined;
  ourServices: () => Service[];
  signal: AbortSignal;
  /** The backend has looked, and cannot maintain what exists. */
  onRefusal: (error: Error) => void;
}

/**
 * Returns a function that resolves once the backend has said that it can maintain the existing load
 * balancers. While the backend cannot look, because its API is down or absent, each call asks it again.
 */
export function estateCheck({ backend, ourServices, signal, onRefusal }: EstateCheckSetup) {
  let checking: Promise<void> | undefined;
  async function check(): Promise<void> {
    await backend?.checkEstate?.(ourServices(), { signal });
  }
  return (): Promise<void> =>
    (checking ??= check().catch((error: unknown) => {
      checking = undefined;
      if (isKind(error, 'config', 'refused', 'invalid')) onRefusal(error);
      throw error;
    }));
}
