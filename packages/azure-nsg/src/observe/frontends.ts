import { familyOf, uidName, type IpFamily, type Mark } from '@fairlead/core';
import { lower, nameOf, same } from '../api/ids.ts';
import type { Balancer, Frontend, PublicIp, Rule } from '../api/resources.ts';
import { SIDES, type Side } from '../layout.ts';
import { memo } from '../memo.ts';
import { baseIn } from '../names.ts';
import { canonical } from '../security/rule-table.ts';
import { FRONTEND_TAG, listIn, marksOf, SPARE_TAG, tagsOf } from '../tags.ts';
import { addressOf, hasOtherServices, indexIps, isAttachedElsewhere } from './public-ips.ts';
import { owns, type Identity, type NetworkState } from './state.ts';

/** A frontend that the Service uses. */
export interface ActualFrontend {
  side: Side;
  frontend: Frontend;
  ip: PublicIp | undefined;
  address: string | undefined;
  family: IpFamily;
  /** The Service's own. */
  rules: Rule[];
  shared: boolean;
}

const frontendOf = memo((rule: Rule) => lower(nameOf(rule.properties.frontendIPConfiguration.id)));

export const privateAddressOf = ({ properties }: Frontend) =>
  properties.privateIPAddress ? canonical(properties.privateIPAddress) : undefined;

export const frontendAddress = (frontend: Frontend, ips: NetworkState['ips']) =>
  privateAddressOf(frontend) ?? addressOf(ips.get(lower(frontend.properties.publicIPAddress?.id)));

export const frontendWithIp = ({ public: balancer }: NetworkState, ipId: string) =>
  balancer?.properties.frontendIPConfigurations.find(({ properties }) =>
    same(properties.publicIPAddress?.id, ipId),
  );

export const frontendWithPrivate = ({ internal }: NetworkState, address: string) =>
  internal?.properties.frontendIPConfigurations.find((frontend) => privateAddressOf(frontend) === address);

/** Whether an outbound or NAT rule names a frontend or a pool. */
export function usedByOtherRules({ properties }: Balancer, kind: string, name: string): boolean {
  const rules = [properties.outboundRules, properties.inboundNatRules, properties.inboundNatPools].flatMap(
    (list) => list ?? [],
  );
  return rules.length > 0 && lower(JSON.stringify(rules)).includes(lower(`/${kind}/${name}"`));
}

const rulesByFrontend = memo((rules: Rule[]) => Map.groupBy(rules, frontendOf));
export const rulesOn = (balancer: Balancer | undefined, frontend: Frontend | undefined) =>
  (balancer && rulesByFrontend(balancer.properties.loadBalancingRules).get(lower(frontend?.name))) ?? [];

export function isUsedByOthers(balancer: Balancer, frontend: Frontend, identity: Identity): boolean {
  const name = lower(frontend.name);
  if (rulesOn(balancer, frontend).some((rule) => !owns(identity, rule.name))) return true;
  if (usedByOtherRules(balancer, 'frontendIPConfigurations', name)) return true;
  // A Service that has no rules yet holds the frontend that is named after it.
  const awaits = (mark: Mark) =>
    name.startsWith(uidName(mark)) &&
    balancer.properties.loadBalancingRules.every((rule) => baseIn(rule.name) !== uidName(mark));
  const holds = (mark: Mark) =>
    listIn(tagsOf(balancer), FRONTEND_TAG + mark.uid).includes(name) ||
    (!owns(identity, name) && awaits(mark));
  return marksOf(balancer).some((mark) => !identity.uids.includes(mark.uid) && holds(mark));
}

/** The frontends that are named after the Service, carry its rules, or are recorded as its. */
export function frontendsOf(balancer: Balancer, identity: Identity): Frontend[] {
  const recorded = (uid: string) =>
    [FRONTEND_TAG, SPARE_TAG].flatMap((tag) => listIn(tagsOf(balancer), tag + uid));
  const used = new Set([
    ...balancer.properties.loadBalancingRules.filter(({ name }) => owns(identity, name)).map(frontendOf),
    ...identity.uids.flatMap(recorded),
  ]);
  const others = [...used].filter((name) => !owns(identity, name));
  return balancer.properties.frontendIPConfigurations.filter(
    ({ name }) => owns(identity, name) || others.some((other) => same(other, name)),
  );
}

/** Those with the most rules come first. */
export function actualFrontends(state: NetworkState, identity: Identity): ActualFrontend[] {
  const found = SIDES.flatMap((side) => {
    const balancer = state[side];
    if (!balancer) return [];
    return frontendsOf(balancer, identity).flatMap((frontend) => {
      const rules = rulesOn(balancer, frontend).filter(({ name }) => owns(identity, name));
      const address = frontendAddress(frontend, state.ips);
      const shared = isUsedByOthers(balancer, frontend, identity);
      const ip = state.ips.get(lower(frontend.properties.publicIPAddress?.id));
      // A frontend keeps its name when its first Service leaves it to others.
      if (shared && rules.length === 0) return [];
      return { side, frontend, ip, address, family: familyOf(address ?? ''), rules, shared };
    });
  });
  return found.sort((a, b) => b.rules.length - a.rules.length);
}

/** Whether anything but the Service uses an address. */
export function isSharedAddress(state: NetworkState, identity: Identity, address: string): boolean {
  const ip = indexIps(state.ips).byAddress.get(address);
  if (ip && (hasOtherServices(ip, identity) || isAttachedElsewhere(ip, state))) return true;
  const balancer = state[ip ? 'public' : 'internal'];
  const frontend = ip ? frontendWithIp(state, ip.id) : frontendWithPrivate(state, address);
  return Boolean(balancer && frontend && isUsedByOthers(balancer, frontend, identity));
}
