"""Connections and transactions, on SQLite or PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import (
    ArgumentError,
    DBAPIError,
    DisconnectionError,
    InterfaceError,
    OperationalError,
)

from archiver.catalog import locks
from archiver.errors import ArchiverError, Damaged, Unavailable, UsageError

_MIGRATIONS = Path(__file__).with_name("migrations")
#: The newest revision. Reading it from the file names spares importing Alembic at each start.
HEAD = max(path.name[1:5] for path in _MIGRATIONS.glob("versions/v*.py"))
_LOCK_SECONDS = 300
_READ_ONLY = "25006"


class Catalog:
    """The database that lists the archive's crawls, files and captures."""

    def __init__(self, url: str | None, folder: Path) -> None:
        self.engine = _engine(url, folder)
        self.is_sqlite = self.engine.dialect.name == "sqlite"

    @property
    def url(self) -> str:
        """The address to show in messages, without its password."""
        url = self.engine.url
        return str(url.database) if self.is_sqlite else str(url.set(drivername="postgresql"))

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._translate_errors(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, durable once the block ends."""
        with self._translate_errors(), self.engine.begin() as connection:
            if self.is_sqlite:
                # With the default of 2 MB, a large transaction writes index pages many times.
                connection.exec_driver_sql("PRAGMA cache_size = -64000")
                # A transaction that begins as a reader cannot wait for the write lock later.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def revision(self) -> str | None:
        """The schema's version; None for a database that holds no catalog yet."""
        with self.read() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()

    def migrate(self) -> None:
        """Make the schema, or bring it up to date."""
        revision = self.revision()
        if revision == HEAD:
            return
        if revision is not None and revision > HEAD:
            raise ArchiverError(
                f"The catalog at {self.url} has version {revision}, newer than the version {HEAD} "
                "that this archiver reads. Nothing was changed. Upgrade archiver."
            )
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self.write() as connection:
            locks.lock_for_transaction(connection, locks.MIGRATION)
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except sa.exc.TimeoutError as error:
            raise Unavailable(
                f"Cannot use the catalog at {self.url}: all of this process's connections are "
                "busy. Try again, and check the load on its server."
            ) from error
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            if getattr(error.orig, "sqlstate", None) == _READ_ONLY:
                raise Unavailable(
                    f"Cannot write to the catalog at {self.url}: its server is read-only, as "
                    "during a failover. If that lasts, check that catalog.url names the primary."
                ) from error
            if isinstance(error, OperationalError | InterfaceError) or error.connection_invalidated:
                check = "its disk has room" if self.is_sqlite else "its server is running"
                raise Unavailable(
                    f"Cannot use the catalog at {self.url}: {cause}. "
                    f"Check catalog.url, and that {check}."
                ) from error
            if type(error.orig) is sqlite3.DatabaseError:
                raise Damaged(
                    f"The catalog at {self.url} is damaged: {cause}. The store is not affected. "
                    "Move the catalog aside, then run: archiver rebuild"
                ) from error
            raise


def _engine(address: str | None, folder: Path) -> sa.Engine:
    try:
        url = sa.make_url(address or "sqlite:///catalog.sqlite")
        backend = url.get_backend_name()
    except (ArgumentError, ValueError):
        backend = None
    if backend == "sqlite" and url.database:
        return _sqlite_engine(folder / url.database)
    if backend in ("postgresql", "postgres"):
        try:
            from archiver.catalog.postgresql import create_engine
        except ImportError:
            raise ArchiverError(
                "A PostgreSQL catalog needs psycopg. "
                "In the project's folder, run: pip install '.[postgresql]'"
            ) from None
        return create_engine(url)
    raise UsageError(
        "catalog.url is wrong. Write postgresql://user@host/database, or leave it out."
    )


def _sqlite_engine(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": _LOCK_SECONDS, "isolation_level": None},
        max_overflow=-1,
        pool_size=16,
        # A commit empties the page cache of every other connection, so the same one is used again.
        pool_use_lifo=True,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, record: Any) -> None:
        _use_wal(connection)
        # A spool file is deleted after a commit, so the commit must survive a power cut.
        connection.execute("PRAGMA synchronous = FULL")
        # A crawl changes the same scattered pages second after second. With a long log, each is
        # copied to the main file once for several commits.
        connection.execute("PRAGMA wal_autocheckpoint = 25000")
        connection.execute("PRAGMA journal_size_limit = 134217728")
        record.info["inode"] = _inode(path)

    @sa.event.listens_for(engine, "checkout")
    def reconnect_if_replaced(_connection: Any, record: Any, _proxy: Any) -> None:
        # A server that kept reading a replaced catalog file would miss every new access rule.
        if _inode(path) != record.info["inode"]:
            raise DisconnectionError

    return engine


def _use_wal(connection: sqlite3.Connection) -> None:
    # Where two processes open a new database at once, this pragma fails without waiting.
    for tries_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not tries_left:
                raise
            time.sleep(0.05)


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except OSError:
        return None
