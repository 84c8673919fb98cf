"""Loopback proxies that inject faults between the archive and a real server."""

import http.client
import socket
import socketserver
import threading
from contextlib import closing, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def handle_error(self, *_arguments):
        """Clients hang up on faults, which is no error here."""


class _Proxy:
    """Use as a context manager. `target` is the port of a server on 127.0.0.1."""

    def __init__(self, target, handler):
        self.target = target
        self._server = _Server(("127.0.0.1", 0), handler)
        self._server.proxy = self
        self.port = self._server.server_address[1]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_exception):
        self._server.shutdown()
        self._server.server_close()

    def reroute(self, url):
        """An address of the server, made to lead through this proxy."""
        return url.replace(f"127.0.0.1:{self.target}", f"127.0.0.1:{self.port}")


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    #: Hang up after this many bytes of the body; at -1, before the status line.
    cut_at: int | None = None


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    target: int

    def forward(self):
        """The real server's reply."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.target, timeout=120)) as server:
            dropped = ("content-length", "expect", "accept-encoding")
            headers = {k: v for k, v in self.headers.items() if k.lower() not in dropped}
            server.request(self.method, self.path, self.body or None, headers)
            reply = server.getresponse()
            return Reply(reply.status, reply.read(), dict(reply.getheaders()))


class _HttpHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, dict(self.headers), body, proxy.target)
        proxy.log.append(request)
        reply = proxy.fault(request) or request.forward()
        self.close_connection = reply.cut_at is not None
        if reply.cut_at == -1:
            return
        headers = {name.lower(): value for name, value in reply.headers.items()}
        headers.pop("transfer-encoding", None)
        if self.command != "HEAD" or "content-length" not in headers:
            headers["content-length"] = len(reply.body)
        self.send_response_only(reply.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body[: reply.cut_at])

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer


class HttpFaults(_Proxy):
    """For S3 and OpenSearch. `fault` takes a `Request`, and gives a `Reply` or None to forward it.

    With `tls`, a server's `ssl.SSLContext`, the proxy speaks HTTPS.
    """

    def __init__(self, target, tls=None):
        super().__init__(target, _HttpHandler)
        self.fault = lambda request: None
        self.log = []
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)


class _TcpHandler(socketserver.BaseRequestHandler):
    def handle(self):
        proxy, silent = self.server.proxy, threading.Event()
        with socket.create_connection(("127.0.0.1", proxy.target)) as server:
            for end in (server, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            proxy.connections.append(silent)
            replies = threading.Thread(target=_pump, args=(server, self.request, silent))
            replies.daemon = True
            replies.start()
            _pump(self.request, server, silent)
            replies.join()


def _pump(source, sink, silent):
    with suppress(OSError):
        while data := source.recv(1 << 16):
            if not silent.is_set():
                sink.sendall(data)
    if not silent.is_set():
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


class TcpFaults(_Proxy):
    """For PostgreSQL. Setting `target` sends new connections to another server."""

    def __init__(self, target):
        super().__init__(target, _TcpHandler)
        self.connections = []

    def silence(self):
        """The connections open now stay open, and carry nothing more either way."""
        for silent in self.connections:
            silent.set()
