import { FairleadError, type IpFamily, type Tags } from '@fairlead/core';
import { lower, same } from '../api/ids.ts';
import { withProperties, type Balancer, type Frontend } from '../api/resources.ts';
import { UPGRADE_BASIC } from '../config/parse.ts';
import { layoutFor, type Layout, type Side } from '../layout.ts';
import { baseIn, freeName } from '../names.ts';
import { frontendsOf, isUsedByOthers, privateAddressOf, rulesOn } from '../observe/frontends.ts';
import { checkPoolType, findPool, poolFor } from '../observe/pools.ts';
import { identityOf, owns, type Identity } from '../observe/state.ts';
import type { DesiredRule } from '../parse/index.ts';
import { emptyBalancer } from '../resources/balancer-writer.ts';
import {
  configuredTags,
  FRONTEND_TAG,
  mergeTags,
  SPARE_TAG,
  sparesIn,
  tagsOf,
  untag,
  withConfigured,
  withTags,
} from '../tags.ts';
import { editMembers, type MembersEdit } from './members.ts';
import { unusedPools, withPoolTags } from './pools.ts';
import { replaceRules, type RuleOptions } from './rules.ts';

/** Where one family of the Service is to be served. */
export interface DesiredFrontend {
  family: IpFamily;
  /** For one that has to be made. */
  name: string;
  /** Undefined until Azure has allocated it. */
  address?: string | undefined;
  /** Of the public IP. A private address has a subnet instead. */
  ipId?: string | undefined;
  subnetId?: string | undefined;
  rules: DesiredRule[];
}

/** What one Service wants of one load balancer. */
export interface ServiceEdit extends RuleOptions {
  /**
   * - `mark` writes the Service's tags alone.
   * - `prepare` adds private frontends and pools, and touches no rule.
   * - `serve` sets the rules. A private frontend that is left stays, since its address still has security entries.
   * - `release` lets that go too.
   */
  stage: 'mark' | 'prepare' | 'serve' | 'release';
  /** Empty to leave. */
  frontends: DesiredFrontend[];
  /** The Service's own tags, if this load balancer is where its mark lives. */
  mark?: Tags | undefined;
}

export function findFrontend(
  among: readonly Frontend[] | undefined,
  desired: DesiredFrontend,
  identity: Identity,
): Frontend | undefined {
  return among?.find((frontend) => {
    const { publicIPAddress, subnet, privateIPAddressVersion } = frontend.properties;
    if (desired.ipId) return same(publicIPAddress?.id, desired.ipId);
    if (desired.address) return privateAddressOf(frontend) === desired.address;
    return (
      owns(identity, frontend.name) &&
      same(subnet?.id, desired.subnetId) &&
      same(privateIPAddressVersion ?? 'IPv4', desired.family)
    );
  });
}

function newFrontend(
  { ipId, subnetId = '', address, family }: DesiredFrontend,
  name: string,
  zones: readonly string[],
): Frontend {
  if (ipId) return { name, properties: { publicIPAddress: { id: ipId } } };
  const allocation = { privateIPAllocationMethod: address ? 'Static' : 'Dynamic', privateIPAddress: address };
  // IPv4 is the default, and Azure Stack Hub's API version does not know the field.
  const privateIPAddressVersion = family === 'IPv6' ? family : undefined;
  const properties = { subnet: { id: subnetId }, privateIPAddressVersion, ...allocation };
  return { name, zones: zones.length > 0 ? zones : undefined, properties };
}

function editFrontends(balancer: Balancer, side: Side, edit: ServiceEdit, zones: readonly string[]) {
  const { identity, stage, keptRules = [] } = edit;
  const all = balancer.properties.frontendIPConfigurations;
  const staying = edit.frontends.map((desired) => findFrontend(all, desired, identity));
  const releases = stage === 'release' || (stage === 'serve' && side === 'public');
  const left = frontendsOf(balancer, identity).filter((frontend) => !staying.includes(frontend));
  const lingering = left.filter(
    (frontend) => !releases || rulesOn(balancer, frontend).some(({ name }) => keptRules.includes(name)),
  );
  // One that a user made is only borrowed.
  const goes = (frontend: Frontend) =>
    left.includes(frontend) &&
    !lingering.includes(frontend) &&
    !isUsedByOthers(balancer, frontend, identity) &&
    (owns(identity, frontend.name) || baseIn(frontend.name));
  const frontends = all.filter((frontend) => !goes(frontend));
  const chosen = edit.frontends.flatMap((desired, at) => {
    const existing = staying[at];
    if (existing) return { desired, frontend: existing };
    if (stage === 'prepare' && side === 'public') return [];
    // A private frontend that kept its name would keep its address too.
    const taken = side === 'internal' ? [...all, ...frontends] : frontends;
    const frontend = newFrontend(
      desired,
      freeName(desired.name, (name) => taken.some((other) => same(other.name, name))),
      zones,
    );
    frontends.push(frontend);
    return { desired, frontend };
  });
  return { frontends, chosen, held: [...chosen.map(({ frontend }) => frontend), ...lingering] };
}

