// Holds a network namespace that has only loopback. Its arguments are one host name, which its DNS server resolves to
// 127.0.0.1, and the ports whose connections it hands to its parent.
import { execFileSync } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { createServer } from 'node:net';

const [host = '', ...ports] = process.argv.slice(2);
const LABELS = Buffer.concat(
  host.split('.').map((label) => Buffer.from([label.length, ...Buffer.from(label)])),
);
const HEADER_BYTES = 12;
const TYPE_A = 1;
/** The question's name, type A, class IN, 60 seconds, and the four bytes of the address. */
const ANSWER = Buffer.from('c00c' + '0001' + '0001' + '0000003c' + '0004' + '7f000001', 'hex');

function reply(query: Buffer): Buffer {
  const nameEnd = query.indexOf(0, HEADER_BYTES);
  const known = query.subarray(HEADER_BYTES, nameEnd).equals(LABELS);
  const answers = known && query.readUInt16BE(nameEnd + 1) === TYPE_A ? [ANSWER] : [];
  const flagsAndCounts = Buffer.from([0x81, known ? 0x80 : 0x83, 0, 1, 0, answers.length, 0, 0, 0, 0]);
  return Buffer.concat([
    query.subarray(0, 2),
    flagsAndCounts,
    query.subarray(HEADER_BYTES, nameEnd + 5),
    ...answers,
  ]);
}

execFileSync('ip', ['link', 'set', 'lo', 'up']);
const dns = createSocket('udp4', (query, { port, address }) => dns.send(reply(query), port, address));
const servers = ports.map((port) =>
  createServer({ pauseOnConnect: true }, (socket) => process.send?.(port, socket)).listen(
    Number(port),
    '127.0.0.1',
  ),
);
await Promise.all([dns.bind(53, '127.0.0.1'), ...servers].map((server) => once(server, 'listening')));
process.on('disconnect', () => process.exit()).send?.('ready');
