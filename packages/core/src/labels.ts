import type { Tags } from './marks.ts';

const LONGEST_VALUE = 63;
const CONTINUATION = /^(fairlead-.+)--(\d+)$/;

const escape = (text: string) =>
  text.replace(/[^a-y0-9]/gu, (character) => Buffer.from(character).toString('hex').replace(/../g, 'z$&'));

const unescape = (text: string) =>
  text.replace(/(?:z[0-9a-f]{2})+/g, (run) => Buffer.from(run.replaceAll('z', ''), 'hex').toString());

const isOurs = (key: string) => key.startsWith('fairlead-');

/**
 * Fairlead's tags for a cloud whose labels hold only 63 lower-case letters and digits. Any other byte is written as
 * `z` and two hex digits, and a long value goes on under `<key>--1`, `<key>--2`. Others' labels pass unchanged.
 */
export function toStrictLabels(tags: Tags): Tags {
  const entries = Object.entries(tags).flatMap(([key, value]): [string, string][] => {
    if (!isOurs(key)) return [[key, value]];
    const pieces = escape(value).match(new RegExp(`.{1,${LONGEST_VALUE}}`, 'g')) ?? [''];
    return pieces.map((piece, index) => [index === 0 ? key : `${key}--${index}`, piece]);
  });
  return Object.fromEntries(entries);
}

/** The reverse of `toStrictLabels`. */
export function fromStrictLabels(labels: Tags): Tags {
  const whole = (key: string, index = 1): string => {
    const piece = labels[`${key}--${index}`];
    return piece === undefined ? '' : piece + whole(key, index + 1);
  };
  const entries = Object.entries(labels).filter(([key]) => !CONTINUATION.test(key));
  return Object.fromEntries(
    entries.map(([key, value]) => [key, isOurs(key) ? unescape(value + whole(key)) : value]),
  );
}
