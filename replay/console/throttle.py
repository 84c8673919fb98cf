"""Limiting how fast the console's password can be guessed."""

import threading
import time
from collections.abc import Callable, Hashable

from werkzeug.exceptions import TooManyRequests

_FREE_GUESSES = 5
_SECONDS_A_GUESS = 1.0
#: The server has few threads, and most must stay free for those who know the password.
_MOST_WAITING = 2
_MOST_CLIENTS = 10_000


class PasswordThrottle:
    """After a few wrong passwords, a client's are checked one at a time, at a fixed rate.

    A password is not checked before its turn, since a quick answer would show that it is right.
    """

    def __init__(
        self,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._clock, self._sleep = clock, sleep
        self._lock = threading.Lock()
        #: When each client's wrong passwords will all have been forgotten.
        self._clear_at: dict[Hashable, float] = {}
        self._waiting: set[Hashable] = set()

    def check(self, client: Hashable, is_right: Callable[[], bool]) -> bool:
        """Call `is_right` when it is the client's turn. Raises 429 if it cannot wait for that."""
        with self._lock:
            delay = self._debt(client) - (_FREE_GUESSES - 1) * _SECONDS_A_GUESS
            if client in self._waiting or (delay > 0 and len(self._waiting) >= _MOST_WAITING):
                raise TooManyRequests(retry_after=int(_SECONDS_A_GUESS))
            if delay <= 0:
                return self._count(client, is_right())
            self._waiting.add(client)
        self._sleep(delay)
        with self._lock:
            self._waiting.remove(client)
            return self._count(client, is_right())

    def _debt(self, client: Hashable) -> float:
        return max(self._clear_at.get(client, 0) - self._clock(), 0)

    def _count(self, client: Hashable, was_right: bool) -> bool:
        if not was_right:
            now = self._clock()
            if len(self._clear_at) >= _MOST_CLIENTS:
                self._clear_at = {c: at for c, at in self._clear_at.items() if at > now}
            self._clear_at[client] = now + self._debt(client) + _SECONDS_A_GUESS
        return was_right
