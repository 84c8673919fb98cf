"""The stores' listings, which are quick to fetch and show missing and truncated files."""

from contextlib import suppress
from dataclasses import dataclass

from archiver.errors import Damaged, Missing, Unavailable
from archiver.storage.storage import Storage
from archiver.store import Store, layout
from archiver.store.replicated import is_gone

_SUFFIXES = (".warc.gz", ".warc", ".arc.gz", ".arc")


@dataclass(frozen=True, slots=True)
class StoreListing:
    """The keys and sizes in every store, listed once."""

    #: For each store that answered, the size of each key, leaving out derived data.
    sizes: dict[Store, dict[str, int]]
    #: The error of each store that did not answer.
    unreachable: dict[Store, str]

    @classmethod
    def of(cls, storage: Storage) -> "StoreListing":
        listing = cls({}, {})
        for store in storage.stores.all:
            try:
                listing.sizes[store] = {} if is_gone(store) else _list_store(store)
            except Unavailable as error:
                listing.unreachable[store] = str(error)
        return listing

    def keys(self, prefix: str = "", suffix: str | tuple[str, ...] = "") -> list[str]:
        """The matching keys that are in any store, sorted."""
        all_keys = {key for sizes in self.sizes.values() for key in sizes}
        return sorted(key for key in all_keys if key.startswith(prefix) and key.endswith(suffix))

    def copies(self, key: str) -> dict[Store, bytes]:
        """The content of a small file in each store where it can be read, the primary first."""
        copies = {}
        for store, sizes in self.sizes.items():
            try:
                if key in sizes:
                    copies[store] = store.get(key)
            except (Missing, Unavailable):
                continue
        return copies

    def stored_files(self) -> list[str]:
        """The keys of the files that have a manifest and are not marked as lost."""
        return self._not_lost(layout.MANIFEST_SUFFIX)

    def _not_lost(self, suffix: str) -> list[str]:
        lost = {key.removesuffix(layout.LOST_SUFFIX) for key in self.keys("", layout.LOST_SUFFIX)}
        keys = (key.removesuffix(suffix) for key in self.keys("", suffix))
        return [key for key in keys if key not in lost]

    def files_without_manifest(self) -> list[str]:
        """The keys of the WARC files that have no manifest, and are not marked as lost."""
        with_manifest = set(self.stored_files())
        keys = self._not_lost("")
        return [k for k in keys if k.endswith(_SUFFIXES) and k not in with_manifest]


def _list_store(store: Store) -> dict[str, int]:
    # The caller reports a damaged format marker. A newer format must raise here.
    with suppress(Damaged):
        layout.check_format(store)
    sizes: dict[str, int] = {}
    for name in (layout.WARCS, layout.ORIGINALS, *layout.METADATA_FOLDERS):
        if name.endswith("/"):
            sizes |= {entry.key: entry.size for entry in store.list(name)}
        elif (size := store.size(name)) is not None:
            sizes[name] = size
    return sizes
