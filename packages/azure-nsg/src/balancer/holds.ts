import { heldFields, holdTags, uidName, warning, type Notice, type Tags } from '@fairlead/core';
import { lower, nameOf, same } from '../api/ids.ts';
import { securityAnnotations } from '../annotations.ts';
import { canonical, destinationsOf, isManaged } from '../security/rule-table.ts';
import { chooseFronts, currentSeat, type Situation } from './addresses.ts';
import { FORMER_TAG } from './holding.ts';
import { satisfies } from './revise.ts';

type Field = 'address' | 'deny' | 'probe';

const REPORTS: Record<Field, string> = {
  address:
    'The Service keeps the address that it had when it was adopted, which is not the one that it asks for. Edit the address to move it.',
  deny: `The virtual network still reaches this adopted Service from outside its source ranges. Set ${securityAnnotations.denyAll.key} to "true", or edit the ranges, to close it.`,
  probe:
    'The Service keeps the health probes that it had when it was adopted. Edit its ports or a probe annotation to replace them.',
};

function hasDenyRule({ world, holding }: Situation): boolean {
  const addresses = holding.seats.map(({ address }) => address);
  const base = lower(uidName(holding.identity));
  return world.group.properties.securityRules.some((rule) => {
    const covers =
      lower(rule.name).startsWith(base) ||
      destinationsOf(rule).some((address) => addresses.includes(canonical(address)));
    return covers && isManaged(rule) && same(rule.properties.access, 'Deny');
  });
}

/** A probe works if it asks a port on which the Service's nodes answer. */
function hasOtherWorkingProbes({ world, spec, holding, estate }: Situation): boolean {
  const { ports, healthCheckNodePort } = spec.parsed;
  const answering = [
    ...ports.map(({ nodePort }) => nodePort),
    healthCheckNodePort,
    estate.connection.config.clusterServiceSharedLoadBalancerHealthProbePort,
  ];
  const rules = holding.seats.flatMap((seat) => seat.rules);
  const pairs = spec.halves.flatMap((half) =>
    half.rules.flatMap(({ name, probe: wanted }) => {
      const rule = rules.find((known) => same(known.name, name));
      const actual = world[spec.side]?.properties.probes.find((probe) =>
        same(probe.name, nameOf(rule?.properties.probe?.id)),
      );
      return rule ? { wanted, actual } : [];
    }),
  );
  const works = pairs.every(
    ({ actual, wanted }) =>
      !actual || [...answering, wanted?.properties.port].includes(actual.properties.port),
  );
  const equal = pairs.every(({ actual, wanted }) =>
    actual && wanted
      ? same(actual.name, wanted.name) && satisfies(actual.properties, wanted.properties)
      : actual === wanted,
  );
  return works && !equal;
}

function differences(situation: Situation): Record<Field, boolean> {
  const { security } = situation.spec;
  const swapped = chooseFronts(situation, false).some(
    ({ family, address }) => (currentSeat(situation, family)?.address ?? address) !== address,
  );
  return {
    address: swapped,
    deny: security.access.deny && security.denyAll === undefined && !hasDenyRule(situation),
    probe: hasOtherWorkingProbes(situation),
  };
}

export interface Holds {
  has(field: Field): boolean;
  /** What goes beside the Service's mark. */
  records: Tags;
  notices: Notice[];
}

/** What adoption leaves as it found it, until the input that decides it is edited. */
export function findHolds(situation: Situation): Holds {
  const { spec, holding } = situation;
  const { identity } = holding;
  const inputs: Record<Field, unknown> = {
    address: [spec.halves.map(({ pin }) => pin), spec.settings.subnet, spec.side],
    deny: [spec.security.access.restriction, spec.security.denyAll],
    probe: spec.halves.map(({ rules }) => rules.map(({ probe }) => probe?.properties)),
  };
  const adopting =
    holding.markedTags.length === 0 &&
    holding.seats.some(({ side, rules }) => side === spec.side && rules.length > 0);
  const found = adopting ? differences(situation) : undefined;
  const isHeld = (field: Field) =>
    found?.[field] ??
    identity.uids.some((uid) =>
      holding.markedTags.some((tags) => field in heldFields(tags, { uid }, inputs)),
    );
  const held = (Object.keys(inputs) as Field[]).filter(isHeld);
  return {
    has: (field) => held.includes(field),
    records: {
      ...holdTags(identity, Object.fromEntries(held.map((field) => [field, inputs[field]]))),
      ...(identity.formers.length > 0 && { [FORMER_TAG + identity.uid]: identity.formers.join() }),
    },
    notices: held.map((field) => warning('AdoptedAsFound', REPORTS[field])),
  };
}
