"""Clearing deleted rows out of the catalog's files, where they would stay until overwritten."""

import sqlalchemy as sa
from sqlalchemy.exc import OperationalError

from archiver.catalog.database import Catalog
from archiver.errors import Unavailable

#: Rewriting more than this would keep crawls, or on PostgreSQL visitors, waiting for too long.
MAX_REWRITTEN_BYTES = 1 << 30
#: The tables with a capture's URL, digest or words.
_TABLES = (
    *("captures", "capture_digests", "fetches", "parsed", "revisit_references", "changes"),
    *("media_links", "picture_contents", "saves"),
)
_SIZE = """
    SELECT coalesce(sum(pg_total_relation_size(relid)), pg_total_relation_size('{0}'))
    FROM pg_partition_tree('{0}')"""
_LOCK_NOT_AVAILABLE = "55P03"


def purge(catalog: Catalog, *, is_crawling: bool) -> list[str]:
    """Returns a sentence for what it had to leave."""
    with catalog.read() as connection:
        if catalog.is_sqlite:
            return _purge_sqlite(connection, is_crawling)
        connection.execution_options(isolation_level="AUTOCOMMIT")
        try:
            connection.exec_driver_sql("SET lock_timeout = '10s'")
            left = [table for table in _TABLES if not _rewrite_table(connection, table)]
        finally:
            # It must not go back to the pool with that setting.
            connection.invalidate()
    if not left:
        return []
    return [
        "Deleted rows may remain in the files of PostgreSQL tables that are large or busy. "
        f"When the archive can be offline, run there: VACUUM (FULL, ANALYZE) {', '.join(left)}"
    ]


def _purge_sqlite(connection: sa.Connection, is_crawling: bool) -> list[str]:
    size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    left = []
    if is_crawling and connection.exec_driver_sql(size).scalar_one() > MAX_REWRITTEN_BYTES:
        left.append(
            "Deleted rows may remain in unused parts of the catalog's file, which is too large to "
            "rewrite during a crawl. Run the erasure again when no crawl runs."
        )
    else:
        connection.exec_driver_sql("VACUUM")
    if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
        raise Unavailable(
            "A long read, such as an export, keeps deleted rows in the catalog's log. "
            "Wait for it to end."
        )
    return left


def _rewrite_table(connection: sa.Connection, table: str) -> bool:
    if connection.exec_driver_sql(_SIZE.format(table)).scalar_one() > MAX_REWRITTEN_BYTES:
        return False
    try:
        # The planner's statistics hold sample values, which ANALYZE replaces.
        connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {table}")
    except OperationalError as error:
        if getattr(error.orig, "sqlstate", None) != _LOCK_NOT_AVAILABLE:
            raise
        return False
    return True
