import type { AdoptionFacts, AdoptionTable } from '@fairlead/core';
import { securityAnnotations } from '../annotations.ts';
import { satisfies } from '../api/changes.ts';
import { nameOf, same } from '../api/ids.ts';
import { subnetId } from '../layout.ts';
import type { Spec } from '../parse/index.ts';
import { readGroup } from '../security/group.ts';
import type { ActualFrontend } from './frontends.ts';
import type { Findings } from './index.ts';
import type { ServiceResources } from './service-resources.ts';

export const adoption = {
  address: { difference: 'the Service has another address than it asks for', edit: 'the address' },
  deny: {
    difference: 'the virtual network still reaches the Service from outside its source ranges',
    edit: `the ranges or ${securityAnnotations.denyAll.key}`,
  },
  probe: { difference: 'the health probes have other settings', edit: 'the ports or a probe annotation' },
} satisfies AdoptionTable;

function hasOtherAddress(spec: Spec, { frontend, ip, address, family }: ActualFrontend): boolean {
  const pin = spec.byFamily.find((one) => one.family === family)?.pin;
  if (!pin)
    return (
      spec.side === 'internal' && !same(frontend.properties.subnet?.id, subnetId(spec, spec.settings.subnet))
    );
  return (pin.address ?? address) !== address || !same(pin.name ?? ip?.name, ip?.name);
}

function hasDenyRule({ state }: Findings, { identity, frontends }: ServiceResources): boolean {
  const { table, owners } = readGroup(state.group);
  const addresses = [
    ...frontends.map(({ address = '' }) => address),
    ...owners.of(identity.uid).flatMap((to) => to.addresses),
  ];
  const rows = [
    ...addresses.flatMap((address) => table.at(address)),
    ...identity.bases.flatMap((base) => table.legacyRows(base)),
  ];
  return rows.some(({ shape }) => shape.access === 'Deny');
}

/** A probe works if it asks a port on which the Service's nodes answer. */
function hasOtherWorkingProbes(spec: Spec, { state }: Findings, frontends: ActualFrontend[]): boolean {
  const answering = [
    ...spec.listeners.map(({ nodePort }) => nodePort),
    spec.healthCheckNodePort,
    spec.config.clusterServiceSharedLoadBalancerHealthProbePort,
  ];
  const rules = frontends.flatMap((frontend) => frontend.rules);
  const pairs = spec.byFamily
    .flatMap((one) => one.rules)
    .flatMap(({ name, probe: wanted }) => {
      const rule = rules.find((known) => same(known.name, name));
      const probeName = nameOf(rule?.properties.probe?.id);
      const actual = state[spec.side]?.properties.probes.find((probe) => same(probe.name, probeName));
      return rule ? { wanted, actual } : [];
    });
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

export function adoptionFacts(spec: Spec, seen: Findings): AdoptionFacts {
  const { byFamily, security, side } = spec;
  // Hashes of these are stored, so their shapes must not change.
  const inputs = {
    address: [byFamily.map(({ pin }) => pin), spec.settings.subnet, side],
    deny: [security.access.restriction, security.denyAll],
    probe: byFamily.map(({ rules }) => rules.map(({ probe }) => probe?.properties)),
  };
  const servingIn = ({ frontends }: ServiceResources) =>
    frontends.filter((one) => one.side === side && one.rules.length > 0);
  const resources = seen.found.find((one) => servingIn(one).length > 0);
  if (!resources) return { inputs, differing: [], record: {} };
  const serving = servingIn(resources);
  const differing = [
    serving.some((frontend) => hasOtherAddress(spec, frontend)) && 'address',
    security.access.deny && security.denyAll === undefined && !hasDenyRule(seen, resources) && 'deny',
    hasOtherWorkingProbes(spec, seen, serving) && 'probe',
  ].filter((field) => field !== false);
  return { inputs, differing, record: resources.record };
}
