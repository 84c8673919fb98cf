"""A timer on the event loop."""

import asyncio
from collections.abc import Callable


class Timer:
    """Calls a function once after a delay. Setting it again replaces the pending call."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._handle: asyncio.TimerHandle | None = None

    def set(self, seconds: float) -> None:
        self.cancel()
        self._handle = asyncio.get_running_loop().call_later(max(0, seconds), self._callback)

    def cancel(self) -> None:
        if self._handle:
            self._handle.cancel()
