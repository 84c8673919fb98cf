"""The clock on one response: it cuts off silence, slow drips, and whatever takes too long."""

import asyncio

from archiver.settings.fetching import FetchSettings
from spiders.fetch.connection import HttpConnection
from spiders.fetch.result import Truncation


class ResponseTimeout:
    """Looks at the connection once in each `stall_timeout`, until `stop`."""

    def __init__(self, connection: HttpConnection, settings: FetchSettings, spent: float) -> None:
        self.saw_drip = False
        self._connection, self._settings = connection, settings
        self._loop = asyncio.get_running_loop()
        self._left = settings.timeout - spent
        self._received = 0
        self._wait()

    def stop(self) -> None:
        self._timer.cancel()

    def _wait(self) -> None:
        period = min(self._settings.stall_timeout, self._left)
        self._left, self._since = self._left - period, self._loop.time()
        self._timer = self._loop.call_later(period, self._look)

    def _look(self) -> None:
        connection, settings = self._connection, self._settings
        came = connection.received - self._received
        # The period of the first byte is not judged: most of it may have gone on waiting.
        least = max(settings.min_speed * settings.stall_timeout, 1) if self._received else 1
        if self._left <= 0:
            connection.close(Truncation.TIME)
        elif came < least and connection.throttled_until < self._since:
            self.saw_drip = True
            connection.close(Truncation.TIME)
        else:
            self._received = connection.received
            self._wait()
