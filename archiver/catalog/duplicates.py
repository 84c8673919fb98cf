"""Full records with the same payload: those that could be revisits, and those to refer to."""

import sqlalchemy as sa

from archiver.catalog import digests
from archiver.catalog.lookup import CAPTURES, to_capture
from archiver.catalog.schema import captures, files
from archiver.model.capture import Capture

_c = captures.c
#: More copies than this are not tried, when the first ones cannot be used.
_MAX_CANDIDATES = 5


def in_file(connection: sa.Connection, file_id: int) -> list[Capture]:
    """A file's full records that have a copy somewhere, and that no revisit refers to."""
    other = captures.alias("other").c
    has_copy = sa.exists().where(
        other.sha256 == _c.sha256,
        other.framing == _c.framing,
        other.digest.concat("") == _c.digest,
        (other.file_id != _c.file_id) | (other.offset != _c.offset),
    )
    query = CAPTURES.where(_c.file_id == file_id, _c.framing.is_not(None), has_copy)
    found = list(map(to_capture, connection.execute(query.order_by(_c.offset))))
    referred_to = sa.select(_c.original_offset).where(_c.original_file_id == file_id).distinct()
    needed = set(connection.scalars(referred_to)) if found else set()
    return [capture for capture in found if capture.offset not in needed]


def full_copies(
    connection: sa.Connection, capture: Capture, *conditions: sa.ColumnElement[bool]
) -> list[Capture]:
    """The earliest records in the store that hold this capture's payload, byte for byte."""
    query = CAPTURES.where(
        digests.having(connection, capture.sha256 or ""),
        _c.framing.is_not(None),
        _c.digest.concat("") == capture.digest,
        files.c.location.is_(None),
        *conditions,
    )
    query = query.order_by(_c.timestamp, files.c.stored, files.c.key, _c.offset)
    return list(map(to_capture, connection.execute(query.limit(_MAX_CANDIDATES))))
