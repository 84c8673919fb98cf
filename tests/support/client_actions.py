"""Fetches for the `with_client` fixture to run, and a server with no proxy before it."""

import asyncio
import itertools
import socket
import socketserver
import threading
from contextlib import contextmanager

from tests.support.web import response


def sequentially(*urls):
    async def action(client):
        return [await client.fetch(url) for url in urls]

    return action


def concurrently(*urls):
    async def action(client):
        return await asyncio.gather(*map(client.fetch, urls))

    return action


@contextmanager
def plain_server(address="127.0.0.1", context=None, requests_each=1):
    """Answers each request with the number of its connection, and then closes it without notice."""
    numbers = itertools.count(1)

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            try:
                wrapped = context.wrap_socket(self.request, True) if context else self.request
                with wrapped as connection:
                    number = next(numbers)
                    for _ in range(requests_each):
                        if connection.recv(65536):
                            connection.sendall(response(str(number)))
            except OSError:
                pass

    class Server(socketserver.ThreadingTCPServer):
        address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        daemon_threads = True

    with Server((address, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
