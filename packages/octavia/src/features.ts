export type Features = ReturnType<typeof featuresOf>;

/** What API version 2.`minor` can do with a provider. */
export function featuresOf(minor: number, provider: string) {
  const ovn = provider === 'ovn';
  return {
    minor,
    ovn,
    timeouts: minor >= 1 && !ovn,
    tags: minor >= 5,
    flavors: minor >= 6 && !ovn,
    additiveMembers: minor >= 11,
    allowedCidrs: minor >= 12 && !ovn,
    zones: minor >= 14 && !ovn,
    httpMonitorOnUdp: minor >= 16,
    proxyV2: minor >= 22,
    sctp: minor >= 23,
    additionalVips: minor >= 26,
  };
}
