"""Reads a Parquet file from the store with range requests."""

import io
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from threading import get_ident
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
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


def read_matching(store: Store, key: str, column: str, values: Sequence[Any]) -> pa.Table:
    """The rows that have one of these sorted values, from a file that is sorted by the column."""
    with open_parquet(store, key) as file:
        number, schema = file.schema.names.index(column), file.schema_arrow
        wanted, found = pa.array(values, schema.field(column).type), [schema.empty_table()]
        for group in range(file.num_row_groups):
            if _may_hold(file.metadata.row_group(group).column(number).statistics, values):
                rows = file.read_row_group(group, use_threads=False)
                found.append(rows.filter(pc.is_in(rows[column], wanted)))
        return pa.concat_tables(found)


def _may_hold(statistics: pq.Statistics | None, values: Sequence[Any]) -> bool:
    if statistics is None or not statistics.has_min_max:
        return True
    first = bisect_left(values, statistics.min)
    return first < len(values) and values[first] <= statistics.max


class RangeReader(io.RawIOBase):
    """A seekable file over a store's key. Each read is one range request.

    Each thread has its own position: DuckDB's threads share a file, and seek and read with no lock.
    """

    def __init__(self, store: Store, key: str, size: Callable[[], int]) -> None:
        self._store, self._key, self._size = store, key, size
        # Not a `threading.local`, which a thread of DuckDB loses between calls.
        self._positions: defaultdict[int, int] = defaultdict(int)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset += self._size()
        elif whence == io.SEEK_CUR:
            offset += self._positions[get_ident()]
        self._positions[get_ident()] = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        position = self.tell()
        with self._store.open(self._key, position, None if size < 0 else size) as stream:
            data = stream.read()
        self.seek(position + len(data))
        return data
