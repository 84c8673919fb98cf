"""Asynchronous DNS, with a cache that remembers failures too."""

import asyncio
import socket
import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.result import FetchError

if TYPE_CHECKING:
    from aiodns import DNSResolver

_MAX_NAMES = 50_000
_MAX_QUERIES = 1000
_TIMEOUT = 10
# Seconds to remember. A site's own time-to-live is often far shorter than its crawl.
_LEAST_TTL, _MOST_TTL = 300, 6 * 3600
_FAILURE_TTL = {FetchFailure.NO_SUCH_HOST: 3600, FetchFailure.DNS: 10}
# ARES_AI_NOSORT: to sort the addresses, c-ares would open a socket towards each.
_UNSORTED = 1 << 7


@dataclass(frozen=True, slots=True)
class _Entry:
    expires: float
    addresses: tuple[str, ...] = ()
    failure: FetchFailure | None = None
    detail: str = ""


class Resolver:
    def __init__(self, servers: Sequence[str]) -> None:
        self._servers = servers
        self._channel: DNSResolver | None = None
        self._cache: OrderedDict[str, _Entry] = OrderedDict()
        self._asking: dict[str, asyncio.Task[_Entry]] = {}
        self._room = asyncio.Semaphore(_MAX_QUERIES)

    async def resolve(self, host: str) -> tuple[str, ...]:
        """The host's addresses, IPv4 first. Raises `FetchError` if it has none."""
        entry = self._cache.get(host)
        if entry is None or entry.expires < time.monotonic():
            if host not in self._asking:
                self._asking[host] = asyncio.create_task(self._learn(host))
            entry = await asyncio.shield(self._asking[host])
        if entry.failure:
            raise FetchError(entry.failure, entry.detail)
        return entry.addresses

    def forget_failure(self, host: str) -> None:
        if (entry := self._cache.get(host)) and entry.failure:
            del self._cache[host]

    async def close(self) -> None:
        for task in self._asking.values():
            task.cancel()
        if self._channel:
            await self._channel.close()

    async def _learn(self, host: str) -> _Entry:
        try:
            async with self._room:
                entry = await self._ask(host)
        finally:
            del self._asking[host]
        self._cache[host] = entry
        self._cache.move_to_end(host)
        if len(self._cache) > _MAX_NAMES:
            self._cache.popitem(last=False)
        return entry

    async def _ask(self, host: str) -> _Entry:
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
        except error.DNSError as trouble:
            code, detail = trouble.args
            is_final = code in (error.ARES_ENOTFOUND, error.ARES_ENODATA, error.ARES_EBADNAME)
            return _failed(FetchFailure.NO_SUCH_HOST if is_final else FetchFailure.DNS, detail)
        if not found.nodes:
            return _failed(FetchFailure.NO_SUCH_HOST, "the name has no address")
        # In a fixed order, so that sites which share servers also share their turns.
        addresses = sorted({node.addr[0].decode() for node in found.nodes}, key=_ipv4_first)
        ttl = min(max(min(node.ttl for node in found.nodes), _LEAST_TTL), _MOST_TTL)
        return _Entry(time.monotonic() + ttl, tuple(addresses))


def _ipv4_first(address: str) -> tuple[bool, str]:
    return ":" in address, address


def _failed(failure: FetchFailure, detail: str) -> _Entry:
    return _Entry(time.monotonic() + _FAILURE_TTL[failure], failure=failure, detail=detail)
