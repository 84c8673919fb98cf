"""The catalog's copy of the crawl logs."""

import dataclasses
from collections.abc import Collection, Generator, Iterable, Iterator
from operator import attrgetter

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.schema import crawls, fetches, files
from archiver.fetchlog import RETRIED, LogEntry
from archiver.urls import surt_key

_FIELDS = [field.name for field in dataclasses.fields(LogEntry)]
_INSERT = insert_sql(fetches, ["file_id", "urlkey", *_FIELDS])
_values = attrgetter(*_FIELDS)


def add(connection: sa.Connection, file_id: int, log: Iterable[LogEntry]) -> None:
    execute_many(connection, _INSERT, [(file_id, surt_key(e.url), *_values(e)) for e in log])


def of_file(connection: sa.Connection, file_id: int) -> Generator[LogEntry, None, None]:
    query = sa.select(*(fetches.c[name] for name in _FIELDS)).where(fetches.c.file_id == file_id)
    query = query.order_by(fetches.c.id)
    with connection.execute(query, execution_options={"yield_per": 2000}) as rows:
        for row in rows:
            yield LogEntry.from_values(dict(zip(_FIELDS, row, strict=True)))


def of_key(
    connection: sa.Connection, urlkey: str, crawl_uid: str | None = None
) -> list[tuple[str, LogEntry]]:
    """All that was logged for any spelling of a URL, oldest first, each with its crawl's uid."""
    query = (
        sa.select(crawls.c.uid, *(fetches.c[name] for name in _FIELDS))
        .select_from(fetches)
        # Outer joins fix the order of the tables, so that SQLite starts from the key.
        .outerjoin(files, files.c.id == fetches.c.file_id)
        .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
        .where(fetches.c.urlkey == urlkey)
        .order_by(fetches.c.time, fetches.c.id)
    )
    rows = [row for row in connection.execute(query) if crawl_uid in (None, row[0])]
    return [
        (row[0], LogEntry.from_values(dict(zip(_FIELDS, row[1:], strict=True)))) for row in rows
    ]


def given_up(
    connection: sa.Connection, crawl_uid: str, reasons: Collection[str], before: int
) -> Iterator[str]:
    """The URLs that a crawl gave up before a time, for one of these reasons."""
    of_crawl = sa.select(files.c.id).join(crawls, crawls.c.id == files.c.crawl_id)
    query = sa.select(fetches.c.url).where(
        fetches.c.file_id.in_(of_crawl.where(crawls.c.uid == crawl_uid)),
        fetches.c.reason.in_(reasons),
        fetches.c.time < before,
        ~sa.func.coalesce(fetches.c.notes, "").startswith(RETRIED),
    )
    yield from connection.execute(query, execution_options={"yield_per": 2000}).scalars()
