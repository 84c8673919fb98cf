"""Telling an outage of our own network from the failures of sites.

Without this, an hour with no uplink or no name server would fail every URL in the frontier, and
the crawl would end as complete.
"""

import asyncio
import random
from collections import OrderedDict
from collections.abc import Sequence

from archiver.fetchlog import Failure
from spiders.download.fetch import Unanswered
from spiders.download.guard import named_address
from spiders.download.resolver import Resolver

#: The servers that answered last are witnesses. So few of them might all go down by chance.
_MOST_WITNESSES, _TOO_FEW = 8, 2
#: Seconds for which failures are gathered, for which an answer is awaited, and for one test.
_GATHERING, _LISTENING, _TEST = 0.5, 1, 3


class Uplink:
    def __init__(self, dns_servers: Sequence[str]) -> None:
        self._dns_servers = dns_servers
        #: A host and a port, for each address.
        self._witnesses: OrderedDict[str, tuple[str, int]] = OrderedDict()
        self._answers = 0
        self._coming_check: asyncio.Task[bool] | None = None
        self._checks: set[asyncio.Task[bool]] = set()

    def heard(self, address: str, host: str, port: int) -> None:
        self._answers += 1
        self._witnesses[address] = host, port
        self._witnesses.move_to_end(address)
        if len(self._witnesses) > _MOST_WITNESSES:
            self._witnesses.popitem(last=False)

    async def is_down(self) -> bool:
        """Ask after a failure. Only what happens from then on counts."""
        if len(self._witnesses) <= _TOO_FEW:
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
        await asyncio.sleep(_GATHERING)
        self._coming_check, before = None, self._answers
        await asyncio.sleep(_LISTENING)
        witnesses = list(self._witnesses.items())
        random.shuffle(witnesses)
        for address, (host, port) in witnesses:
            try:
                async with asyncio.timeout(_TEST):
                    if not (named_address(host) or await self._can_look_up(host)):
                        continue
                    if self._answers == before:
                        await _knock(address, port)
            except OSError:
                continue
            return False
        return True

    async def _can_look_up(self, host: str) -> bool:
        # A new resolver, since c-ares has a cache of its own that pycares cannot turn off.
        resolver = Resolver(self._dns_servers)
        try:
            await resolver.resolve(host)
        except Unanswered as trouble:
            return trouble.failure is not Failure.DNS
        finally:
            await resolver.close()
        return True


async def _knock(address: str, port: int) -> None:
    """Connect and hang up. No request is sent, so it takes no turn of the site's."""
    loop = asyncio.get_running_loop()
    transport, _ = await loop.create_connection(asyncio.Protocol, address, port)
    transport.close()
