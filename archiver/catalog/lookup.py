"""Finding captures. Only stored files are read, and every query passes a gate."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from archiver.access import Bar, Gate
from archiver.capture import Capture, Place, Reason, Selection
from archiver.catalog.files import FileState
from archiver.catalog.schema import captures, crawls, files
from archiver.dates import Period, to_datetime
from archiver.urls import KeyRange, surt_key

_c = captures.c
_originals = files.alias("originals")
_CAPTURES = (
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
    .where(sa.func.coalesce(files.c.state, "") == FileState.STORED)
)
#: A capture that shows a page, where others at its key would loop, be empty or answer a form.
_SHOWS_A_PAGE = sa.and_(
    ~_c.self_redirect,
    _c.method == "GET",
    sa.func.coalesce(_c.status, 200) != 304,
    _c.sha256.is_not(None),
)


def select(
    connection: sa.Connection, selection: Selection, gate: Gate, *, reverse: bool = False
) -> Iterator[Capture]:
    """The captures in order of key and time, streamed."""
    order = [_c.urlkey, _c.timestamp, _c.url, files.c.key, _c.offset]
    query = _CAPTURES.where(*_conditions(selection))
    query = query.order_by(*(column.desc() if reverse else column for column in order))
    ranges: Sequence[KeyRange | None] = selection.keys or [None]
    for keys in reversed(ranges) if reverse else ranges:
        part = query.where(admitted(gate, keys), *([_within(keys)] if keys else []))
        with connection.execute(part, execution_options={"yield_per": 1000}) as rows:
            yield from map(_capture, rows)


def nearest(connection: sa.Connection, url: str, period: Period, gate: Gate) -> Capture | None:
    """The first capture in the period or else the nearest to it, under any spelling of `url`."""
    key = surt_key(url)
    at_key = _CAPTURES.where(_c.urlkey == key, admitted(gate, KeyRange.exactly(key)))
    for query in (at_key.where(_SHOWS_A_PAGE), at_key):
        if found := _closest(connection, query, url, period):
            if found.url == url or found.timestamp == period.first == period.last:
                return found
            # One key can join different pages, such as /A and /a. A crawl that took both decides.
            same = query.where(_c.url == url, crawls.c.name == found.crawl)
            return _closest(connection, same, url, period) or found
    return None


def exactly(connection: sa.Connection, url: str, timestamp: str, gate: Gate) -> Capture | None:
    """The capture of this very spelling at this very second, even if it is only a redirect."""
    key = surt_key(url)
    query = _CAPTURES.where(_c.urlkey == key, _c.timestamp == timestamp, _c.url == url)
    query = query.where(admitted(gate, KeyRange.exactly(key)))
    row = connection.execute(query.order_by(_SHOWS_A_PAGE.desc(), files.c.key, _c.offset)).first()
    return _capture(row) if row else None


def _closest(
    connection: sa.Connection, query: sa.Select[Any], url: str, period: Period
) -> Capture | None:
    ties = ((_c.url == url).desc(), files.c.key, _c.offset)
    sides = (
        query.where(_c.timestamp >= period.first).order_by(_c.timestamp, *ties),
        query.where(_c.timestamp < period.first).order_by(_c.timestamp.desc(), *ties),
    )
    rows = [row for side in sides if (row := connection.execute(side.limit(1)).first())]
    first, last = to_datetime(period.first), to_datetime(period.last)

    def distance(row: Any) -> float:
        moment = to_datetime(row.timestamp)
        return max(first - moment, moment - last).total_seconds()

    return _capture(min(rows, key=distance)) if rows else None


def admitted(gate: Gate, keys: KeyRange | None = None) -> sa.ColumnElement[bool]:
    """The condition that a row of `captures`, known to lie within `keys`, is not hidden."""
    bars = [bar for bar in gate.bars if not (keys and bar.keys) or keys.overlaps(bar.keys)]
    if not bars:
        return sa.true()
    # A CASE is flat, where SQLite refuses a chain of a thousand ORs.
    return sa.case(*((_hidden_by(bar), 0) for bar in bars), else_=1) == 1


def _hidden_by(bar: Bar) -> sa.ColumnElement[bool]:
    selection = Selection(since=bar.since, until=bar.until, sha256=bar.sha256)
    return sa.and_(_within(bar.keys) if bar.keys else sa.true(), *_conditions(selection))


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
    if selection.sha256:
        yield _c.sha256 == selection.sha256
    if selection.file:
        wanted = files.alias("wanted")
        file_id = sa.select(wanted.c.id).where(wanted.c.key == selection.file)
        yield _c.file_id == file_id.scalar_subquery()


def _capture(row: Any) -> Capture:
    original = row.original_file and Place(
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
        scope=Reason(row.scope) if row.scope else None,
        method=row.method,
        redirect=row.redirect,
        truncated=row.truncated,
        framing=row.framing,
        declared_digest=row.declared_digest,
        revisit=row.revisit,
        original=original,
        original_url=row.original_url,
        original_timestamp=row.original_timestamp,
    )
