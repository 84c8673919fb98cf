"""What each store lists, which is quick to learn and shows what is missing or cut."""

from contextlib import suppress
from dataclasses import dataclass

from archiver.archive import Archive
from archiver.errors import Damaged, Missing, Unavailable
from archiver.store import Store, layout
from archiver.store.replicated import is_gone

_ENDINGS = (".warc.gz", ".warc", ".arc.gz", ".arc")


@dataclass(frozen=True, slots=True)
class StoreListing:
    #: For each store that answered, the size of each key, leaving out what is derived.
    sizes: dict[Store, dict[str, int]]
    #: Why each of the others did not.
    down: dict[Store, str]

    @classmethod
    def of(cls, archive: Archive) -> "StoreListing":
        survey = cls({}, {})
        for store in archive.storage.stores.all:
            try:
                survey.sizes[store] = {} if is_gone(store) else _listing(store)
            except Unavailable as error:
                survey.down[store] = str(error)
        return survey

    def keys(self, prefix: str = "", suffix: str | tuple[str, ...] = "") -> list[str]:
        """Those that any store has."""
        every = {key for sizes in self.sizes.values() for key in sizes}
        return sorted(key for key in every if key.startswith(prefix) and key.endswith(suffix))

    def copies(self, key: str) -> dict[Store, bytes]:
        """Of a small file, from each store that can give it, the primary first."""
        found = {}
        for store, sizes in self.sizes.items():
            try:
                if key in sizes:
                    found[store] = store.get(key)
            except (Missing, Unavailable):
                continue
        return found

    def stored_files(self) -> list[str]:
        """The keys of the files that have a manifest and were not given up."""
        return self._without_marked(layout.MANIFEST_SUFFIX)

    def _without_marked(self, suffix: str) -> list[str]:
        lost = {key.removesuffix(layout.LOST_SUFFIX) for key in self.keys("", layout.LOST_SUFFIX)}
        keys = (key.removesuffix(suffix) for key in self.keys("", suffix))
        return [key for key in keys if key not in lost]

    def bare_files(self) -> list[str]:
        """The keys of the WARC files that have no manifest, and were not given up."""
        described = set(self.stored_files())
        keys = self._without_marked("")
        return [k for k in keys if k.endswith(_ENDINGS) and k not in described]


def _listing(store: Store) -> dict[str, int]:
    # A damaged mark is for the caller to find. A format newer than ours must stop it.
    with suppress(Damaged):
        layout.check_format(store)
    sizes: dict[str, int] = {}
    for name in (layout.WARCS, layout.ORIGINALS, *layout.METADATA_FOLDERS):
        if name.endswith("/"):
            sizes |= {entry.key: entry.size for entry in store.list(name)}
        elif (size := store.size(name)) is not None:
            sizes[name] = size
    return sizes
