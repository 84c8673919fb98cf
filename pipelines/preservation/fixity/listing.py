"""The stores' listings, which are quick to fetch and show missing and truncated files."""

import heapq
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

from archiver.errors import Damaged, Missing, Unavailable
from archiver.spill import SpilledDict
from archiver.storage.storage import Storage
from archiver.store import Store, layout
from archiver.store.replicated import is_gone

_SUFFIXES = (".warc.gz", ".warc", ".arc.gz", ".arc")


@dataclass(frozen=True, slots=True)
class StoreListing:
    """The keys and sizes in every store, listed once."""

    #: For each store that answered, the size of each key, leaving out derived data.
    sizes: dict[Store, SpilledDict[int]]
    #: The error of each store that did not answer.
    unreachable: dict[Store, str]

    @classmethod
    def of(cls, storage: Storage) -> "StoreListing":
        listing = cls({}, {})
        for store in storage.stores.all:
            try:
                listing.sizes[store] = SpilledDict() if is_gone(store) else _list_store(store)
            except Unavailable as error:
                listing.unreachable[store] = str(error)
        return listing

    @property
    def is_empty(self) -> bool:
        return not any(self.sizes.values())

    def __contains__(self, key: str) -> bool:
        return any(key in sizes for sizes in self.sizes.values())

    def keys(self, prefix: str = "", suffix: str | tuple[str, ...] = "") -> Iterator[str]:
        """The matching keys that are in any store, sorted."""
        merged = heapq.merge(*(sizes.starting_with(prefix) for sizes in self.sizes.values()))
        return (key for key, _ in groupby(merged) if key.endswith(suffix))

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

    def stored_files(self) -> Iterator[str]:
        """The keys of the files that have a manifest and are not marked as lost."""
        suffix = layout.MANIFEST_SUFFIX
        return filter(self.is_stored, (key.removesuffix(suffix) for key in self.keys("", suffix)))

    def is_stored(self, key: str) -> bool:
        return key + layout.MANIFEST_SUFFIX in self and key + layout.LOST_SUFFIX not in self

    def files_without_manifest(self) -> Iterator[str]:
        """The keys of the WARC files that have no manifest, and are not marked as lost."""
        for key in self.keys("", _SUFFIXES):
            if key + layout.MANIFEST_SUFFIX not in self and key + layout.LOST_SUFFIX not in self:
                yield key


def _list_store(store: Store) -> SpilledDict[int]:
    # The caller reports a damaged format marker. A newer format must raise here.
    with suppress(Damaged):
        layout.check_format(store)
    sizes = SpilledDict[int]()
    for name in (layout.WARCS, layout.ORIGINALS, *layout.METADATA_FOLDERS):
        if name.endswith("/"):
            sizes.update((entry.key, entry.size) for entry in store.list(name))
        elif (size := store.size(name)) is not None:
            sizes[name] = size
    return sizes
