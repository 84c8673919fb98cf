"""Scanned revisits, and the captures that could be their originals.

A revisit is waiting while it has no original. It is due when a search for its original should run.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from archiver.catalog.bulk import execute_many, insert_sql
from archiver.catalog.files import FileState
from archiver.catalog.lookup import IS_RENDERING
from archiver.catalog.schema import IMPORTED_NON_REVISIT, captures, files, references
from archiver.urls import surt_key, without_userinfo

if TYPE_CHECKING:
    from archiver.warc.scanned import ScannedCapture

#: The SHA-1 of no bytes, which some tools give for a 304. It says nothing of the original.
_EMPTY_SHA1 = "sha1:3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"
_STREAMED = {"yield_per": 2000}
_c, _r = captures.c, references.c


@dataclass(frozen=True, slots=True)
class RevisitRow:
    """A revisit's record, what it refers to, and the record that it now takes its body from."""

    file_id: int
    offset: int
    seen: str
    urlkey: str
    url: str
    timestamp: str | None
    record_id: str | None
    digest: str | None
    etag: str | None
    status: int | None
    mime: str | None
    original_file_id: int | None
    original_offset: int | None
    #: The key of its own URL, which tells the partition that holds its row.
    own_urlkey: str


@dataclass(frozen=True, slots=True)
class OriginalCandidate:
    """A capture with a body. Where it is itself a revisit, its place is that of its original."""

    file_id: int
    offset: int
    length: int
    url: str
    timestamp: str
    status: int | None
    mime: str
    digest: str
    declared_digest: str | None
    sha256: str
    size: int
    truncated: str | None
    revisit: bool
    #: The file, offset and length of its own record.
    own_file: str
    own_offset: int
    own_length: int


def replace(connection: sa.Connection, file_id: int, rows: Iterable[tuple[Any, ...]]) -> None:
    """Record what a file's revisits refer to, from `reference_rows`, and make them due."""
    connection.execute(references.delete().where(_r.file_id == file_id))
    execute_many(connection, insert_sql(references), rows)


def reference_rows(file_id: int, found: Iterable["ScannedCapture"]) -> Iterator[tuple[Any, ...]]:
    for item in found:
        if reference := item.reference:
            capture, url = item.capture, without_userinfo(reference.url or item.capture.url)
            is_304 = reference.not_modified
            digest = None if is_304 and reference.digest == _EMPTY_SHA1 else reference.digest
            head = (None, None) if capture.status == 304 else (capture.status, capture.mime)
            yield (
                *(file_id, capture.offset, surt_key(url), url, reference.timestamp),
                *(reference.record_id, digest, digest),
                *(reference.etag, *head, True),
            )


def wake(connection: sa.Connection, file_id: int) -> None:
    """Make due each revisit whose original could be in this file."""
    if not connection.scalar(sa.select(_r.file_id).where(~_r.due).limit(1)):
        return
    shared = (
        (_r.urlkey, _c.urlkey),
        (_r.record_id, _c.record_id),
        (_r.awaited, sa.literal("sha1:") + _c.digest),
        (_r.awaited, sa.literal("sha256:") + _c.sha256),
        (_r.awaited, _c.declared_digest),
    )
    for referenced, captured in shared:
        here = sa.select(captured).where(_c.file_id == file_id)
        connection.execute(references.update().where(referenced.in_(here)).values(due=True))


def wake_by_digest(connection: sa.Connection, file_id: int) -> set[int]:
    """Make due each waiting revisit whose content this file has. Gives the ids of their files."""
    file_ids: set[int] = set()
    if connection.scalar(sa.select(_r.file_id).where(_r.awaited.is_not(None)).limit(1)):
        for digest in (sa.literal("sha1:") + _c.digest, sa.literal("sha256:") + _c.sha256):
            is_here = _r.awaited.in_(sa.select(digest).where(_c.file_id == file_id))
            update = references.update().where(is_here).values(due=True)
            file_ids.update(connection.scalars(update.returning(_r.file_id)))
    return file_ids


_IS_WAITING = sa.exists().where(
    _c.file_id == _r.file_id, _c.offset == _r.offset, _c.sha256.is_(None)
)


