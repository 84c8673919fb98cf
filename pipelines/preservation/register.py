"""Registering a scanned file in the catalog: the last step of an import and of a rebuild."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from archiver.catalog import captures, fetches, files, revisits, stored_files
from archiver.catalog.files import FileState
from archiver.model.crawl_log import LogEntry
from archiver.store.manifest import Manifest
from archiver.warc.scanned import ScannedCapture


def register(
    connection: sa.Connection,
    manifest: Manifest,
    scanned: Sequence[ScannedCapture],
    log: Iterable[LogEntry] = (),
    writer: str | None = None,
) -> None:
    """Mark a file as stored and replace its rows. The caller resolves revisits afterwards."""
    file_id = files.record(connection, manifest, FileState.STORED, writer)
    stored_files.drop_rows(connection, file_id)
    captures.add_scanned(connection, file_id, scanned)
    fetches.add(connection, file_id, log)
    # `wake` updates other files' revisits, so writers must do this one at a time.
    files.take_turn(connection)
    stored_files.added(connection, file_id)
    revisits.replace(connection, file_id, scanned)
    revisits.wake(connection, file_id)