function serviceTags(
  { config }: Layout,
  balancer: Balancer,
  side: Side,
  edit: ServiceEdit,
  held: Frontend[],
): Tags {
  const { identity, frontends, mark, stage } = edit;
  // The mark leads back to a private frontend for as long as that stays.
  if (frontends.length === 0 && stage !== 'release' && side === 'internal') return tagsOf(balancer);
  const guestOf = held.flatMap(({ name }) => (side === 'public' || owns(identity, name) ? [] : lower(name)));
  const others = untag(tagsOf(balancer), identity.uids);
  return mergeTags(frontends.length > 0 ? withConfigured(others, configuredTags(config)) : others, {
    ...(frontends.length > 0 && mark),
    ...(guestOf.length > 0 && { [FRONTEND_TAG + identity.uid]: guestOf.sort().join() }),
  });
}

/**
 * Another Service, even of another cluster, may remove a frontend that is tagged as spare. Otherwise a frontend
 * that Azure would not let its own Service remove would stay for good.
 */
function withoutSpares(balancer: Balancer): Balancer {
  const spares = sparesIn(tagsOf(balancer));
  const isFree = (frontend: Frontend) =>
    spares.some(
      ({ uid, frontend: name }) =>
        same(name, frontend.name) &&
        !isUsedByOthers(balancer, frontend, identityOf({ uid, namespace: '', name: '' })),
    ) && rulesOn(balancer, frontend).length === 0;
  if (spares.length === 0) return balancer;
  const { frontendIPConfigurations: all, backendAddressPools } = balancer.properties;
  const frontendIPConfigurations = all.filter((frontend) => !isFree(frontend));
  if (frontendIPConfigurations.length === 0 && backendAddressPools.length > 0) return balancer;
  const tags = untag(
    tagsOf(balancer),
    spares.map(({ uid }) => uid),
  );
  return withTags(withProperties(balancer, { frontendIPConfigurations }), tags);
}

export function checkSku(balancer: Balancer | undefined): void {
  if (!balancer || same(balancer.sku?.name, 'Standard')) return;
  throw new FairleadError('refused', `the load balancer ${balancer.name} is of the Basic SKU`, {
    fix: UPGRADE_BASIC,
  });
}

function editService(
  layout: Layout,
  side: Side,
  before: Balancer,
  edit: ServiceEdit,
  zones: readonly string[],
): Balancer {
  const { identity, stage } = edit;
  const { frontends, chosen, held } = editFrontends(before, side, edit, zones);
  const poolOf = ({ family }: DesiredFrontend) => poolFor(layout, side, before, identity, family);
  // A machine in a pool that no rule uses loses its way out, so only a Service that moves its rules gets one early.
  const isEarly =
    stage === 'prepare' && !before.properties.loadBalancingRules.some(({ name }) => owns(identity, name));
  const wanted = edit.frontends.flatMap((desired) =>
    isEarly || desired.rules.length === 0 ? [] : poolOf(desired),
  );
  for (const name of wanted) checkPoolType(layout, side, before, name);
  const added = wanted.flatMap((name) => (findPool(before, name) ? [] : { name, properties: {} }));
  const sets = chosen.map(({ desired, frontend }) => ({
    frontend,
    pool: poolOf(desired),
    rules: desired.rules,
  }));
  const filled = withProperties(before, {
    backendAddressPools: [...before.properties.backendAddressPools, ...added],
    ...(stage !== 'prepare' && replaceRules(layout, before, sets, edit)),
  });
  const unused = stage === 'prepare' ? [] : unusedPools(layout, side, filled, identity);
  const backendAddressPools = filled.properties.backendAddressPools.filter((pool) => !unused.includes(pool));
  // Azure refuses to take the last frontend from a load balancer that stays.
  const isLast = frontends.length === 0 && backendAddressPools.length > 0;
  const spare = isLast ? before.properties.frontendIPConfigurations[0] : undefined;
  const tags = spare
    ? { ...tagsOf(before), [SPARE_TAG + identity.uid]: lower(spare.name) }
    : serviceTags(layout, before, side, edit, held);
  const next = withProperties(filled, {
    backendAddressPools,
    frontendIPConfigurations: spare ? [spare] : frontends,
  });
  return withTags(next, withPoolTags(layout, side, before, tags, backendAddressPools, wanted));
}

/** Pure. Whatever is not the Service's is carried through. Undefined deletes a load balancer that holds nothing more. */
export function editBalancer(
  layout: Layout,
  side: Side,
  current: Balancer | undefined,
  edit: ServiceEdit | MembersEdit,
  zones: readonly string[] = [],
): Balancer | undefined {
  if (edit.stage === 'members') return editMembers(layout, current, edit);
  if (edit.stage === 'mark') {
    const formers = edit.identity.uids.slice(1);
    const guestOf = formers.flatMap((uid) => tagsOf(current)[FRONTEND_TAG + uid] ?? []).join();
    const kept = guestOf ? { [FRONTEND_TAG + edit.identity.uid]: guestOf } : {};
    return current && withTags(current, { ...untag(tagsOf(current), formers), ...kept, ...edit.mark });
  }
  if (!current && edit.frontends.length === 0) return undefined;
  if (edit.frontends.length > 0) checkSku(current);
  const next = withoutSpares(
    editService(layoutFor(layout, edit.identity), side, current ?? emptyBalancer(layout, side), edit, zones),
  );
  const { frontendIPConfigurations, backendAddressPools } = next.properties;
  return frontendIPConfigurations.length + backendAddressPools.length > 0 ? next : undefined;
}
