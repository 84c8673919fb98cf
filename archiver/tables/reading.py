"""Reading one Parquet file of the store, by ranges."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from archiver.errors import Damaged
from archiver.store import Store


@contextmanager
def open_parquet(store: Store, key: str) -> Iterator[pq.ParquetFile]:
    """Only the columns and row groups that are asked for are fetched."""
    try:
        with pq.ParquetFile(_Ranges(store, key, store.size(key) or 0), pre_buffer=False) as file:
            yield file
    except pa.ArrowInvalid:
        raise Damaged(
            f"{key} in {store.url} is missing or damaged. The archive's files are not affected.\n"
            "To make the tables again, run: archiver rebuild"
        ) from None


class _Ranges(io.RawIOBase):
    def __init__(self, store: Store, key: str, size: int) -> None:
        self._store, self._key, self._size = store, key, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        with self._store.open(self._key, self._position, len(buffer)) as stream:
            data = stream.read()
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
