"""Ends a response that stalls, arrives too slowly, or takes too long in all."""

import asyncio
from collections.abc import Callable

from archiver.http.head import ResponseHead
from archiver.settings.fetching import FetchSettings
from spiders.fetch.connection import HttpConnection
from spiders.fetch.result import Truncation


class ResponseTimeout:
    """Checks a connection's progress once in each `stall_timeout`, until `stop`."""

    def __init__(self, connection: HttpConnection, settings: FetchSettings, elapsed: float) -> None:
        self.was_too_slow = False
        self._connection, self._settings = connection, settings
        self._loop = asyncio.get_running_loop()
        self._remaining = settings.timeout - elapsed
        self._received = 0
        self._body_timer: asyncio.TimerHandle | None = None
        self._schedule()

    def stop(self) -> None:
        self._timer.cancel()
        if self._body_timer:
            self._body_timer.cancel()

    def limit_body(self, seconds_for: Callable[[str], float | None], head: ResponseHead) -> None:
        """Truncate the body after the seconds allowed for its media type, if there is a limit."""
        if (seconds := seconds_for(head.mime)) is not None:
            close = self._connection.close
            self._body_timer = self._loop.call_later(seconds, close, Truncation.TIME)

    def _schedule(self) -> None:
        period = min(self._settings.stall_timeout, self._remaining)
        self._remaining, self._since = self._remaining - period, self._loop.time()
        self._timer = self._loop.call_later(period, self._check)

    def _check(self) -> None:
        connection, settings = self._connection, self._settings
        new_bytes = connection.received - self._received
        # No minimum speed in the period of the first byte: most of it may have been latency.
        minimum = max(settings.min_speed * settings.stall_timeout, 1) if self._received else 1
        if self._remaining <= 0:
            connection.close(Truncation.TIME)
        elif new_bytes < minimum and connection.throttled_until < self._since:
            self.was_too_slow = True
            connection.close(Truncation.TIME)
        else:
            self._received = connection.received
            self._schedule()
