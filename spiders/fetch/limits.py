"""The limits that all of a worker's fetches share: turns at an IP address, and bandwidth."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(slots=True)
class _Queue:
    room: asyncio.Semaphore
    users: int = 0
    next_start: float = 0


class AddressLimit:
    """Thousands of sites may share one server, which no delay for each site would protect."""

    def __init__(self, at_once: int, delay: float) -> None:
        self._at_once, self._delay = at_once, delay
        self._queues: dict[str, _Queue] = {}

    async def take(self, address: str, check: Callable[[], None]) -> None:
        """Wait for a turn. Unless this raises, `give_back` must follow.

        `check` is called at the front of the queue, and may raise to leave it without the delay.
        """
        if (queue := self._queues.get(address)) is None:
            queue = self._queues[address] = _Queue(asyncio.Semaphore(self._at_once))
        queue.users += 1
        try:
            await queue.room.acquire()
        except BaseException:
            self._leave(address)
            raise
        try:
            check()
            while (wait := queue.next_start - time.monotonic()) > 0:
                await asyncio.sleep(wait)
        except BaseException:
            self.give_back(address)
            raise
        queue.next_start = time.monotonic() + self._delay

    def give_back(self, address: str) -> None:
        queue = self._queues[address]
        queue.room.release()
        # The queue stays for as long as it holds the time of the next start.
        if (wait := queue.next_start - time.monotonic()) > 0:
            asyncio.get_running_loop().call_later(wait, self._leave, address)
        else:
            self._leave(address)

    def _leave(self, address: str) -> None:
        queue = self._queues[address]
        queue.users -= 1
        if not queue.users:
            del self._queues[address]


class BandwidthLimit:
    """Bytes are paid for after they come: all reading waits until the debt is gone."""

    def __init__(self, bytes_a_second: int) -> None:
        self.rate = bytes_a_second
        self._paid_until = 0.0
        self._line = asyncio.Lock()

    @property
    def debt(self) -> float:
        """Seconds to wait before asking for more."""
        return max(self._paid_until - time.monotonic(), 0)

    async def wait(self) -> None:
        """Requests go out one by one, so that the first answers are paid for before many more."""
        async with self._line:
            await asyncio.sleep(self.debt)

    def spend(self, count: int) -> None:
        self._paid_until = max(self._paid_until, time.monotonic()) + count / self.rate
