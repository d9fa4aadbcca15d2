import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import type { Node } from '@fairlead/core';
import type { NodeHealth, Packet, SimulatedCloud, SimulatedResource } from '../cloud.ts';
import { addressesOf } from './node-watch.ts';
import { admits, INTERNET_SOURCES, isPrivate, portOf, PORTS, type Port, type Spec } from './spec.ts';
import type { Subject } from './subject.ts';

export const keyOf = ({ kind, id }: SimulatedResource) => `${kind} ${id}`;

/** Each resource's settings as text, so that later changes to the cloud do not alter it. */
export function snapshot(resources: SimulatedResource[]): Map<string, string> {
  return new Map(resources.map((resource) => [keyOf(resource), JSON.stringify(resource.state ?? null)]));
}

/** Compares two states of a snapshot, whatever the order of their keys. */
export function isSame(now: string | undefined, before: string): boolean {
  return now === before || (now !== undefined && isDeepStrictEqual(JSON.parse(now), JSON.parse(before)));
}

function addressesIn(states: Iterable<string>): Set<string> {
  return new Set([...states].join().match(/(?<=")\d+\.\d+\.\d+\.\d+(?=")/g));
}

/** Watches the cloud after every write, and remembers the first promise that it sees broken. */
export class Referee {
  /** What is someone else's, as it must stay. */
  readonly foreign = new Map<string, string>();
  /** A source on the nodes' own network. */
  readonly insider: string;
  readonly #simulator: SimulatedCloud;
  readonly #subjects: ReadonlySet<Subject>;
  readonly #unwatched: Set<string>;
  /** Open connections, which must last until their node goes. */
  readonly connections: { packet: Packet; backend: string }[] = [];
  /** Others' machines in a shared pool. They may get any Service's traffic. */
  readonly bystanders: Node[] = [];
  #violation: string | undefined;
  #meddling = false;
  lastWrite = 'none';

  constructor(simulator: SimulatedCloud, subjects: ReadonlySet<Subject>) {
    this.#simulator = simulator;
    this.#subjects = subjects;
    const machines = addressesOf(simulator.nodes());
    this.insider = machines[0] ?? assert.fail('the simulator has no node with an IPv4 address');
    this.#unwatched = new Set(machines);
    simulator.onChange(() => this.inspect());
  }