def wake_waiting(connection: sa.Connection) -> None:
    connection.execute(references.update().where(_IS_WAITING).values(due=True))


def count_waiting(connection: sa.Connection) -> int:
    return (
        connection.scalar(sa.select(sa.func.count()).select_from(references).where(_IS_WAITING))
        or 0
    )


def due_files(connection: sa.Connection) -> dict[int, int]:
    """How many revisits are due in each file, by its id."""
    query = sa.select(_r.file_id, sa.func.count()).where(_r.due == sa.true()).group_by(_r.file_id)
    return {file_id: count for file_id, count in connection.execute(query)}  # noqa: C416


def due(connection: sa.Connection, file_id: int) -> Iterator[RevisitRow]:
    """Earliest first."""
    query = (
        sa.select(
            *_r["file_id", "offset"],
            _c.timestamp.label("seen"),
            *_r["urlkey", "url", "timestamp", "record_id", "digest", "etag", "status", "mime"],
            *_c["original_file_id", "original_offset", "urlkey"],
        )
        .join(captures, (_c.file_id == _r.file_id) & (_c.offset == _r.offset))
        .where(_r.file_id == file_id, sa.func.coalesce(_r.due, False))
        .order_by(_c.timestamp, _r.offset)
    )
    return starmap(RevisitRow, connection.execute(query, execution_options=_STREAMED))


_CANDIDATES = (
    sa.select(
        sa.func.coalesce(_c.original_file_id, _c.file_id),
        sa.func.coalesce(_c.original_offset, _c.offset),
        sa.func.coalesce(_c.original_length, _c.length),
        sa.func.coalesce(_c.original_url, _c.url),
        sa.func.coalesce(_c.original_timestamp, _c.timestamp),
        *_c["status", "mime", "digest", "declared_digest", "sha256", "size", "truncated"],
        *(_c.revisit, files.c.key, _c.offset, _c.length),
    )
    .select_from(captures)
    # An outer join keeps SQLite on the captures' indexes.
    .outerjoin(files, files.c.id == _c.file_id)
    .where(sa.func.coalesce(files.c.state, "") == FileState.STORED)
    .where(sa.func.coalesce(_c.sha256, "") != "", ~IS_RENDERING)
)
# Ties are broken by what the store holds, so that a rebuild makes the same choices.
_TIE_BREAKERS = (_c.revisit, files.c.stored, files.c.key, _c.offset)
_AT_URL = _CANDIDATES.where(_c.urlkey == sa.bindparam("urlkey"))
_SAME_SPELLING_FIRST = (_c.url == sa.bindparam("url")).desc()
_HAS_DIGEST = sa.or_(
    _c.digest.concat("") == sa.bindparam("bare"),
    _c.sha256.concat("") == sa.bindparam("bare"),
    _c.declared_digest.concat("") == sa.bindparam("digest"),
)
_EARLIER = _AT_URL.where(_c.timestamp <= sa.bindparam("seen"))
_LATEST_FIRST = (_c.timestamp.desc(), _SAME_SPELLING_FIRST, *_TIE_BREAKERS)

_BY_ID = _CANDIDATES.where(_c.record_id == sa.bindparam("record_id")).order_by(*_TIE_BREAKERS)
_BY_DATE = _AT_URL.where(_c.timestamp == sa.bindparam("timestamp")).order_by(
    _SAME_SPELLING_FIRST, *_TIE_BREAKERS
)
_BY_URL_AND_DIGEST = _EARLIER.where(_HAS_DIGEST, ~_c.revisit).order_by(*_LATEST_FIRST).limit(1)
_BY_URL = (
    _EARLIER.where(sa.func.coalesce(_c.status, 200) == 200, _c.method == "GET")
    .where((_c.file_id != sa.bindparam("file_id")) | (_c.offset != sa.bindparam("offset")))
    .order_by(*_LATEST_FIRST)
    .limit(1)
)
_BY_DIGEST = [
    _CANDIDATES.where(*conditions).order_by(_c.truncated.is_not(None), *_TIE_BREAKERS).limit(1)
    for conditions in (
        (_c.digest == sa.bindparam("bare"), sa.text(IMPORTED_NON_REVISIT)),
        (_c.declared_digest == sa.bindparam("digest"), ~_c.revisit),
        (_c.sha256 == sa.bindparam("bare"), ~_c.revisit),
        # Our own crawls have no index of SHA-1 digests, so there it is found only at its URL.
        (_c.urlkey == sa.bindparam("urlkey"), _HAS_DIGEST, _c.scope.is_not(None)),
    )
]


