"""Inserts captures into the catalog."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.crawls import row_id
from archiver.catalog.files import FileState
from archiver.catalog.schema import captures, files
from archiver.catalog.workers import LeaseLost
from archiver.model.capture import Capture, RecordLocation
from archiver.urls import normalize, surt_key, without_userinfo

if TYPE_CHECKING:
    from archiver.warc.scanned import ScannedCapture

_INSERT = insert_sql(captures)


@dataclass(frozen=True, slots=True)
class Original:
    """The record that holds a revisit's payload."""

    url: str
    timestamp: str
    digest: str
    place: RecordLocation
    declared_digest: str | None = None

    @property
    def payload_digest(self) -> str:
        """The digest as the original declares it, since other tools find the original by it."""
        return self.declared_digest or f"sha1:{self.digest}"


def add(connection: sa.Connection, file_id: int, found: Iterable[Capture]) -> None:
    """Record the captures of one file. Readers see them once the file is stored."""
    found = list(found)
    keys = {capture.original.file for capture in found if capture.original}
    ids: dict[str, int] = {}
    if keys:
        query = sa.select(*files.c["key", "id", "state", "rewriting"]).where(files.c.key.in_(keys))
        for key, original_id, state, is_held in connection.execute(query):
            if state == FileState.REPLACED or (is_held and state == FileState.STORED):
                raise LeaseLost(
                    f"This worker was about to refer to {key}, which is being rewritten."
                )
            ids[key] = original_id
    execute_many(connection, _INSERT, [_row(file_id, capture, ids) for capture in found])


def add_scanned(connection: sa.Connection, file_id: int, found: Iterable["ScannedCapture"]) -> None:
    """Like `add`, for a scanned file. Its revisits have no original until they are resolved."""
    rows = (
        _row(file_id, item.capture, {}, None if item.capture.scope else item.record_id)
        for item in found
    )
    execute_many(connection, _INSERT, rows)


def span(connection: sa.Connection, crawl_uid: str) -> tuple[str | None, str | None]:
    """The times of a crawl's first and last captures."""
    query = (
        sa.select(sa.func.min(captures.c.timestamp), sa.func.max(captures.c.timestamp))
        .select_from(files.join(captures, files.c.id == captures.c.file_id))
        .where(files.c.crawl_id == row_id(connection, crawl_uid))
    )
    first, last = connection.execute(query).one()
    return first, last


def _row(
    file_id: int, c: Capture, file_ids: dict[str, int], record_id: str | None = None
) -> tuple[Any, ...]:
    place = c.original
    original = (file_ids[place.file], place.offset, place.length) if place else (None, None, None)
    self_redirect = c.redirect is not None and any(
        # The normal form lacks a session id, which is all that some redirects add.
        surt_key(target) == c.urlkey
        for target in {c.redirect, normalize(c.redirect) or c.redirect}
    )
    # Other tools' records may hold a password, which must never be shown.
    url = without_userinfo(c.url)
    redirect = c.redirect and without_userinfo(c.redirect)
    original_url = c.original_url and without_userinfo(c.original_url)
    return (
        *(file_id, c.offset, c.length, c.urlkey, c.timestamp, url, c.status, c.mime, c.digest),
        *(c.sha256, c.size, c.scope, c.method, redirect, self_redirect, c.truncated, c.framing),
        *(c.declared_digest, c.revisit, *original, original_url, c.original_timestamp),
        *(record_id, *(c.request_record or (None, None)), c.request_key),
    )
