import { once } from 'node:events';
import { createServer as createHttpServer, get, type IncomingMessage } from 'node:http';
import { connect, createServer, type AddressInfo, type Server } from 'node:net';
import { pipeline } from 'node:stream';
import { text } from 'node:stream/consumers';
import type { Node } from '@fairlead/core';
import type { Packet, SimulatedCloud } from '@fairlead/simulator';

const LOOPBACK = '127.0.0.1';

/**
 * Gives the simulated cloud something real to route to. Its addresses are never dialled: each only
 * chooses a small web server on loopback.
 */
export class LocalNetwork {
  readonly #cloud: SimulatedCloud;
  readonly #servers: Server[] = [];
  /** From a node's address to the port of its web server. */
  readonly #backends = new Map<string, number>();

  constructor(cloud: SimulatedCloud) {
    this.#cloud = cloud;
  }

  async addBackend({ metadata, status }: Node): Promise<void> {
    const port = await this.#listen(
      createHttpServer((_, reply) => reply.end(`Hello from ${metadata.name}\n`)),
    );
    for (const { address } of status?.addresses ?? []) this.#backends.set(address, port);
  }

  /** A URL whose connections go, in turn, wherever the cloud sends the packet at that moment. */
  async forward(packet: Packet, nodePort: number | undefined): Promise<string> {
    let turn = 0;
    const port = await this.#listen(
      createServer((client) => {
        const targets = this.#cloud.reach(packet).sort();
        const [, address = '', targetPort] =
          /^\[?(.*?)\]?:(\d+)$/.exec(targets[turn++ % targets.length] ?? '') ?? [];
        // A node answers for a Service only on its node port, or on its own port where the cloud leaves the packet as it is.
        const backend = [nodePort, packet.port].includes(Number(targetPort)) && this.#backends.get(address);
        if (backend) pipeline(client, connect(backend, LOOPBACK), client, () => {});
        else client.destroy();
      }),
    );
    return `http://${LOOPBACK}:${port}/`;
  }

  close(): void {
    for (const server of this.#servers) server.close();
  }

  async #listen(server: Server): Promise<number> {
    this.#servers.push(server);
    await once(server.listen(0, LOOPBACK), 'listening');
    return (server.address() as AddressInfo).port;
  }
}

/** The answer to one request on a new connection; undefined if it was dropped. */
export async function knock(url: string): Promise<string | undefined> {
  try {
    const [reply] = (await once(get(url, { agent: false }), 'response')) as [IncomingMessage];
    return (await text(reply)).trim();
  } catch {
    return undefined;
  }
}
