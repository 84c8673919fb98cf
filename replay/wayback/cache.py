"""Replies, kept for the next visitor.

It is asked only about a capture that the gate has just admitted, so a new rule holds at once.
"""

import threading
from collections import OrderedDict
from collections.abc import Hashable

from replay.wayback.reply import Reply

#: What an entry costs beside its body.
_OVERHEAD = 4000


class ReplyCache:
    """Forgets the least recently used, to stay within a number of bytes."""

    def __init__(self, capacity: int) -> None:
        self._capacity = self._room = capacity
        self._replies: OrderedDict[Hashable, Reply] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> Reply | None:
        with self._lock:
            if reply := self._replies.get(key):
                self._replies.move_to_end(key)
            return reply

    def put(self, key: Hashable, reply: Reply) -> None:
        with self._lock:
            if key in self._replies or _cost(reply) > self._capacity / 8:
                return
            self._replies[key] = reply
            self._room -= _cost(reply)
            while self._room < 0:
                self._room += _cost(self._replies.popitem(last=False)[1])


def _cost(reply: Reply) -> int:
    return (reply.length or 0) + _OVERHEAD
