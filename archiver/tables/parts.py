"""A table is a folder of parts. Each is one Parquet file, written whole and replaceable."""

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
#: Rows wait as Python objects until there are this many, and then in Arrow's compact form.
_BATCH_ROWS = {Table.DOCUMENTS: 100}
#: Indexing reads a whole group of documents to find the links of one.
_GROUP_ROWS = {Table.DOCUMENTS: 400}
_GROUP_BYTES = 24 << 20


@dataclass(frozen=True, slots=True)
class TablePart:
    """Filed under its crawl's uid, so that a crawl can be renamed without rewriting its parts."""

    table: Table
    crawl_uid: str
    #: Letters, digits, dots, dashes and underscores.
    name: str

    @property
    def key(self) -> str:
        return f"{layout.TABLES}{self.table}/crawl_uid={self.crawl_uid}/{self.name}.parquet"


class PartWriter:
    """Takes any number of rows in bounded memory. A column that a row lacks is null."""

    def __init__(self, table: Table, path: Path) -> None:
        self.count = 0
        self._schema = table.schema
        self._batch_rows = _BATCH_ROWS.get(table, 5000)
        self._group_rows = _GROUP_ROWS.get(table, 120_000)
        self._file = pq.ParquetWriter(path, self._schema, compression="zstd", store_schema=False)
        self._rows: list[Row] = []
        self._group: list[pa.Table] = []

    def add(self, row: Row) -> None:
        self._rows.append(row)
        if len(self._rows) >= self._batch_rows:
            self._pack()

    def add_table(self, rows: pa.Table) -> None:
        """Rows that are in columns already, with the table's own schema."""
        self._pack()
        self._append(rows)

    def finish(self) -> None:
        self._pack()
        self._flush()

    def close(self) -> None:
        self._file.close()

    def _pack(self) -> None:
        rows, self._rows = self._rows, []
        if not rows:
            return
        kind = pa.struct(self._schema)
        try:
            packed = pa.array(rows, kind)
        except UnicodeEncodeError:
            packed = pa.array(_encodable(rows), kind)
        self._append(pa.Table.from_arrays(packed.flatten(), schema=self._schema))

    def _append(self, rows: pa.Table) -> None:
        self.count += len(rows)
        self._group.append(rows)
        waiting = sum(map(len, self._group)), sum(piece.nbytes for piece in self._group)
        if waiting[0] >= self._group_rows or waiting[1] >= _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._group:
            self._file.write_table(pa.concat_tables(self._group), self._group_rows * 2)
            self._group = []


def _encodable(value: Any) -> Any:
    """Old collections hold bytes that are no text at all, and Parquet takes only UTF-8."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {name: _encodable(item) for name, item in value.items()}
    return list(map(_encodable, value)) if isinstance(value, list | tuple) else value


@contextmanager
def writing_part(store: Store, part: TablePart) -> Iterator[PartWriter]:
    """The part is replaced when the block ends well, and left as it was if it fails."""
    with tempfile.TemporaryDirectory(prefix="archiver-part-") as folder:
        draft = Path(folder, "part.parquet")
        with closing(PartWriter(part.table, draft)) as writer:
            yield writer
            writer.finish()
        if writer.count:
            store.put_file(part.key, draft, file_sha256(draft))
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
