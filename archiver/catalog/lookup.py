"""Finding captures. Only stored files are read, and every query passes a gate."""

from collections.abc import Iterator
from contextlib import closing
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from archiver.access import OPEN, Bar, Gate
from archiver.capture import Capture, Place, Reason, Selection
from archiver.catalog.files import FileState
from archiver.catalog.prepared import Prepared
from archiver.catalog.schema import captures, crawls, files
from archiver.catalog.sieve import Sieve
from archiver.dates import Period, to_datetime
from archiver.urls import KeyRange, surt_key

#: The statements that look back from a time, and forward from it.
_Sides = tuple[Prepared, Prepared]

#: More bars than this are slow to compile and to try on each row, and at length pass the limit on
#: a query's parameters: 65,535 in PostgreSQL, and 32,766 in most builds of SQLite.
_MOST_BARS = 500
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
    .where(sa.func.coalesce(files.c.state, "") == FileState.STORED.value)
)
#: A capture that shows a page, where others at its key would loop, be empty or answer a form.
_SHOWS_A_PAGE = sa.and_(
    ~_c.self_redirect,
    _c.method == "GET",
    sa.func.coalesce(_c.status, 200) != 304,
    _c.sha256.is_not(None),
)
_HAS_CONTENT = sa.and_(sa.func.coalesce(_c.status, 200).between(200, 299), _c.size > 0)
_AT_KEY = _CAPTURES.where(_c.urlkey == sa.bindparam("key"))
_SAME_SPELLING = _c.url == sa.bindparam("url")
_TIES = (_SAME_SPELLING.desc(), files.c.key, _c.offset)


class Kind(Enum):
    """Which captures of a key may answer."""

    ANY = auto()
    #: What a browser can show or follow.
    PAGE = auto()
    NO_REDIRECT = auto()
    #: A page or a redirect, and no error.
    GOOD = auto()
    FORM_REPLY = auto()


_KINDS = {
    Kind.ANY: sa.true(),
    Kind.PAGE: _SHOWS_A_PAGE,
    Kind.NO_REDIRECT: sa.and_(_SHOWS_A_PAGE, _c.redirect.is_(None)),
    Kind.GOOD: sa.and_(_SHOWS_A_PAGE, sa.func.coalesce(_c.status, 200) < 400),
    Kind.FORM_REPLY: _c.method == "POST",
}


def select(
    connection: sa.Connection,
    selection: Selection,
    gate: Gate,
    *,
    reverse: bool = False,
    skip: int = 0,
) -> Iterator[Capture]:
    """The captures in order of key and time, streamed."""
    order = [_c.urlkey, _c.timestamp, _c.url, files.c.key, _c.offset]
    parts = _parts(selection, gate)
    for part, sieve in reversed(parts) if reverse else parts:
        if skip and (size := sieve.count(connection, part, skip + 1)) <= skip:
            skip -= size
            continue
        query = part.order_by(*(column.desc() if reverse else column for column in order))
        with closing(sieve.rows(connection, query, skip)) as rows:
            yield from map(_capture, rows)
        skip = 0


def count(connection: sa.Connection, selection: Selection, gate: Gate, most: int | None) -> int:
    """Counting stops once it has reached `most`."""
    total = 0
    for part, sieve in _parts(selection, gate):
        total += sieve.count(connection, part, None if most is None else most - total)
    return total


def of_file(connection: sa.Connection, file_id: int, after: int, limit: int) -> list[Capture]:
    """The next captures of a file beyond the offset `after`, in the order of their records."""
    query = _CAPTURES.where(_c.file_id == file_id, _c.offset > after)
    return list(map(_capture, connection.execute(query.order_by(_c.offset).limit(limit))))


def pages(connection: sa.Connection, selection: Selection, gate: Gate, limit: int) -> list[Capture]:
    """For each of the first keys that have one, the latest capture that is a good web page."""
    found: list[Capture] = []
    for part, sieve in _parts(selection, gate):
        good = part.where(_SHOWS_A_PAGE, _c.status == 200, _c.mime == "text/html")
        for key in sieve.values(connection, good, _c.urlkey, limit - len(found)):
            latest = good.where(_c.urlkey == key).order_by(_c.timestamp.desc())
            if row := sieve.first(connection, latest):
                found.append(_capture(row))
    return found


def same_content(
    connection: sa.Connection, selection: Selection, gate: Gate, limit: int
) -> list[str]:
    """URLs at which the gate shows a content that one of the selected captures has."""
    urls: dict[str, None] = {}
    admitted, sieve = _admitted(gate, None)
    for part, _ in _parts(selection, OPEN):
        contents = part.where(_HAS_CONTENT).with_only_columns(_c.sha256).correlate(None)
        query = _CAPTURES.where(_c.sha256.in_(contents), admitted)
        urls |= dict.fromkeys(sieve.values(connection, query, _c.url, limit))
    return sorted(urls)[:limit]


def nearest(
    connection: sa.Connection, url: str, period: Period, gate: Gate, kind: Kind = Kind.PAGE
) -> Capture | None:
    """The first capture in the period or else the nearest to it, under any spelling of `url`."""
    key = surt_key(url)
    found = _nearest(connection, {"key": key, "url": url}, period, kind, ())
    # Most captures are open to all, and then the plain statement, built once, has answered.
    if found is None or gate.admits(found):
        return found
    bars = gate.bars_within(KeyRange.exactly(key))
    return _nearest(connection, {"key": key, "url": url}, period, kind, bars)


