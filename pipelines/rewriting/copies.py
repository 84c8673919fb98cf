"""Other whole copies of the files that an erasure has rewritten, and files outside the catalog."""

import hashlib
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from archiver.catalog import erasures, file_pages, files, rewrites
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import Missing
from archiver.model.erasure import ErasedUrls, Erasure
from archiver.storage.storage import Storage
from archiver.store import FolderStore, layout
from archiver.store.replacement import next_key
from archiver.tables.reading import RangeReader
from pipelines.executor.scratch import local_copy
from pipelines.preservation import quarantine
from pipelines.preservation.fixity import replaced
from pipelines.rewriting import replacing
from pipelines.rewriting.replacing import ErasedRecords
from pipelines.rewriting.selection import mentions

_ZIP_ERRORS = (zipfile.BadZipFile, EOFError, ValueError, RuntimeError, OSError, Missing)


def erased_files(storage: Storage, erasure: Erasure) -> list[CatalogFile]:
    """The files that it took records out of, and their earlier forms."""
    with storage.catalog.read() as connection:
        ids = erasures.replaced_files(erasure.id).correlate(None)
        found = files.find(connection, state=None, ids=ids)
        lineages = (each for file in found for each in rewrites.with_earlier(connection, file))
        return list({f.id: f for f in lineages if f.state is FileState.REPLACED}.values())


def remove_originals(storage: Storage, erasure: Erasure) -> None:
    """Remove the imported packages that those files came in. Their other records are unpacked."""
    parts = [file for file in erased_files(storage, erasure) if file.source]
    named = {part.made_from for part in parts}
    # A package is not recorded as the source of a file that the archive already had.
    contents = {(part.size, part.sha256) for part in parts if erasure.url and not erasure.crawl}
    for file in file_pages.every(storage.catalog) if parts else ():
        if layout.is_original(file.key) and (file.key in named or _holds(storage, file, contents)):
            rewrites.hold(storage.catalog, [file.id])
            replacing.replace(storage, file, None, ErasedRecords(erasure.id, ()))


def _holds(storage: Storage, original: CatalogFile, contents: set[tuple[int, str | None]]) -> bool:
    """Whether it is a ZIP with a member of such a size and SHA-256. Only its directory is read."""
    if not contents:
        return False
    stores, key = storage.copies(original.key)
    sizes = {size for size, _ in contents}
    reader = RangeReader(stores.primary, key, lambda: original.size)
    with suppress(*_ZIP_ERRORS), zipfile.ZipFile(reader) as package:
        for info in (each for each in package.infolist() if each.file_size in sizes):
            with package.open(info) as member:
                if (info.file_size, hashlib.file_digest(member, "sha256").hexdigest()) in contents:  # type: ignore[call-overload]
                    return True
    return False


def delete_copies(storage: Storage, erasure: Erasure, spool: Path, started: float) -> list[str]:
    """Delete them from quarantine, spool and stores. Returns a sentence for each that stays."""
    erased, stores = erased_files(storage, erasure), storage.stores.all
    for file in [*erased, *_lost_files(storage, erasure, spool)]:
        (spool / file.key.rpartition("/")[2]).unlink(missing_ok=True)
        if file.state is FileState.REPLACED:
            replaced.delete_copies(storage, file, stores)
        for store in stores:
            store.delete(file.key + layout.MANIFEST_SUFFIX)
            store.delete(file.key)
            quarantine.delete_copies(store, file.key)
    keys = (key for file in erased for key in (file.key, next_key(file.key)))
    for folder in {key.rpartition("/")[0] for key in keys}:
        for store in stores:
            if isinstance(store, FolderStore):
                store.sweep(folder, before=started)
    return [
        *(
            f"{file.location} was imported in place, and is unchanged."
            for file in erased
            if file.location
        ),
        *(
            f"{path} is in the spool, and unknown to the catalog."
            for path in _strays(storage, erasure, spool)
        ),
    ]


def _lost_files(storage: Storage, erasure: Erasure, spool: Path) -> Iterator[CatalogFile]:
    """A file that was given up, or whose import was killed, may lie in a spool or a store."""
    with storage.catalog.read() as connection:
        lost = files.find(connection, state=FileState.LOST)
        lost += files.find(connection, state=FileState.ARRIVING)
    urls = ErasedUrls([erasure])
    for file in lost:
        if erasure.crawl_uids and file.crawl_uid not in erasure.crawl_uids:
            continue
        places = [(store, file.key) for store in storage.stores.all]
        places += [(FolderStore(spool), file.key.rpartition("/")[2])] if spool.is_dir() else []
        for store, key in places:
            with suppress(Missing), local_copy(storage.root, store, key) as path:
                if not erasure.url or mentions(path, urls.covers):
                    yield file
                    break


def _strays(storage: Storage, erasure: Erasure, spool: Path) -> Iterator[Path]:
    """A rebuilt catalog does not know a file that was in the spool. It may be the only copy."""
    urls = ErasedUrls([erasure])
    for path in sorted(spool.glob("*.warc.gz")):
        uid = path.name.rsplit("-", 3)[0]
        with storage.catalog.read() as connection:
            is_known = files.find(connection, key=f"{layout.WARCS}{uid}/{path.name}", state=None)
        if is_known or (erasure.crawl_uids and uid not in erasure.crawl_uids):
            continue
        if erasure.is_whole_crawl:
            path.unlink()
        elif not erasure.url or mentions(path, urls.covers):
            yield path
