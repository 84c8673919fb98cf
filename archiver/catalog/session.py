"""A worker's catalog connection. Retries while the server is down."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

import sqlalchemy as sa

from archiver.catalog.database import Catalog
from archiver.errors import Unavailable

T = TypeVar("T")
Row = tuple[Any, ...]

_OUTAGE_TIMEOUT = 600


class CatalogSession:
    """A catalog connection for one thread, which retries during an outage.

    `rows` and `lookup` use the driver directly, since SQLAlchemy would be nine tenths of their
    cost.
    """

    def __init__(self, catalog: Catalog, on_outage: Callable[[Unavailable], bool] | None = None):
        self.catalog = catalog
        #: Called after each failed try. Returns whether to keep waiting.
        self._on_outage = on_outage
        self._held = ExitStack()
        self._cursor: Any = None

    def rows(self, sql: str, *values: object) -> list[Row]:
        """Run a query with `?` for its parameters, on the latest committed state."""
        if self._cursor is not None:
            try:
                return self._fetch(sql, values)
            except self.catalog.engine.dialect.loaded_dbapi.Error:
                self.close()
        return self.retrying(lambda: self._connect_and_fetch(sql, values))

    def lookup(self, select: str, keys: Sequence[Row]) -> list[Row]:
        """Run a query that gives one row at most, once for each key."""
        if self.catalog.is_sqlite or len(keys) < 2:
            return [row for key in keys for row in self.rows(select, *key)]
        # One round trip. The LIMIT keeps the planner to an index probe for each key, whatever
        # its statistics say of a table that grows as fast as a frontier.
        names = [f"k{number}" for number in range(len(keys[0]))]
        arrays = ["?::text[]" if isinstance(value, str) else "?::bigint[]" for value in keys[0]]
        for name in names:
            select = select.replace("?", f"wanted.{name}", 1)
        sql = (
            f"SELECT found.* FROM unnest({', '.join(arrays)}) AS wanted({', '.join(names)}), "
            f"LATERAL ({select} LIMIT 1) AS found"
        )
        return self.rows(sql, *map(list, zip(*keys, strict=True)))

    def write(self, work: Callable[[sa.Connection], T]) -> T:
        """Do the work in one transaction. It may be called again, even after it took effect."""

        def transact() -> T:
            with self.catalog.write() as connection:
                return work(connection)

        return self.retrying(transact)

    def read(self, work: Callable[[sa.Connection], T]) -> T:
        def query() -> T:
            with self.catalog.read() as connection:
                return work(connection)

        return self.retrying(query)

    def retrying(self, attempt: Callable[[], T]) -> T:
        deadline = time.monotonic() + _OUTAGE_TIMEOUT
        while True:
            try:
                return attempt()
            except Unavailable as error:
                # SQLite has no server that could restart: its disk is full or missing.
                is_fatal = self.catalog.is_sqlite or time.monotonic() > deadline
                if is_fatal or not (self._on_outage and self._on_outage(error)):
                    raise
                time.sleep(0.5)

    def close(self) -> None:
        self._cursor = None
        self._held.close()

    def _fetch(self, sql: str, values: Row) -> list[Row]:
        if not self.catalog.is_sqlite:
            sql = sql.replace("?", "%s")
        found: list[Row] = self._cursor.execute(sql, values).fetchall()
        return found

    def _connect_and_fetch(self, sql: str, values: Row) -> list[Row]:
        # The first query goes through SQLAlchemy, so that the driver's errors become ours.
        with ExitStack() as held:
            connection = held.enter_context(self.catalog.read())
            driver: Any = connection.connection.driver_connection
            if not self.catalog.is_sqlite:
                sql = sql.replace("?", "%s")
                connection.execution_options(isolation_level="AUTOCOMMIT")
                # A plan made while the frontier was small must still be fast when it is large.
                for option in ("enable_seqscan", "enable_bitmapscan", "enable_sort", "jit"):
                    connection.exec_driver_sql(f"SET {option} = off")
            found = [tuple(row) for row in connection.exec_driver_sql(sql, values)]
            # It must not go back to the pool with those options.
            held.callback(connection.invalidate)
            self._cursor, self._held = driver.cursor(), held.pop_all()
        return found
