"""Collections in temporary files, for what grows with the archive. $TMPDIR says where they lie."""

import os
import pickle
import sqlite3
import tempfile
import weakref
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from itertools import islice, pairwise
from operator import eq
from typing import IO, Any, TypeVar

from archiver.errors import Unavailable

T = TypeVar("T")

_PAGE_ROWS = 1000


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch


class SpilledList(Sequence[T]):
    """A list that is appended to, and best read in order. It keeps `in_memory` items at most."""

    def __init__(self, items: Iterable[T] = (), *, in_memory: int = 20_000) -> None:
        self._in_memory = in_memory
        self._last: list[T] = []
        self._file: IO[bytes] | None = None
        #: Where each batch begins in the file, and where the last one ends.
        self._offsets = [0]
        self.extend(items)

    def append(self, item: T) -> None:
        if len(self._last) == self._in_memory:
            self._spill()
        self._last.append(item)

    def extend(self, items: Iterable[T]) -> None:
        for item in items:
            self.append(item)

    def __len__(self) -> int:
        return (len(self._offsets) - 1) * self._in_memory + len(self._last)

    def __iter__(self) -> Iterator[T]:
        if self._file:
            for start, end in pairwise(self._offsets):
                yield from pickle.loads(os.pread(self._file.fileno(), end - start, start))
        yield from self._last

    def __getitem__(self, index: Any) -> Any:
        positions = range(len(self))[index]
        if isinstance(positions, range):
            return [self[position] for position in positions]
        return next(islice(self, positions, None))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    def _spill(self) -> None:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.write(pickle.dumps(self._last, pickle.HIGHEST_PROTOCOL))
            self._file.flush()
        except OSError as error:
            raise _cannot_write(error) from error
        self._offsets.append(self._file.tell())
        self._last = []


class SpilledDict(MutableMapping[str, T]):
    """A dictionary in order of its keys. A value that is read is a copy."""

    def __init__(self, items: Iterable[tuple[str, T]] = ()) -> None:
        # With no name, SQLite writes a temporary file once its cache of 2 MB is full.
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._run("PRAGMA journal_mode = OFF")
        self._run("CREATE TABLE items (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")
        self.update(items)

    def __setitem__(self, key: str, value: T) -> None:
        self._run("REPLACE INTO items VALUES (?, ?)", _encode(key), pickle.dumps(value))

    def __getitem__(self, key: str) -> T:
        for (data,) in self._run("SELECT value FROM items WHERE key = ?", _encode(key)):
            value: T = pickle.loads(data)
            return value
        raise KeyError(key)

    def __delitem__(self, key: str) -> None:
        if not self._run("DELETE FROM items WHERE key = ? RETURNING 1", _encode(key)):
            raise KeyError(key)

    def __len__(self) -> int:
        return int(self._run("SELECT count(*) FROM items")[0][0])

    def __bool__(self) -> bool:
        return bool(self._run("SELECT 1 FROM items LIMIT 1"))

    def __iter__(self) -> Iterator[str]:
        return self.starting_with("")

    def starting_with(self, prefix: str) -> Iterator[str]:
        query = f"SELECT key FROM items WHERE key >= ? AND key < ? ORDER BY key LIMIT {_PAGE_ROWS}"
        low, high = _encode(prefix), _encode(prefix) + b"\xff"
        while rows := self._run(query, low, high):
            yield from (key.decode(errors="surrogatepass") for (key,) in rows)
            low = rows[-1][0] + b"\0"

    def _run(self, sql: str, *values: bytes) -> list[Any]:
        try:
            return self._db.execute(sql, values).fetchall()
        except sqlite3.OperationalError as error:
            raise _cannot_write(error) from error


def _encode(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


def _cannot_write(error: Exception) -> Unavailable:
    return Unavailable(
        f"Cannot write a temporary file: {error}. Nothing is lost.\n"
        "Set TMPDIR to a folder with room, and run the command again."
    )
