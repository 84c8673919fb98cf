"""Splits the partitions of a PostgreSQL catalog as they grow, while the archive is in use.

A partition is copied into smaller tables while a trigger notes which of its rows change. Those rows
are copied again, and one short transaction puts the new tables in its place. Until that commits,
only working tables are written, and the next run drops them.
"""

import math
import re
import secrets
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import OperationalError

from archiver.catalog import locks
from archiver.catalog.database import Catalog
from archiver.errors import Unavailable

#: Readers queue behind a waiting lock, so the wait is short, and is repeated.
LOCK_MILLISECONDS = 500
LOCK_PAUSE_SECONDS = 5.0
LOCK_TRIES = 720
_LOCK_ERRORS = ("55P03", "40P01")
_SAMPLE_ROWS = 100_000
_WORKING = "archiver_split"
_CHANGES = f"{_WORKING}_changes"
_BOUNDS = re.compile(r"FOR VALUES FROM \((\w+|'(?:[^']|'')*')\) TO \((.*)\)", re.S)
_PARTITIONS = """
    SELECT parent.relname, key.attname, child.relname, greatest(child.reltuples, 0)::bigint,
        pg_total_relation_size(child.oid), pg_get_expr(child.relpartbound, child.oid)
    FROM pg_partitioned_table
    JOIN pg_class parent ON parent.oid = partrelid
    JOIN pg_attribute key ON attrelid = partrelid AND attnum = partattrs[0]
    JOIN pg_inherits ON inhparent = partrelid
    JOIN pg_class child ON child.oid = inhrelid
    WHERE parent.relname IN ('captures', 'capture_digests', 'fetches', 'parsed', 'searchable')
        AND pg_table_is_visible(parent.oid)
    ORDER BY 1, 3
"""


@dataclass(frozen=True, slots=True)
class CatalogPartition:
    """One partition of a table. Its number of rows is the server's estimate."""

    table: str
    column: str
    name: str
    rows: int
    bytes: int
    #: SQL: the first value of `column`, and the first that is beyond it.
    low: str
    high: str


def every(connection: sa.Connection) -> list[CatalogPartition]:
    found = []
    for table, column, name, rows, size, bounds in _run(connection, _PARTITIONS):
        low, high = _BOUNDS.findall(bounds)[0]
        found.append(CatalogPartition(table, column, name, rows, size, low, high))
    return found


def split_large(catalog: Catalog, max_rows: int) -> Iterator[tuple[CatalogPartition, int]]:
    """Split each partition of over `max_rows` rows. Yields it with its number of parts."""
    with catalog.read() as connection:
        if not locks.try_lock(connection, locks.PARTITION):
            raise Unavailable("The catalog is being partitioned already. Nothing was changed.")
        try:
            _under_lock(connection, lambda: _drop_working_tables(connection))
            # Autovacuum analyses partitions, but never the table that they make up.
            for table in {partition.table for partition in every(connection)}:
                _run(connection, f"ANALYZE {table}")
                connection.commit()
            for partition in every(connection):
                if partition.rows > max_rows and (cuts := _cuts(connection, partition, max_rows)):
                    _split(connection, partition, cuts)
                    yield partition, len(cuts) + 1
        finally:
            # Closing the connection frees the lock, whatever state it is in.
            connection.invalidate()


def _cuts(connection: sa.Connection, partition: CatalogPartition, max_rows: int) -> list[str]:
    """SQL literals that cut a partition into parts two thirds full. A key is never divided."""
    parts = math.ceil(1.5 * partition.rows / max_rows)
    shares = [number / parts for number in range(parts)]
    percent = min(100, 100 * _SAMPLE_ROWS / partition.rows)
    query = f"""
        SELECT quote_literal(cut) FROM (
            SELECT unnest(percentile_disc(ARRAY{shares}) WITHIN GROUP (ORDER BY {partition.column}))
            FROM {partition.name} TABLESAMPLE BERNOULLI ({percent})
        ) AS cuts (cut) GROUP BY cut ORDER BY cut OFFSET 1
    """
    return list(_run(connection, query).scalars())


def _split(connection: sa.Connection, old: CatalogPartition, cuts: list[str]) -> None:
    ranges = pairwise([old.low, *cuts, old.high])
    parts = {f"{_WORKING}_{secrets.token_hex(4)}": bounds for bounds in ranges}
    key = sa.inspect(connection).get_pk_constraint(old.name)["constrained_columns"]
    columns = [f'"{name}"' for name in dict.fromkeys([*key, old.column])]
    _under_lock(connection, lambda: _track_changes(connection, old, columns))
    for name, bounds in parts.items():
        within = _within(old.column, *bounds)
        _run(connection, f"CREATE TABLE {name} (LIKE {old.name} INCLUDING ALL)")
        # With this constraint, attaching the table need not read it.
        _run(connection, f"ALTER TABLE {name} ADD CONSTRAINT bounds CHECK ({within})")
        rows = f"SELECT * FROM {old.name} WHERE {within} ORDER BY {old.column}"
        _run(connection, f"INSERT INTO {name} {rows}")
        _run(connection, f"ANALYZE {name}")
        connection.commit()

    def switch() -> None:
        # Twice, so that little is left to copy while the table is locked.
        for _ in range(2):
            _copy_changes(connection, old, parts, columns)
            connection.commit()
        _limit_lock_wait(connection)
        _run(connection, f"LOCK {old.table}")
        _copy_changes(connection, old, parts, columns)
        _run(connection, f"DROP TABLE {old.name}")
        for name, (low, high) in parts.items():
            attach = f"ATTACH PARTITION {name} FOR VALUES FROM ({low}) TO ({high})"
            _run(connection, f"ALTER TABLE {old.table} {attach}")
            _run(connection, f"ALTER TABLE {name} DROP CONSTRAINT bounds")
            _rename(connection, name, name.replace(f"{_WORKING}_", f"{old.table}_p"))
        _drop_working_tables(connection)

    _under_lock(connection, switch)


