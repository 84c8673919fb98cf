"""Capture queries. They read only stored files, and each applies an access filter."""

from collections.abc import Generator, Iterator
from contextlib import closing
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from archiver.catalog import digests
from archiver.catalog.files import FileState
from archiver.catalog.row_filter import RowFilter
from archiver.catalog.schema import captures, crawls, files
from archiver.model.capture import Capture, RecordLocation, ScopeReason, Selection
from archiver.model.rules import UNRESTRICTED, AccessFilter, RuleCondition
from archiver.urls import KeyRange

#: More rule conditions than this are slow to compile and to test on each row. Many more exceed the
#: limit on a query's parameters: 65,535 in PostgreSQL, and 32,766 in most builds of SQLite.
_MAX_SQL_CONDITIONS = 500
_c = captures.c
_originals = files.alias("originals")
#: A page's rendered text or screenshot. Every other row's URL starts with `http`, in either case.
IS_RENDERING = _c.url >= sa.literal_column("'urn:'")
#: The captures and their renderings.
RECORDS = (
    sa.select(
        captures,
        files.c.key.label("file"),
        crawls.c.name.label("crawl"),
        _originals.c.key.label("original_file"),
    )
    .select_from(captures)
    # Outer joins fix the order of the tables, so that SQLite starts from the captures' index.
    .outerjoin(files, files.c.id == _c.file_id)
    .outerjoin(crawls, crawls.c.id == files.c.crawl_id)
    .outerjoin(_originals, _originals.c.id == _c.original_file_id)
    .where(sa.func.coalesce(files.c.state, "") == FileState.STORED.value)
)
CAPTURES = RECORDS.where(~IS_RENDERING)
#: A capture that can be replayed as a page: not a self-redirect, a 304, a form's response or a
#: revisit with no original.
SHOWS_A_PAGE = sa.and_(
    ~_c.self_redirect,
    _c.method == "GET",
    sa.func.coalesce(_c.status, 200) != 304,
    _c.sha256.is_not(None),
)
_HAS_CONTENT = sa.and_(sa.func.coalesce(_c.status, 200).between(200, 299), _c.size > 0)


class CaptureKind(Enum):
    """Which captures of a URL key a lookup may return."""

    #: Any response to a GET.
    ANY = auto()
    #: What a browser can show or follow.
    PAGE = auto()
    NO_REDIRECT = auto()
    #: A page or a redirect, and no error.
    GOOD = auto()


def select(
    connection: sa.Connection,
    selection: Selection,
    access_filter: AccessFilter,
    *,
    reverse: bool = False,
    skip: int = 0,
) -> Generator[Capture, None, None]:
    """The captures in order of key and time, streamed."""
    order = [_c.urlkey, _c.timestamp, _c.url, files.c.key, _c.offset]
    parts = _range_queries(connection, selection, access_filter)
    for part, row_filter in reversed(parts) if reverse else parts:
        if skip and (size := row_filter.count(connection, part, skip + 1)) <= skip:
            skip -= size
            continue
        query = part.order_by(*(column.desc() if reverse else column for column in order))
        with closing(row_filter.rows(connection, query, skip)) as rows:
            yield from map(to_capture, rows)
        skip = 0


def count(
    connection: sa.Connection, selection: Selection, access_filter: AccessFilter, most: int | None
) -> int:
    """Counting stops once it has reached `most`."""
    total = 0
    for part, row_filter in _range_queries(connection, selection, access_filter):
        total += row_filter.count(connection, part, None if most is None else most - total)
    return total


def of_file(connection: sa.Connection, file_id: int, after: int, limit: int) -> list[Capture]:
    """The next captures of a file beyond the offset `after`, in the order of their records."""
    query = CAPTURES.where(_c.file_id == file_id, _c.offset > after)
    return list(map(to_capture, connection.execute(query.order_by(_c.offset).limit(limit))))


def pages(
    connection: sa.Connection, selection: Selection, access_filter: AccessFilter, limit: int
) -> list[Capture]:
    """For each of the first keys that have one, the latest capture that is a good web page."""
    found: list[Capture] = []
    for part, row_filter in _range_queries(connection, selection, access_filter):
        good = part.where(SHOWS_A_PAGE, _c.status == 200, _c.mime == "text/html")
        for key in row_filter.values(connection, good, _c.urlkey, limit - len(found)):
            latest = good.where(_c.urlkey == key).order_by(_c.timestamp.desc())
            if row := row_filter.first(connection, latest):
                found.append(to_capture(row))
    return found


