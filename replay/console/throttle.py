"""Limiting how fast the console's password can be guessed."""

import threading
import time
from collections.abc import Callable, Hashable

from werkzeug.exceptions import TooManyRequests

_FREE_GUESSES = 5
_SECONDS_PER_GUESS = 1.0
#: The server has few threads, and most must stay free for those who know the password.
_MAX_WAITING = 2
_MAX_CLIENTS = 10_000


class PasswordThrottle:
    """Checks a client's passwords one at a time, at a fixed rate, after a few wrong ones.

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

    def check(self, client: Hashable, is_correct: Callable[[], bool]) -> bool:
        """Call `is_correct` when it is the client's turn. Raises 429 if it cannot wait for that."""
        with self._lock:
            delay = self._backlog(client) - (_FREE_GUESSES - 1) * _SECONDS_PER_GUESS
            if client in self._waiting or (delay > 0 and len(self._waiting) >= _MAX_WAITING):
                raise TooManyRequests(retry_after=int(_SECONDS_PER_GUESS))
            if delay <= 0:
                return self._count(client, is_correct())
            self._waiting.add(client)
        self._sleep(delay)
        with self._lock:
            self._waiting.remove(client)
            return self._count(client, is_correct())

    def _backlog(self, client: Hashable) -> float:
        return max(self._clear_at.get(client, 0) - self._clock(), 0)

    def _count(self, client: Hashable, was_correct: bool) -> bool:
        if not was_correct:
            now = self._clock()
            if len(self._clear_at) >= _MAX_CLIENTS:
                self._clear_at = {c: at for c, at in self._clear_at.items() if at > now}
            self._clear_at[client] = now + self._backlog(client) + _SECONDS_PER_GUESS
        return was_correct
