"""Asynchronous DNS, with a cache that remembers failures too."""

import asyncio
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cachetools import FIFOCache

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.result import FetchError

if TYPE_CHECKING:
    from aiodns import DNSResolver

_MAX_NAMES = 50_000
_MAX_QUERIES = 1000
_TIMEOUT = 10
# Seconds to cache. A site's own TTL is often far shorter than its crawl.
_MIN_TTL, _MAX_TTL = 300, 6 * 3600
_FAILURE_TTL = {FetchFailure.NO_SUCH_HOST: 3600, FetchFailure.DNS: 10}
# ARES_AI_NOSORT: to sort the addresses, c-ares would open a socket towards each.
_UNSORTED = 1 << 7


@dataclass(frozen=True, slots=True)
class _CacheEntry:
    expires: float
    addresses: tuple[str, ...] = ()
    failure: FetchFailure | None = None
    detail: str = ""


class Resolver:
    """Resolves host names. Concurrent lookups of one name share a query."""

    def __init__(self, servers: Sequence[str]) -> None:
        self._servers = servers
        self._channel: DNSResolver | None = None
        self._cache: FIFOCache[str, _CacheEntry] = FIFOCache(_MAX_NAMES)
        self._pending: dict[str, asyncio.Task[_CacheEntry]] = {}
        self._slots = asyncio.Semaphore(_MAX_QUERIES)

    async def resolve(self, host: str) -> tuple[str, ...]:
        """The host's addresses, IPv4 first. Raises `FetchError` if it has none."""
        entry = self._cache.get(host)
        if entry is None or entry.expires < time.monotonic():
            if host not in self._pending:
                self._pending[host] = asyncio.create_task(self._query_and_cache(host))
            entry = await asyncio.shield(self._pending[host])
        if entry.failure:
            raise FetchError(entry.failure, entry.detail)
        return entry.addresses

    def forget_failure(self, host: str) -> None:
        if (entry := self._cache.get(host)) and entry.failure:
            del self._cache[host]

    async def close(self) -> None:
        for task in self._pending.values():
            task.cancel()
        if self._channel:
            await self._channel.close()

    async def _query_and_cache(self, host: str) -> _CacheEntry:
        try:
            async with self._slots:
                entry = await self._query(host)
        finally:
            del self._pending[host]
        self._cache[host] = entry
        return entry

    async def _query(self, host: str) -> _CacheEntry:
        import pycares
        from aiodns import DNSResolver, error

        # No search domains: a dead `a.pt` must not turn into `a.pt.library.example`.
        self._channel = self._channel or DNSResolver(
            self._servers, flags=pycares.ARES_FLAG_NOSEARCH, tries=6
        )
        try:
            async with asyncio.timeout(_TIMEOUT):
                found = await self._channel.getaddrinfo(
                    host, type=socket.SOCK_STREAM, flags=_UNSORTED
                )
        except TimeoutError:
            return _failed(FetchFailure.DNS, "the name server did not answer")
        except error.DNSError as exception:
            code, detail = exception.args
            is_final = code in (error.ARES_ENOTFOUND, error.ARES_ENODATA, error.ARES_EBADNAME)
            return _failed(FetchFailure.NO_SUCH_HOST if is_final else FetchFailure.DNS, detail)
        if not found.nodes:
            return _failed(FetchFailure.NO_SUCH_HOST, "the name has no address")
        # In a fixed order, so that sites which share servers also share one address limit.
        addresses = sorted({node.addr[0].decode() for node in found.nodes}, key=_ipv4_first)
        ttl = min(max(min(node.ttl for node in found.nodes), _MIN_TTL), _MAX_TTL)
        return _CacheEntry(time.monotonic() + ttl, tuple(addresses))


def _ipv4_first(address: str) -> tuple[bool, str]:
    return ":" in address, address


def _failed(failure: FetchFailure, detail: str) -> _CacheEntry:
    return _CacheEntry(time.monotonic() + _FAILURE_TTL[failure], failure=failure, detail=detail)
