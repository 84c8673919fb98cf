"""Resolving imported revisits to their originals, in whatever order the files arrive."""

import sqlalchemy as sa

from archiver.access.rulebook import Rulebook
from archiver.catalog import crawls, files, indexing, revisits, stored_files
from archiver.catalog.files import FileState
from archiver.catalog.revisits import OriginalCandidate, RevisitRow
from archiver.errors import Damaged, Missing
from archiver.model.capture import RecordLocation
from archiver.model.rules import AccessFilter, Visitor
from archiver.spill import SpilledList, batches
from archiver.storage.responses import open_record
from archiver.storage.storage import Storage
from archiver.warc.header import clean_url
from pipelines.executor import Executor

#: Resolving one revisit costs about as much as scanning this many bytes.
_BYTES_PER_REVISIT = 5000


def resolve(executor: Executor) -> None:
    """Resolve every revisit that is due. One may refer to another, so it takes several passes."""
    while True:
        with executor.storage.catalog.read() as connection:
            due = revisits.due_files(connection)
        if not due:
            return
        size = sum(due.values()) * _BYTES_PER_REVISIT
        for _ in executor.each(resolve_file, due, size=size):
            pass


def resolve_from_crawled(storage: Storage, file_id: int) -> None:
    """Resolve the imported revisits whose payload a crawl has just stored in this file."""
    with storage.catalog.write() as connection:
        files.take_turn(connection)
        waiting_files = revisits.wake_by_digest(connection, file_id)
    for waiting_file_id in waiting_files:
        resolve_file(storage, waiting_file_id)


def resolve_file(storage: Storage, file_id: int) -> None:
    changed = SpilledList[tuple[RevisitRow, OriginalCandidate]]()
    final = SpilledList[RevisitRow]()
    public = Rulebook(storage.catalog, storage.writable_stores).access_filter(Visitor())
    with storage.catalog.read() as connection:
        due = SpilledList(revisits.due(connection, file_id))
        for revisit in due:
            original, is_final = _find_original(storage, connection, revisit, public)
            current = (revisit.original_file_id, revisit.original_offset)
            if original and (original.file_id, original.offset) != current:
                changed.append((revisit, original))
            if is_final:
                final.append(revisit)
    with storage.catalog.write() as connection:
        files.take_turn(connection)
        used = {original.file_id for _, original in changed}
        if any(
            files.find(connection, state=FileState.REPLACED, ids=ids) for ids in batches(used, 5000)
        ):
            # It was rewritten after the search. The revisits stay due.
            return
        if any(revisit.original_file_id is not None for revisit, _ in changed):
            # A content that was parsed from one of these revisits is no longer at its offset.
            indexing.release(connection, file_id)
        for pairs in batches(changed, 10_000):
            revisits.complete(connection, pairs)
        revisits.rest(connection, due, final)
        if changed:
            stored_files.changed(connection, file_id)
            revisits.wake(connection, file_id)


def _find_original(
    storage: Storage, connection: sa.Connection, revisit: RevisitRow, public: AccessFilter
) -> tuple[OriginalCandidate | None, bool]:
    """The best original so far, and whether no later file can give a better one."""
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
    if latest and revisit.etag and not _has_etag(storage, latest, revisit.etag):
        return None, False
    if latest and _would_reveal(connection, revisit, latest, public):
        return None, False
    return latest, False


def _would_reveal(
    connection: sa.Connection, revisit: RevisitRow, guess: OriginalCandidate, public: AccessFilter
) -> bool:
    """Whether a rule hides the guess by its crawl, as with a login, and not the revisit's crawl."""
    by_crawl = [condition for condition in public.conditions if condition.crawls]
    if not by_crawl:
        return False
    (own,) = files.find(connection, state=None, ids=[revisit.file_id])
    capture = (revisit.urlkey, guess.timestamp, guess.sha256)
    crawl = crawls.of_file(connection, guess.own_file)
    return any(c.hides(*capture, crawl) and not c.hides(*capture, own.crawl_uid) for c in by_crawl)


def _has_other_digest(candidate: OriginalCandidate, digest: str | None) -> bool:
    if digest is None:
        return False
    known = [f"sha1:{candidate.digest}", f"sha256:{candidate.sha256}", candidate.declared_digest]
    if digest in known:
        return False
    # Digests by different algorithms cannot contradict each other.
    own = candidate.declared_digest or "sha1:"
    return own.partition(":")[0] == digest.partition(":")[0]


def _has_etag(storage: Storage, candidate: OriginalCandidate, etag: str) -> bool:
    location = RecordLocation(candidate.own_file, candidate.own_offset, candidate.own_length)
    try:
        with open_record(storage, location) as record:
            own = record.head.get("etag") or record.header.fields.get("warc-etag", "")
    except (Damaged, Missing):
        return False
    return clean_url(own).removeprefix("W/") == etag.removeprefix("W/")
