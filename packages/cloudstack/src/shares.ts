import { listenerKey, uidName, type Mark } from '@fairlead/core';
import { cutName } from '@fairlead/core/internal';
import type { FirewallRule, Rule } from './api/records.ts';
import type { AddressWithRules } from './api/inventory.ts';
import type { Spec } from './parse.ts';
import { marksOf, OPENS_TAG, opensTag, SPARES_TAG } from './tags.ts';

/** The part of a site that bears the Service's name, in any cluster. Core decides whether it is the Service's. */
export interface Share {
  site: AddressWithRules;
  rules: Rule[];
  firewall: FirewallRule[];
}

export const transportOf = ({ protocol }: Pick<Rule, 'protocol'>) => (protocol === 'udp' ? 'udp' : 'tcp');

export const keyOfRule = (rule: Rule) => listenerKey({ protocol: transportOf(rule), port: rule.publicport });

/** The parts of upstream's name for a rule. */
export const nameParts = ({ name }: Rule) =>
  /^(?<base>.+?)-(?<protocol>tcp|udp|tcp-proxy)-\d+$/.exec(name)?.groups ?? {};

export function isExactlyFor(firewall: FirewallRule, rule: Pick<Rule, 'protocol' | 'publicport'>): boolean {
  const { protocol, startport, endport = startport } = firewall;
  return protocol === transportOf(rule) && startport === rule.publicport && endport === startport;
}

/** A firewall rule without ports admits them all. */
export function admitsPort(firewall: FirewallRule, rule: Pick<Rule, 'protocol' | 'publicport'>): boolean {
  const { protocol, startport = 1, endport = firewall.startport ?? 65535, state } = firewall;
  const inRange = startport <= rule.publicport && rule.publicport <= endport;
  return state !== 'Deleting' && protocol === transportOf(rule) && inRange;
}

export const namesService = (mark: Omit<Mark, 'uid'> & { uid?: string }, { uid, namespace, name }: Spec) =>
  mark.uid === uid || (mark.namespace === namespace && mark.name === name);

/** Firewall rules have no name. Those that the rule announced go with it; failing any, so does upstream's one. */
function unmarkedFirewall(
  spec: Spec,
  site: AddressWithRules,
  rule: Rule,
  writesTags: boolean,
): FirewallRule[] {
  const onPort = site.firewall.filter((one) => isExactlyFor(one, rule));
  const candidates = onPort.filter((one) => marksOf(one).length === 0 && !(SPARES_TAG + one.id in rule.tags));
  // Nothing can record which are ours, so upstream's rule holds: all on the port are.
  if (!writesTags) return candidates;
  const announced = candidates.filter(({ cidrlist }) => opensTag(cidrlist) in rule.tags);
  // A marked rule that announces none relies on somebody else's, so nothing of ours can have been replaced.
  const hadOne =
    marksOf(rule).length === 0 || Object.keys(rule.tags).some((key) => key.startsWith(OPENS_TAG));
  const isMarked = (one: FirewallRule) => marksOf(one).some((mark) => namesService(mark, spec));
  if (announced.length > 0 || onPort.some(isMarked) || !hadOne || rule.state !== 'Active') return announced;
  if (candidates.length === 1) return candidates;
  return candidates.filter(({ cidrlist }) => opensTag(cidrlist) === opensTag(spec.ranges));
}

export function shareOf(spec: Spec, site: AddressWithRules, writesTags: boolean): Share {
  const { address } = site;
  const marksNaming = (one: Rule | FirewallRule | typeof address) =>
    marksOf(one).filter((mark) => namesService(mark, spec));
  // A namesake may have crashed between making a rule and marking it.
  const bases = [spec, ...[address, ...site.rules].flatMap(marksNaming)].map(uidName);
  // Leaseweb's name holds no UID, so it counts only on the address that the Service has published.
  if (spec.published.includes(address.ipaddress))
    bases.push(cutName(`K8s_svc_${spec.cluster.name}_${spec.namespace}_${spec.name}`));
  const rules = site.rules.filter((rule) =>
    marksOf(rule).length > 0 ? marksNaming(rule).length > 0 : bases.includes(nameParts(rule).base ?? ''),
  );
  const marked = site.firewall.filter((one) => marksNaming(one).length > 0);
  const unmarked = rules.flatMap((rule) => unmarkedFirewall(spec, site, rule, writesTags));
  return { site, rules, firewall: [...new Set([...marked, ...unmarked])] };
}

export const isEmpty = ({ rules, firewall }: Share) => rules.length + firewall.length === 0;

/** Whether anything on the site is outside the share. */
export function othersUse({ site, rules, firewall }: Share): boolean {
  const { isstaticnat, issourcenat } = site.address;
  return (
    site.rules.length > rules.length || site.firewall.length > firewall.length || isstaticnat || issourcenat
  );
}
