"""The web that the crawl benchmarks fetch: a quick loopback proxy, in a process of its own.

`python -m benchmarks.origin PORT KIND SECONDS` answers for any host, after so many seconds:

- `handbook`: the host `pt-br-2.pt` is the Debian handbook's pt-BR edition. Each page is made
  distinct by a comment that names its URL.
- `pages`: the same, with no pictures or style sheets.
- `small`: every host has ten of those pages, which link only to each other.

The path `/log` of the host `origin` gives the requests since it was last read.
"""

import asyncio
import json
import mimetypes
import re
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from benchmarks.harness import running
from tests.support.tools import TOOLS, free_port, listens, wait_until

HANDBOOK = TOOLS / "sites/usr/share/doc/debian-handbook/html"
SMALL_SITE = 10
_EMBEDS = re.compile(rb'<link rel="stylesheet"[^>]*>| (?:src|data)="[^"]*"')
_MENU = b"".join(b'<a href="/%d">%d</a>' % (n, n) for n in range(1, SMALL_SITE))


def editions() -> dict[str, str]:
    if not HANDBOOK.is_dir():
        raise SystemExit("The Debian handbook is not installed. Run: .ci/install-tools")
    return {path.name.lower(): path.name for path in sorted(HANDBOOK.iterdir())}


class Origin:
    """A handle on the running origin server."""

    def __init__(self, port: int) -> None:
        self.proxy = f"http://127.0.0.1:{port}"

    def take_log(self) -> list[tuple[str, int, float]]:
        """The URL, status and time of each request since the last call."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.proxy}/log") as answer:
            return [tuple(request) for request in json.load(answer)]


@contextmanager
def origin(kind: str, seconds: float = 0) -> Iterator[Origin]:
    port = free_port()
    with running([sys.executable, "-m", "benchmarks.origin", str(port), kind, str(seconds)]):
        wait_until(lambda: listens(port), "the origin")
        yield Origin(port)


class _Web:
    def __init__(self, kind: str) -> None:
        self.log: list[tuple[str, int, float]] = []
        self._kind, self._editions = kind, editions()
        self._file = cache(self._read)
        pages = sorted((HANDBOOK / "pt-BR").glob("*.html"))
        self._small = [_EMBEDS.sub(b"", p.read_bytes()).replace(b"href=", b"name=") for p in pages]

    def answer(self, url: str) -> bytes:
        if url == "/log":
            log, self.log = self.log, []
            return _response(200, "application/json", json.dumps(log).encode())
        host, _, path = url.removeprefix("http://").partition("/")
        if self._kind == "small":
            page = self._small[sum(url.encode()) % len(self._small)]
            found = None if path == "robots.txt" else ("text/html", page + _MENU)
        else:
            found = self._file(host.rpartition("-")[0], path or "index.html")
        self.log.append((url, 200 if found else 404, time.monotonic()))
        if found is None:
            return _response(404, "text/plain", b"Not found")
        mime, body = found
        return _response(200, mime, body + f"<!-- {url} -->".encode() * (mime == "text/html"))

    def _read(self, edition: str, path: str) -> tuple[str, bytes] | None:
        file = HANDBOOK / self._editions.get(edition, "none") / path
        if not file.is_file():
            return None
        mime, body = mimetypes.guess_type(file)[0] or "text/plain", file.read_bytes()
        return mime, _EMBEDS.sub(b"", body) if self._kind == "pages" else body


def _response(status: int, mime: str, body: bytes) -> bytes:
    head = f"HTTP/1.1 {status} Answer\r\nContent-Type: {mime}\r\nContent-Length: {len(body)}\r\n"
    return f"{head}Connection: keep-alive\r\n\r\n".encode() + body


class _Connection(asyncio.Protocol):
    def __init__(self, answer: Callable[[str], bytes], seconds: float) -> None:
        self._answer, self._seconds, self._received = answer, seconds, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        self._received += data
        if self._received.endswith(b"\r\n\r\n"):
            answer = self._answer(self._received.split(b" ", 2)[1].decode())
            self._received = b""
            if self._seconds:
                asyncio.get_running_loop().call_later(self._seconds, self._transport.write, answer)
            else:
                self._transport.write(answer)


async def serve(port: int, answer: Callable[[str], bytes], seconds: float = 0) -> None:
    """Be a proxy that gives `answer(url)` for each request, after so many seconds."""
    server = await asyncio.get_running_loop().create_server(
        lambda: _Connection(answer, seconds), "127.0.0.1", port, backlog=4096
    )
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), _Web(sys.argv[2]).answer, float(sys.argv[3])))