def named(connection: sa.Connection, revisit: RevisitRow) -> Iterator[OriginalCandidate]:
    """The captures that have the URL and date, or the record id, that a revisit names."""
    if revisit.timestamp:
        yield from _candidates(connection, _BY_DATE, revisit)
    if revisit.record_id:
        yield from _candidates(connection, _BY_ID, revisit)


def latest_at_url(connection: sa.Connection, revisit: RevisitRow) -> OriginalCandidate | None:
    """The last earlier capture of its URL: with its digest if it has one, else a 200."""
    query = _BY_URL_AND_DIGEST if revisit.digest else _BY_URL
    return next(iter(_candidates(connection, query, revisit)), None)


def first_with_digest(connection: sa.Connection, revisit: RevisitRow) -> OriginalCandidate | None:
    return next((c for query in _BY_DIGEST for c in _candidates(connection, query, revisit)), None)


def _candidates(
    connection: sa.Connection, query: sa.Select[Any], revisit: RevisitRow
) -> list[OriginalCandidate]:
    values = {name: getattr(revisit, name) for name in RevisitRow.__slots__}
    values["bare"] = (revisit.digest or "").partition(":")[2]
    return list(starmap(OriginalCandidate, connection.execute(query, values)))


_WHERE = 'WHERE file_id = ? AND "offset" = ?'
_COMPLETE = """
    UPDATE captures SET original_file_id = ?, original_offset = ?, original_length = ?,
        original_url = ?, original_timestamp = ?, status = ?, mime = ?, digest = ?, sha256 = ?,
        size = ?, truncated = ?
    WHERE urlkey = ? AND timestamp = ? AND file_id = ? AND "offset" = ?"""


def complete(
    connection: sa.Connection, pairs: Iterable[tuple[RevisitRow, OriginalCandidate]]
) -> None:
    """Make each revisit a full capture of its candidate's body."""
    rows = [
        (
            *(c.file_id, c.offset, c.length, c.url, c.timestamp, r.status or c.status),
            *(r.mime if r.status else c.mime, c.digest),
            *(c.sha256, c.size, c.truncated, r.own_urlkey, r.seen, r.file_id, r.offset),
        )
        for r, c in pairs
    ]
    execute_many(connection, _COMPLETE, rows)
    found = f"UPDATE {references.name} SET awaited = NULL {_WHERE}"
    execute_many(connection, found, [row[-2:] for row in rows])


def rest(
    connection: sa.Connection, checked: Iterable[RevisitRow], final: Iterable[RevisitRow]
) -> None:
    """Mark `checked` as not due, and delete the references of those whose original is final."""
    delete = f"DELETE FROM {references.name} {_WHERE}"
    execute_many(connection, delete, ((r.file_id, r.offset) for r in final))
    clear = f"UPDATE {references.name} SET due = ? {_WHERE}"
    execute_many(connection, clear, ((False, r.file_id, r.offset) for r in checked))


@dataclass(frozen=True, slots=True)
class OrphanRevisit:
    """A revisit with no original that can be read."""

    file: str
    offset: int
    url: str
    timestamp: str


def orphans(connection: sa.Connection, file_id: int) -> Iterator[OrphanRevisit]:
    holders = files.alias("holders")
    query = (
        sa.select(files.c.key, _c.offset, _c.url, _c.timestamp)
        .select_from(captures.join(files, files.c.id == _c.file_id))
        .outerjoin(holders, holders.c.id == _c.original_file_id)
        .where(_c.file_id == file_id, _c.revisit)
        .where(sa.func.coalesce(holders.c.state, "") != FileState.STORED)
        .order_by(_c.offset)
    )
    return starmap(OrphanRevisit, connection.execute(query, execution_options=_STREAMED))
