"""Finding captures by content in a PostgreSQL catalog, whose partitions are ranges of URL keys.

`capture_digests` gives the URL keys of a content, and so its partitions. A trigger on `captures`
maintains it. SQLite has no partitions, and no such table.
"""

import sqlalchemy as sa

from archiver.catalog.schema import captures

#: How many characters of a SHA-256 the table keeps. Two contents may share them.
PREFIX_LENGTH = 16
#: A content with more captures than this is looked up in every partition.
_MAX_CAPTURES = 10_000

capture_digests = sa.table("capture_digests", *map(sa.column, ("prefix", "file_id", "urlkey")))


def having(connection: sa.Connection, sha256: str) -> sa.ColumnElement[bool]:
    """The condition that a capture has this content, in a form that skips the other partitions."""
    condition = captures.c.sha256 == sha256
    if connection.dialect.name == "sqlite":
        return condition
    digests = capture_digests.c
    query = sa.select(digests.urlkey).where(digests.prefix == sha256[:PREFIX_LENGTH])
    keys = connection.scalars(query.limit(_MAX_CAPTURES + 1)).all()
    return condition if len(keys) > _MAX_CAPTURES else condition & captures.c.urlkey.in_(set(keys))


def may_be_in_other_files(
    connection: sa.Connection, sha256: sa.ColumnElement[str], file_id: int
) -> sa.ColumnElement[bool]:
    """A cheap test to make before a search of every partition. False means that it is in none."""
    if connection.dialect.name == "sqlite":
        return sa.true()
    digests = capture_digests.c
    # A scalar subquery is run for each row. EXISTS may become a hash of the whole table.
    first = sa.select(digests.file_id).where(digests.prefix == sa.func.left(sha256, PREFIX_LENGTH))
    return first.where(digests.file_id != file_id).limit(1).scalar_subquery().is_not(None)
