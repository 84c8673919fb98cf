"""A DuckDB database that reads and writes Parquet files in a store, in bounded memory."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa

from archiver.errors import ArchiverError, Damaged
from archiver.settings.tables import TableSettings
from archiver.store import FolderStore, Store
from archiver.store.folder import file_sha256
from archiver.tables.writing import GROUP_ROWS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


Connection: TypeAlias = "DuckDBPyConnection"

_SCRATCH = "archiver-sql-"
#: With less for each thread, DuckDB fails where it should spill to disk.
_MEGABYTES_PER_THREAD = 250


@dataclass(frozen=True, slots=True)
class Database:
    """An open connection, and the store that it can read."""

    connection: Connection
    _store: Store
    #: The prefix that turns a key into a path.
    _root: str
    _scratch: Path

    def parquet(self, keys: Sequence[str], *options: str) -> str:
        """SQL that reads these files, of which there must be one at least."""
        paths = ", ".join(literal(self._root + key) for key in keys)
        return f"read_parquet({', '.join((f'[{paths}]', *options))})"

    def write(self, key: str, query: str, group_rows: int = GROUP_ROWS) -> None:
        """Put a query's rows in the store, in their order."""
        path = self._scratch / "result.parquet"
        options = f"FORMAT parquet, COMPRESSION zstd, ROW_GROUP_SIZE {group_rows}"
        self.connection.execute(f"COPY ({query}) TO {literal(str(path))} ({options})")
        self._store.put_file(key, path, file_sha256(path))
        path.unlink()


@contextmanager
def open_database(store: Store, settings: TableSettings) -> Iterator[Database]:
    """Work too large for memory spills to disk."""
    import duckdb

    with (
        tempfile.TemporaryDirectory(prefix=_SCRATCH) as scratch,
        _translate_errors(),
        duckdb.connect(config=_configuration(settings, scratch)) as connection,
        _mounted(connection, store) as root,
    ):
        connection.execute("SET enable_progress_bar = false")
        yield Database(connection, store, root, Path(scratch))


def literal(text: str) -> str:
    """`text` as an SQL string, for the statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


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
