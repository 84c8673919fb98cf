"""Finds the rendered text and the screenshots of a capture."""

import sqlalchemy as sa

from archiver.catalog.lookup import IS_RENDERING, RECORDS, SHOWS_A_PAGE, to_capture
from archiver.catalog.prepared import PreparedQuery
from archiver.catalog.schema import captures
from archiver.model.capture import Capture
from archiver.model.dates import to_datetime, to_timestamp
from archiver.model.renderings import MAX_DELAY, PAGE_TYPES, page_of

_c = captures.c
_AROUND = RECORDS.where(
    _c.urlkey == sa.bindparam("key"),
    _c.timestamp >= sa.bindparam("since"),
    _c.timestamp <= sa.bindparam("until"),
)
_RENDERINGS = _AROUND.where(IS_RENDERING)
_PAGES = _AROUND.where(SHOWS_A_PAGE, _c.redirect.is_(None), _c.mime.in_(PAGE_TYPES))
_ANY = PreparedQuery(_RENDERINGS.with_only_columns(_c.offset).limit(1))


def may_exist(connection: sa.Connection, urlkey: str, timestamp: str) -> bool:
    """A quick test of whether a capture with this key and time could have renderings."""
    # No browser is older, and arithmetic on the first and last years would overflow.
    if not "1990" < timestamp < "9999":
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
        for rendering in sorted(found, key=lambda each: (each.timestamp, each.file, each.offset))
        if (page := page_of(rendering, pages)) and page.place == capture.place
    ]
