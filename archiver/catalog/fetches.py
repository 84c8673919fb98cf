"""The catalog's copy of the crawl logs."""

import dataclasses
from collections.abc import Collection, Generator, Iterable, Iterator
from operator import attrgetter

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.schema import crawls, fetches, files
from archiver.model.crawl_log import CUT_SHORT, PASSING_STATUSES, RETRIED, FetchOutcome, LogEntry
from archiver.urls import surt_key, without_userinfo

_FIELDS = [field.name for field in dataclasses.fields(LogEntry)]
_COLUMNS = [fetches.c[name] for name in _FIELDS]
_INSERT = insert_sql(fetches, ["file_id", "urlkey", *_FIELDS])
_values = attrgetter(*_FIELDS)
_NOTES = sa.func.coalesce(fetches.c.notes, "")
_HAS_TEMPORARY_ERROR = fetches.c.status.in_(sorted(PASSING_STATUSES)) | _NOTES.contains(CUT_SHORT)


def add(connection: sa.Connection, file_id: int, log: Iterable[LogEntry]) -> None:
    execute_many(connection, _INSERT, ((file_id, surt_key(e.url), *_row(e)) for e in log))


def _row(entry: LogEntry) -> tuple[object, ...]:
    """An old manifest may hold a password, which the catalog must not."""
    if "@" in entry.url or "@" in (entry.via or ""):
        via = entry.via and without_userinfo(entry.via)
        entry = dataclasses.replace(entry, url=without_userinfo(entry.url), via=via)
    return _values(entry)


def _entry(row: Iterable[object]) -> LogEntry:
    return LogEntry.from_values(dict(zip(_FIELDS, row, strict=True)))


def of_file(connection: sa.Connection, file_id: int) -> Generator[LogEntry, None, None]:
    query = sa.select(*_COLUMNS).where(fetches.c.file_id == file_id)
    query = query.order_by(fetches.c.id)
    with connection.execute(query, execution_options={"yield_per": 2000}) as rows:
        for row in rows:
            yield _entry(row)


def of_key(
    connection: sa.Connection, urlkey: str, crawl_uid: str | None = None
) -> list[tuple[str, LogEntry]]:
    """All that was logged for any spelling of a URL, oldest first, each with its crawl's uid."""
    query = (
        sa.select(crawls.c.uid, *_COLUMNS)
        .select_from(fetches)
        # Outer joins fix the order of the tables, so that SQLite starts from the key.
        .outerjoin(files, files.c.id == fetches.c.file_id)
        .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
        .where(fetches.c.urlkey == urlkey)
        .order_by(fetches.c.time, fetches.c.id)
    )
    rows = connection.execute(query)
    return [(uid, _entry(values)) for uid, *values in rows if crawl_uid in (None, uid)]


def given_up(
    connection: sa.Connection, crawl_uid: str, reasons: Collection[str], since: int
) -> Iterator[LogEntry]:
    """The URLs given up for these reasons, a temporary error or truncation, oldest first."""
    query = sa.select(*_COLUMNS).where(
        _logged_since(crawl_uid, since),
        fetches.c.reason.in_(reasons) | _HAS_TEMPORARY_ERROR,
        ~_NOTES.startswith(RETRIED),
    )
    query = query.order_by(fetches.c.time)
    for row in connection.execute(query, execution_options={"yield_per": 2000}):
        yield _entry(row)


def succeeded(connection: sa.Connection, crawl_uid: str, since: int) -> Iterator[str]:
    """The URLs for which a crawl got a complete response with no temporary error."""
    query = sa.select(fetches.c.url).where(
        _logged_since(crawl_uid, since),
        fetches.c.outcome != FetchOutcome.FAILED,
        ~_HAS_TEMPORARY_ERROR,
    )
    query = query.where(fetches.c.status.is_not(None))
    yield from connection.execute(query, execution_options={"yield_per": 2000}).scalars()


def _logged_since(crawl_uid: str, since: int) -> sa.ColumnElement[bool]:
    of_crawl = sa.select(files.c.id).join(crawls, crawls.c.id == files.c.crawl_id)
    in_crawl = fetches.c.file_id.in_(of_crawl.where(crawls.c.uid == crawl_uid))
    return in_crawl & (fetches.c.time >= since)
