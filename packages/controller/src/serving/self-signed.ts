import { generateKeyPair, randomBytes, sign, X509Certificate } from 'node:crypto';
import { promisify } from 'node:util';

const DAY_MS = 86_400_000;

// Node can sign but not build a certificate, and the libraries that can would take a sixth of our memory.
const TAG = { integer: 2, bits: 3, octets: 4, null: 5, oid: 6, text: 12, time: 23, sequence: 48, set: 49 };
const FIELD = { version: 0xa0, extensions: 0xa3, dnsName: 0x82, ipAddress: 0x87 };

function der(tag: number, ...parts: (Uint8Array | number[] | string)[]): Buffer {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const sequence = (...parts: Buffer[]) => der(TAG.sequence, ...parts);
const oid = (hex: string) => der(TAG.oid, Buffer.from(hex, 'hex'));
const time = (ms: number) => der(TAG.time, new Date(ms).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, ''));

const SHA256_WITH_RSA = '2a864886f70d01010b';
const COMMON_NAME = '550403';
const SUBJECT_ALT_NAME = '551d11';

/** A year's certificate for `localhost` and 127.0.0.1. RSA, so that a list of RSA cipher suites works. */
export async function selfSignedPair(): Promise<{ cert: string; key: string }> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
  const algorithm = sequence(oid(SHA256_WITH_RSA), der(TAG.null));
  const name = sequence(der(TAG.set, sequence(oid(COMMON_NAME), der(TAG.text, 'localhost'))));
  const altNames = sequence(der(FIELD.dnsName, 'localhost'), der(FIELD.ipAddress, [127, 0, 0, 1]));
  const content = sequence(
    der(FIELD.version, der(TAG.integer, [2])),
    der(TAG.integer, [1], randomBytes(15)),
    algorithm,
    name,
    sequence(time(Date.now() - DAY_MS), time(Date.now() + 365 * DAY_MS)),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(FIELD.extensions, sequence(sequence(oid(SUBJECT_ALT_NAME), der(TAG.octets, altNames)))),
  );
  const signed = sequence(content, algorithm, der(TAG.bits, [0], sign('sha256', content, privateKey)));
  return {
    cert: new X509Certificate(signed).toString(),
    key: privateKey.export({ type: 'pkcs8', format: 'pem' }).toString(),
  };
}