def _within(column: str, low: str, high: str) -> str:
    above = f"{column} IS NOT NULL" + ("" if low == "MINVALUE" else f" AND {column} >= {low}")
    return above + ("" if high == "MAXVALUE" else f" AND {column} < {high}")


def _track_changes(connection: sa.Connection, old: CatalogPartition, columns: list[str]) -> None:
    before, after = (", ".join(f"{row}.{name}" for name in columns) for row in ("OLD", "NEW"))
    statements = f"""
        CREATE TABLE {_CHANGES} AS SELECT {", ".join(columns)} FROM {old.name} WITH NO DATA;
        CREATE FUNCTION {_WORKING}() RETURNS trigger LANGUAGE plpgsql
        SECURITY DEFINER SET search_path FROM CURRENT AS $$
        BEGIN
            IF TG_OP <> 'INSERT' THEN INSERT INTO {_CHANGES} VALUES ({before}); END IF;
            IF TG_OP <> 'DELETE' THEN INSERT INTO {_CHANGES} VALUES ({after}); END IF;
            RETURN NULL;
        END $$;
        CREATE TRIGGER {_WORKING} AFTER INSERT OR UPDATE OR DELETE ON {old.name}
        FOR EACH ROW EXECUTE FUNCTION {_WORKING}()
    """
    _run(connection, statements)


def _copy_changes(
    connection: sa.Connection,
    old: CatalogPartition,
    parts: dict[str, tuple[str, str]],
    columns: list[str],
) -> None:
    """Copy the changed rows as they are now. One that changes meanwhile is noted again."""
    taken = f"{_WORKING}_taken"
    take = f"WITH gone AS (DELETE FROM {_CHANGES} RETURNING *) SELECT DISTINCT * FROM gone"
    _run(connection, f"CREATE TABLE {taken} AS {take}; ANALYZE {taken}")
    is_changed = f"({', '.join(columns)}) IN (SELECT * FROM {taken})"
    for name, bounds in parts.items():
        rows = f"SELECT * FROM {old.name} WHERE {is_changed} AND {_within(old.column, *bounds)}"
        _run(connection, f"DELETE FROM {name} WHERE {is_changed}")
        # A conflict is with a row that has moved to another key since, and so is noted again.
        _run(connection, f"INSERT INTO {name} {rows} ON CONFLICT DO NOTHING")
    _run(connection, f"DROP TABLE {taken}")


def _rename(connection: sa.Connection, name: str, new_name: str) -> None:
    indexes = f"SELECT indexrelid::regclass::text FROM pg_index WHERE indrelid = '{name}'::regclass"
    for index in _run(connection, indexes).scalars().all():
        _run(connection, f"ALTER INDEX {index} RENAME TO {index.replace(name, new_name)}")
    _run(connection, f"ALTER TABLE {name} RENAME TO {new_name}")


def _drop_working_tables(connection: sa.Connection) -> None:
    _run(connection, f"DROP FUNCTION IF EXISTS {_WORKING} CASCADE")
    for name in sa.inspect(connection).get_table_names():
        if name.startswith(_WORKING):
            _run(connection, f"DROP TABLE {name}")


def _under_lock(connection: sa.Connection, work: Callable[[], None]) -> None:
    """Do and commit work that needs a lock on a table in use."""
    for _ in range(LOCK_TRIES):
        try:
            _limit_lock_wait(connection)
            work()
            connection.commit()
            return
        except OperationalError as error:
            if getattr(error.orig, "sqlstate", None) not in _LOCK_ERRORS:
                raise
            connection.rollback()
            time.sleep(LOCK_PAUSE_SECONDS)
    raise Unavailable(
        "A long query, such as an export or a backup, kept a partition in use, so it was not "
        "split. Nothing is lost. When the query has ended, run: archiver partition"
    )


def _limit_lock_wait(connection: sa.Connection) -> None:
    _run(connection, f"SET LOCAL lock_timeout = {LOCK_MILLISECONDS}")


def _run(connection: sa.Connection, sql: str) -> sa.CursorResult[*tuple[Any, ...]]:
    # A bound may hold a % or a colon, which must not be taken for a parameter.
    return connection.exec_driver_sql(sql, execution_options={"no_parameters": True})
