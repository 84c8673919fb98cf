"""Client addresses behind reverse proxies, and the rate limit for each client."""

import ipaddress
import math
import mmap
import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from wsgiref.types import WSGIEnvironment

from archiver.model.rules import Visitor

Address = ipaddress.IPv4Address | ipaddress.IPv6Address

#: In the Via header of the requests that one archiver sends to another for its visitors.
FEDERATION_VIA = "archiver-federation"
#: Prefixes of the headers that proxies, load balancers and CDNs add, in WSGI's spelling.
_PROXY_HEADERS = tuple(
    "HTTP_" + name.upper().replace("-", "_")
    for name in (
        *("Forwarded", "Via", "CDN-Loop", "X-Forwarded", "X-Original", "X-Real-IP", "Client-IP"),
        *("X-Client-IP", "X-Cluster-Client-IP", "True-Client-IP", "CF-Connecting-IP"),
        *("Fastly-Client-IP", "X-Envoy-", "X-Varnish", "X-ARR-"),
    )
)


@dataclass(frozen=True, slots=True)
class ClientAddress:
    """Where a request came from, as far as that is known."""

    #: The key of the rate limit. None if a proxy sent an invalid address.
    address: Address | None
    #: On this machine, and not forwarded for another address.
    is_local: bool = False
    #: False if the address may be a proxy's, or comes from a proxy that is not trusted.
    is_verified: bool = True

    @property
    def visitor(self) -> Visitor:
        """Only a verified address can be in a reading room."""
        return Visitor(str(self.address) if self.address and self.is_verified else None)


class TrustedProxies:
    """Finds a request's client, trusting X-Forwarded-For only from the listed proxies."""

    def __init__(self, networks: Iterable[str]) -> None:
        self._networks = [ipaddress.ip_network(network) for network in networks]

    def client_of(self, environ: WSGIEnvironment) -> ClientAddress:
        client = self.client(environ.get("REMOTE_ADDR", ""), environ.get("HTTP_X_FORWARDED_FOR"))
        is_unnamed = "HTTP_X_FORWARDED_FOR" not in environ and _is_forwarded(environ)
        # Another archive's server may stand in our reading room, but its visitors do not.
        if is_unnamed or is_from_another_archive(environ):
            return replace(client, is_verified=False)
        return client

    def client(self, peer: str, forwarded_for: str | None) -> ClientAddress:
        address = _parse(peer)
        is_local = address is not None and address.is_loopback
        if forwarded_for is None:
            return ClientAddress(address, is_local, is_verified=not self._trusts(address))
        hops = [hop.strip()[:64] for hop in forwarded_for.split(",")]
        if not self._trusts(address):
            # Local clients have no rate limit to evade, so their header can name the client.
            return ClientAddress(_parse(hops[-1]) if is_local else address, is_verified=False)
        # Each proxy appends its own peer. If hops are left, the last one read is a proxy too.
        while hops and self._trusts(address):
            address = _parse(hops.pop())
        return ClientAddress(address, is_verified=not hops)

    def _trusts(self, address: Address | None) -> bool:
        return address is not None and any(address in network for network in self._networks)


def is_from_another_archive(environ: WSGIEnvironment) -> bool:
    return FEDERATION_VIA in environ.get("HTTP_VIA", "")


def _is_forwarded(environ: WSGIEnvironment) -> bool:
    # With no configuration nginx adds no header, but it speaks HTTP/1.0, which no browser does.
    is_http_1_0 = environ.get("SERVER_PROTOCOL") == "HTTP/1.0"
    return is_http_1_0 or any(name.startswith(_PROXY_HEADERS) for name in environ)


@lru_cache(maxsize=4096)
def _parse(text: str) -> Address | None:
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


class RateLimit:
    """A leaky bucket for each client, which holds the requests of one period.

    The table is shared with the processes forked after it is made. Its size is fixed, so two
    clients in a million share a slot. It has no lock, so a race can allow one extra request.
    """

    _SLOTS = 1 << 20

    def __init__(self, requests: int, seconds: int = 60) -> None:
        self._period, self._interval = seconds, seconds / requests if requests else 0
        self._empty_at = memoryview(mmap.mmap(-1, 8 * self._SLOTS)).cast("d")

    def wait(self, client: ClientAddress) -> int:
        """Count a request and return 0, or refuse it and return the seconds to wait."""
        if client.is_local or not self._interval:
            return 0
        # One subscriber holds a whole /64 of IPv6.
        slot = hash(client.address.packed[:8] if client.address else b"") % self._SLOTS
        now = time.monotonic()
        backlog = max(self._empty_at[slot] - now, 0) + self._interval
        if backlog > self._period:
            return math.ceil(backlog - self._period)
        self._empty_at[slot] = now + backlog
        return 0
