"""What the recording proxy sends to Chromium. The exchange that is archived is never changed."""

import asyncio
import weakref
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Self

from werkzeug.http import parse_range_header

from archiver.http.body import decode
from spiders.browser.request import BrowserRequest, Headers
from spiders.fetch.result import HttpExchange

#: A longer body is kept in a file.
IN_MEMORY = 256 * 1024
_PIECE = 256 * 1024
#: Framing, which we write ourselves, and headers that would have Chromium make requests of its
#: own, ask for a password, or treat later pages differently.
_DROPPED = frozenset({
    "connection", "keep-alive", "proxy-connection", "transfer-encoding", "content-encoding",
    "content-length", "accept-ranges", "upgrade", "alt-svc", "nel", "report-to",
    "reporting-endpoints", "www-authenticate", "proxy-authenticate", "strict-transport-security",
    "clear-site-data", "cache-control",
})  # fmt: skip
#: Chromium then submits no form, and opens no pop-up, dialog or download, in any frame.
_SANDBOX = "sandbox allow-scripts allow-same-origin allow-presentation allow-orientation-lock"
_STATIC_TYPES = ("image/", "font/", "video/", "audio/", "text/css", "application/wasm")


class ProxyResponse:
    """A decoded copy of a response, which can be sent any number of times, whole or in ranges."""

    def __init__(
        self, status: int, headers: Headers = (), body: IO[bytes] | None = None, mime: str = ""
    ) -> None:
        self.status, self._headers, self._body = status, headers, body or BytesIO()
        self.size = self._body.tell()
        #: Whether it is a file that does not depend on the visitor's cookies.
        self.is_static = status == 200 and (
            mime.startswith(_STATIC_TYPES) or "javascript" in mime or "font" in mime
        )
        self.has_login = False
        #: Only while a login form is being filled in.
        self.allows_forms = False
        # The cache, a visit and a connection may each be the last to hold it.
        weakref.finalize(self, self._body.close)

    @classmethod
    async def of(cls, exchange: HttpExchange, scratch: Path) -> Self:
        head = exchange.head
        body = SpooledTemporaryFile(IN_MEMORY, dir=str(scratch))  # noqa: SIM115
        for piece in decode(head, exchange.pieces()):
            body.write(piece)
            if body.tell() > IN_MEMORY:
                await asyncio.sleep(0)
        dropped = _DROPPED
        if exchange.request.startswith(b"HEAD "):
            dropped -= {"content-length"}
        headers = tuple(field for field in head.headers if field[0].lower() not in dropped)
        response = cls(exchange.status, headers, body, head.mime)
        response.has_login = exchange.has_login
        # Cached, a picture from behind a login could be shown in another site's screenshot.
        response.is_static &= not (exchange.has_login and head.mime.startswith(("image", "video")))
        return response

    def encode(self, request: BrowserRequest) -> Iterator[bytes]:
        """The bytes that answer `request`."""
        status, start, end = self.status, 0, self.size
        headers = [*self._headers, ("Accept-Ranges", "bytes")]
        if status == 200 and (wanted := parse_range_header(request.header("range"))):
            span = wanted.range_for_length(self.size)
            # A suffix that is longer than the body asks for all of it.
            if span or wanted.ranges[0][0] >= self.size:
                status, (start, end) = (206, span) if span else (416, (0, 0))
                sent = f"{start}-{end - 1}" if span else "*"
                headers.append(("Content-Range", f"bytes {sent}/{self.size}"))
        if request.is_navigation:
            headers.append(
                ("Content-Security-Policy", _SANDBOX + " allow-forms" * self.allows_forms)
            )
        headers.append(("Cache-Control", self._cache_control(request, status)))
        if request.method == "HEAD":
            end = start
        else:
            headers.append(("Content-Length", str(end - start)))
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers)
        yield f"HTTP/1.1 {status} \r\n{lines}\r\n".encode("latin-1")
        for offset in range(start, end, _PIECE):
            self._body.seek(offset)
            yield self._body.read(min(_PIECE, end - offset))

    def _cache_control(self, request: BrowserRequest, status: int) -> str:
        if request.is_navigation or status == 206:
            return "no-store"
        if self.is_static and status == 200:
            # Chromium reuses the compiled form of a script that it has cached.
            return "max-age=86400"
        # With no-store, a `fetch` stays pending for as long as the page leaves its body unread.
        return "no-store" if self.has_login else "no-cache"
