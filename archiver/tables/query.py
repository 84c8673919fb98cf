"""DuckDB over the tables, in a folder or on S3."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import pyarrow as pa

from archiver.model.crawl import Crawl
from archiver.settings.tables import TableSettings
from archiver.storage.index_lock import READER_SECONDS
from archiver.storage.storage import Storage
from archiver.store import Store
from archiver.tables.database import Connection, Database, literal, open_database
from archiver.tables.parts import TablePart, list_parts
from archiver.tables.schemas import Table
from archiver.tables.upgrade import upgrade_tables

__all__ = ["Connection", "Tables", "batches", "connect", "hashed", "literal"]

_CRAWL_COLUMNS = {"crawl_uid": "uid", "crawl": "name", "series": "series"}
_UID = pa.field("crawl_uid", pa.string())


@dataclass(frozen=True, slots=True)
class Tables:
    """An archive's Parquet tables, to be queried with DuckDB."""

    storage: Storage
    settings: TableSettings

    @contextmanager
    def connect(
        self,
        *,
        crawls: Sequence[Crawl] | None = None,
        tables: Collection[Table] = tuple(Table),
        parts: Collection[TablePart] | None = None,
    ) -> Iterator[Connection]:
        """A connection with a view of each table, with the columns `crawl` and `series` added.

        `crawls` filters every view but `documents`, whose rows all crawls share. `parts` filters
        the view of each table that it names a part of. Work too large for memory spills to disk.
        """
        upgrade_tables(self.storage, READER_SECONDS)
        store, all_crawls = self.storage.stores.primary, self.storage.crawls()
        with open_database(store, self.settings) as db:
            connection = db.connection
            _add_crawls(connection, all_crawls)
            for table in tables:
                selected = [part for part in parts or () if part.table is table]
                if all_crawls and not selected:
                    selected = _parts_of(store, table, crawls)
                _add_view(db, table, selected)
            yield connection


class _HasTables(Protocol):
    @property
    def tables(self) -> Tables: ...


def connect(archive: _HasTables, **options: Any) -> AbstractContextManager[Connection]:
    """A DuckDB connection to an `Archive`'s tables. It takes the options of `Tables.connect`."""
    return archive.tables.connect(**options)


def hashed(text: str, *more: str) -> str:
    """SQL for a 64-bit number that replaces text in joins and groups, to save memory.

    DuckDB's `hash` alone is not enough: texts that differ only at every eighth byte often collide,
    as one in 1,400 URLs of a numbered series did. Also hashing from byte 5 separates them.
    """
    return f"hash({', '.join((text, f'substr({text}, 5)', *more))})"


def batches(result: Connection) -> Iterator[tuple[Any, ...]]:
    """The rows of the query just executed, a few at a time."""
    while rows := result.fetchmany(2000):
        yield from rows


def _parts_of(store: Store, table: Table, crawls: Sequence[Crawl] | None) -> list[TablePart]:
    if crawls is None or table is Table.DOCUMENTS:
        return list_parts(store, table)
    return [part for crawl in crawls for part in list_parts(store, table, crawl.uid)]


def _add_crawls(connection: Connection, crawls: Sequence[Crawl]) -> None:
    columns = {
        column: pa.array([getattr(crawl, field) for crawl in crawls], pa.string())
        for column, field in _CRAWL_COLUMNS.items()
    }
    connection.from_arrow(pa.table(columns)).create("crawls")


def _add_view(db: Database, table: Table, parts: list[TablePart]) -> None:
    connection, source = db.connection, f"_{table}_parts"
    if not parts:
        connection.from_arrow(table.schema.append(_UID).empty_table()).create(source)
    else:
        source = db.parquet([part.key for part in parts], "hive_partitioning = true")
    columns = ", ".join(map(_column, table.schema))
    if table is Table.DOCUMENTS:
        connection.execute(f"CREATE VIEW {table} AS SELECT {columns} FROM {source} AS part")
    else:
        connection.execute(
            f"CREATE VIEW {table} AS SELECT {columns}, crawl, series, crawl_uid "
            f"FROM {source} AS part JOIN crawls USING (crawl_uid)"
        )


def _column(field: pa.Field) -> str:
    # From Arrow, times would come as TIMESTAMP_MS, which not all of DuckDB's functions take.
    cast = "::TIMESTAMP" if pa.types.is_timestamp(field.type) else ""
    return f'part."{field.name}"{cast} AS "{field.name}"'
