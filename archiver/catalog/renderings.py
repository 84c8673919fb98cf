"""Finds the rendered text and the screenshots of a capture."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection
from operator import attrgetter

import sqlalchemy as sa

from archiver.catalog.lookup import IS_RENDERING, RECORDS, SHOWS_A_PAGE, to_capture
from archiver.catalog.prepared import PreparedQuery
from archiver.catalog.schema import captures
from archiver.model.capture import Capture
from archiver.model.dates import to_datetime, to_timestamp
from archiver.model.renderings import MAX_DELAY, PAGE_TYPES, page_of

_c = captures.c
_KEY_AND_TIME = attrgetter("urlkey", "timestamp")
_ORDER = attrgetter("urlkey", "timestamp", "file", "offset")
_AROUND = RECORDS.where(
    _c.urlkey == sa.bindparam("key"),
    _c.timestamp >= sa.bindparam("since"),
    _c.timestamp <= sa.bindparam("until"),
)
_RENDERINGS = _AROUND.where(IS_RENDERING)
_IS_PAGE = sa.and_(SHOWS_A_PAGE, _c.redirect.is_(None), _c.mime.in_(PAGE_TYPES))
_PAGES = _AROUND.where(_IS_PAGE)
_ANY = PreparedQuery(_RENDERINGS.with_only_columns(_c.offset).limit(1))


def may_exist(connection: sa.Connection, urlkey: str, timestamp: str) -> bool:
    """A quick test of whether a capture with this key and time could have renderings."""
    if not _is_datable(timestamp):
        return False
    until = to_timestamp(to_datetime(timestamp) + MAX_DELAY)
    return _ANY.first(connection, {"key": urlkey, "since": timestamp, "until": until}) is not None


def of_capture(connection: sa.Connection, capture: Capture) -> list[Capture]:
    """A capture's renderings, whatever the access rules."""
    if capture.mime not in PAGE_TYPES or not may_exist(
        connection, capture.urlkey, capture.timestamp
    ):
        return []
    moment = to_datetime(capture.timestamp)
    values = {"key": capture.urlkey, "until": to_timestamp(moment + MAX_DELAY)}
    rows = connection.execute(_RENDERINGS, values | {"since": capture.timestamp})
    found = list(map(to_capture, rows))
    rows = connection.execute(_PAGES, values | {"since": to_timestamp(moment - MAX_DELAY)})
    pages = list(map(to_capture, rows))
    return [
        rendering
        for rendering in sorted(found, key=_ORDER)
        if (page := page_of(rendering, pages)) and page.place == capture.place
    ]


def of_keys(connection: sa.Connection, keys: Collection[str]) -> dict[Capture, list[Capture]]:
    """The captures with these URL keys that have renderings, each with its renderings."""
    rows = connection.execute(RECORDS.where(_c.urlkey.in_(keys), IS_RENDERING))
    if not (found := sorted(map(to_capture, rows), key=_ORDER)):
        return {}
    query = RECORDS.where(_c.urlkey.in_({each.urlkey for each in found}), _IS_PAGE)
    pages = sorted(map(to_capture, connection.execute(query)), key=_ORDER)
    paired: dict[Capture, list[Capture]] = {}
    for rendering in (each for each in found if _is_datable(each.timestamp)):
        since = to_timestamp(to_datetime(rendering.timestamp) - MAX_DELAY)
        first = bisect_left(pages, (rendering.urlkey, since), key=_KEY_AND_TIME)
        end = bisect_right(pages, _KEY_AND_TIME(rendering), key=_KEY_AND_TIME)
        if page := page_of(rendering, pages[first:end]):
            paired.setdefault(page, []).append(rendering)
    return paired


def _is_datable(timestamp: str) -> bool:
    """No browser is older, and arithmetic on the first and last years would overflow."""
    return "1990" < timestamp < "9999"
