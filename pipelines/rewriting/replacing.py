"""Replacing a stored file. The caller holds the rewrite lock.

1. Hold the file, so that no crawl makes a new revisit of it.
2. Put the new file in every store, and then its manifest.
3. Put the old file's marker in every store. From here, `rebuild` takes the new file.
4. Switch the catalog, in one transaction.
5. Delete the old manifests and the old file, and release the hold.

After a kill, `settle` undoes a replacement that had not reached step 4, and finishes any other.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from archiver.catalog import fetches, files, rewrites
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import ArchiverError, Damaged, Missing, Unavailable
from archiver.model.capture import Capture
from archiver.model.crawl_log import LogEntry
from archiver.model.erasure import capture_number
from archiver.settings.indexing import ComputeSettings
from archiver.spill import SpilledList
from archiver.storage.index_lock import indexing_lock
from archiver.storage.storage import Storage
from archiver.store import layout, manifest, replacement
from archiver.store.folder import file_sha256
from archiver.store.manifest import Manifest
from archiver.store.replacement import Replacement, next_key
from archiver.warc.scan import scan
from pipelines.executor import Executor
from pipelines.executor.scratch import local_copy, scratch
from pipelines.preservation.fixity import replaced
from pipelines.preservation.locking import content_lock
from pipelines.rewriting.edits import FileEdits
from pipelines.spool.revisits import resolve


@dataclasses.dataclass(frozen=True, slots=True)
class ErasedRecords:
    """What an erasure takes out of one file."""

    erasure_id: str
    captures: Sequence[Capture]
    #: Whether an entry of the file's log goes with them.
    is_logged: Callable[[LogEntry], bool] = lambda entry: False
    #: Whether a revisit that stays, in another file, depends on one of them.
    is_needed: Callable[[sa.Connection], bool] = lambda connection: False


def require_every_store(storage: Storage) -> None:
    """A store that missed a rewrite would keep the old file, and lack the new one."""
    for store in storage.writable_stores().replicas:
        try:
            cause = None if layout.check_format(store) else f"{store.url} holds no archive."
        except Unavailable as error:
            cause = str(error)
        if cause:
            raise Unavailable(
                f"{cause}\nNo file was changed, since every replica must take part. Bring it back "
                "and run `archiver verify --repair`, or take it out of store.replicas."
            )


def prepare(storage: Storage) -> None:
    """Make sure that the catalog knows every revisit's original, whatever was killed before."""
    with storage.catalog.read() as connection:
        arriving = files.find(connection, state=FileState.ARRIVING)
    for file in arriving:
        key = file.key + layout.MANIFEST_SUFFIX
        if not file.writer or storage.stores.primary.size(key) is not None:
            raise ArchiverError(
                f"An import or a rebuild stopped before it had listed {file.key}. No file was "
                f"changed. Run {'that import again' if file.writer else 'archiver rebuild'} first."
            )
    resolve(Executor(storage, ComputeSettings(workers=1)))
    settle(storage)


def settle(storage: Storage) -> None:
    """Finish or undo whatever a killed run left."""
    with storage.catalog.read() as connection:
        held = rewrites.held(connection)
    for file in held:
        if file.state is FileState.REPLACED:
            replaced.delete_copies(storage, file, storage.stores.all)
        elif file.state is FileState.STORED:
            _undo(storage, file)
        with storage.catalog.write() as connection:
            rewrites.release(connection, file.id)


@contextmanager
def editing(storage: Storage, file: CatalogFile) -> Iterator[FileEdits]:
    """Edits to a local copy of a file that has its recorded SHA-256."""
    with (
        scratch(storage.root) as folder,
        (folder / "records").open("w+b") as records,
        _valid_copy(storage, file) as source,
    ):
        yield FileEdits(source, records, is_gzip=file.key.endswith(".gz"))


def replace(
    storage: Storage,
    file: CatalogFile,
    edits: FileEdits | None,
    erased: ErasedRecords | None = None,
) -> None:
    """Put the edited file in the place of a held one. With no edits, only remove it."""
    with storage.catalog.read() as connection:
        entries = fetches.of_file(connection, file.id) if edits else ()
        log = SpilledList(e for e in entries if not (erased and erased.is_logged(e)))
    _undo(storage, file)
    for store in storage.stores.all:
        layout.raise_format(store)
    new = _upload(storage, file, edits, log) if edits else None
    numbers: tuple[list[int], list[int]] = [], []
    for capture in erased.captures if erased else ():
        numbers[capture.is_rendering].append(capture_number(capture.url, capture.timestamp))
    marker = Replacement(
        manifest=file.manifest,
        by=new.file if new else None,
        erasure=erased.erasure_id if erased else None,
        captures=sorted(numbers[False]),
        renderings=sorted(numbers[True]),
    )
    relocate = edits.relocate if edits else lambda offset, length: None
    # `verify` holds the first while it reads or repairs the file.
    with content_lock(storage, file.sha256 or ""), indexing_lock(storage.root, storage.catalog):
        for store in storage.stores.all:
            store.put(marker.key, replacement.encode(marker))
        with storage.catalog.write() as connection:
            files.take_turn(connection)
            if not (is_needed := _is_needed(connection, file, edits, erased)):
                rewritten = edits.rewritten if edits else {}
                rewrites.switch(connection, file, marker, new, relocate, rewritten, log)
        if is_needed:
            _undo(storage, file)
            raise ArchiverError(f"A new revisit needs a record of {file.key}, which was kept.")
    with storage.catalog.read() as connection:
        (old,) = files.find(connection, key=file.key, state=FileState.REPLACED)
    replaced.delete_copies(storage, old, storage.stores.all)
    with storage.catalog.write() as connection:
        rewrites.release(connection, file.id)