def same_content(
    connection: sa.Connection, selection: Selection, access_filter: AccessFilter, limit: int
) -> list[str]:
    """The visible URLs that have the same content as one of the selected captures."""
    urls: dict[str, None] = {}
    admitted, row_filter = _admitted(access_filter, None)
    for part, _ in _range_queries(connection, selection, UNRESTRICTED):
        contents = part.where(_HAS_CONTENT).with_only_columns(_c.sha256).correlate(None)
        query = CAPTURES.where(_c.sha256.in_(contents), admitted)
        urls |= dict.fromkeys(row_filter.values(connection, query, _c.url, limit))
    return sorted(urls)[:limit]


def _range_queries(
    connection: sa.Connection, selection: Selection, access_filter: AccessFilter
) -> list[tuple[sa.Select[Any], RowFilter]]:
    """One query for each key range, so that each uses the index, and the filter to run it."""
    query = CAPTURES.where(*_conditions(selection))
    if selection.sha256 and not selection.keys:
        query = query.where(digests.having(connection, selection.sha256))
    parts = []
    for keys in selection.keys or (None,):
        admitted, row_filter = _admitted(access_filter, keys)
        parts.append((query.where(_within(keys) if keys else sa.true(), admitted), row_filter))
    return parts


def _admitted(
    access_filter: AccessFilter, keys: KeyRange | None
) -> tuple[sa.ColumnElement[bool], RowFilter]:
    """A SQL condition and a row filter that together exclude what is hidden within `keys`."""
    conditions = access_filter.conditions_within(keys)
    return (
        (_not_hidden(conditions), RowFilter())
        if sum(map(_size, conditions)) <= _MAX_SQL_CONDITIONS
        else (sa.true(), RowFilter(access_filter))
    )


def _size(condition: RuleCondition) -> int:
    opened = condition.outside.ranges if condition.outside else ()
    return 1 + len(opened) + len(condition.crawls or ()) // 8


@lru_cache(maxsize=64)
def _not_hidden(conditions: tuple[RuleCondition, ...]) -> sa.ColumnElement[bool]:
    if not conditions:
        return sa.true()
    # A CASE is flat, where SQLite refuses a chain of a thousand ORs.
    return (
        sa.case(
            *((_hidden_by(condition), sa.literal_column("0")) for condition in conditions), else_=1
        )
        == 1
    )


def _hidden_by(condition: RuleCondition) -> sa.ColumnElement[bool]:
    selection = Selection(since=condition.since, until=condition.until, sha256=condition.sha256)
    parts = [_within(condition.keys) if condition.keys else sa.true(), *_conditions(selection)]
    if condition.crawls:
        parts.append(crawls.c.name.in_(sorted(condition.crawls)))
    if condition.outside:
        parts.append(~sa.or_(*map(_within, condition.outside.ranges)))
    return sa.and_(*parts)


def _within(keys: KeyRange) -> sa.ColumnElement[bool]:
    if keys == KeyRange.exactly(keys.low):
        return _c.urlkey == keys.low
    return sa.and_(_c.urlkey >= keys.low, _c.urlkey < keys.high)


def _conditions(selection: Selection) -> Iterator[sa.ColumnElement[bool]]:
    if selection.since:
        yield _c.timestamp >= selection.since
    if selection.until:
        yield _c.timestamp <= selection.until
    if selection.crawl:
        yield crawls.c.name == selection.crawl
    if selection.crawls is not None:
        yield crawls.c.name.in_(selection.crawls)
    if selection.sha256:
        yield _c.sha256 == selection.sha256
    if selection.file:
        wanted = files.alias("wanted")
        file_id = sa.select(wanted.c.id).where(wanted.c.key == selection.file)
        yield _c.file_id == file_id.scalar_subquery()


def to_capture(row: Any) -> Capture:
    """From a row of `CAPTURES`."""
    original = row.original_file and RecordLocation(
        row.original_file, row.original_offset, row.original_length
    )
    return Capture(
        url=row.url,
        urlkey=row.urlkey,
        timestamp=row.timestamp,
        status=row.status,
        mime=row.mime,
        digest=row.digest,
        sha256=row.sha256,
        size=row.size,
        crawl=row.crawl,
        file=row.file,
        offset=row.offset,
        length=row.length,
        scope=ScopeReason(row.scope) if row.scope else None,
        method=row.method,
        request_key=row.request_key,
        request_record=row.request_length and (row.request_offset, row.request_length),
        redirect=row.redirect,
        truncated=row.truncated,
        framing=row.framing,
        declared_digest=row.declared_digest,
        revisit=bool(row.revisit),
        original=original,
        original_url=row.original_url,
        original_timestamp=row.original_timestamp,
    )
