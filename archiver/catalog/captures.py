"""Recording captures, and finding the original that a new fetch repeats."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from archiver.capture import Capture, Place
from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.files import FileState
from archiver.catalog.schema import captures, files
from archiver.urls import surt_key

_INSERT = insert_sql(captures)


@dataclass(frozen=True, slots=True)
class Original:
    """What a revisit record says of the record that holds its body."""

    url: str
    timestamp: str
    digest: str
    place: Place


def add(connection: sa.Connection, file_id: int, found: Iterable[Capture]) -> None:
    """Record the captures of one file. Readers see them once the file is stored."""
    found = list(found)
    keys = {capture.original.file for capture in found if capture.original}
    ids: dict[str, int] = {}
    if keys:
        query = sa.select(files.c.key, files.c.id).where(files.c.key.in_(keys))
        ids = {row.key: row.id for row in connection.execute(query)}
    execute_many(connection, _INSERT, [_row(file_id, capture, ids) for capture in found])


def _row(file_id: int, c: Capture, file_ids: dict[str, int]) -> tuple[Any, ...]:
    place = c.original
    original = (file_ids[place.file], place.offset, place.length) if place else (None, None, None)
    self_redirect = c.redirect is not None and surt_key(c.redirect) == c.urlkey
    return (
        *(file_id, c.offset, c.length, c.urlkey, c.timestamp, c.url, c.status, c.mime, c.digest),
        *(c.sha256, c.size, c.scope, c.method, c.redirect, self_redirect, c.truncated, c.framing),
        *(c.declared_digest, c.revisit, *original, c.original_url, c.original_timestamp),
    )


_ORIGINAL = (
    sa.select(*captures.c["url", "timestamp", "digest", "offset", "length"], files.c.key)
    .join(files, files.c.id == captures.c.file_id)
    .where(
        captures.c.sha256 == sa.bindparam("sha256"),
        captures.c.framing == sa.bindparam("framing"),
        (files.c.state == FileState.STORED) | (files.c.writer == sa.bindparam("writer")),
    )
    .limit(1)
)


def original(connection: sa.Connection, sha256: str, framing: str, writer: str) -> Original | None:
    """A record with this content and framing, in a stored file or in this writer's own spool."""
    wanted = {"sha256": sha256, "framing": framing, "writer": writer}
    row = connection.execute(_ORIGINAL, wanted).first()
    if row is None:
        return None
    return Original(row.url, row.timestamp, row.digest, Place(row.key, row.offset, row.length))