def _is_needed(
    connection: sa.Connection,
    file: CatalogFile,
    edits: FileEdits | None,
    erased: ErasedRecords | None,
) -> bool:
    """The last check that no revisit which stays would lose its payload."""
    if erased:
        return erased.is_needed(connection)
    assert edits
    revisits = rewrites.revisits_of(connection, file.id)
    return any(edits.is_changed(revisit.original_offset) for revisit in revisits)


def _upload(
    storage: Storage, file: CatalogFile, edits: FileEdits, log: Sequence[LogEntry]
) -> Manifest:
    with scratch(storage.root) as folder:
        edits.write_to(path := folder / "rewritten")
        _check_captures(storage, file, edits, path)
        new = dataclasses.replace(
            _stored_manifest(storage, file),
            file=next_key(file.key),
            sha256=file_sha256(path),
            size=path.stat().st_size,
            location=None,
            replaces=file.key,
        )
        for store in storage.stores.all:
            store.put_file(new.file, path, new.sha256)
    data = manifest.encode(new, log)
    for store in storage.stores.all:
        store.put(new.file + layout.MANIFEST_SUFFIX, data)
    return new


def _stored_manifest(storage: Storage, file: CatalogFile) -> Manifest:
    """The catalog's, with the place in the order of files that only the store knows."""
    key = file.key + layout.MANIFEST_SUFFIX
    with suppress(Damaged, Missing):
        stored = storage.stores.first(lambda store: manifest.check(key, store.get(key)))
        return dataclasses.replace(file.manifest, sequence=stored.sequence)
    return file.manifest


def _check_captures(storage: Storage, file: CatalogFile, edits: FileEdits, path: Path) -> None:
    """Read the new file as `rebuild` would: each capture that stays must be where it should."""
    found = _contents(path)
    with storage.catalog.read() as connection:
        wrong = set()
        for row in rewrites.rows_of(connection, file.id):
            if place := edits.relocate(row["offset"], row["length"]):
                changed = edits.rewritten.get(row["offset"])
                is_revisit = changed.revisit if changed else row["revisit"]
                if found.get(place[0]) != (row["timestamp"], None if is_revisit else row["sha256"]):
                    wrong.add(row["offset"])
    for original in (each.original for each in edits.rewritten.values()):
        if original and original.file == file.key:
            place = edits.relocate(original.offset, original.length)
            assert place and found[place[0]][1], "An original must be a full record."
    # An earlier release may have catalogued what is no capture today, such as a bot challenge.
    if wrong and (wrong & edits.rewritten.keys() or wrong & _contents(edits.source).keys()):
        raise Damaged(
            f"Some captures of {file.key} would change if it were rewritten, so it was kept."
        )


def _contents(path: Path) -> dict[int, tuple[str, str | None]]:
    captures = (item.capture for item in scan(path).found)
    return {capture.offset: (capture.timestamp, capture.sha256) for capture in captures}


@contextmanager
def _valid_copy(storage: Storage, file: CatalogFile) -> Iterator[Path]:
    stores, key = storage.copies(file.key)
    for store in stores.all:
        with ExitStack() as stack:
            try:
                path = stack.enter_context(local_copy(storage.root, store, key))
            except Missing:
                continue
            if file_sha256(path) == file.sha256:
                yield path
                return
    raise Damaged(
        f"No copy of {file.location or file.key} is valid, so it was not rewritten. "
        "To see what is wrong: archiver verify"
    )


def _undo(storage: Storage, file: CatalogFile) -> None:
    """Delete what an unfinished replacement of this file has written."""
    stores, new = storage.stores.all, next_key(file.key)
    keys = (file.key + layout.REPLACED_SUFFIX, new + layout.MANIFEST_SUFFIX, new)
    if any(store.size(key) is not None for store in stores for key in keys[1:]):
        # With a catalog from a backup, the replacement may be finished and be the only copy.
        with storage.catalog.read() as connection:
            is_catalogued = bool(files.find(connection, key=new, state=None))
        if is_catalogued or stores[0].size(file.key + layout.MANIFEST_SUFFIX) is None:
            raise ArchiverError(
                f"The catalog and the store disagree on whether {file.key} was replaced. "
                "No file was changed. Run: archiver rebuild"
            )
        with _valid_copy(storage, file):
            pass
    for key in keys:
        for store in stores:
            store.delete(key)
