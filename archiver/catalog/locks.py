"""PostgreSQL's advisory locks, which work across machines."""

import sqlalchemy as sa

MIGRATION = 0x61726368
IMPORT = 0x696D706F
INDEXING = 0x696E6478
CRAWL_START = 0x72756E73
PARTITION = 0x70617274
REWRITING = 0x72777274
JSON_FOLDERS = 0x6A736F6E
SAVES = 0x73617665


def lock_for_transaction(connection: sa.Connection, key: int) -> None:
    """Wait for a lock, and hold it until the transaction ends."""
    # SQLite runs one write transaction at a time, so it needs no lock.
    if connection.dialect.name != "sqlite":
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_bigint(key))))


def lock(connection: sa.Connection, key: int, *, shared: bool = False) -> None:
    """Wait for a lock, and hold it until the connection ends."""
    take = sa.func.pg_advisory_lock_shared if shared else sa.func.pg_advisory_lock
    connection.execute(sa.select(take(_bigint(key))))
    connection.commit()


def try_lock(connection: sa.Connection, key: int, *, shared: bool = False) -> bool:
    """Take a lock until `unlock` or the connection's end. False if another connection holds it."""
    take = sa.func.pg_try_advisory_lock_shared if shared else sa.func.pg_try_advisory_lock
    is_taken = connection.scalar(sa.select(take(_bigint(key))))
    connection.commit()
    return bool(is_taken)


def unlock(connection: sa.Connection, key: int) -> None:
    connection.execute(sa.select(sa.func.pg_advisory_unlock(_bigint(key))))


def _bigint(key: int) -> sa.ColumnElement[int]:
    return sa.literal(key, sa.BigInteger)
