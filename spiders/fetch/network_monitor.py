"""Telling an outage of our own network, or beyond our proxy, from the failures of sites.

Without this, an hour with no uplink or no name server would fail every URL in the frontier, and
the crawl would end as complete.
"""

import asyncio
import random
import secrets
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.guard import named_address
from spiders.fetch.request import RequestTarget
from spiders.fetch.resolver import Resolver
from spiders.fetch.result import FetchError

#: The servers that answered last are probed. Fewer than `_ENOUGH` might all be down by chance.
_MOST_SERVERS, _ENOUGH = 8, 3
#: Seconds for which failures are gathered, for which an answer is awaited, and for one probe.
_GATHERING, _LISTENING, _PROBE = 0.5, 1, 3

#: Whether a server can be reached now, given its place, a URL of it, and whether others answer.
Probe = Callable[[str, RequestTarget, bool], Awaitable[bool]]


class NetworkMonitor:
    """Decides whether a failure is part of an outage.

    A server's place is its address, or through a proxy its registered domain. Where an outage is
    only likely, it is assumed for `longest_doubt` seconds, so that a crawl of dead sites ends.
    """

    def __init__(self, probe: Probe, longest_doubt: float) -> None:
        self._probe, self._longest_doubt = probe, longest_doubt
        self._servers: OrderedDict[str, RequestTarget] = OrderedDict()
        self._answers = 0
        #: The first few places that have failed since the last answer, and when that began.
        self._failed: set[str] = set()
        self._failing_since = 0.0
        self._coming_check: asyncio.Task[bool] | None = None
        self._checks: set[asyncio.Task[bool]] = set()

    @property
    def has_heard(self) -> bool:
        return self._answers > 0

    @property
    def is_known(self) -> bool:
        """Whether enough servers have answered to be certain of an outage."""
        return len(self._servers) >= _ENOUGH

    def heard(self, place: str, target: RequestTarget) -> None:
        self._answers += 1
        self._failed.clear()
        self._servers[place] = target
        self._servers.move_to_end(place)
        if len(self._servers) > _MOST_SERVERS:
            self._servers.popitem(last=False)

    async def is_down(self, place: str, *, is_suspicious: bool, will_retry: bool) -> bool:
        """Ask after a failure. It `is_suspicious` if a working site has become unreachable."""
        if not self._failed:
            self._failing_since = time.monotonic()
        if len(self._failed) < _ENOUGH:
            self._failed.add(place)
        if not self.is_known and time.monotonic() - self._failing_since > self._longest_doubt:
            return False
        # One dead site is worth a probe of the others only if its URL would now fail for good.
        if not is_suspicious and (will_retry or self._servers.keys() <= {place}):
            if not self.has_heard:
                await asyncio.sleep(_GATHERING)
            if len(self._failed) < _ENOUGH:
                return False
        if (check := self._coming_check) is None:
            check = self._coming_check = asyncio.create_task(self._check())
            self._checks.add(check)
            check.add_done_callback(self._checks.discard)
        return await asyncio.shield(check)

    def close(self) -> None:
        for check in self._checks:
            check.cancel()

    async def _check(self) -> bool:
        """Only what happens after the failures counts."""
        await asyncio.sleep(_GATHERING)
        self._coming_check, before = None, self._answers
        await asyncio.sleep(_LISTENING)
        servers = list(self._servers.items())
        random.shuffle(servers)
        for place, target in servers:
            if await self._probe(place, target, self._answers != before):
                self._failed.clear()
                return False
        return bool(servers) or self._answers == before


class DirectProbes:
    """Tests of the network that send no request, and so take no turn of a site's."""

    def __init__(self, dns_servers: Sequence[str]) -> None:
        self._dns_servers = dns_servers

    async def can_reach(self, address: str, target: RequestTarget, others_answer: bool) -> bool:
        try:
            async with asyncio.timeout(_PROBE):
                # Answers from servers whose names are cached say nothing of the name server.
                if not (named_address(target.host) or await self._can_look_up(target.host)):
                    return False
                if not others_answer:
                    loop = asyncio.get_running_loop()
                    opened = await loop.create_connection(asyncio.Protocol, address, target.port)
                    opened[0].close()
        except OSError:
            return False
        return True

    async def can_reach_registry(self, host: str) -> bool:
        """Whether the name server can deny a made-up name in this host's TLD. No cache can."""
        tld = host.rstrip(".").rpartition(".")[2]
        return await self._can_look_up(f"{secrets.token_hex(12)}.{tld}")

    async def _can_look_up(self, host: str) -> bool:
        # A new resolver, since c-ares has a cache of its own that pycares cannot turn off.
        resolver = Resolver(self._dns_servers)
        try:
            await resolver.resolve(host)
        except FetchError as trouble:
            return trouble.failure is not FetchFailure.DNS
        finally:
            await resolver.close()
        return True
