"""Finding a file that the archive already has, and restoring its copy from an imported one."""

import hashlib
from dataclasses import replace
from pathlib import Path

from archiver.catalog import files, fixity
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import Missing, Unavailable
from archiver.storage.storage import Storage
from archiver.store import Store, layout
from archiver.store.manifest import encode
from archiver.warc.streams import BLOCK
from pipelines.preservation import quarantine


def find(storage: Storage, sha256: str) -> CatalogFile | None:
    with storage.catalog.read() as connection:
        return next(iter(files.find(connection, sha256=sha256)), None)


def is_intact(storage: Storage, file: CatalogFile, source: str | None = None) -> bool:
    """Whether the archive's copy is undamaged. `source` is the address that was just hashed."""
    stores, key = storage.copies(file.key)
    with storage.catalog.read() as connection:
        if stores.primary.url in [check.store for check in fixity.bad_copies(connection, file.id)]:
            return False
    try:
        if stores.primary.size(key) != file.size:
            return False
    except Unavailable:
        if file.location:
            return False
        raise
    is_source = file.location is not None and file.location == source
    return is_source or not _differs(stores.primary, key, file.sha256)


def _differs(store: Store, key: str, sha256: str | None) -> bool:
    digest = hashlib.sha256()
    try:
        with store.open(key) as stream:
            while chunk := stream.read(BLOCK):
                digest.update(chunk)
    except Missing:
        return True
    except Unavailable:
        # A copy in cold storage cannot be read, which does not mean that it is damaged.
        return False
    return digest.hexdigest() != sha256


def parts_are_intact(storage: Storage, original: CatalogFile) -> bool:
    """Whether every file that was unpacked from `original` is undamaged."""
    with storage.catalog.read() as connection:
        parts = files.find(connection, made_from=original.key)
    return all(is_intact(storage, part) for part in parts)


def restore(storage: Storage, file: CatalogFile, path: Path, location: str | None) -> None:
    """Copy `path` into the store or, for a file in place, point to its new `location`."""
    stores, manifest = storage.writable_stores(), file.manifest
    if file.location is None:
        quarantine.replace_file(stores.primary, file.key, path, manifest.sha256)
    else:
        manifest = replace(manifest, location=location)
        stores.put(file.key + layout.MANIFEST_SUFFIX, encode(manifest))
    with storage.catalog.write() as connection:
        files.record(connection, manifest, FileState.STORED)
        fixity.forget(connection, file.id)
