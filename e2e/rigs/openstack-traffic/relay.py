"""Makes TCP ports on 127.0.0.1 of one network namespace answer on 127.0.0.1 of others.

`host` names the namespace that this program starts in.
"""
import argparse
import asyncio
import contextlib
import ctypes
import functools
import os
import socket

CLONE_NEWNET = 0x40000000
HOST = os.open('/proc/self/ns/net', os.O_RDONLY)


def enter(name):
    """A socket stays in the namespace that it was made in, wherever the process goes later."""
    namespace = HOST if name == 'host' else os.open(f'/run/netns/{name}', os.O_RDONLY)
    if ctypes.CDLL(None, use_errno=True).setns(namespace, CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), f'cannot enter {name}')


async def copy(reader, writer):
    with contextlib.closing(writer), contextlib.suppress(OSError):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()


async def relay(port, from_client, to_client):
    with contextlib.closing(to_client), contextlib.suppress(OSError):
        from_server, to_server = await asyncio.open_connection('127.0.0.1', port)
        await asyncio.gather(copy(from_client, to_server), copy(from_server, to_client))


async def main(options):
    listeners = []
    for name in options.listen:
        enter(name)
        listeners += [(port, socket.create_server(('127.0.0.1', port))) for port in options.ports]
    enter(options.connect)
    servers = [await asyncio.start_server(functools.partial(relay, port), sock=sock) for port, sock in listeners]
    print('listening', flush=True)
    await asyncio.gather(*(server.serve_forever() for server in servers))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument('--listen', nargs='+', required=True)
parser.add_argument('--connect', required=True)
parser.add_argument('--ports', nargs='+', type=int, required=True)
asyncio.run(main(parser.parse_args()))
