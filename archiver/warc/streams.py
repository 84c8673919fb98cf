"""A stream of limited length that turns its source's errors into archiver errors."""

import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, BinaryIO, Protocol

BLOCK = 1 << 20


class _Source(Protocol):
    def read(self, size: int, /) -> bytes: ...
    def close(self) -> None: ...


Guard = Callable[[], AbstractContextManager[None]]


class _Window(io.RawIOBase):
    def __init__(self, source: _Source, length: int | None, guard: Guard) -> None:
        self._source, self._left, self._guard = source, length, guard

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        wanted = len(buffer) if self._left is None else min(len(buffer), self._left)
        with self._guard():
            data = self._source.read(wanted) if wanted else b""
        buffer[: len(data)] = data
        if self._left is not None:
            self._left -= len(data)
        return len(data)

    def close(self) -> None:
        self._source.close()
        super().close()


def window(source: _Source, length: int | None, guard: Guard) -> BinaryIO:
    """The next `length` bytes of `source`, read inside `guard`."""
    return io.BufferedReader(_Window(source, length, guard), min(length or BLOCK, BLOCK))
