import { planSecurityGroup } from '@fairlead/azure-nsg';
import { testService } from '@fairlead/simulator';
import type { Report } from './measure.ts';

const REPEATS = 20;

function exposures(count: number, firstPort: number) {
  return Array.from({ length: count }, (_, n) => ({
    service: testService(`service-${n}`, { ports: [{ port: firstPort + n }] }),
    addresses: [`198.18.${n >> 8}.${n & 255}`],
  }));
}

/** Replaces every rule of an Azure security group, with the pure function. */
export function planningGroups(report: Report): void {
  for (const rules of [1000, 100]) {
    const { group } = planSecurityGroup(
      { id: 'nsg', name: 'nsg', properties: { securityRules: [] } },
      exposures(rules, 1),
    );
    const edits = exposures(rules, 2000);
    const begunAt = performance.now();
    for (let run = 0; run < REPEATS; run++) planSecurityGroup(group, edits);
    report(`plan ${rules} rules, ${REPEATS} times`, { seconds: (performance.now() - begunAt) / 1000 });
  }
}
