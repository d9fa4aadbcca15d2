import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';

/** A TCP proxy on loopback, in front of a server on loopback. */
export async function startProxy(targetPort: number) {
  const pairs: [Socket, Socket][] = [];
  const server = createServer((client) => {
    const upstream = connect(targetPort, '127.0.0.1');
    for (const socket of [client, upstream]) socket.on('error', () => {});
    client.pipe(upstream).pipe(client);
    pairs.push([client, upstream]);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    /** Each open connection passes nothing more and stays open, as when a firewall forgets it. New ones work. */
    silence: () => pairs.flat().forEach((socket) => socket.unpipe()),
    close() {
      server.close();
      pairs.flat().forEach((socket) => socket.destroy());
    },
  };
}
