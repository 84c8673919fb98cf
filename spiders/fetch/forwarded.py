"""Requests that another program, such as a browser, has made and that we pass on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from archiver.urls import normalize
from spiders.fetch.request import RequestTarget, header_lines

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
#: RFC 9110, section 9.2.2.
_IDEMPOTENT_METHODS = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})
#: Servers answer these with 411 if they have no Content-Length, even with no body.
_METHODS_WITH_BODY = frozenset({"POST", "PUT", "PATCH"})
#: Headers that describe the caller's own connection, and those that we write ourselves.
_NOT_FORWARDED = frozenset({
    "connection", "keep-alive", "proxy-authorization", "proxy-connection", "te", "trailer",
    "transfer-encoding", "upgrade", "expect", "host", "content-length",
})  # fmt: skip


@dataclass(frozen=True, slots=True)
class ForwardedRequest:
    """A request with the caller's own method, headers and body.

    Raises `ValueError` if it cannot be written as one HTTP request.
    """

    method: str
    #: Absolute. Its path and query are sent as they are.
    url: str
    #: Latin-1 text. Their order, case and repeats are kept.
    headers: Sequence[tuple[str, str]] = ()
    #: Complete, and without chunk framing.
    body: bytes = b""

    def __post_init__(self) -> None:
        # A tunnel through `crawl.proxy` would bypass the address guard.
        if not _TOKEN.fullmatch(self.method) or self.method.upper() == "CONNECT":
            raise ValueError(f"Cannot send the method {self.method[:40]!r}.")
        for name, _ in self.headers:
            if not _TOKEN.fullmatch(name):
                raise ValueError(f"{name[:40]!r} is not a header name.")
        self.target()

    @property
    def is_idempotent(self) -> bool:
        return self.method in _IDEMPOTENT_METHODS

    def target(self) -> RequestTarget:
        """The host is normalized, because the address guard knows only that form."""
        normal, path = normalize(self.url), RequestTarget.of(self.url).path
        if normal is None or not path.startswith("/"):
            raise ValueError("The URL is not a valid http or https URL.")
        return RequestTarget.of(normal)._replace(path=path)

    def encode(self, target: RequestTarget, *, to_proxy: bool) -> bytes:
        dropped = _NOT_FORWARDED | {
            option.strip().lower()
            for name, value in self.headers
            if name.lower() == "connection"
            for option in value.split(",")
        }
        headers = [("Host", target.authority)]
        headers += [(name, value) for name, value in self.headers if name.lower() not in dropped]
        if self.body or self.method in _METHODS_WITH_BODY:
            headers.append(("Content-Length", str(len(self.body))))
        origin = target.origin if to_proxy else ""
        head = f"{self.method} {origin}{target.path} HTTP/1.1\r\n{header_lines(headers)}\r\n"
        return head.encode("latin-1") + self.body
