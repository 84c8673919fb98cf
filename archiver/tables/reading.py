"""Reads a Parquet file from the store with range requests."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from archiver.errors import Damaged
from archiver.store import Store


@contextmanager
def open_parquet(store: Store, key: str) -> Iterator[pq.ParquetFile]:
    """Only the columns and row groups that are asked for are fetched."""
    size = store.size(key) or 0
    try:
        with pq.ParquetFile(RangeReader(store, key, lambda: size), pre_buffer=False) as file:
            yield file
    except pa.ArrowInvalid:
        raise Damaged(
            f"{key} in {store.url} is missing or damaged. The archive's files are not affected.\n"
            "To make the tables again, run: archiver rebuild"
        ) from None


class RangeReader(io.RawIOBase):
    """A seekable file over a store's key. Each read is one range request."""

    def __init__(self, store: Store, key: str, size: Callable[[], int]) -> None:
        self._store, self._key, self._size = store, key, size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._size()
        self._position = offset + (self._position if whence == io.SEEK_CUR else 0)
        return self._position

    def read(self, size: int = -1) -> bytes:
        with self._store.open(self._key, self._position, None if size < 0 else size) as stream:
            data = stream.read()
        self._position += len(data)
        return data
