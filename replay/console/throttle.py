"""Limiting how fast passwords can be guessed."""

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
    """Checks a client's passwords at a fixed rate, after a few wrong ones.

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
        self._waiting: set[tuple[Hashable, ...]] = set()

    def check(
        self, client: Hashable, is_correct: Callable[[], bool], target: str | None = None
    ) -> bool:
        """Call `is_correct` when it is the client's turn. Raises 429 if it cannot wait for that.

        Guesses at one `target` account are counted together, whichever clients send them.
        """
        keys = (client,) if target is None else (client, ("target", target))
        with self._lock:
            delay = max(map(self._backlog, keys)) - (_FREE_GUESSES - 1) * _SECONDS_PER_GUESS
            is_waiting = any(key in other for key in keys for other in self._waiting)
            if is_waiting or (delay > 0 and len(self._waiting) >= _MAX_WAITING):
                raise TooManyRequests(retry_after=int(_SECONDS_PER_GUESS))
            if delay > 0:
                self._waiting.add(keys)
            else:
                self._count(keys, 1)
        if delay > 0:
            self._sleep(delay)
            with self._lock:
                self._waiting.remove(keys)
                self._count(keys, 1)
        # A guess counts as wrong until it is known to be right, since its check may fail or hang.
        if not is_correct():
            return False
        with self._lock:
            self._count(keys, -1)
        return True

    def _backlog(self, key: Hashable) -> float:
        return max(self._clear_at.get(key, 0) - self._clock(), 0)

    def _count(self, keys: tuple[Hashable, ...], guesses: int) -> None:
        now = self._clock()
        if len(self._clear_at) >= _MAX_CLIENTS:
            self._clear_at = {c: at for c, at in self._clear_at.items() if at > now}
        for key in keys:
            self._clear_at[key] = now + self._backlog(key) + guesses * _SECONDS_PER_GUESS
