"""The captures that belong in search, each with the place of the document that has its text."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.schema import captures, crawls, files, metadata
from archiver.urls import KeyRange

searchable = sa.Table(
    "searchable",
    metadata,
    sa.Column("file_id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("offset", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("document_file_id", sa.Integer, nullable=False),
    sa.Column("document_offset", sa.BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

_c, _s = captures.c, searchable.c


class SearchableCapture(NamedTuple):
    """What search needs to know of a capture."""

    urlkey: str
    sha256: str
    timestamp: str
    #: As the server declared it.
    mime: str
    url: str
    crawl: str
    series: str
    digest: str
    size: int | None
    document_file_id: int
    document_offset: int


def replace(connection: sa.Connection, file_id: int, rows: Sequence[tuple[int, int, int]]) -> None:
    """Each row is a capture's offset, then the file and offset of its document."""
    connection.execute(searchable.delete().where(_s.file_id == file_id))
    execute_many(connection, insert_sql(searchable), [(file_id, *row) for row in rows])


def has_file(connection: sa.Connection, file_id: int) -> bool:
    return connection.scalar(sa.select(sa.exists().where(_s.file_id == file_id))) or False


def forget(connection: sa.Connection) -> None:
    connection.execute(searchable.delete())


def of_keys(connection: sa.Connection, keys: Collection[str]) -> list[SearchableCapture]:
    """In order of key, then of content, then of time."""
    query = (
        sa.select(
            *_c["urlkey", "sha256", "timestamp", "mime", "url"],
            *crawls.c["name", "series"],
            *_c["digest", "size"],
            *_s["document_file_id", "document_offset"],
        )
        .select_from(captures)
        # Outer joins keep SQLite on the index of URL keys.
        .outerjoin(searchable, (_s.file_id == _c.file_id) & (_s.offset == _c.offset))
        .outerjoin(files, files.c.id == _c.file_id)
        .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
        .where(_c.urlkey.in_(keys), sa.func.coalesce(_s.document_offset, -1) >= 0)
    )
    return sorted(map(SearchableCapture._make, connection.execute(query)))


def keys_of_file(connection: sa.Connection, file_id: int) -> list[str]:
    """Of all its records, since one that is no longer searchable changes its URL too."""
    return list(connection.scalars(sa.select(_c.urlkey).where(_c.file_id == file_id)))


def keys_after(connection: sa.Connection, key: str, captures_wanted: int) -> list[str]:
    """The URL keys of the next captures, in order, with repeats."""
    query = sa.select(_c.urlkey).where(_c.urlkey > key).order_by(_c.urlkey)
    return list(connection.scalars(query.limit(captures_wanted)))


def count_within(connection: sa.Connection, keys: KeyRange, most: int) -> int:
    """How many captures have one of these keys, up to `most`."""
    some = sa.select(_c.urlkey).where(_c.urlkey >= keys.low, _c.urlkey < keys.high).limit(most)
    return connection.execute(sa.select(sa.func.count()).select_from(some.subquery())).scalar_one()


def key_after(connection: sa.Connection, key: str, captures_skipped: int) -> str | None:
    query = sa.select(_c.urlkey).where(_c.urlkey > key).order_by(_c.urlkey)
    found: str | None = connection.scalar(query.offset(captures_skipped).limit(1))
    return found
