"""Registering a scanned file in the catalog: the last step of an import and of a rebuild."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa

from archiver.catalog import captures, fetches, files, revisits, stored_files
from archiver.catalog.files import FileState
from archiver.model.crawl_log import LogEntry
from archiver.spill import SpilledList, batches
from archiver.store.manifest import Manifest
from archiver.warc.scanned import ScannedCapture


def register(
    connection: sa.Connection,
    manifest: Manifest,
    scanned: Iterable[ScannedCapture],
    log: Iterable[LogEntry] = (),
    writer: str | None = None,
) -> int:
    """Mark a file as stored and replace its rows. The caller resolves revisits afterwards.

    Returns the number of its captures, without renderings.
    """
    file_id = files.record(connection, manifest, FileState.STORED, writer)
    stored_files.drop_rows(connection, file_id)
    count, references = 0, SpilledList[tuple[Any, ...]]()
    # In one pass, since a large file's captures are read back from disk.
    for batch in batches(scanned, 10_000):
        captures.add_scanned(connection, file_id, batch)
        references.extend(revisits.reference_rows(file_id, batch))
        count += sum(not item.capture.is_rendering for item in batch)
    fetches.add(connection, file_id, log)
    # `wake` updates other files' revisits, so writers must do this one at a time.
    files.take_turn(connection)
    stored_files.added(connection, file_id)
    revisits.replace(connection, file_id, references)
    revisits.wake(connection, file_id)
    return count
