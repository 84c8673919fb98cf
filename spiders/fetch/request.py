"""Builds the bytes of HTTP requests."""

import re
from base64 import b64encode
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import quote, unquote_to_bytes, urlsplit

from archiver.http.head import head_length

_URL = re.compile(r"(https?)://(?:[^/?#]*@)?((\[[^\]]*\]|[^/:?#]*)(?::(\d+))?)([^#]*)")
_VISIBLE = bytes(range(0x21, 0x7F))
_NOT_VISIBLE = re.compile(r"[^!-~]")
_NOT_IN_A_HEADER = re.compile(r"[^\t -~\x80-\xff]")
#: As in the Fetch standard, a longer Referer is cut to its origin.
_MAX_REFERER = 4096
_MAX_LANGUAGES = 8

#: Heritrix's default. It names no newer image format, so that servers send their originals.
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
STANDARD_HEADER_NAMES = frozenset({"user-agent", "accept", "accept-language", "accept-encoding"})


class RequestTarget(NamedTuple):
    """The parts of a normalized URL, without any user name and password."""

    scheme: str
    #: As the Host header has it.
    authority: str
    #: Without the brackets of an IPv6 address.
    host: str
    port: int
    path: str

    @classmethod
    def of(cls, url: str) -> Self:
        if _NOT_VISIBLE.search(url):
            url = quote(url, safe=_VISIBLE, errors="surrogateescape")
        if not (parts := _URL.match(url)):
            raise ValueError(f"{url!r} is not an http or https URL in its normal form")
        scheme, authority, host, port, path = parts.groups()
        number = int(port) if port else 443 if scheme == "https" else 80
        return cls(scheme, authority, host.strip("[]"), number, path or "/")

    @property
    def origin(self) -> str:
        return f"{self.scheme}://{self.authority}"


@dataclass(frozen=True, slots=True)
class Proxy:
    """The address and credentials of `crawl.proxy`."""

    host: str
    port: int
    #: A complete header line, or empty bytes.
    authorization: bytes

    @classmethod
    def from_url(cls, url: str) -> Self:
        parts = urlsplit(url)
        header = b""
        if parts.username is not None:
            secret = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            header = b"Proxy-Authorization: Basic %s\r\n" % b64encode(secret)
        return cls(parts.hostname or "", parts.port or 80, header)


def with_secrets(request: bytes, secret_headers: bytes) -> bytes:
    """The request to send, with these headers added. The one to record is without them."""
    return request.replace(b"\r\n\r\n", b"\r\n%s\r\n" % secret_headers, 1)


def with_headers(request: bytes, headers: Mapping[str, str]) -> bytes:
    """The request with these headers, in place of any that have their names."""
    rest = without_header_lines(request, {name.lower().encode() for name in headers})
    lines = header_lines(headers.items()).encode("latin-1")
    return with_secrets(rest, lines) if lines else rest


def without_header_lines(message: bytes, lowercase_names: Collection[bytes]) -> bytes:
    """A request, or a response's head, without these headers. All its other bytes stay."""
    if not lowercase_names:
        return message
    names = b"|".join(map(re.escape, sorted(lowercase_names)))
    # With the lines that continue it.
    line = re.compile(rb"(?<=[\r\n])(?:%s)[ \t]*:.*(?:\n[ \t].*)*\n?" % names, re.I)
    end = head_length(message) or len(message)
    return line.sub(b"", message[:end]) + message[end:]


def header_value(request: bytes, name: str) -> str | None:
    lines = request.partition(b"\r\n\r\n")[0].decode("latin-1").split("\r\n")[1:]
    fields = (line.partition(":") for line in lines)
    return next((value.strip() for key, _, value in fields if key.lower() == name.lower()), None)


def user_agent(name: str, contact: str) -> str:
    return f"{name} (+{quote(contact, safe=_VISIBLE + b' ')})"


def standard_headers(agent: str, languages: Sequence[str]) -> str:
    """The header lines of every request. Only gzip is asked for: every replay tool reads it."""
    lines = f"User-Agent: {agent}\r\nAccept: {_ACCEPT}\r\n"
    if languages:
        first, *others = languages[:_MAX_LANGUAGES]
        ranked = [f"{language};q=0.{9 - rank}" for rank, language in enumerate(others)]
        # With `*`, a site that has none of them sends what it has, and not a 406.
        accepted = _NOT_IN_A_HEADER.sub("", ",".join([first, *ranked, "*;q=0.1"]))
        lines += f"Accept-Language: {accepted}\r\n"
    return lines + "Accept-Encoding: gzip\r\n"


def without_headers(lines: str, lowercase_names: Container[str]) -> str:
    return "".join(
        f"{line}\r\n"
        for line in lines.split("\r\n")
        if line and line.partition(":")[0].lower() not in lowercase_names
    )


def referer(source: RequestTarget, target: RequestTarget, *, is_private: bool) -> str | None:
    """The Referer for a link. Other sites learn only the origin of a private page."""
    if source.scheme == "https" and target.scheme == "http":
        return None
    is_hidden = is_private and source.origin != target.origin
    return source.origin + ("/" if is_hidden or len(source.path) > _MAX_REFERER else source.path)


def header_lines(headers: Iterable[tuple[str, str]]) -> str:
    # Values may come from the web, such as an archived ETag, and must not start another header.
    return "".join(f"{name}: {_NOT_IN_A_HEADER.sub('', value)}\r\n" for name, value in headers)


def get_request(
    target: RequestTarget, standard: str, headers: Iterable[tuple[str, str]], *, to_proxy: bool
) -> bytes:
    origin = target.origin if to_proxy else ""
    extra = header_lines(headers)
    start = f"GET {origin}{target.path} HTTP/1.1\r\nHost: {target.authority}\r\n"
    return f"{start}{standard}{extra}\r\n".encode("latin-1")


def connect_request(target: RequestTarget, agent: str) -> bytes:
    authority = f"[{target.host}]" if ":" in target.host else target.host
    authority += f":{target.port}"
    return (
        f"CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\nUser-Agent: {agent}\r\n\r\n".encode()
    )
