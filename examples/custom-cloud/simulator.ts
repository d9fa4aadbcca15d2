import { cidrContains } from '@fairlead/core';
import { Engine, serveCloud, testNode } from '@fairlead/simulator';
import type { CloudModel, Meddling, Packet, SimulatorOptions } from '@fairlead/simulator';

interface Balancer {
  id: string;
  address: string;
  labels: Record<string, string>;
  busy: boolean;
}

interface Listener {
  id: string;
  balancerId: string;
  protocol: string;
  port: number;
  targetPort: number;
  targets: string[];
  allow: string[];
  idleSeconds: number;
}

const failure = (status: number, code = 'Injected') =>
  Response.json({ code, message: `the request failed (${code})` }, { status });

const isLabel = (text: string) => /^[a-z0-9_-]{0,63}$/.test(text);

/** The made-up cloud. A write is answered at once and takes effect later; until then its balancer is busy. */
class Acme {
  readonly balancers = new Map<string, Balancer>();
  readonly listeners = new Map<string, Listener>();
  readonly left = { balancers: Infinity, listeners: Infinity };
  readonly #engine: Engine;
  #made = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  addBalancer(labels: Balancer['labels']): Balancer {
    const address = `198.18.${++this.#made >> 8}.${this.#made & 255}`;
    const balancer = { id: this.#engine.random.hex(), address, labels, busy: false };
    this.balancers.set(balancer.id, balancer);
    return balancer;
  }

  removeBalancer(id: string): void {
    this.balancers.delete(id);
    for (const listener of this.listenersOn(id)) this.listeners.delete(listener.id);
  }

  listenersOn(id: string | undefined): Listener[] {
    return [...this.listeners.values()].filter(({ balancerId }) => balancerId === id);
  }

  write(method: string, kind: 'balancers' | 'listeners', id: string, body: Balancer & Listener): Response {
    if (
      !Object.entries(body.labels ?? {})
        .flat()
        .every(isLabel)
    )
      return failure(400, 'BadLabel');
    if (method === 'POST' && kind === 'balancers')
      return this.left.balancers-- > 0
        ? this.#begin(this.addBalancer(body.labels), () => {})
        : failure(403, 'OverQuota');
    const listener = this.listeners.get(id);
    const balancer = this.balancers.get(kind === 'balancers' ? id : (listener ?? body).balancerId);
    if (!balancer) return failure(404, 'NotFound');
    if (balancer.busy) return failure(409, 'Busy');
    if (method === 'PATCH') return this.#begin(balancer, () => Object.assign(listener ?? balancer, body));
    if (method === 'DELETE')
      return this.#begin(balancer, () => (listener ? this.listeners.delete(id) : this.removeBalancer(id)));
    const isTaken = this.listenersOn(balancer.id).some(
      (one) => one.port === body.port && one.protocol === body.protocol,
    );
    if (isTaken) return failure(409, 'PortTaken');
    if (this.left.listeners-- <= 0) return failure(403, 'OverQuota');
    const made = { ...body, id: this.#engine.random.hex() };
    return this.#begin(balancer, () => this.listeners.set(made.id, made));
  }

  #begin(balancer: Balancer, change: () => unknown): Response {
    balancer.busy = true;
    this.#engine.operate(balancer.id, 'write', () => {
      change();
      balancer.busy = false;
    });
    return Response.json(balancer, { status: 202 });
  }
}

function meddleWith(acme: Acme): Meddling {
  const idAt = (address: string) => acme.balancers.values().find((one) => one.address === address)?.id ?? '';
  const remove = (address: string) => acme.removeBalancer(idAt(address));
  return {
    deleteLoadBalancer: remove,
    releaseAddress: remove,
    dropMember: (address) => acme.listenersOn(idAt(address)).forEach(({ targets }) => targets.shift()),
    openToAll: (address) => acme.listenersOn(idAt(address)).forEach((one) => (one.allow = ['0.0.0.0/0'])),
    reserveAddress: () => acme.addBalancer({}).address,
    addStrangers: (count) => Array.from({ length: count }, () => acme.addBalancer({ team: 'other' })),
    limitAddresses: (count) => (acme.left.balancers = count ?? Infinity),
    limitListeners: (count) => (acme.left.listeners = count ?? Infinity),
    // Its tokens have no expiry.
    expireTokens() {},
  };
}

export function simulateAcme(options: SimulatorOptions = {}) {
  const engine = new Engine(options);
  const acme = new Acme(engine);
  let [token, made] = ['first-acme-token', 0];
  const newNode = () => testNode(`node-${made}`, `10.0.${made >> 7}.${10 + (made++ & 127)}`);
  let nodes = Array.from({ length: options.nodes ?? 3 }, newNode);

  async function answer(request: Request): Promise<Response> {
    if (request.headers.get('authorization') !== `Bearer ${token}`) return failure(401, 'BadToken');
    const [, kind, id = ''] = new URL(request.url).pathname.split('/');
    if (kind === 'balancers' || kind === 'listeners')
      return acme.write(
        request.method,
        kind,
        id,
        JSON.parse((await request.text()) || '{}') as Balancer & Listener,
      );
    const machines = nodes.flatMap(({ status }) => status?.addresses?.[0]?.address ?? []);
    const estate = {
      balancers: [...acme.balancers.values()],
      listeners: [...acme.listeners.values()],
      machines,
    };
    return kind === 'estate' ? Response.json(estate) : failure(404, 'NotFound');
  }

  function admitting({ from, to, port, protocol }: Packet): Listener | undefined {
    const balancer = acme.balancers.values().find(({ address }) => address === to);
    const listener = acme
      .listenersOn(balancer?.id)
      .find((one) => one.port === port && one.protocol === protocol);
    return listener?.allow.some((range) => cidrContains(range, from)) ? listener : undefined;
  }

  return serveCloud(engine, (url) => {
    const config = () => `[Global]\nurl = ${url}\ntoken = ${token}\n`;
    const model: CloudModel = {
      provider: 'acme',
      cloudConfig: config(),
      env: {},
      secrets: () => [token],
      fetch: answer,
      classify: (method, { pathname }) => ({
        label: `${method} /${pathname.split('/')[1]}`,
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
      resources: () => [
        ...acme.balancers
          .values()
          .map(({ id, address, labels }) => ({ kind: 'balancer', id, name: id, state: { address, labels } })),
        ...acme.listeners
          .values()
          .map((state) => ({ kind: 'listener', id: state.id, name: state.id, state })),
      ],
      reach(packet) {
        const listener = admitting(packet);
        return listener?.targets.map((target) => `${target}:${listener.targetPort}`) ?? [];
      },
      keepsOpen: (packet) => admitting(packet) !== undefined,
      meddle: meddleWith(acme),
    };
    /** Revokes the token, and returns a config with the new one. */
    const rotateToken = () => {
      token = engine.random.hex();
      return config();
    };
    return { ...model, rotateToken };
  });
}
