"""Finding the original of each scanned revisit, whatever the order in which files have come."""

import sqlalchemy as sa

from archiver.archive import Archive
from archiver.catalog import files, indexing, revisits
from archiver.catalog.revisits import OriginalCandidate, RevisitRow
from archiver.errors import Damaged, Missing
from archiver.model.capture import RecordLocation
from archiver.storage.responses import open_record
from archiver.warc.header import clean_url
from pipelines.executor import tasks

#: Resolving one revisit costs about as much as scanning this many bytes.
_BYTES_A_REVISIT = 5000


def resolve(archive: Archive) -> None:
    """Look at every revisit that is due. One may refer to another, so this takes some rounds."""
    while True:
        with archive.storage.catalog.read() as connection:
            due = revisits.due_files(connection)
        if not due:
            return
        size = sum(due.values()) * _BYTES_A_REVISIT
        for _ in tasks.each(archive, resolve_file, due, size=size):
            pass


def resolve_from_crawled(archive: Archive, file_id: int) -> None:
    """Complete the imported revisits whose content a crawl has just stored in this file."""
    with archive.storage.catalog.write() as connection:
        files.take_turn(connection)
        woken = revisits.wake_by_digest(connection, file_id)
    for waiting_file_id in woken:
        resolve_file(archive, waiting_file_id)


def resolve_file(archive: Archive, file_id: int) -> None:
    changed: list[tuple[RevisitRow, OriginalCandidate]] = []
    settled: list[RevisitRow] = []
    with archive.storage.catalog.read() as connection:
        due = revisits.due(connection, file_id)
        for revisit in due:
            original, is_final = _original(archive, connection, revisit)
            now = (revisit.original_file_id, revisit.original_offset)
            if original and (original.file_id, original.offset) != now:
                changed.append((revisit, original))
            if is_final:
                settled.append(revisit)
    with archive.storage.catalog.write() as connection:
        files.take_turn(connection)
        revisits.complete(connection, changed)
        revisits.rest(connection, due, settled)
        if changed:
            indexing.reopen(connection, file_id)
            revisits.wake(connection, file_id)


def _original(
    archive: Archive, connection: sa.Connection, revisit: RevisitRow
) -> tuple[OriginalCandidate | None, bool]:
    """The best original so far, and whether it is beyond improving."""
    for candidate in revisits.named(connection, revisit):
        if not _has_other_digest(candidate, revisit.digest):
            return candidate, not candidate.revisit
    if revisit.digest:
        at_url = revisits.latest_at_url(connection, revisit)
        return at_url or revisits.first_with_digest(connection, revisit), False
    if revisit.timestamp or revisit.record_id:
        # It names a record that is not here. Any other could be a different version of the page.
        return None, False
    latest = revisits.latest_at_url(connection, revisit)
    if latest and revisit.etag and not _has_etag(archive, latest, revisit.etag):
        return None, False
    return latest, False


def _has_other_digest(candidate: OriginalCandidate, wanted: str | None) -> bool:
    if wanted is None:
        return False
    known = [f"sha1:{candidate.digest}", f"sha256:{candidate.sha256}", candidate.declared_digest]
    if wanted in known:
        return False
    # Digests by different algorithms cannot contradict each other.
    own = candidate.declared_digest or "sha1:"
    return own.partition(":")[0] == wanted.partition(":")[0]


def _has_etag(archive: Archive, candidate: OriginalCandidate, etag: str) -> bool:
    place = RecordLocation(candidate.own_file, candidate.own_offset, candidate.own_length)
    try:
        with open_record(archive.storage, place) as record:
            own = record.head.get("etag") or record.header.fields.get("warc-etag", "")
    except (Damaged, Missing):
        return False
    return clean_url(own).removeprefix("W/") == etag.removeprefix("W/")
