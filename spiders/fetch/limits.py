"""The limits that all of a worker's fetches share: requests per IP address, and bandwidth."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(slots=True)
class _AddressQueue:
    slots: asyncio.Semaphore
    users: int = 0
    next_start: float = 0


class AddressLimit:
    """Limits the concurrency and rate of requests to each IP address.

    Thousands of sites may share one server, which a delay per site would not protect.
    """

    def __init__(self, concurrency: int, delay: float) -> None:
        self._concurrency, self._delay = concurrency, delay
        self._queues: dict[str, _AddressQueue] = {}

    async def acquire(self, address: str, check: Callable[[], None]) -> None:
        """Wait for a slot. Unless this raises, `release` must follow.

        `check` is called at the front of the queue, and may raise to leave it without the delay.
        """
        if (queue := self._queues.get(address)) is None:
            queue = self._queues[address] = _AddressQueue(asyncio.Semaphore(self._concurrency))
        queue.users += 1
        try:
            await queue.slots.acquire()
        except BaseException:
            self._leave(address)
            raise
        try:
            check()
            while (wait := queue.next_start - time.monotonic()) > 0:
                await asyncio.sleep(wait)
        except BaseException:
            self.release(address)
            raise
        queue.next_start = time.monotonic() + self._delay

    def release(self, address: str) -> None:
        queue = self._queues[address]
        queue.slots.release()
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
    """Limits the download rate. Bytes count once received, and then all reading pauses."""

    def __init__(self, bytes_per_second: int) -> None:
        self.rate = bytes_per_second
        self._paused_until = 0.0
        self._lock = asyncio.Lock()

    @property
    def wait_seconds(self) -> float:
        """How long reading must pause to stay within the rate."""
        return max(self._paused_until - time.monotonic(), 0)

    async def wait(self) -> None:
        """Send requests one at a time, so that early responses count before many more start."""
        async with self._lock:
            await asyncio.sleep(self.wait_seconds)

    def count_bytes(self, count: int) -> None:
        self._paused_until = max(self._paused_until, time.monotonic()) + count / self.rate
