"""A whole web on loopback: an HTTP proxy that answers for its own sites, and fetches nothing."""

import mimetypes
import socket
import socketserver
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from http.client import responses
from pathlib import Path
from urllib.parse import unquote, urlsplit

import trustme


@dataclass
class Request:
    """One entry of the server's request log. Times are `time.monotonic()`."""

    url: str
    headers: dict[str, str]
    raw: bytes
    started: float
    finished: float | None = None
    method: str = "GET"
    body: bytes = b""

    @property
    def host(self):
        return urlsplit(self.url).hostname


def response(body=b"", status=200, type="text/html; charset=utf-8", headers=()):
    """The bytes of an ordinary HTTP response."""
    body = body.encode() if isinstance(body, str) else body
    fields = {"Content-Type": type, "Content-Length": len(body), **dict(headers)}
    lines = [f"{name}: {value}\r\n" for name, value in fields.items() if value is not None]
    head = f"HTTP/1.1 {status} {responses.get(status, 'Status')}\r\n{''.join(lines)}\r\n"
    return head.encode("latin-1") + body


class Web(socketserver.ThreadingTCPServer):
    """A loopback web server and proxy. Set `crawl.proxy` to `proxy`.

    It also answers direct requests, by their Host header. An answer is the bytes to send, or a
    function of the `Request` that returns them. Such a function may instead yield pieces, and the
    connection is then closed after the last. A known site answers 404 for an unknown path, and any
    other host 502.
    """

    allow_reuse_address = daemon_threads = True
    request_queue_size = 1024

    def __init__(self, address="127.0.0.1", port=0):
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, port), _Connection)
        self.port = self.server_address[1]
        self.proxy = f"http://127.0.0.1:{self.port}"
        self.answers = {}
        self.sites = {}
        self.log = []
        self.authority, self._certificates = trustme.CA(), {}
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_exception):
        self.shutdown()
        self.server_close()

    def answer(self, url, answer):
        self.answers[url] = answer
        self.sites.setdefault(_origin(url), response("Not found", 404))

    def page(self, url, body=b"", **details):
        self.answer(url, response(body, **details))

    def redirect(self, url, target, status=301):
        self.page(url, status=status, headers={"Location": target})

    def site(self, origin, answer):
        """Answer for every path of `http://host` that has no answer of its own."""
        self.sites[_origin(origin)] = answer

    def folder(self, origin, folder: Path):
        def serve(request):
            path = folder / unquote(urlsplit(request.url).path).lstrip("/")
            path = path / "index.html" if path.is_dir() else path
            if not path.is_file():
                return response("Not found", 404)
            kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
            return response(path.read_bytes(), type=kind)

        self.site(origin, serve)

    @property
    def asked(self):
        """The URLs requested, in order."""
        return [request.url for request in self.log]

    def tls(self, host):
        """A certificate for `host`, from an authority that only `trusted_web` trusts."""
        if host not in self._certificates:
            # Chromium accepts a bad certificate only if it gets the same one on its second try.
            self._certificates.setdefault(host, self.authority.issue_cert(host))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._certificates[host].configure_cert(context)
        return context


def _origin(url):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


class _Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    scheme = "http"

    def handle(self):
        with suppress(OSError), self.request:
            while (request := self._read()) and self._answer(request):
                pass
        self.connection.close()

    def _read(self):
        lines = []
        while (line := self.rfile.readline()).strip():
            lines.append(line)
        if not lines:
            return None
        method, target, *_ = lines[0].decode("latin-1").split()
        if method == "CONNECT":
            return self._read() if self._tunnel(target) else None
        fields = (field.decode("latin-1").partition(":") for field in lines[1:])
        headers = {name.lower(): value.strip() for name, _, value in fields}
        url = f"{self.scheme}://{headers.get('host')}{target}" if target[0] == "/" else target
        body = self.rfile.read(int(headers.get("content-length", 0)))
        raw = b"".join(lines) + line + body
        return Request(url, headers, raw, time.monotonic(), method=method, body=body)

    def _tunnel(self, target):
        if f"https://{target.removesuffix(':443')}" not in self.server.sites:
            self.connection.sendall(response("No such site", 502))
            return False
        self.connection.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
        context = self.server.tls(target.rpartition(":")[0])
        self.connection = context.wrap_socket(self.connection, server_side=True)
        self.rfile, self.scheme = self.connection.makefile("rb"), "https"
        return True

    def _answer(self, request):
        web = self.server
        web.log.append(request)
        answer = web.answers.get(request.url) or web.sites.get(_origin(request.url))
        answer = answer(request) if callable(answer) else answer or response("No such site", 502)
        whole = isinstance(answer, bytes)
        for piece in [answer] if whole else answer:
            # Set before sending, so that it precedes whatever the client does next.
            request.finished = time.monotonic()
            self.connection.sendall(piece)
        return whole


def endless(start, piece, pause=0.0):
    """An answer whose body never ends."""

    def answer(request):
        yield start
        while True:
            time.sleep(pause)
            yield piece

    return answer
