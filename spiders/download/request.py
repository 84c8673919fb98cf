"""The bytes that we send."""

import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self
from urllib.parse import quote, unquote_to_bytes, urlsplit

from archiver import __version__

_URL = re.compile(r"(https?)://(?:[^/?#]*@)?((\[[^\]]*\]|[^/:?#]*)(?::(\d+))?)([^#]*)")
_VISIBLE = bytes(range(0x21, 0x7F))
_NOT_VISIBLE = re.compile(r"[^!-~]")
_NOT_IN_A_HEADER = re.compile(r"[^\t -~\x80-\xff]")


class Target(NamedTuple):
    """The parts of a normal URL. A user name and password in it are left out, and never sent."""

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


@dataclass(frozen=True, slots=True)
class Proxy:
    host: str
    port: int
    #: A whole header line, or nothing.
    authorization: bytes

    @classmethod
    def at(cls, url: str) -> Self:
        parts = urlsplit(url)
        header = b""
        if parts.username is not None:
            secret = unquote_to_bytes(f"{parts.username}:{parts.password or ''}")
            header = b"Proxy-Authorization: Basic %s\r\n" % b64encode(secret)
        return cls(parts.hostname or "", parts.port or 80, header)

    def authorize(self, request: bytes) -> bytes:
        """The request to send. The one to record is the one without the password."""
        return request[:-2] + self.authorization + b"\r\n"


def user_agent(contact: str) -> str:
    return f"archiver/{__version__} (+{quote(contact, safe=_VISIBLE + b' ')})"


def get_request(
    target: Target, agent: str, headers: Iterable[tuple[str, str]], *, to_proxy: bool
) -> bytes:
    origin = f"{target.scheme}://{target.authority}" if to_proxy else ""
    # Values may come from an archived response, such as its ETag.
    more = "".join(f"{name}: {_NOT_IN_A_HEADER.sub('', value)}\r\n" for name, value in headers)
    # Only gzip is asked for, since every replay tool can read it.
    return (
        f"GET {origin}{target.path} HTTP/1.1\r\nHost: {target.authority}\r\n"
        f"User-Agent: {agent}\r\nAccept: */*\r\nAccept-Encoding: gzip\r\n{more}\r\n"
    ).encode("latin-1")


def connect_request(target: Target, agent: str) -> bytes:
    place = f"[{target.host}]" if ":" in target.host else target.host
    place += f":{target.port}"
    return f"CONNECT {place} HTTP/1.1\r\nHost: {place}\r\nUser-Agent: {agent}\r\n\r\n".encode()
