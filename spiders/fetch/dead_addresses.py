"""Addresses that take no connection, so that the sites parked on one do not each wait for it."""

import time
from collections import OrderedDict
from typing import NamedTuple

from archiver.model.crawl_log import FetchFailure
from spiders.fetch.result import FetchError

#: An overloaded server drops some connections. This many in a row show more than that.
_FAILURES_IN_A_ROW = 3
_REMEMBERED_SECONDS = 120
_MAX_REMEMBERED = 10_000


class _Failures(NamedTuple):
    in_a_row: int
    #: By the monotonic clock.
    last: float
    detail: str


class DeadAddresses:
    """The recent connection failures of each address and port."""

    def __init__(self) -> None:
        self._failures: OrderedDict[tuple[str, int], _Failures] = OrderedDict()

    def failed(self, address: str, port: int, detail: str) -> None:
        earlier = self._failures.pop((address, port), None)
        count = earlier.in_a_row + 1 if earlier else 1
        self._failures[address, port] = _Failures(count, time.monotonic(), detail)
        if len(self._failures) > _MAX_REMEMBERED:
            self._failures.popitem(last=False)

    def connected(self, address: str, port: int) -> None:
        self._failures.pop((address, port), None)

    def clear(self) -> None:
        self._failures.clear()

    def check(self, address: str, port: int, asked: float, *, will_retry: bool) -> None:
        """Raise `FetchError` for a fetch, begun at `asked`, that need not try for itself.

        An older failure counts only if the URL will be retried. So a URL's last try fails only if
        a connection to its address really failed while it waited.
        """
        known = self._failures.get((address, port))
        since = asked - _REMEMBERED_SECONDS if will_retry else asked
        if known and known.in_a_row >= _FAILURES_IN_A_ROW and known.last >= since:
            raise FetchError(FetchFailure.CONNECTION, known.detail)
