"""Writes and lists table parts. A part is one Parquet file, which is replaced atomically."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from archiver.store import Store, layout
from archiver.store.folder import file_sha256
from archiver.tables.rows import Row
from archiver.tables.schemas import Table

_KEY = re.compile(r".*/crawl_uid=([^/]+)/([^/]+)\.parquet")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
#: Rows are buffered as Python objects up to this number, and then converted to Arrow.
_BATCH_ROWS = {Table.DOCUMENTS: 100}
#: Indexing reads a whole group of documents to find the links of one.
_GROUP_ROWS = {Table.DOCUMENTS: 400}
_GROUP_BYTES = 24 << 20
#: A page is compressed as one, and the texts of a site repeat one another.
_PAGE_BYTES = 8 << 20


@dataclass(frozen=True, slots=True)
class TablePart:
    """One Parquet file of a table. Its key has the crawl's uid, so a rename does not move it."""

    table: Table
    crawl_uid: str
    #: Letters, digits, dots, dashes and underscores.
    name: str

    @property
    def key(self) -> str:
        return f"{layout.TABLES}{self.table}/crawl_uid={self.crawl_uid}/{self.name}.parquet"


class PartWriter:
    """Writes any number of rows to Parquet in bounded memory. A missing column is null."""

    def __init__(self, table: Table, path: Path) -> None:
        self.count = 0
        self._schema = table.schema
        self._batch_rows = _BATCH_ROWS.get(table, 5000)
        self._group_rows = _GROUP_ROWS.get(table, 120_000)
        self._file = pq.ParquetWriter(
            path,
            self._schema,
            compression="zstd",
            compression_level=3,
            data_page_size=_PAGE_BYTES,
            dictionary_pagesize_limit=_PAGE_BYTES,
            store_schema=False,
        )
        self._rows: list[Row] = []
        self._group: list[pa.Table] = []
        self._buffered_rows = self._buffered_bytes = 0

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) >= self._batch_rows:
            self._convert_rows()

    def add_table(self, rows: pa.Table) -> None:
        """Add rows that are already in Arrow form, with the table's schema."""
        self._convert_rows()
        self._append(rows)

    def finish(self) -> None:
        self._convert_rows()
        self._flush()

    def close(self) -> None:
        self._file.close()

    def _convert_rows(self) -> None:
        rows, self._rows = self._rows, []
        if not rows:
            return
        row_type = pa.struct(self._schema)
        try:
            array = pa.array(rows, row_type)
        except UnicodeEncodeError:
            array = pa.array(_encodable(rows), row_type)
        self._append(pa.Table.from_arrays(array.flatten(), schema=self._schema))

    def _append(self, rows: pa.Table) -> None:
        self.count += len(rows)
        self._group.append(rows)
        self._buffered_rows += len(rows)
        self._buffered_bytes += rows.nbytes
        if self._buffered_rows >= self._group_rows or self._buffered_bytes >= _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._group:
            self._file.write_table(pa.concat_tables(self._group), self._group_rows * 2)
            self._group = []
            self._buffered_rows = self._buffered_bytes = 0


def _encodable(value: Any) -> Any:
    """Old collections hold bytes that are not valid text, and Parquet takes only UTF-8."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {name: _encodable(item) for name, item in value.items()}
    return list(map(_encodable, value)) if isinstance(value, list | tuple) else value


@contextmanager
def writing_part(store: Store, part: TablePart) -> Iterator[PartWriter]:
    """Replace the part if the block succeeds, and leave it unchanged if the block raises."""
    with tempfile.TemporaryDirectory(prefix="archiver-part-") as folder:
        temporary = Path(folder, "part.parquet")
        with closing(PartWriter(part.table, temporary)) as writer:
            yield writer
            writer.finish()
        if writer.count:
            store.put_file(part.key, temporary, file_sha256(temporary))
        else:
            delete_part(store, part)


def write_part(store: Store, part: TablePart, rows: Iterable[Row]) -> None:
    with writing_part(store, part) as writer:
        for row in rows:
            writer.add(row)


def delete_part(store: Store, part: TablePart) -> None:
    store.delete(part.key)


def list_parts(store: Store, table: Table, crawl_uid: str | None = None) -> list[TablePart]:
    folder = f"{layout.TABLES}{table}/" + (f"crawl_uid={crawl_uid}/" if crawl_uid else "")
    found = (_KEY.fullmatch(entry.key) for entry in store.list(folder))
    return [TablePart(table, key[1], key[2]) for key in found if key]