def exactly(connection: sa.Connection, url: str, timestamp: str, gate: Gate) -> Capture | None:
    """The capture of this very spelling at this very second, even if it is only a redirect."""
    values = {"key": surt_key(url), "url": url, "at": timestamp}
    row = _exactly(()).first(connection, values)
    if row and gate.hides(row.urlkey, row.timestamp, row.sha256):
        row = _exactly(gate.bars_within(KeyRange.exactly(row.urlkey))).first(connection, values)
    return _capture(row) if row else None


def neighbours(
    connection: sa.Connection, capture: Capture, gate: Gate
) -> tuple[Capture | None, Capture | None]:
    """The nearest earlier and later captures of the same key whose content is different."""
    values = {"key": capture.urlkey, "url": capture.url, "at": capture.timestamp}
    values["sha256"] = capture.sha256 or ""
    bars = gate.bars_within(KeyRange.exactly(capture.urlkey))
    earlier, later = (side.first(connection, values) for side in _different(bars))
    return (_capture(earlier) if earlier else None), (_capture(later) if later else None)


def _nearest(
    connection: sa.Connection,
    values: dict[str, str],
    period: Period,
    kind: Kind,
    bars: tuple[Bar, ...],
) -> Capture | None:
    found = _closest(connection, _around(kind, bars, False), values, period)
    if not found or found.url == values["url"] or found.timestamp == period.first == period.last:
        return found
    # One key can join different pages, such as /A and /a. A crawl that took both decides.
    values = values | {"crawl": found.crawl}
    return _closest(connection, _around(kind, bars, True), values, period) or found


def _closest(
    connection: sa.Connection, sides: _Sides, values: dict[str, str], period: Period
) -> Capture | None:
    values = values | {"at": period.first}
    later = sides[1].first(connection, values)
    if later and later.timestamp <= period.last:
        return _capture(later)
    earlier = sides[0].first(connection, values)
    if earlier and later:
        before = to_datetime(period.first) - to_datetime(earlier.timestamp)
        after = to_datetime(later.timestamp) - to_datetime(period.last)
        return _capture(earlier if before < after else later)
    return _capture(row) if (row := earlier or later) else None


@lru_cache(maxsize=256)
def _exactly(bars: tuple[Bar, ...]) -> Prepared:
    query = _AT_KEY.where(_c.timestamp == sa.bindparam("at"), _SAME_SPELLING, _past(bars))
    return Prepared(query.order_by(_SHOWS_A_PAGE.desc(), files.c.key, _c.offset).limit(1))


@lru_cache(maxsize=256)
def _around(kind: Kind, bars: tuple[Bar, ...], same_crawl: bool) -> _Sides:
    query = _AT_KEY.where(_KINDS[kind], _past(bars))
    if same_crawl:
        query = query.where(_SAME_SPELLING, crawls.c.name == sa.bindparam("crawl"))
    return _either_side(query)


@lru_cache(maxsize=256)
def _different(bars: tuple[Bar, ...]) -> _Sides:
    differs = (_c.sha256 != sa.bindparam("sha256"), _c.timestamp != sa.bindparam("at"))
    return _either_side(_AT_KEY.where(_KINDS[Kind.NO_REDIRECT], _past(bars), *differs))


def _either_side(query: sa.Select[Any]) -> _Sides:
    at = sa.bindparam("at", type_=sa.Text)
    return (
        Prepared(query.where(_c.timestamp < at).order_by(_c.timestamp.desc(), *_TIES).limit(1)),
        Prepared(query.where(_c.timestamp >= at).order_by(_c.timestamp, *_TIES).limit(1)),
    )


def _parts(selection: Selection, gate: Gate) -> list[tuple[sa.Select[Any], Sieve]]:
    """One query for each range of keys, so that each can walk the index. Its sieve must run it."""
    query = _CAPTURES.where(*_conditions(selection))
    parts = []
    for keys in selection.keys or (None,):
        admitted, sieve = _admitted(gate, keys)
        parts.append((query.where(_within(keys) if keys else sa.true(), admitted), sieve))
    return parts


def _admitted(gate: Gate, keys: KeyRange | None) -> tuple[sa.ColumnElement[bool], Sieve]:
    """A condition and a sieve that together leave out what is hidden within `keys`."""
    bars = gate.bars_within(keys)
    return (_past(bars), Sieve()) if len(bars) <= _MOST_BARS else (sa.true(), Sieve(gate))


@lru_cache(maxsize=64)
def _past(bars: tuple[Bar, ...]) -> sa.ColumnElement[bool]:
    if not bars:
        return sa.true()
    # A CASE is flat, where SQLite refuses a chain of a thousand ORs.
    return sa.case(*((_hidden_by(bar), sa.literal_column("0")) for bar in bars), else_=1) == 1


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
        revisit=bool(row.revisit),
        original=original,
        original_url=row.original_url,
        original_timestamp=row.original_timestamp,
    )
