"""Finding the captures that may answer a request which has no capture under its own key."""

from dataclasses import dataclass

import sqlalchemy as sa

from archiver.catalog.lookup import CAPTURES, to_capture
from archiver.catalog.schema import captures
from archiver.model.capture import Capture
from archiver.urls import KeyRange

#: How many captures are returned from each side of the date, and how many rows are searched.
_MAX_CANDIDATES = 100
_MAX_ROWS = 100_000
_c = captures.c


@dataclass(frozen=True, slots=True)
class CandidateQuery:
    """The conditions that a capture must meet before it is compared with a request."""

    keys: KeyRange
    method: str = "GET"
    #: Texts that its URL key must contain.
    key_parts: tuple[str, ...] = ()
    request_key: str | None = None


def candidates(connection: sa.Connection, wanted: CandidateQuery, timestamp: str) -> list[Capture]:
    """The nearest before and after `timestamp`. The caller must apply the access rules."""
    keys = wanted.keys
    if keys == KeyRange.exactly(keys.low):
        query = CAPTURES.where(_c.urlkey == keys.low)
    else:
        within = sa.select(_c.urlkey).where(_c.urlkey >= keys.low, _c.urlkey < keys.high)
        if not connection.scalar(within.limit(1)):
            return []
        last = connection.scalar(within.order_by(_c.urlkey).offset(_MAX_ROWS).limit(1))
        query = CAPTURES.where(_c.urlkey >= keys.low, _c.urlkey < (last or keys.high))
    query = query.where(
        _c.method == wanted.method,
        _c.sha256.is_not(None),
        sa.func.coalesce(_c.status, 200) != 304,
        *(_c.urlkey.contains(part, autoescape=True) for part in wanted.key_parts),
    )
    if wanted.request_key:
        query = query.where(_c.request_key == wanted.request_key, _c.request_offset.is_not(None))
    sides = (
        query.where(_c.timestamp >= timestamp).order_by(_c.timestamp, _c.offset),
        query.where(_c.timestamp < timestamp).order_by(_c.timestamp.desc(), _c.offset),
    )
    return [
        to_capture(row) for side in sides for row in connection.execute(side.limit(_MAX_CANDIDATES))
    ]
