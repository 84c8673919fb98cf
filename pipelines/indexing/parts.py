"""Where a file's rows are kept, and reading some of them back."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from archiver.catalog.files import File
from archiver.errors import Damaged
from archiver.store import Store, layout
from archiver.tables import Part, Table


def part_of(table: Table, file: File) -> Part:
    return Part(table, file.crawl_uid, _name(file))


def draft_key(file: File) -> str:
    """The file's rows of `captures` between the two passes, where no reader of tables looks."""
    return f"{layout.TABLES}drafts/{_name(file)}.parquet"


def _name(file: File) -> str:
    """From the key, since a file's id changes when the catalog is rebuilt."""
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", file.key.rpartition("/")[2].partition(".")[0])
    return f"{stem[:60]}-{hashlib.sha256(file.key.encode()).hexdigest()[:16]}"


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
