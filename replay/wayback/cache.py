"""The cache of replayed responses.

It is consulted only for a capture that has just passed the access rules, so a new rule applies
at once.
"""

import threading
from collections.abc import Hashable

from cachetools import LRUCache

from replay.wayback.reply import Reply

#: The memory that an entry takes besides its body.
_OVERHEAD_BYTES = 4000


class ReplyCache:
    """A thread-safe LRU cache of replies, limited by their total size in bytes."""

    def __init__(self, max_bytes: int) -> None:
        self._replies: LRUCache[Hashable, Reply] = LRUCache(max_bytes, getsizeof=_size)
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Reply | None:
        with self._lock:
            return self._replies.get(key)

    def put(self, key: Hashable, reply: Reply) -> None:
        # One large reply must not evict most of the others.
        if _size(reply) <= self._replies.maxsize / 8:
            with self._lock:
                self._replies[key] = reply


def _size(reply: Reply) -> int:
    return (reply.length or 0) + _OVERHEAD_BYTES
