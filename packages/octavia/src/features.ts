export type Features = ReturnType<typeof featuresOf>;

/** What API version 2.`minor` can do with a provider. The OVN provider tells no version, so it is taken to be of the same release. */
export function featuresOf(minor: number, provider: string) {
  const ovn = provider === 'ovn';
  return {
    minor,
    ovn,
    amphora: /^(amphora|octavia$|$)/.test(provider),
    timeouts: minor >= 1 && !ovn,
    backupMembers: minor >= 1 && !ovn,
    tags: minor >= 5,
    flavors: minor >= 6 && !ovn,
    additiveMembers: minor >= 11,
    allowedCidrs: minor >= 12 && !ovn,
    zones: minor >= 14 && !ovn,
    httpMonitorOnUdp: minor >= 16,
    proxyV2: minor >= 22,
    sctp: minor >= 23,
    monitors: !ovn || minor >= 24,
    /** Two releases say 2.24, and the OVN provider of the first refuses monitors. */
    monitorsByDefault: !ovn || minor >= 25,
    /** Older OVN providers send a floating IP's traffic to dead members too. */
    monitorsCoverFloatingIp: !ovn || minor >= 28,
    /** Octavia 12.0.0 to 14.0.0 fail a single-call create that has ranges, and leak its port. */
    rangesInSingleCall: minor < 26 || minor > 28,
    probesFromMetadataPort: ovn && minor >= 24 && minor <= 26,
    affinity: !ovn || minor >= 27,
    additionalVips: minor >= (ovn ? 28 : 26),
  };
}
