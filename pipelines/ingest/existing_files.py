"""Whether the archive has a file already. If it has lost its copy, the one at hand restores it."""

import hashlib
from dataclasses import replace
from pathlib import Path

from archiver.archive import Archive
from archiver.catalog import files, fixity
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import Missing, Unavailable
from archiver.store import Store, layout
from archiver.store.manifest import encode
from archiver.warc.streams import BLOCK
from pipelines.preservation import quarantine


def held(archive: Archive, sha256: str) -> CatalogFile | None:
    with archive.storage.catalog.read() as connection:
        return next(iter(files.find(connection, sha256=sha256)), None)


def is_sound(archive: Archive, file: CatalogFile, source: str | None = None) -> bool:
    """Whether the archive's copy is whole. `source` is where these bytes have just been read."""
    stores, key = archive.storage.copies(file.key)
    with archive.storage.catalog.read() as connection:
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
            while piece := stream.read(BLOCK):
                digest.update(piece)
    except Missing:
        return True
    except Unavailable:
        # A copy in cold storage cannot be read, and is not damaged for that.
        return False
    return digest.hexdigest() != sha256


def has_its_parts(archive: Archive, original: CatalogFile) -> bool:
    """Whether all that was unpacked from a file is sound."""
    with archive.storage.catalog.read() as connection:
        parts = files.find(connection, made_from=original.key)
    return all(is_sound(archive, part) for part in parts)


def restore(archive: Archive, file: CatalogFile, path: Path, location: str | None) -> None:
    """Copy `path` into the store or, for a file in place, point to its new `location`."""
    stores, manifest = archive.storage.writable_stores(), file.manifest
    if file.location is None:
        quarantine.replace_file(stores.primary, file.key, path, manifest.sha256)
    else:
        manifest = replace(manifest, location=location)
        stores.put(file.key + layout.MANIFEST_SUFFIX, encode(manifest))
    with archive.storage.catalog.write() as connection:
        files.record(connection, manifest, FileState.STORED)
        fixity.forget(connection, file.id)
