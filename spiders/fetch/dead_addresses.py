"""Remembers unreachable IP addresses, so that each site on one need not wait for a timeout."""

import time
from typing import NamedTuple

from cachetools import FIFOCache

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.result import FetchError

#: An overloaded server drops some connections. This many in a row mean that it is down.
_MIN_CONSECUTIVE_FAILURES = 3
_REMEMBERED_SECONDS = 120
_MAX_REMEMBERED = 10_000


class _Failures(NamedTuple):
    consecutive: int
    #: By the monotonic clock.
    last: float
    detail: str


class DeadAddresses:
    """The recent connection failures of each address and port."""

    def __init__(self) -> None:
        self._failures: FIFOCache[tuple[str, int], _Failures] = FIFOCache(_MAX_REMEMBERED)

    def failed(self, address: str, port: int, detail: str) -> None:
        previous = self._failures.get((address, port))
        count = previous.consecutive + 1 if previous else 1
        self._failures[address, port] = _Failures(count, time.monotonic(), detail)

    def connected(self, address: str, port: int) -> None:
        self._failures.pop((address, port), None)

    def clear(self) -> None:
        self._failures.clear()

    def check(self, address: str, port: int, requested_at: float, *, will_retry: bool) -> None:
        """Raise `FetchError` if the address is known to be unreachable.

        A failure before `requested_at` counts only if the URL will be retried. So a URL's last try
        fails only if a connection to its address failed while it waited.
        """
        known = self._failures.get((address, port))
        since = requested_at - _REMEMBERED_SECONDS if will_retry else requested_at
        if known and known.consecutive >= _MIN_CONSECUTIVE_FAILURES and known.last >= since:
            raise FetchError(FetchFailure.CONNECTION, known.detail)
