"""Reading chosen rows of `documents`, and no more of its parts than their row groups."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby

import pyarrow as pa
import pyarrow.parquet as pq

from archiver.catalog import files, indexing
from archiver.storage.storage import Storage
from archiver.tables import Table
from archiver.tables.reading import open_parquet
from pipelines.indexing.parts import part_of

OFFSET = "warc_record_offset"
#: The file id and offset of the capture that a document was parsed from.
DocumentPlace = tuple[int, int]


def read_documents(
    storage: Storage, places: Sequence[DocumentPlace], columns: Sequence[str]
) -> Iterator[tuple[list[int], pa.Table, list[int | None]]]:
    """For each row group: which of the places it serves, its rows, and the row for each place.

    A place has no row if its file is about to be read again.
    """
    file_ids = {file_id for file_id, _ in places}
    with storage.catalog.read() as connection:
        holders = {file.id: file for file in files.find(connection, state=None, ids=file_ids)}
        slices = indexing.slices(connection, file_ids)
    by_part = defaultdict(list)
    for number, (file_id, offset) in enumerate(places):
        by_part[file_id, bisect_right(slices[file_id], offset) - 1].append((offset, number))
    for (file_id, slice_number), wanted in by_part.items():
        key = part_of(Table.DOCUMENTS, holders[file_id], slice_number).key
        with open_parquet(storage.stores.primary, key) as part:
            yield from _look_up(part, sorted(wanted), [OFFSET, *columns])


def _look_up(
    part: pq.ParquetFile, wanted: list[tuple[int, int]], columns: list[str]
) -> Iterator[tuple[list[int], pa.Table, list[int | None]]]:
    """Parts are in order of offset."""
    column = part.schema.names.index(OFFSET)
    groups = map(part.metadata.row_group, range(part.num_row_groups))
    starts = [group.column(column).statistics.min for group in groups]
    for group, found in groupby(wanted, lambda pair: max(bisect_right(starts, pair[0]) - 1, 0)):
        documents = part.read_row_group(group, columns, use_threads=False)
        rows = {offset: row for row, offset in enumerate(documents[OFFSET].to_pylist())}
        offsets, numbers = zip(*found, strict=True)
        yield list(numbers), documents, list(map(rows.get, offsets))


def take(documents: pa.Table, rows: Sequence[int | None]) -> pa.Table:
    """Those rows, with nulls for None."""
    return documents.take(pa.array(rows, pa.int64()))
