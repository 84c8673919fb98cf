"""DuckDB over the tables, in a folder or on S3."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import pyarrow as pa

from archiver.errors import ArchiverError, Damaged
from archiver.model.crawl import Crawl
from archiver.settings.tables import TableSettings
from archiver.storage.index_lock import READER_SECONDS
from archiver.storage.storage import Storage
from archiver.store import FolderStore, Store
from archiver.tables.parts import TablePart, list_parts
from archiver.tables.schemas import Table
from archiver.tables.upgrade import upgrade_tables

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


Connection: TypeAlias = "DuckDBPyConnection"

_CRAWL_COLUMNS = {"crawl_uid": "uid", "crawl": "name", "series": "series"}
_SCRATCH = "archiver-sql-"
_UID = pa.field("crawl_uid", pa.string())
#: With less for each thread, DuckDB fails where it should spill to disk.
_MEGABYTES_PER_THREAD = 250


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
        import duckdb

        upgrade_tables(self.storage, READER_SECONDS)
        store, all_crawls = self.storage.stores.primary, self.storage.crawls()
        with (
            tempfile.TemporaryDirectory(prefix=_SCRATCH) as scratch,
            _translate_errors(),
            duckdb.connect(config=_configuration(self.settings, scratch)) as connection,
            _mounted(connection, store) as root,
        ):
            connection.execute("SET enable_progress_bar = false")
            _add_crawls(connection, all_crawls)
            for table in tables:
                selected = [part for part in parts or () if part.table is table]
                if all_crawls and not selected:
                    selected = _parts_of(store, table, crawls)
                _add_view(connection, root, table, selected)
            yield connection


class _HasTables(Protocol):
    @property
    def tables(self) -> Tables: ...


def connect(archive: _HasTables, **options: Any) -> AbstractContextManager[Connection]:
    """A DuckDB connection to an `Archive`'s tables. It takes the options of `Tables.connect`."""
    return archive.tables.connect(**options)


def literal(text: str) -> str:
    """`text` as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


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


def _configuration(settings: TableSettings, scratch: str) -> dict[str, Any]:
    megabytes = settings.memory_mb
    return {
        "memory_limit": f"{megabytes}MB",
        "threads": max(1, min(os.cpu_count() or 1, megabytes // _MEGABYTES_PER_THREAD)),
        "temp_directory": scratch,
        "autoinstall_known_extensions": False,
        "python_enable_replacements": False,
        # Parts and scratch files are replaced under the same names.
        "enable_external_file_cache": False,
    }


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


@contextmanager
def _mounted(connection: Connection, store: Store) -> Iterator[str]:
    """Let DuckDB read the store. Yields the prefix that turns a key into a path."""
    if isinstance(store, FolderStore):
        # DuckDB takes each path as a pattern.
        yield re.sub(r"[\[*?]", r"[\g<0>]", f"{store.root}/")
        return
    from archiver.tables.s3 import PROTOCOL, StoreFileSystem

    files = StoreFileSystem(store)
    connection.register_filesystem(files)
    try:
        yield f"{PROTOCOL}://"
    except Exception as error:
        if files.failure and str(files.failure) in str(error):
            raise files.failure from None
        raise


def _add_view(connection: Connection, root: str, table: Table, parts: list[TablePart]) -> None:
    source = f"_{table}_parts"
    if not parts:
        connection.from_arrow(table.schema.append(_UID).empty_table()).create(source)
    else:
        paths = ", ".join(literal(root + part.key) for part in parts)
        source = f"read_parquet([{paths}], hive_partitioning = true)"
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


@contextmanager
def _translate_errors() -> Iterator[None]:
    import duckdb

    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    except duckdb.OutOfMemoryException as error:
        raise ArchiverError(
            f"DuckDB ran out of memory or disk: {_first_line(error)}\n"
            "Raise tables.memory_mb, or point $TMPDIR at a larger disk."
        ) from error
    except (duckdb.Error, pa.ArrowException) as error:
        cause = _first_line(error)
        if _SCRATCH in cause:
            raise ArchiverError(f"{cause}\nPoint $TMPDIR at a disk with more room.") from error
        if re.search(r"/crawl_uid=|TProtocol|ZSTD|[Pp]arquet magic", cause):
            raise Damaged(
                f"A part of the tables cannot be read: {cause}\n"
                "The archive's files are not affected. If they are being indexed, try again. "
                "Otherwise, to make the tables again, run: archiver rebuild"
            ) from error
        raise


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
