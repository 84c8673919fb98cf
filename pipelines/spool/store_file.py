"""Putting a finished file in the store, or giving it up.

The file is written first, then its manifest, then its state in the catalog. After a crash at any
step, it is safe to repeat them all.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

import sqlalchemy as sa

from archiver.catalog import files, stored_files
from archiver.catalog.files import FileState
from archiver.errors import Unavailable
from archiver.model.crawl_log import LogEntry
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.store.manifest import Manifest, encode


def store_file(
    storage: Storage, file_id: int, path: Path, manifest: Manifest, log: Iterable[LogEntry] = ()
) -> bool:
    """Store an open file, after which `path` may be deleted. False if it had been given up."""
    state = _state(storage, manifest.file)
    if state is FileState.OPEN:
        upload(storage, path, manifest, log)
        with storage.catalog.write() as connection:
            if files.mark_stored(connection, file_id, manifest):
                stored_files.added(connection, file_id)
        state = _state(storage, manifest.file)
    if state is None:
        raise Unavailable(
            f"The catalog no longer knows {manifest.file}. Nothing is lost: {path} is kept.\n"
            "To bring it into the archive, import it."
        )
    if state is FileState.LOST:
        # Whoever gave it up may have died before leaving the marker.
        _mark_lost(storage, manifest.file)
    return state in (FileState.STORED, FileState.REPLACED)


def upload(storage: Storage, path: Path, manifest: Manifest, log: Iterable[LogEntry] = ()) -> None:
    """Put a checked copy, unless the file stays in place, and then its manifest in every store."""
    stores = storage.writable_stores()
    if manifest.location is None:
        stores.put_file(manifest.file, path, manifest.sha256)
    stores.put(manifest.file + layout.MANIFEST_SUFFIX, encode(manifest, log))


def give_up(
    storage: Storage,
    file_id: int,
    key: str,
    before: Callable[[sa.Connection], object] = lambda connection: None,
) -> bool:
    """Declare an open file lost. False if it is no longer open.

    `before` runs in the same transaction, while the file's rows are still there.
    """
    with storage.catalog.write() as connection:
        if not files.hold_open(connection, file_id):
            return False
        before(connection)
        files.mark_lost(connection, file_id)
    # The marker comes second: on a file that was stored meanwhile, it would hide it from `rebuild`.
    _mark_lost(storage, key)
    return True


def _state(storage: Storage, key: str) -> FileState | None:
    with storage.catalog.read() as connection:
        return next((file.state for file in files.find(connection, key=key, state=None)), None)


def _mark_lost(storage: Storage, key: str) -> None:
    storage.writable_stores().put(key + layout.LOST_SUFFIX, b"")