  addStrangers(count: number): void {
    this.admitStranger(() => this.#simulator.meddle.addStrangers(count));
  }

  /** Whatever `meddle` makes is someone else's from then on. */
  admitStranger(meddle: () => void): void {
    const before = snapshot(this.#simulator.resources());
    this.#meddling = true;
    meddle();
    this.#meddling = false;
    const after = snapshot(this.#simulator.resources());
    for (const [key, state] of after)
      if (!before.has(key) || this.foreign.has(key)) this.foreign.set(key, state);
    for (const address of addressesIn(after.values()).difference(addressesIn(before.values()))) {
      this.#unwatched.add(address);
    }
  }

  inspect(): void {
    if (this.#violation || this.#meddling) return;
    const now = snapshot(this.#simulator.resources());
    const found = this.#trespass(now) ?? this.#exposure(now) ?? this.#outage() ?? this.#cutConnection();
    if (found) this.#violation = `${found} (last write: ${this.lastWrite})`;
  }

  expectNoViolation(): void {
    if (this.#violation) assert.fail(this.#violation);
  }

  /** Its address is the right one, and each packet goes where its spec says. */
  expectTraffic(subject: Subject, nodes: readonly Node[], spec = subject.spec): void {
    const { address, fixedAddress, nodePortOffset } = subject;
    const name = String(subject);
    if (!address) assert.fail(`${name} has no address`);
    assert.equal(
      address,
      fixedAddress ?? address,
      `promise 3: ${name} moved from ${fixedAddress} to ${address}`,
    );
    assert.equal(address, spec.pinned ?? address, `promise 6: ${name} has ${address}, not ${spec.pinned}`);
    assert.equal(
      isPrivate(address),
      Boolean(spec.internal),
      `${name} has the wrong kind of address, ${address}`,
    );
    for (const probe of PORTS) {
      const port = portOf(spec, probe);
      for (const source of this.#clientsOf(address)) {
        const nodePort = (port?.nodePort ?? 0) + nodePortOffset;
        const wanted =
          port && admits(spec, source) ? addressesOf(nodes).map((ip) => `${ip}:${nodePort}`) : [];
        // Some clouds deliver a packet unchanged, so that it arrives on the Service's own port.
        const actual = this.#reach(source, address, probe)
          .filter((backend) => !addressesOf(this.bystanders).some((ip) => backend.startsWith(`${ip}:`)))
          .map((backend) => backend.replace(new RegExp(`:${probe.port}$`), `:${nodePort}`))
          .sort();
        const message = `${name}: ${describe(source, address, probe)} reaches [${actual.join()}], not [${wanted.join()}]`;
        assert.ok(actual.join() === wanted.sort().join(), message);
      }
    }
  }

  /** A packet that the Service's first port admits. */
  packetFor({ address = '', spec }: Subject): Packet {
    const from = this.#clientsOf(address).find((source) => admits(spec, source)) ?? '';
    const { protocol, port } = spec.ports[0] ?? assert.fail('the Service has no port');
    return { from, to: address, protocol, port };
  }

  /** New connections go to these nodes, and to no other. */
  expectTargets(subject: Subject, nodes: readonly Node[], when: string, health?: NodeHealth): void {
    const reached = this.#simulator
      .reach(this.packetFor(subject), health)
      .map((backend) => backend.split(':')[0]);
    const [actual, wanted] = [reached.sort().join(), addressesOf(nodes).sort().join()];
    assert.ok(actual === wanted, `promise 3: ${when}, traffic goes to [${actual}], not [${wanted}]`);
  }

  /** Opens a connection to each node that the Service reaches now. */
  connect(subject: Subject): void {
    const packet = this.packetFor(subject);
    this.connections.push(...this.#simulator.reach(packet).map((backend) => ({ packet, backend })));
  }

  #cutConnection(): string | undefined {
    const cut = this.connections.find(({ packet, backend }) => !this.#simulator.keepsOpen?.(packet, backend));
    const missing = this.#simulator.keepsOpen ? '' : ', or the simulator has no `keepsOpen`';
    return cut && `promise 3: an open connection to ${cut.backend} was cut before its node went${missing}`;
  }

  /** The addresses, other than strangers', that carry a packet to some node. */
  servingAddresses(): string[] {
    const serves = (to: string) =>
      this.#clientsOf(to).some((from) => PORTS.some((port) => this.#reach(from, to, port).length > 0));
    return this.#watched(snapshot(this.#simulator.resources())).filter(serves);
  }

  #trespass(now: Map<string, string>): string | undefined {
    const [key, state] = this.foreign.entries().find(([key, state]) => !isSame(now.get(key), state)) ?? [];
    return key && `promise 1: someone else's ${key} changed from ${state} to ${now.get(key) ?? 'nothing'}`;
  }

  #exposure(now: Map<string, string>): string | undefined {
    const subjects = [...this.#subjects];
    if (subjects.some(({ disturbed }) => disturbed)) return undefined;
    for (const address of this.#watched(now)) {
      const specs = possibleOwners(address, subjects).flatMap(({ history }) => history);
      for (const source of isPrivate(address) ? [this.insider] : [...INTERNET_SOURCES, this.insider]) {
        if (specs.some((spec) => admits(spec, source))) continue;
        const open = PORTS.find((port) => this.#reach(source, address, port).length > 0);
        if (open) return `promise 2: ${describe(source, address, open)} gets in, and no spec admits it`;
      }
    }
    return undefined;
  }

  #outage(): string | undefined {
    for (const subject of this.#subjects) {
      const { fixedAddress: address, history } = subject;
      if (!address || subject.disturbed || subject.breakDeclared) continue;
      for (const port of subject.spec.ports) {
        for (const source of this.#clientsOf(address)) {
          const kept = (spec: Spec) => portOf(spec, port) && admits(spec, source);
          if (!history.every(kept) || this.#reach(source, address, port).length > 0) continue;
          return `promise 3: ${describe(source, address, port)} of ${String(subject)} is dropped, and no plan declared a break`;
        }
      }
    }
    return undefined;
  }

  /** Read from the cloud and not from any status, since an address can serve before it is published. */
  #watched(now: Map<string, string>): string[] {
    const unwatched = this.#unwatched.union(new Set(addressesOf(this.bystanders)));
    return [...addressesIn(now.values()).difference(unwatched)];
  }

  #clientsOf(address: string): string[] {
    return isPrivate(address) ? [this.insider] : INTERNET_SOURCES;
  }

  #reach(from: string, to: string, { protocol, port }: Port): string[] {
    return this.#simulator.reach({ from, to, protocol, port });
  }
}

function possibleOwners(address: string, subjects: Subject[]): Subject[] {
  const owners = subjects.filter(({ fixedAddress }) => fixedAddress === address);
  if (owners.length > 0) return owners;
  // A public address can have a private one behind it, which no status ever shows.
  return subjects.filter(({ pending }) => pending || isPrivate(address));
}

function describe(from: string, to: string, { protocol, port }: Port): string {
  return `${protocol} from ${from} to ${to}:${port}`;
}
