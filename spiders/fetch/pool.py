"""The connection pool: opens connections, and keeps idle ones for reuse."""

import asyncio
import errno
import os
import resource
import ssl
import time
from collections import OrderedDict
from typing import NamedTuple

from cachetools import FIFOCache

from archiver.model.crawl_log import FetchFailure
from archiver.settings.fetching import FetchSettings
from spiders.fetch.connection import HttpConnection
from spiders.fetch.dead_addresses import DeadAddresses
from spiders.fetch.limits import BandwidthLimit
from spiders.fetch.request import Proxy, RequestTarget, connect_request, with_secrets
from spiders.fetch.result import FetchError
from spiders.fetch.tls import OBSOLETE_REASONS

# An idle connection occupies one of the server's workers.
_IDLE_SECONDS = 15
_CONNECT_SECONDS = 20
_READ_SIZE = 256 * 1024
_MAX_REMEMBERED = 10_000
_RESERVED_FILES = 128
#: The detail of a failure where the server refused the connection.
REFUSED = os.strerror(errno.ECONNREFUSED)


class Route(NamedTuple):
    """Requests with the same route can share a connection.

    It names the site, because some load balancers route a whole connection by its first request.
    """

    address: str
    port: int
    scheme: str
    authority: str


class ConnectionPool:
    """Holds at most `size` sockets, as long as no more than that are in use at a time."""

    def __init__(self, settings: FetchSettings, proxy: Proxy | None, agent: str) -> None:
        self.size = _max_connections(settings.connections)
        self.bandwidth = BandwidthLimit(settings.max_bandwidth) if settings.max_bandwidth else None
        self.dead = DeadAddresses()
        self._proxy, self._agent = proxy, agent
        self._timeout = min(settings.stall_timeout, settings.timeout)
        read_size = max(settings.max_bandwidth // 20, 1024) if self.bandwidth else _READ_SIZE
        self._buffer = memoryview(bytearray(min(read_size, _READ_SIZE)))
        self._in_use = 0
        self._idle: dict[Route, dict[HttpConnection, None]] = {}
        self._idle_since: OrderedDict[HttpConnection, tuple[Route, float]] = OrderedDict()
        self._idle_timer: asyncio.TimerHandle | None = None
        self._tls_notes: FIFOCache[Route, str] = FIFOCache(_MAX_REMEMBERED)

    def reuse(self, route: Route) -> HttpConnection | None:
        while idle := self._idle.get(route):
            connection = next(reversed(idle))
            self._remove_idle(connection)
            if connection.is_open:
                self._in_use += 1
                return connection
        return None

    async def open(self, route: Route, target: RequestTarget) -> HttpConnection:
        """A new connection, with its tunnel and TLS. Raises `FetchError`."""
        self._in_use += 1
        while self._idle_since and self._in_use + len(self._idle_since) > self.size:
            self._close_oldest()
        try:
            return await self._open_with_tls_fallback(route, target)
        except BaseException:
            self._in_use -= 1
            raise

    def release(self, route: Route, connection: HttpConnection, *, keep: bool) -> None:
        self._in_use -= 1
        if not (keep and connection.is_open):
            connection.close()
            return
        self._idle.setdefault(route, {})[connection] = None
        self._idle_since[connection] = route, time.monotonic()
        if self._idle_timer is None:
            self._close_stale()

    def close(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        while self._idle_since:
            self._close_oldest()

    async def _open_with_tls_fallback(self, route: Route, target: RequestTarget) -> HttpConnection:
        """Verify TLS if possible. A site with invalid TLS is still archived, with a note."""
        if note := self._tls_notes.get(route):
            return await self._open_unverified(route, target, note)
        for is_last_try in (False, True):
            try:
                return await self._open(route, target, verify=True)
            except ssl.SSLError as error:
                note = _tls_defect(error)
            connection = await self._open_unverified(route, target, note or "unverified-tls")
            if note or connection.has_obsolete_tls:
                self._tls_notes[route] = note or "obsolete-tls"
                connection.notes = (self._tls_notes[route],)
                break
            if not is_last_try:
                # The handshake was only dropped, so the certificate can still be checked.
                connection.close()
        return connection

    async def _open_unverified(
        self, route: Route, target: RequestTarget, note: str
    ) -> HttpConnection:
        try:
            connection = await self._open(route, target, verify=False)
        except ssl.SSLError as error:
            raise FetchError(
                FetchFailure.TLS, getattr(error, "reason", None) or str(error)
            ) from None
        connection.notes = (note,)
        return connection

    async def _open(self, route: Route, target: RequestTarget, *, verify: bool) -> HttpConnection:
        connection = await self._connect(route)
        if route.scheme == "http":
            return connection
        try:
            async with asyncio.timeout(self._timeout):
                if self._proxy:
                    await self._tunnel(connection, self._proxy, target)
                await connection.start_tls(target.host, verify=verify)
        except BaseException as error:
            connection.close()
            if isinstance(error, TimeoutError):
                raise FetchError(FetchFailure.TIMEOUT, "no TLS handshake") from None
            if isinstance(error, UnicodeError) or type(error) is ValueError:
                raise FetchError(FetchFailure.TLS, "TLS cannot carry this host name") from None
            raise
        return connection

    async def _connect(self, route: Route) -> HttpConnection:
        connection = HttpConnection(self._buffer, self.bandwidth)
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(min(self._timeout, _CONNECT_SECONDS)):
                await loop.create_connection(lambda: connection, route.address, route.port)
        except OSError as error:
            number = error.errno or 0
            detail = os.strerror(number) if number > 0 else str(error) or "Connection timed out"
            # A refusal takes no time, so there is nothing to save by remembering it.
            if detail != REFUSED:
                self.dead.failed(route.address, route.port, detail)
            raise FetchError(
                FetchFailure.PROXY if self._proxy else FetchFailure.CONNECTION, detail
            ) from None
        self.dead.connected(route.address, route.port)
        return connection

    async def _tunnel(
        self, connection: HttpConnection, proxy: Proxy, target: RequestTarget
    ) -> None:
        request = with_secrets(connect_request(target, self._agent), proxy.authorization)
        head = await connection.tunnel(request)
        if not 200 <= (head.status or 0) < 300:
            failure = FetchFailure.PROXY if head.status == 407 else FetchFailure.TUNNEL
            raise FetchError(failure, f"the proxy answered {head.status}")

    def _remove_idle(self, connection: HttpConnection) -> None:
        route, _ = self._idle_since.pop(connection)
        del self._idle[route][connection]
        if not self._idle[route]:
            del self._idle[route]

    def _close_oldest(self) -> None:
        connection = next(iter(self._idle_since))
        self._remove_idle(connection)
        connection.close()

    def _close_stale(self) -> None:
        self._idle_timer = None
        while self._idle_since:
            _, since = next(iter(self._idle_since.values()))
            if time.monotonic() - since < _IDLE_SECONDS:
                self._idle_timer = asyncio.get_running_loop().call_later(1, self._close_stale)
                return
            self._close_oldest()


def _tls_defect(error: ssl.SSLError) -> str | None:
    """The crawl log note, if a failed handshake alone shows what is wrong with the server."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return "bad-certificate"
    return "obsolete-tls" if getattr(error, "reason", None) in OBSOLETE_REASONS else None


def _max_connections(connections: int) -> int:
    """How many connections the open-file limit allows, after raising it as needed.

    Each fetch may hold a socket and a file.
    """
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    needed = 2 * connections + _RESERVED_FILES
    if soft == resource.RLIM_INFINITY or soft >= needed:
        return connections
    allowed = needed if hard == resource.RLIM_INFINITY else min(needed, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return max((allowed - _RESERVED_FILES) // 2, 1)
