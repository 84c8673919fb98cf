"""What `rebuild` makes of erasures and of replaced files, after a kill at any step of either."""

from collections.abc import Collection, Iterable, Sequence

from archiver.catalog import crawls, erasures, rewrites
from archiver.catalog.files import FileState, find
from archiver.errors import Damaged
from archiver.model.erasure import Erasure
from archiver.spill import SpilledDict, SpilledList
from archiver.storage.storage import Storage
from archiver.store import layout
from archiver.store.manifest import Manifest
from archiver.store.replacement import next_key
from pipelines.preservation.fixity import metadata_files, replaced
from pipelines.preservation.fixity.listing import StoreListing

_UNREADABLE = (
    "it cannot be read in any store. If it was of an erased crawl, an import of the file that it "
    "names could bring the captures back. Restore it from a backup, and rebuild again."
)


def read_erasure(listing: StoreListing, key: str) -> Erasure:
    for data in listing.copies(key).values():
        if metadata_files.is_readable(key, data):
            return erasures.decode(data)
    raise Damaged(
        f"The erasure {key} cannot be read, and without it a crawl could bring back what was "
        "erased. Nothing was changed.\nRepair it with `archiver verify --repair` or by hand, or "
        "move it out of the store and erase again."
    )


def restore_replacements(
    storage: Storage, listing: StoreListing, manifests: Iterable[Manifest], problems: list[str]
) -> Sequence[Manifest]:
    """Record the replaced files. Returns the manifests of those that make up the archive."""
    with storage.catalog.read() as connection:
        uids = {crawl.uid for crawl in crawls.every(connection, with_erased=True)}
        # The catalog has not switched from these, and a crawl's open file may refer to them.
        unswitched = {f.key for f in rewrites.held(connection) if f.state is FileState.STORED}
    gone = SpilledDict[None]()
    for marker in replaced.markers(listing, lambda key: problems.append(f"{key}: {_UNREADABLE}")):
        key = marker.manifest.file
        if key in unswitched and listing.is_stored(key):
            continue
        gone[key] = None
        if marker.manifest.crawl in uids:
            is_left = key in listing or key + layout.MANIFEST_SUFFIX in listing
            with storage.catalog.write() as connection:
                rewrites.record_replaced(connection, marker, is_deleted=not is_left)

    def is_in_force(manifest: Manifest) -> bool:
        old = manifest.replaces
        return manifest.file not in gone and not (
            old and listing.is_stored(old) and old not in gone
        )

    return SpilledList(filter(is_in_force, manifests))


def hold_unfinished(
    storage: Storage, listing: StoreListing, manifests: Iterable[Manifest]
) -> Collection[str]:
    """Have the next rewrite delete what a killed one wrote. Returns those keys."""
    begun = [each.file for each in manifests if next_key(each.file) in listing]
    with storage.catalog.read() as connection:
        file_ids = [file.id for key in begun for file in find(connection, key=key, state=None)]
    if file_ids:
        rewrites.hold(storage.catalog, file_ids)
    return set(map(next_key, begun))
