import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { FairleadError } from './errors.ts';
import { printable } from './text.ts';

export type IpFamily = 'IPv4' | 'IPv6';

export function isIp(text: string): boolean {
  return isIP(text) !== 0 && !text.includes('%');
}

export function isCidr(text: string): boolean {
  const [, address = '', length] = /^([^/]+)\/(0|[1-9]\d{0,2})$/.exec(text) ?? [];
  return isIp(address) && Number(length) <= (familyOf(address) === 'IPv4' ? 32 : 128);
}

/** Takes an address or a CIDR. */
export function familyOf(address: string): IpFamily {
  return address.includes(':') ? 'IPv6' : 'IPv4';
}

/** The one spelling of an address, so that equal addresses are equal strings. */
export function canonicalIp(text: string): string {
  if (!isIp(text)) throw new FairleadError('invalid', `"${printable(text, 80)}" is not an IP address`);
  return familyOf(text) === 'IPv4' ? text : ipaddr.IPv6.parse(text).toString();
}

/** The one spelling of a range, with its host bits cleared. */
export function canonicalCidr(text: string): string {
  if (!isCidr(text)) {
    const fix = isIp(text) ? `Write ${asRange(text)} for one address.` : undefined;
    throw new FairleadError('invalid', `"${printable(text, 80)}" is not a CIDR range`, { fix });
  }
  return `${ipaddr[familyOf(text)].networkAddressFromCIDR(text).toString()}/${text.split('/')[1]}`;
}

/** Whether a range holds the whole of an address or of another range. */
export function cidrContains(range: string, inner: string): boolean {
  if (familyOf(range) !== familyOf(inner)) return false;
  const parser = ipaddr[familyOf(range)];
  const [network, length] = parser.parseCIDR(range);
  const [address = '', innerLength = Infinity] = inner.split('/');
  return Number(innerLength) >= length && parser.parse(address).match(network, length);
}

export function anywhere(family: IpFamily): string {
  return family === 'IPv4' ? '0.0.0.0/0' : '::/0';
}

/** A bare address as the range that holds it alone. Any other text stays as it is. */
export function asRange(text: string): string {
  return isIp(text) ? `${text}/${familyOf(text) === 'IPv4' ? 32 : 128}` : text;
}

/** Whether each of `inner` lies inside one of `outer`. */
export function rangesCover(outer: readonly string[], inner: readonly string[]): boolean {
  return inner.every((range) => outer.some((wide) => cidrContains(wide, range)));
}

/** The sources that both lists admit, sorted. It is `a` itself where `b` admits all of that. */
export function intersectRanges(a: readonly string[], b: readonly string[]): string[] {
  const inside = (some: readonly string[], others: readonly string[]) =>
    some.filter((range) => rangesCover(others, [range]));
  const kept = inside(a, b);
  return [...kept, ...inside(b, a).filter((range) => !rangesCover(kept, [range]))].sort();
}
