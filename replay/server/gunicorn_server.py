"""Running a WSGI application under gunicorn."""

import errno
import select
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any
from wsgiref.types import WSGIApplication

from gunicorn.app.base import BaseApplication
from gunicorn.workers.gthread import ThreadWorker

from archiver.errors import ArchiverError

_LINGER_MILLISECONDS = 20


def address(host: str, port: int) -> str:
    """The URL at which a browser on this machine reaches a server that listens on `host`."""
    name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"


def run(
    app: WSGIApplication,
    *,
    host: str,
    ports: Sequence[int],
    workers: int = 1,
    threads: int = 8,
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Serve until a signal ends the process. `app` must hold no open connection: it is forked."""
    with ExitStack() as stack:
        # Bound here, because gunicorn retries for five seconds if a port is in use.
        listeners = [stack.enter_context(_listen(host, port)) for port in ports]
        descriptors = [listener.detach() for listener in listeners]
    options = {
        "bind": [f"fd://{descriptor}" for descriptor in descriptors],
        "worker_class": _Worker,
        "workers": workers,
        "threads": threads,
        # Longer than a proxy keeps an idle connection, so that it never sends on a closing one.
        "keepalive": 75,
        "graceful_timeout": 10,
        "timeout": 120,
        "limit_request_line": 8190,
        "limit_request_field_size": 16384,
        # The application decides whose forwarded headers to trust.
        "forwarded_allow_ips": "",
        "control_socket_disable": True,
        "loglevel": "warning",
        "when_ready": lambda _arbiter: on_ready(),
    }
    _Gunicorn(app, options).run()


def free_port(host: str, preferred: int) -> int:
    """The preferred port, or any other if it is in use."""
    with suppress(ArchiverError, OverflowError), _listen(host, preferred):
        return preferred
    with _listen(host, 0) as listener:
        return int(listener.getsockname()[1])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ArchiverError(
                f"Port {port} is already in use. Stop the program that holds it, or choose "
                "another port: see --help."
            ) from None
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise ArchiverError(
            f"Cannot listen on {host}, port {port}: {cause}. "
            "Give an address of this machine, and a port above 1023."
        ) from None


class _Worker(ThreadWorker):  # type: ignore[misc]
    def handle(self, connection: Any) -> Any:
        """Keep a busy connection in its thread, while every connection can have one.

        Handing it back to the main loop costs two thread switches per request.
        """
        while (is_open := super().handle(connection)) is True:
            if not self.alive or self.nr_conns > self.cfg.threads:
                break
            waiting = select.poll()
            waiting.register(connection.sock, select.POLLIN)
            if not waiting.poll(_LINGER_MILLISECONDS):
                break
        return is_open

    def handle_request(self, request: Any, connection: Any) -> Any:
        """Send the headers and the body together, which saves both ends a packet and a wake-up."""
        _cork(connection.sock, True)
        try:
            return super().handle_request(request, connection)
        finally:
            _cork(connection.sock, False)


def _cork(connection: socket.socket, is_corked: bool) -> None:
    # Only Linux has the option, and the client may have gone.
    with suppress(AttributeError, OSError):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, is_corked)


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, app: WSGIApplication, options: dict[str, Any]) -> None:
        self._app, self._options = app, options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self._options.items():
            if name in self.cfg.settings:
                self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        return self._app
