import { cidrContains } from '@fairlead/core';
import { Engine, serveCloud, testNode } from '@fairlead/simulator';
import type { CloudModel, Meddling, SimulatorOptions } from '@fairlead/simulator';

interface Front {
  id: string;
  tags: Record<string, string>;
  internal: boolean;
  address?: string;
  sticky: boolean;
  allow: string[];
  listeners: { protocol: string; port: number; targets: string[] }[];
}

const failure = (status: number, code = 'Injected') =>
  Response.json({ code, message: `the request failed (${code})` }, { status });

/** The made-up cloud: `GET` and `PUT /gateway` with an ETag, and `GET /machines`, all with a bearer token. */
class Acme {
  fronts: Front[] = [];
  /** The addresses of the machines that exist. */
  machines = (): string[] => [];
  token = 'first-acme-token';
  addressesLeft = Infinity;
  #version = 0;
  #allocated = 0;

  async fetch(request: Request): Promise<Response> {
    if (request.headers.get('authorization') !== `Bearer ${this.token}`) return failure(401, 'BadToken');
    const { pathname } = new URL(request.url);
    if (pathname === '/machines') return Response.json(this.machines());
    if (pathname !== '/gateway') return failure(404, 'NotFound');
    if (request.method === 'PUT') {
      const { fronts } = (await request.json()) as { fronts: Front[] };
      const expected = request.headers.get('if-match');
      if (expected && expected !== `"${this.#version}"`) return failure(412, 'Changed');
      const needed = fronts.filter(({ address, internal }) => !address && !internal).length;
      if (needed > this.addressesLeft) return failure(403, 'OverQuota');
      this.addressesLeft -= needed;
      this.store(fronts);
    }
    return Response.json({ fronts: this.fronts }, { headers: { etag: `"${this.#version}"` } });
  }

  store(fronts: Front[]): void {
    const allocate = (network: string) => `${network}.${++this.#allocated >> 8}.${this.#allocated & 255}`;
    this.fronts = fronts.map((front) => ({
      ...front,
      address: front.address ?? allocate(front.internal ? '10.1' : '198.18'),
    }));
    this.#version++;
  }
}

function meddleWith(acme: Acme, engine: Engine): Meddling {
  const edit = (change: (front: Front) => Partial<Front>) => (address: string) =>
    acme.store(
      acme.fronts.map((front) => (front.address === address ? { ...front, ...change(front) } : front)),
    );
  const add = (listeners: Front['listeners']) => {
    const front = { id: engine.random.hex(), tags: {}, internal: false, sticky: false, allow: ['0.0.0.0/0'] };
    acme.store([...acme.fronts, { ...front, listeners }]);
    return acme.fronts.at(-1)?.address ?? '';
  };
  return {
    deleteLoadBalancer: edit(() => ({ listeners: [] })),
    dropMember: edit(({ listeners }) => ({
      listeners: listeners.map((one) => ({ ...one, targets: one.targets.slice(1) })),
    })),
    openToAll: edit(() => ({ allow: ['0.0.0.0/0'] })),
    reserveAddress: () => add([]),
    addStrangers(count) {
      for (let made = 0; made < count; made++)
        add([{ protocol: 'TCP', port: 80, targets: ['10.9.0.1:8080'] }]);
    },
    limitAddresses: (count) => (acme.addressesLeft = count ?? Infinity),
    releaseAddress: (address) => acme.store(acme.fronts.filter((front) => front.address !== address)),
    // Its tokens have no expiry.
    expireTokens() {},
  };
}

export function simulateAcme(options: SimulatorOptions = {}) {
  const engine = new Engine(options);
  const acme = new Acme();
  let machines = 0;
  const newNode = () => testNode(`node-${machines}`, `10.0.0.${10 + machines++}`);
  let nodes = Array.from({ length: options.nodes ?? 3 }, newNode);
  acme.machines = () => nodes.flatMap(({ status }) => status?.addresses?.[0]?.address ?? []);

  return serveCloud(engine, (url) => {
    const config = () => `[Global]\nurl = ${url}\ntoken = ${acme.token}\n`;
    const model: CloudModel = {
      provider: 'acme',
      cloudConfig: config(),
      env: {},
      secrets: () => [acme.token],
      fetch: (request) => acme.fetch(request),
      classify: (method, { pathname }) => ({
        label: `${method} ${pathname}`,
        kind: method === 'GET' ? 'read' : 'write',
      }),
      failure: (status) => failure(status),
      nodes: () => [...nodes],
      addNode() {
        const node = newNode();
        nodes.push(node);
        return node;
      },
      removeNode: (name) => (nodes = nodes.filter(({ metadata }) => metadata.name !== name)),
      resources: () =>
        acme.fronts.map((front) => ({ kind: 'front', id: front.id, name: front.id, state: front })),
      reach({ from, to, port, protocol }) {
        const front = acme.fronts.find(({ address }) => address === to);
        const routed = !front?.internal || cidrContains('10.0.0.0/8', from);
        if (!routed || !front?.allow.some((range) => cidrContains(range, from))) return [];
        return front.listeners.find((one) => one.port === port && one.protocol === protocol)?.targets ?? [];
      },
      keepsOpen: ({ to, port }) =>
        acme.fronts.some(
          ({ address, listeners }) => address === to && listeners.some((one) => one.port === port),
        ),
      meddle: meddleWith(acme, engine),
    };
    /** Revokes the token, and returns a config with the new one. */
    const rotateToken = () => {
      acme.token = engine.random.hex();
      return config();
    };
    return { ...model, rotateToken };
  });
}
