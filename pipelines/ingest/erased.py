"""Keeping out of an import what was erased, and what a rewritten copy of the file still holds."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from archiver.catalog import erasures, files, rewrites
from archiver.catalog.files import FileState
from archiver.model.capture import Capture
from archiver.model.erasure import ErasedUrls, capture_number
from archiver.storage.responses import read_response
from archiver.storage.storage import Storage
from archiver.store import replacement
from archiver.store.manifest import Manifest
from archiver.store.replacement import Replacement
from archiver.urls import without_userinfo
from archiver.warc.reader import RecordFormat
from archiver.warc.scan import FileScan, scan
from archiver.warc.scanned import ScannedCapture
from pipelines.executor.scratch import scratch
from pipelines.ingest import existing_files
from pipelines.rewriting.edits import FileEdits
from pipelines.rewriting.selection import drop_records


@dataclass(frozen=True, slots=True)
class ReducedFile:
    """A file to import, without the records that must stay out."""

    #: None if no capture is left.
    path: Path | None
    scan: FileScan | None
    #: The captures that an erasure keeps out, and whether it keeps out any record.
    erased: int
    has_erased: bool
    #: Whether the archive has the rest of it already.
    is_known: bool


@contextmanager
def reduced(
    storage: Storage, path: Path, sha256: str, file_scan: FileScan
) -> Iterator[ReducedFile | None]:
    """None if the file can be stored as it is."""
    found = file_scan.found
    with storage.catalog.read() as connection:
        urls = ErasedUrls.barred_by(in_force := erasures.every(connection))
        barred = erasures.barred_numbers(connection, map(_number, found)) if in_force else set()
        is_stored = bool(files.find(connection, sha256=sha256))
    held = _still_held(storage, sha256)

    def is_erased(item: ScannedCapture) -> bool:
        return urls.covers(item.capture.urlkey, item.capture.timestamp) or _number(item) in barred

    erased = [item for item in found if is_erased(item)] if urls or barred else []
    # Thumbnails are no captures, and some tools keep them in a file of their own.
    may_have_thumbnails = bool(urls) and all(item.capture.is_rendering for item in found)
    if is_stored or not (erased or held or may_have_thumbnails):
        yield None
        return
    dropped = {item.capture.offset for item in erased}
    dropped |= {item.capture.offset for item in found if _number(item) in held}
    kept = [item for item in found if item.capture.offset not in dropped]
    needed = {item.capture.offset for item in kept}
    needed |= {item.capture.request_record[0] for item in kept if item.capture.request_record}
    is_gzip = bool(file_scan.first and file_scan.first.format is RecordFormat.GZIP)
    with scratch(storage.root) as folder, (folder / "records").open("w+b") as records:
        edits = FileEdits(path, records, is_gzip=is_gzip)
        _give_payloads(edits, kept, erased)
        left = drop_records(edits, dropped, needed, urls.covers)
        count = sum(not item.capture.is_rendering for item in erased)
        has_erased = bool(erased or (edits.count and not held))
        if not edits.count:
            yield None
        elif not kept and (found or not left.has_records):
            yield ReducedFile(None, None, count, has_erased, bool(held))
        else:
            edits.write_to(target := folder / "reduced")
            yield ReducedFile(target, scan(target), count, has_erased, bool(held))


def record_replacement(storage: Storage, whole: Manifest) -> None:
    """Mark a file that was stored reduced as replaced, so that it is known if it comes again."""
    with storage.catalog.read() as connection:
        stored = files.find(connection, key=replacement.next_key(whole.file))
    for file in stored:
        marker = Replacement(manifest=dataclasses.replace(whole, crawl=file.crawl_uid), by=file.key)
        storage.writable_stores().put(marker.key, replacement.encode(marker))
        with storage.catalog.write() as connection:
            rewrites.record_replaced(connection, marker, is_deleted=True)


def unused_key(storage: Storage, key: str) -> str:
    """A replaced file's key is never used again, since its marker would hide the new file."""
    with storage.catalog.read() as connection:
        while files.find(connection, key=key, state=FileState.REPLACED):
            folder, _, name = key.rpartition("/")
            key = f"{folder}/{name.replace('-', '-again-', 1)}"
    return key


def _number(item: ScannedCapture) -> int:
    return capture_number(without_userinfo(item.capture.url), item.capture.timestamp)


def _still_held(storage: Storage, sha256: str) -> set[int]:
    """If this file was imported and then rewritten, the captures that are intact in its place."""
    with storage.catalog.read() as connection:
        earlier = files.find(connection, state=FileState.REPLACED, sha256=sha256)
        successors = [rewrites.successor(connection, file) for file in earlier]
    intact = [file for file in successors if file and existing_files.is_intact(storage, file)]
    with storage.catalog.read() as connection:
        rows = (row for file in intact for row in rewrites.rows_of(connection, file.id))
        return {capture_number(row["url"], row["timestamp"]) for row in rows}


def _give_payloads(
    edits: FileEdits, kept: Sequence[ScannedCapture], erased: Sequence[ScannedCapture]
) -> None:
    """Write in full each revisit that stays, if its original is an erased record of this file."""
    originals: dict[object, Capture] = {}
    for item in (each for each in erased if not each.capture.revisit):
        c = item.capture
        names = item.record_id, (c.url, c.timestamp), f"sha1:{c.digest}", c.declared_digest
        originals |= dict.fromkeys(filter(None, names), c)
    for item in kept:
        if not (named := item.reference):
            continue
        keys = named.digest, named.record_id, (named.url or item.capture.url, named.timestamp)
        if original := next((originals[key] for key in keys if key in originals), None):
            status = original.status if named.not_modified else item.capture.status
            revisit = dataclasses.replace(
                item.capture,
                status=status or original.status,
                digest=original.digest,
                size=original.size,
                truncated=original.truncated,
                original=original.place,
            )
            with read_response(edits.open_place, revisit) as response:
                edits.make_full(revisit, response)
