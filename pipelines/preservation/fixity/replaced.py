"""Replaced files in the stores: which markers hold, and deleting the copies that they mark."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from archiver.catalog import file_pages, rewrites
from archiver.catalog.files import CatalogFile, FileState
from archiver.errors import Damaged
from archiver.storage.storage import Storage
from archiver.store import Store, layout, replacement
from archiver.store.replacement import Replacement
from archiver.store.replicated import is_gone
from pipelines.preservation import quarantine
from pipelines.preservation.fixity.findings import FindingKind, FixityFinding
from pipelines.preservation.fixity.listing import StoreListing
from pipelines.preservation.fixity.metadata_files import CATALOG, NOT_GIVEN


def markers(listing: StoreListing, on_unreadable: Callable[[str], None]) -> Iterator[Replacement]:
    """The replacements that the stores record. A marker never hides a file's only copy."""
    for key in listing.keys(suffix=layout.REPLACED_SUFFIX):
        for data in listing.copies(key).values():
            with suppress(Damaged):
                found = replacement.decode(key, data)
                by, old = found.by, found.manifest.file
                has_successor = (
                    not by or listing.is_stored(by) or by + layout.REPLACED_SUFFIX in listing
                )
                if has_successor or not listing.is_stored(old):
                    yield found
                break
        else:
            on_unreadable(key)


def delete_copies(storage: Storage, file: CatalogFile, stores: Sequence[Store]) -> None:
    """Delete a file that the catalog has as replaced, once each store has its marker."""
    assert file.state is FileState.REPLACED
    with storage.catalog.read() as connection:
        successor = rewrites.successor(connection, file)
    for store in stores:
        _mark(storage, file, store)
        has_old = store.size(file.key) is not None
        if has_old and successor and store.size(successor.key) != successor.size:
            raise Damaged(
                f"{store.url} lacks {successor.key}, so the file that it replaces is kept there. "
                "Run: archiver verify --repair"
            )
    # Manifests go first: while any store has one, every store still has the file.
    for key in (file.key + layout.MANIFEST_SUFFIX, file.key):
        for store in stores:
            store.delete(key)
    for store in stores if file.erasure else ():
        quarantine.delete_copies(store, file.key)


def _mark(storage: Storage, file: CatalogFile, store: Store) -> None:
    if store.size(file.key + layout.REPLACED_SUFFIX) is None:
        with storage.catalog.read() as connection:
            marker = rewrites.replacement_of(connection, file)
        store.put(marker.key, replacement.encode(marker))


def check(
    storage: Storage,
    listing: StoreListing,
    repair_stores: Collection[Store],
    *,
    is_quick: bool = False,
) -> Iterator[FixityFinding]:
    """Find the stores that missed a replacement, as a replica does while it is out of use.

    A quick check does not read the markers.
    """
    for file in file_pages.every(storage.catalog, FileState.REPLACED):
        marker = file.key + layout.REPLACED_SUFFIX
        if not is_quick:
            yield from _check_marker(storage, file, listing, repair_stores)
        for store, sizes in listing.sizes.items():
            # The listing may be older than the replacement, so the store is asked again.
            old = (file.key, file.key + layout.MANIFEST_SUFFIX)
            if any(key in sizes and store.size(key) is not None for key in old):
                detail = f"{'an erasure' if file.erasure else 'a rewrite'} should have deleted it"
                finding = FixityFinding(
                    FindingKind.REPLACED, file.key, store.url, detail, remedy=CATALOG
                )
                repair = partial(delete_copies, storage, file, [store])
            elif marker not in sizes and (is_gone(store) or store.size(marker) is None):
                finding = FixityFinding(FindingKind.MISSING, marker, store.url, remedy=CATALOG)
                repair = partial(_mark, storage, file, store)
            else:
                continue
            yield finding.with_repair(repair) if store in repair_stores else finding


def _check_marker(
    storage: Storage, file: CatalogFile, listing: StoreListing, repair_stores: Collection[Store]
) -> Iterator[FixityFinding]:
    """After a rebuild, only its marker keeps an import from bringing erased captures back."""
    with storage.catalog.read() as connection:
        marker = rewrites.replacement_of(connection, file)
    correct, copies = replacement.encode(marker), listing.copies(marker.key)
    for store in (store for store, sizes in listing.sizes.items() if marker.key in sizes):
        if store not in copies:
            yield FixityFinding(FindingKind.UNREACHABLE, marker.key, store.url, NOT_GIVEN)
        elif not _is_copy(copies[store], marker):
            finding = FixityFinding(FindingKind.DAMAGED, marker.key, store.url, remedy=CATALOG)
            repair = partial(quarantine.replace_data, store, marker.key, correct)
            yield finding.with_repair(repair) if store in repair_stores else finding


def _is_copy(data: bytes, marker: Replacement) -> bool:
    with suppress(Damaged):
        return replacement.decode(marker.key, data) == marker
    return False
