"""Entering a scanned file in the catalog: the last step of an import and of a rebuild."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from archiver.catalog import captures, fetches, files, revisits
from archiver.catalog.files import FileState
from archiver.model.crawl_log import LogEntry
from archiver.store.manifest import Manifest
from archiver.warc.scan import ScannedCapture


def register(
    connection: sa.Connection,
    manifest: Manifest,
    found: Sequence[ScannedCapture],
    log: Iterable[LogEntry] = (),
    writer: str | None = None,
) -> None:
    """Show a file to readers, in place of whatever was known of it. Resolve revisits afterwards."""
    file_id = files.record(connection, manifest, FileState.STORED, writer)
    files.drop_rows(connection, file_id)
    captures.add_scanned(connection, file_id, found)
    fetches.add(connection, file_id, log)
    # Waking touches other files' references, so none may be touched out of turn.
    files.take_turn(connection)
    revisits.replace(connection, file_id, found)
    revisits.wake(connection, file_id)
