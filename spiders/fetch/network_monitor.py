"""Distinguishes an outage of our own network, or beyond our proxy, from failures of sites.

Without this, an hour with no uplink or no name server would fail every URL in the frontier, and the
crawl would end as complete.
"""

import asyncio
import random
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence

from cachetools import FIFOCache

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.guard import literal_address
from spiders.fetch.request import RequestTarget
from spiders.fetch.resolver import Resolver
from spiders.fetch.result import FetchError

#: The latest servers to respond are probed. Fewer than the minimum might all be down by chance.
_MAX_SERVERS, _MIN_SERVERS = 8, 3
#: How long to collect failures, to wait for any response, and to wait for one probe.
_COLLECT_SECONDS, _WAIT_SECONDS, _PROBE_SECONDS = 0.5, 1, 3

#: Whether a server can be reached now, given the server, a URL on it, and whether others respond.
Probe = Callable[[str, RequestTarget, bool], Awaitable[bool]]


class NetworkMonitor:
    """Decides whether a failure is part of an outage.

    A server is identified by its IP address, or through a proxy by its registered domain. An outage
    that is only likely is assumed for `max_unconfirmed` seconds, so that a crawl of dead sites
    ends.
    """

    def __init__(self, probe: Probe, max_unconfirmed: float) -> None:
        self._probe, self._max_unconfirmed = probe, max_unconfirmed
        self._servers: FIFOCache[str, RequestTarget] = FIFOCache(_MAX_SERVERS)
        self._responses = 0
        #: The first few servers that have failed since the last response, and when that began.
        self._failed: set[str] = set()
        self._failing_since = 0.0
        self._next_check: asyncio.Task[bool] | None = None
        self._checks: set[asyncio.Task[bool]] = set()

    @property
    def has_responses(self) -> bool:
        return self._responses > 0

    @property
    def has_enough_servers(self) -> bool:
        """Whether enough servers have answered to be certain of an outage."""
        return len(self._servers) >= _MIN_SERVERS

    def note_response(self, server: str, target: RequestTarget) -> None:
        self._responses += 1
        self._failed.clear()
        self._servers[server] = target

    async def is_down(self, server: str, *, was_working: bool, will_retry: bool) -> bool:
        """Call after a failure. `was_working` says that the site could be reached before."""
        if not self._failed:
            self._failing_since = time.monotonic()
        if len(self._failed) < _MIN_SERVERS:
            self._failed.add(server)
        if (
            not self.has_enough_servers
            and time.monotonic() - self._failing_since > self._max_unconfirmed
        ):
            return False
        # A single dead site justifies probes only if this is its URL's last try.
        if not was_working and (will_retry or self._servers.keys() <= {server}):
            if not self.has_responses:
                await asyncio.sleep(_COLLECT_SECONDS)
            if len(self._failed) < _MIN_SERVERS:
                return False
        if (check := self._next_check) is None:
            check = self._next_check = asyncio.create_task(self._check())
            self._checks.add(check)
            check.add_done_callback(self._checks.discard)
        return await asyncio.shield(check)

    def close(self) -> None:
        for check in self._checks:
            check.cancel()

    async def _check(self) -> bool:
        """Probe the known servers. Only responses that come after the failures count."""
        await asyncio.sleep(_COLLECT_SECONDS)
        self._next_check, before = None, self._responses
        await asyncio.sleep(_WAIT_SECONDS)
        servers = list(self._servers.items())
        random.shuffle(servers)
        for server, target in servers:
            if await self._probe(server, target, self._responses != before):
                self._failed.clear()
                return False
        return bool(servers) or self._responses == before


class DirectProbes:
    """Network probes that send no HTTP request, and so need no politeness delay."""

    def __init__(self, dns_servers: Sequence[str]) -> None:
        self._dns_servers = dns_servers

    async def can_reach(self, address: str, target: RequestTarget, others_respond: bool) -> bool:
        try:
            async with asyncio.timeout(_PROBE_SECONDS):
                # Responses from hosts in the DNS cache do not show that the name server works.
                if not (literal_address(target.host) or await self._can_look_up(target.host)):
                    return False
                if not others_respond:
                    loop = asyncio.get_running_loop()
                    opened = await loop.create_connection(asyncio.Protocol, address, target.port)
                    opened[0].close()
        except OSError:
            return False
        return True

    async def can_resolve_in_tld(self, host: str) -> bool:
        """Whether the name server answers for a random, uncached name in the host's TLD."""
        tld = host.rstrip(".").rpartition(".")[2]
        return await self._can_look_up(f"{secrets.token_hex(12)}.{tld}")

    async def _can_look_up(self, host: str) -> bool:
        # A new resolver, since c-ares has a cache of its own that pycares cannot turn off.
        resolver = Resolver(self._dns_servers)
        try:
            await resolver.resolve(host)
        except FetchError as error:
            return error.failure is not FetchFailure.DNS
        finally:
            await resolver.close()
        return True
